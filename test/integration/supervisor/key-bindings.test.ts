// A call by name that is repeated once the name means another session.
import { appendFileSync, statSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { BindingLog } from '../../../src/store/binding-log.js';
import { newId } from '../../../src/system/new-id.js';
import { ownScratch, ownStack } from '../../support/fixtures.js';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { eventually } from '../../support/processes.js';
import { failsWith, match, textOf } from '../../support/sessions.js';

const CALLS = [
  ['terminal.write', { text: 'first\n' }],
  ['session.rename', { title: 'first' }],
  ['terminal.signal', { signal: 'terminate' }],
  ['session.close', {}],
];
const DELETE = ['session.delete', {}];

const job = (services, node) => services.sh('echo ready; cat', { name: 'job', pty: false, node });

const byName = ({ client }, [method, params]) =>
  client.call(method, { ...params, sessionId: 'job', idempotencyKey: method });

async function expectUntouched(namesake) {
  await namesake.write({ text: 'own\n', until: match('own\n') });
  expect(await textOf(namesake)).toBe('ready\nown\n');
  expect(namesake.facts).toMatchObject({ lifecycle: 'running', title: 'job' });
}

async function expectReplays(services, { id: sessionId }) {
  for (const call of CALLS)
    expect(await byName(services, call)).toMatchObject({ replayed: true, session: { sessionId } });
}

it('goes to the first session, across a restart, and after that is deleted', async () => {
  const stack = await ownStack();
  const first = await job(stack);
  for (const call of CALLS) await byName(stack, call);
  const namesake = await job(stack);
  await expectReplays(stack, first);
  await stack.restartSupervisor();
  await expectReplays(stack, first);
  await first.delete();
  for (const call of CALLS) await failsWith(byName(stack, call), 'session_not_found');
  await expectUntouched(namesake);
});

it('goes to the first session though that refused it', async () => {
  const stack = await ownStack();
  await (await job(stack)).close();
  await failsWith(byName(stack, CALLS[0]), 'invalid_lifecycle');
  const namesake = await job(stack);
  await failsWith(byName(stack, CALLS[0]), 'invalid_lifecycle');
  await expectUntouched(namesake);
});

describe('in a fleet', () => {
  async function forget(fleet, node) {
    await fleet.killMachine(node);
    await fleet.until(node, 'unreachable');
    await fleet.client.call('node.forget', { node });
  }

  it("spares a namesake on another node, also once the first one's node is forgotten", async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    const first = await job(fleet, 'b');
    for (const call of CALLS) await byName(fleet, call);
    const second = await job(fleet, 'b');
    await byName(fleet, DELETE);
    const namesake = await job(fleet, 'a');
    for (let round = 0; round < 4; round++) await expectReplays(fleet, first);
    await failsWith(second.refresh(), 'session_not_found');
    await forget(fleet, 'b');
    await failsWith(byName(fleet, DELETE), 'session_not_found');
    for (const call of CALLS.slice(0, 3)) await failsWith(byName(fleet, call), 'invalid_lifecycle');
    await expectUntouched(namesake);
  });

  it("spares a namesake of a forgotten node's session", async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    await fleet.copied(await job(fleet, 'b'));
    await forget(fleet, 'b');
    const { operationId } = await byName(fleet, DELETE);
    const namesake = await job(fleet, 'a');
    expect(await byName(fleet, DELETE)).toEqual({ operationId, replayed: true });
    await expectUntouched(namesake);
  });

  it('keeps the keys that a node bound while it was alone', async () => {
    const fleet = await ownFleet({ b: {} }, { settings: QUICK });
    await job(fleet);
    await byName(fleet, DELETE);
    await fleet.add('a');
    const { streams } = await fleet.raw.jetstreamManager();
    await eventually(
      'the binding',
      async () => (await streams.info('KV_HOLDFAST_BINDINGS')).state.messages === 1,
    );
    const namesake = await job(fleet, 'a');
    await forget(fleet, 'b');
    await failsWith(byName(fleet, DELETE), 'session_not_found');
    await expectUntouched(namesake);
  });
});

describe("the node's log of bindings", () => {
  it("is bounded, and one session's stream of writes displaces no other's key", () => {
    const { layout } = ownScratch();
    layout.create();
    const [quiet, busy] = [newId('term'), newId('term')];
    const log = new BindingLog(layout);
    log.add('close', quiet);
    for (let count = 0; count < 100_000; count++) log.add(`write${count}`, busy);
    const reread = new BindingLog(layout);
    const found = ['close', 'write0', 'write99999'].map((hash) => reread.get(hash));
    expect(found).toEqual([quiet, undefined, busy]);
    expect(statSync(`${layout.home}/key-bindings`).size).toBeLessThan(1 << 20);
  });

  it('loses only a torn line', () => {
    const { layout } = ownScratch();
    layout.create();
    const id = newId('term');
    new BindingLog(layout).add('before', id);
    appendFileSync(`${layout.home}/key-bindings`, `\ntorn ${id} 17`);
    new BindingLog(layout).add('after', id);
    expect([...new BindingLog(layout).hashes]).toEqual(['before', 'after']);
  });
});
