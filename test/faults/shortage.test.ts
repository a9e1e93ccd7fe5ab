// A supervisor or a keeper that can get no descriptor for a while.
import { connect } from 'node:net';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ownStack } from '../support/fixtures.js';
import { eventually, keepersOf, withoutDescriptors } from '../support/processes.js';
import { collect, EXIT, match } from '../support/sessions.js';

const settings = { SUPERVISOR_SHARDS: 1 };

it('has callers try again, and then serves them', async () => {
  const stack = await ownStack({ settings });
  const session = await stack.sh('echo ready; cat');
  let starting, searching;
  await withoutDescriptors(stack.supervisor.pid, async () => {
    const requests = [
      ['terminal.start', { argv: ['true'] }],
      ['terminal.search', { sessionId: session.id, pattern: 'ready' }],
    ];
    for (const request of requests)
      expect((await stack.request(...request)).error.code).toBe('unavailable');
    starting = stack.sh('exit 3', { until: EXIT });
    searching = collect(session.search({ pattern: 'ready' }));
  });
  expect((await starting).outcome.exitCode).toBe(3);
  expect(await searching).toHaveLength(1);
});

it.each([1, 2])('starts nothing in a keeper with %i descriptors to spare', async (spare) => {
  const stack = await ownStack({ settings });
  await stack.client.start({ argv: ['cat'] });
  const [keeper] = keepersOf(stack.scratch.home);
  const open = () => readdirSync(`/proc/${keeper}/fd`).map((fd) => `/proc/${keeper}/fd/${fd}`);
  await eventually('its files to be synced and closed', () =>
    open().every(
      (path) => !statSync(path, { throwIfNoEntry: false })?.isFile() || path.endsWith('/2'),
    ),
  );
  const start = async () => (await stack.request('terminal.start', { argv: ['true'] })).error?.code;
  await withoutDescriptors(keeper, async () => expect(await start()).toBe('unavailable'), spare);
  expect(await start()).toBeUndefined();
});

it('replaces a shard that died meanwhile', async () => {
  const stack = await ownStack({ settings });
  const session = await stack.sh('echo ready; cat');
  const [name] = readdirSync(stack.faults);
  const shard = connect(`${stack.faults}/${name}`).on('error', () => {});
  await once(shard, 'data');
  await withoutDescriptors(stack.supervisor.pid, async () => {
    shard.write('throw');
    await eventually('a thread to fail to start', () =>
      stack.log.includes('an idle thread failed'),
    );
  });
  expect((await session.write({ text: 'on\n', until: match('on') })).outcome.kind).toBe(
    'condition_met',
  );
});
