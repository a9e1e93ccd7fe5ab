import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { steadyNow } from '../../../src/system/clock.js';
import { SessionLease } from '../../../src/terminal/input/session-lease.js';
import { memoryStore } from './memory-store.js';

const PERSON = { kind: 'human', id: 'person' };
const AGENT = { kind: 'agent', id: 'agent' };

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function setUp() {
  const { store, events } = memoryStore();
  const lease = new SessionLease(store);
  const acquire = (caller, ttlMs = 1000) =>
    lease.send({ type: 'acquire', caller, expiresAt: steadyNow() + ttlMs });
  const holders = () => events.map(({ data }) => data.lease?.caller);
  return { store, lease, acquire, holders };
}

it('lets only the holder type, and a person take over from an agent', () => {
  const { lease, acquire, holders } = setUp();
  acquire(AGENT);
  expect([lease.allows(AGENT), lease.allows(PERSON)]).toEqual([true, false]);
  acquire(PERSON);
  expect(() => lease.require(AGENT)).toThrow(expect.objectContaining({ code: 'lease_conflict' }));
  expect(() => acquire(AGENT)).toThrow('"person" holds the lease');
  expect(holders()).toEqual([AGENT, PERSON]);
});

it('emits no event for a renewal, and one when the lease expires', () => {
  const { lease, acquire, holders } = setUp();
  acquire(AGENT);
  acquire(AGENT, 5000);
  vi.advanceTimersByTime(4999);
  expect(holders()).toEqual([AGENT]);
  vi.advanceTimersByTime(1);
  expect([lease.current, holders()]).toEqual([null, [AGENT, undefined]]);
});

it('expires a lease that was stored before a restart', () => {
  const { store, lease } = setUp();
  store.commit({ set: { lease: { caller: AGENT, expiresAt: steadyNow() + 1000 } } });
  lease.reconcile();
  vi.advanceTimersByTime(1000);
  expect(store.state.lease).toBeNull();
});
