// A repeated call by name goes to the session of the first attempt, even if another has taken the
// name.
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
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

/** A session's "successor" in these tests is a later session with the same name. */
const job = (services, node) => services.sh('echo ready; cat', { name: 'job', pty: false, node });

const byName = ({ client }, [method, params]) =>
  client.call(method, { ...params, sessionId: 'job', idempotencyKey: method });

async function expectUntouched(successor) {
  await successor.write({ text: 'own\n', until: match('own\n') });
  expect(await textOf(successor)).toBe('ready\nown\n');
  expect(successor.facts).toMatchObject({ lifecycle: 'running', title: 'job' });
}

async function expectReplays(services, { id: sessionId }) {
  for (const call of CALLS)
    expect(await byName(services, call)).toMatchObject({ replayed: true, session: { sessionId } });
}

describe('on one node', () => {
  const stack = sharedStack();

  it('a repeat goes to the first session after a restart, and after that session is deleted', async () => {
    const first = await job(stack);
    for (const call of CALLS) await byName(stack, call);
    const successor = await job(stack);
    await expectReplays(stack, first);
    await stack.restartSupervisor();
    await expectReplays(stack, first);
    await first.delete();
    for (const call of CALLS) await failsWith(byName(stack, call), 'session_not_found');
    await expectUntouched(successor);
    await successor.close();
  });

  it('a repeat goes to the first session even if that session rejected the call', async () => {
    const write = () =>
      stack.client.call('terminal.write', {
        sessionId: 'job',
        text: 'x',
        idempotencyKey: 'rejected',
      });
    await (await job(stack)).close();
    await failsWith(write(), 'invalid_lifecycle');
    const successor = await job(stack);
    await failsWith(write(), 'invalid_lifecycle');
    await expectUntouched(successor);
    await successor.close();
  });
});

describe('in a cluster', () => {
  async function forget(fleet, node) {
    await fleet.killMachine(node);
    await fleet.until(node, 'unreachable');
    await fleet.client.call('node.forget', { node });
  }

  it('a repeat does not reach a successor on another node, even after the first node is forgotten', async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    const first = await job(fleet, 'b');
    for (const call of CALLS) await byName(fleet, call);
    const second = await job(fleet, 'b');
    await byName(fleet, DELETE);
    const successor = await job(fleet, 'a');
    for (let round = 0; round < 4; round++) await expectReplays(fleet, first);
    await failsWith(second.refresh(), 'session_not_found');
    await forget(fleet, 'b');
    await failsWith(byName(fleet, DELETE), 'session_not_found');
    for (const call of CALLS.slice(0, 3)) await failsWith(byName(fleet, call), 'invalid_lifecycle');
    await expectUntouched(successor);
  });

  it("a repeated delete of a forgotten node's session does not reach its successor", async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    await fleet.copied(await job(fleet, 'b'));
    await forget(fleet, 'b');
    const { operationId } = await byName(fleet, DELETE);
    const successor = await job(fleet, 'a');
    expect(await byName(fleet, DELETE)).toEqual({ operationId, replayed: true });
    await expectUntouched(successor);
  });

  it('bindings that a node made while standalone are replicated when a peer joins', async () => {
    const fleet = await ownFleet({ b: {} }, { settings: QUICK });
    await job(fleet);
    await byName(fleet, DELETE);
    await fleet.add('a');
    const { streams } = await fleet.raw.jetstreamManager();
    await eventually(
      'the binding',
      async () => (await streams.info('KV_HOLDFAST_BINDINGS')).state.messages === 1,
    );
    const successor = await job(fleet, 'a');
    await forget(fleet, 'b');
    await failsWith(byName(fleet, DELETE), 'session_not_found');
    await expectUntouched(successor);
  });
});
