// An agent's events as the items of a document: messages, thoughts, tool calls and how turns ended.
import type { ExportItem } from '../protocol/agent-methods.js';
import type { SessionEvent } from '../protocol/session.js';
import type { AgentSession } from './agent-session.js';
import { isDelta, MERGED_LENGTH, PAGE_EVENTS, PAGE_LENGTH } from './transcript.js';

const PAGE_ITEMS = 256;
const INPUT_BYTES = 4096;

interface Entry {
  item: ExportItem;
  lastSeq: number;
}

function itemOf({ items }: AgentSession, event: SessionEvent): ExportItem | undefined {
  const { at, turnId } = event;
  switch (event.type) {
    case 'accepted': {
      const { itemId, prompt: text, truncated, attachments } = event.data;
      return { type: 'message', role: 'user', itemId, turnId, at, text, truncated, attachments };
    }
    case 'assistant_delta':
      return { type: 'message', role: 'assistant', turnId, at, ...event.data };
    case 'assistant_thought':
      return { type: 'thought', turnId, at, ...event.data };
    case 'tool_completed': {
      const {
        itemId,
        toolName,
        title,
        preview: text,
        failed,
        cancelled,
        deniedBy,
        unknownOutcome,
      } = event.data;
      const endings = [
        [deniedBy, 'denied'],
        [cancelled, 'cancelled'],
        [unknownOutcome, 'unknown'],
        [failed, 'failed'],
      ] as const;
      const status = endings.find(([holds]) => holds)?.[1] ?? 'completed';
      const input = items.head(`${itemId}.input`, INPUT_BYTES)?.text;
      return {
        type: 'tool_call',
        itemId,
        turnId,
        at,
        toolName,
        title,
        input,
        text,
        status,
        deniedBy,
      };
    }
    case 'completed':
      return { type: 'turn_end', turnId, at, status: event.type };
    case 'failed':
    case 'cancelled':
      return { type: 'turn_end', turnId, at, status: event.type, text: event.data.message };
    default:
      return undefined;
  }
}

export function exportEntries(
  session: AgentSession,
  after: number,
): { entries: Entry[]; readTo: number } {
  const entries: Entry[] = [];
  let [readTo, read, length] = [after, 0, 0];
  for (let events; (events = session.journal.readEvents(readTo, PAGE_EVENTS)).length > 0;) {
    for (const event of events) {
      const last = entries.at(-1);
      const joins =
        isDelta(event) &&
        last?.item.itemId === event.data.itemId &&
        (last.item.text?.length ?? 0) < MERGED_LENGTH;
      if (++read > PAGE_EVENTS || length > PAGE_LENGTH || (!joins && entries.length >= PAGE_ITEMS))
        return { entries, readTo };
      const item = itemOf(session, event);
      readTo = event.seq;
      length += item?.text?.length ?? 0;
      if (joins) [last.item.text, last.lastSeq] = [last.item.text + event.data.text, event.seq];
      else if (item) entries.push({ item, lastSeq: event.seq });
    }
  }
  return { entries, readTo };
}
