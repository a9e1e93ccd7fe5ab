// Admission control, with a real index and a fake creator.
import { expect, it } from 'vitest';
import { METHODS } from '../../../src/protocol/methods.js';
import { SessionIndex } from '../../../src/supervisor/index/session-index.js';
import { Admission } from '../../../src/supervisor/routing/admission.js';
import { creationKeyOf } from '../../../src/supervisor/routing/check-call.js';

function setUp({ create = async () => undefined, draining = false, tombstone } = {}) {
  const index = new SessionIndex();
  const admission = new Admission({
    node: 'a',
    settings: { 'limits.sessions': 3, 'limits.sessionsPerOwner': 2 },
    disk: { full: false },
    nodeFile: { state: { draining } },
    index,
    tombstones: { findByCreationKey: (_, hash) => tombstone?.(hash) },
    creator: { create },
  });
  const start = (params = {}, { owner = 'me', lineage } = {}) => {
    const call = startCall(params);
    return admission.admit(owner, call, creationKeyOf(call), { bytes: 0, lineage });
  };
  return { index, start };
}

function startCall(params) {
  return { method: 'terminal.start', params: METHODS['terminal.start'].params.parse(params) };
}

it('enforces both limits exactly when starts are concurrent', async () => {
  const { start } = setUp();
  const owners = ['me', 'me', 'me', 'other', 'other'];
  const outcomes = await Promise.allSettled(owners.map((owner) => start({}, { owner })));
  expect(outcomes.map(({ reason }) => reason?.details.limit)).toEqual([
    undefined,
    undefined,
    2,
    undefined,
    3,
  ]);
});

it('creates one session for concurrent repeats, and rejects the key with other params', async () => {
  const { index, start } = setUp();
  const [first, repeat] = await Promise.all([1, 2].map(() => start({ idempotencyKey: 'k' })));
  expect(repeat).toEqual({ sessionId: first.sessionId, replayed: true });
  expect([first.replayed, index.live, index.reserved.size]).toEqual([false, 1, 0]);
  await expect(start({ idempotencyKey: 'k', argv: ['true'] })).rejects.toMatchObject({
    code: 'idempotency_conflict',
  });
});

it('does not start a session again after it was deleted', async () => {
  const key = creationKeyOf(startCall({ idempotencyKey: 'k' }));
  const { start } = setUp({ tombstone: () => ({ key }) });
  await expect(start({ idempotencyKey: 'k' })).rejects.toMatchObject({ code: 'session_not_found' });
});

it('holds a name while its session is still being created', async () => {
  const { start } = setUp({ create: () => new Promise(() => {}) });
  void start({ name: 'job' });
  await expect(start({ name: 'job' })).rejects.toMatchObject({ code: 'name_taken' });
});

it("on a draining node accepts only tasks, and puts each in its parent's shard", async () => {
  const { start } = setUp({ draining: true });
  await expect(start()).rejects.toMatchObject({ code: 'unavailable' });
  const parentId = `agent_${'0'.repeat(26)}abcdef`;
  expect((await start({}, { lineage: { parentId } })).sessionId).toMatch(/^term_\w+abcdef$/);
});
