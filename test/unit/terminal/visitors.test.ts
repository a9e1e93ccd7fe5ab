import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Visitors } from '../../../src/terminal/input/visitors.js';
import { memoryStore } from './memory-store.js';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function setUp({ mayResize = true } = {}) {
  const { store, services } = memoryStore();
  const visitors = new Visitors(store, services, {
    lease: { allows: () => mayResize },
    link: { whenSettled: async () => {} },
    keeper: {
      attached: true,
      request: async ({ rows, cols }) => store.send({ type: 'resized', rows, cols, cursor: 0 }),
    },
  });
  const visit = (action, visitorId, params) =>
    visitors.handle({ action, visitorId, ttlMs: 1000, ...params });
  return { store, visitors, visit, rows: () => store.chart.context.rows };
}

it("uses the latest visitor's size, and restores the terminal's own when the last leaves", async () => {
  const { store, visit, rows } = setUp();
  await visit('join', 'a', { rows: 30 });
  await visit('join', 'b', { rows: 40 });
  expect(rows()).toBe(40);
  await visit('leave', 'b');
  expect(rows()).toBe(30);
  await visit('leave', 'a');
  expect([rows(), store.state.visits]).toEqual([24, null]);
});

it('removes a visitor that stops renewing', async () => {
  const { visit, rows } = setUp();
  await visit('join', 'a', { rows: 30 });
  await vi.advanceTimersByTimeAsync(900);
  await visit('renew', 'a');
  await vi.advanceTimersByTimeAsync(900);
  expect(rows()).toBe(30);
  await vi.advanceTimersByTimeAsync(600);
  expect([rows(), await visit('list')]).toEqual([24, []]);
});

it('keeps a resize that was made during a visit', async () => {
  const { visitors, visit, rows } = setUp();
  await visit('join', 'a', { rows: 30 });
  await visitors.resize({ rows: 50 });
  await visit('leave', 'a');
  expect(rows()).toBe(50);
});

it("ignores a visitor's size while another caller holds the lease", async () => {
  const { visit, rows } = setUp({ mayResize: false });
  expect(await visit('join', 'a', { rows: 30 })).toMatchObject([{ visitorId: 'a' }]);
  expect(rows()).toBe(24);
});
