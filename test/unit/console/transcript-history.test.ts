// Tests which of an agent's events are rendered while a person reads further up.
import { EventEmitter, on } from 'node:events';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { TranscriptHistory } from '../../../src/console/agents/history.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A history that the person has scrolled up in, of an agent with `stored` events. */
async function reading(stored, readingAt) {
  let seq = stored;
  const live = new EventEmitter();
  const notice = (seq) => ({ seq, type: 'notice', data: {} });
  const client = {
    session: async () => ({
      facts: { reachable: true },
      async *events() {
        for await (const [event] of on(live, 'event')) yield event;
      },
    }),
    async call(_, { before = stored + 1, limit }) {
      const first = Math.max(1, before - limit);
      const events = Array.from({ length: before - first }, (_, at) => notice(first + at));
      return { events, olderCursor: first > 1 ? first : undefined, lastEventId: stored };
    },
  };
  const history = new TranscriptHistory(client, 'agent_1', readingAt);
  void history.follow(new AbortController().signal);
  const rendered = async () => {
    await vi.runAllTimersAsync();
    return history.view.get().events;
  };
  await rendered();
  const emit = (count, fields) => {
    while (count-- > 0) live.emit('event', { ...notice(++seq), ...fields });
  };
  return { history, emit, rendered };
}

it('renders only the start of a burst, and a page more each time the person gets there', async () => {
  const { history, emit, rendered } = await reading(10, 1);
  emit(1000);
  expect(await rendered()).toHaveLength(110);
  // One scroll asks several times before the page is rendered.
  expect([history.renderMore(), history.renderMore()]).toEqual([true, true]);
  expect(await rendered()).toHaveLength(410);
  history.setFollowing(true);
  const latest = await rendered();
  expect([latest.length, latest.at(-1).seq]).toEqual([200, 1010]);
  expect(history.renderMore()).toBe(false);
});

it('scrolls from a restored place through a message of more deltas than a page holds', async () => {
  const { history, emit, rendered } = await reading(900, 1);
  emit(1000, { type: 'assistant_delta', data: { itemId: 'item', text: 'x' } });
  expect(await rendered()).toHaveLength(600);
  for (const length of [900, 901]) {
    expect(history.renderMore()).toBe(true);
    expect(await rendered()).toHaveLength(length);
  }
  expect(history.renderMore()).toBe(false);
});

it('still renders a page once the events that were in view have been dropped', async () => {
  const { emit, rendered } = await reading(10, 1);
  emit(21_000);
  expect(await rendered()).toHaveLength(300);
});
