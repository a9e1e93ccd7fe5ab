import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Delivery } from '../../../src/terminal/output/delivery.js';
import { memoryStore } from './memory-store.js';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function setUp() {
  const delivery = new Delivery(memoryStore().store);
  return (action, holder, params) => delivery.handle({ action, holder, waitMs: 60_000, ...params });
}

it("wakes the holder's watch for a new claim, and hands over the holder's cursor", async () => {
  const call = setUp();
  expect(await call('claim', 'first')).toEqual({ held: true, cursor: 0, ended: false });
  const watching = call('watch', 'first');
  const claiming = call('claim', 'second');
  expect((await watching).held).toBe(false);
  await call('release', 'first', { cursor: 42 });
  expect(await claiming).toEqual({ held: true, cursor: 42, ended: false });
});

it('takes over from a holder that does not release, and ignores that holder afterwards', async () => {
  const call = setUp();
  await call('claim', 'dead');
  const claiming = call('claim', 'live');
  await vi.advanceTimersByTimeAsync(500);
  expect((await claiming).held).toBe(true);
  expect(await call('release', 'dead', { cursor: 7 })).toMatchObject({ held: false, cursor: 0 });
});
