// Reads an agent's events from the newest backwards, so a page costs the
// same however long the history is.
import { setImmediate as nextTick } from 'node:timers/promises';
import { AGENT_EVENT_DATA } from '../../protocol/agent.js';
import type { SessionEvent } from '../../protocol/session.js';
import type { TurnRecord } from '../core/state.js';
import type { StoreView } from '../core/store.js';

/** Text chunks are merged up to this length. The rest continues in another entry with the same item id. */
export const MERGED_LENGTH = 64 << 10;

/** A page ends after reading this many events or this much text. */
export const PAGE_EVENTS = 20_000;
export const PAGE_LENGTH = 1 << 20;

type Delta = SessionEvent & { type: 'assistant_delta' | 'assistant_thought' };

export function isDelta(event: SessionEvent | undefined): event is Delta {
  return event?.type === 'assistant_delta' || event?.type === 'assistant_thought';
}

interface Entry {
  event: SessionEvent;
  firstSeq: number;
}

/** Returns entries newest first, with consecutive text chunks merged. */
export function transcriptEntries(
  journal: StoreView['journal'],
  before: number,
  limit: number,
): { entries: Entry[]; hasOlder: boolean } {
  const entries: Entry[] = [];
  let [read, length] = [0, 0];
  for (const event of journal.eventsBefore(before)) {
    if (!Object.hasOwn(AGENT_EVENT_DATA, event.type)) continue;
    const last = entries.at(-1);
    const newer = last?.event;
    const merges =
      isDelta(event) &&
      isDelta(newer) &&
      newer.data.itemId === event.data.itemId &&
      newer.data.text.length < MERGED_LENGTH;
    if (++read > PAGE_EVENTS || length > PAGE_LENGTH || (!merges && entries.length >= limit))
      return { entries, hasOlder: true };
    if (isDelta(event)) length += event.data.text.length;
    if (merges && last) {
      [newer.at, newer.data.text, last.firstSeq] = [
        event.at,
        event.data.text + newer.data.text,
        event.seq,
      ];
    } else
      entries.push({
        event: isDelta(event) ? { ...event, data: { ...event.data } } : event,
        firstSeq: event.seq,
      });
  }
  return { entries, hasOlder: false };
}

/** Returns a turn's messages, separated by blank lines. Stops once it has the last `length` characters. */
export async function readAnswer(
  journal: StoreView['journal'],
  turnId: string,
  { after, through = Infinity }: TurnRecord,
  length: number,
): Promise<{ text: string; whole: boolean }> {
  let [text, itemId, read] = ['', '', 0];
  for (const event of journal.eventsBefore(through + 1)) {
    if (event.seq <= after) return { text, whole: true };
    if (text.length > length) return { text, whole: false };
    if (++read % PAGE_EVENTS === 0) await nextTick();
    if (event.type !== 'assistant_delta' || event.turnId !== turnId) continue;
    text = event.data.text + (text && event.data.itemId !== itemId ? '\n\n' : '') + text;
    itemId = event.data.itemId;
  }
  return { text, whole: journal.firstSeq <= after + 1 };
}
