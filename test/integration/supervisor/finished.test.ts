// Finished sessions are unloaded, and are listed from their summaries.
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { freePort } from '../../../src/local/private-nats.js';
import { ownStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { collect, EXIT, textOf } from '../../support/sessions.js';

it('finished sessions are unloaded and unsubscribed, and listing them does not load them', async () => {
  const port = await freePort();
  const stack = await ownStack({ natsConfig: `http: "127.0.0.1:${port}"` });
  const subscribed = async () => {
    const { subscriptions_list: all } = await (
      await fetch(`http://127.0.0.1:${port}/subsz?subs=1`)
    ).json();
    return all.filter(({ subject }) => subject.includes('.term_')).length;
  };
  const loaded = async () => {
    const { metrics } = (
      await stack.raw.request('holdfast.metrics', undefined, { timeout: 20_000 })
    ).json();
    return metrics.find(({ name }) => name.endsWith('loaded_sessions')).values[0].value;
  };
  const sessions = await Promise.all(
    Array.from({ length: 20 }, (_, index) => stack.sh(`cat; echo ${index}`, { pty: false })),
  );
  expect(await subscribed()).toBe(20);
  await eventually('the sessions to be loaded', async () => (await loaded()) === 20);
  await Promise.all(sessions.map((session) => session.write({ eof: true, until: EXIT })));
  const listed = await collect(stack.client.list());
  await eventually('the sessions to be unloaded', async () => (await loaded()) === 0);
  expect(await subscribed()).toBe(0);
  await stack.restartSupervisor();
  expect(await collect(stack.client.list())).toEqual(listed);
  expect([await loaded(), await subscribed()]).toEqual([0, 0]);

  await sessions[0].call('session.rename', { title: 'changed' });
  await stack.killSupervisor();
  writeFileSync(`${stack.directoryOf(sessions[1])}/summary.json`, '');
  await stack.startSupervisor();
  expect(await collect(stack.client.list({ titleQuery: 'changed' }))).toMatchObject([
    { title: 'changed' },
  ]);
  expect(await collect(stack.client.list())).toHaveLength(20);
  expect(await textOf(sessions[1])).toBe('1\n');
});
