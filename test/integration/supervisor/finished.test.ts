// What finished sessions cost a node, and the index that lists them.
import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { freePort } from '../../../src/local/private-nats.js';
import { METHODS } from '../../../src/protocol/methods.js';
import { pageAfter, SessionIndex } from '../../../src/supervisor/index/session-index.js';
import { ownStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { collect, EXIT, textOf } from '../../support/sessions.js';

it('finished sessions hold no actor and no subscription, and are listed without either', async () => {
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
  await eventually('their actors', async () => (await loaded()) === 20);
  await Promise.all(sessions.map((session) => session.write({ eof: true, until: EXIT })));
  const listed = await collect(stack.client.list());
  await eventually('their actors to go', async () => (await loaded()) === 0);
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

it('the index gives the pages that a plain filter and sort would', () => {
  const lifecycle = fc.constantFrom('running', 'exited', 'closed');
  const change = fc.record({
    number: fc.nat(150),
    lifecycle,
    archived: fc.boolean(),
    removed: fc.nat(5),
  });
  const filter = fc.record(
    {
      kind: fc.constantFrom('terminal', 'agent'),
      lifecycle: fc.oneof(lifecycle, fc.array(lifecycle, { maxLength: 3 })),
      labels: fc.constantFrom({}, { third: '0' }, { third: '3' }),
      archiveState: fc.constantFrom('all', 'archived'),
      limit: fc.integer({ min: 1, max: 20 }),
    },
    { requiredKeys: ['limit'] },
  );
  const check = (changes, given) => {
    const [index, plain] = [new SessionIndex(), new Map()];
    for (const { number, removed, ...state } of changes) {
      const sessionId = `term_${String(number).padStart(32, '0')}`;
      const entry = {
        ...{ sessionId, owner: 'me', title: '', outputBytes: 0, createdAt: number % 40, ...state },
        ...{ kind: number % 2 ? 'agent' : 'terminal', labels: { third: String(number % 3) } },
      };
      if (removed === 5) index.remove(sessionId);
      else index.put({ ...entry });
      plain[removed === 5 ? 'delete' : 'set'](sessionId, entry);
    }
    const params = METHODS['session.list'].params.parse(given);
    const wanted = [...plain.values()]
      .filter(({ kind }) => kind === (given.kind ?? kind))
      .filter((each) => [given.lifecycle ?? each.lifecycle].flat().includes(each.lifecycle))
      .filter(({ labels }) => labels.third === (given.labels?.third ?? labels.third))
      .filter(
        ({ archived }) => given.archiveState === 'all' || archived === Boolean(given.archiveState),
      )
      .sort((a, b) => b.createdAt - a.createdAt || b.sessionId.localeCompare(a.sessionId));
    const found = [];
    for (
      let page;
      (page = index.list(
        'me',
        { ...params, page: found.at(-1) && pageAfter(found.at(-1)) },
        given.limit,
      )).length > 0;
    )
      found.push(...page);
    expect(found).toEqual(wanted);
  };
  fc.assert(fc.property(fc.array(change, { maxLength: 300, size: 'max' }), filter, check));
});
