// Converts an agent's events to export items: messages, tool calls, questions, plans and turn endings.
import type { ExportItem } from '../../protocol/agent-methods.js';
import type { Action } from '../../protocol/agent.js';
import type { SessionEvent } from '../../protocol/session.js';
import type { ItemFiles } from '../../store/item-files.js';
import type { StoreView } from '../core/store.js';
import { isDelta, MERGED_LENGTH, PAGE_EVENTS, PAGE_LENGTH } from './transcript.js';

const PAGE_ITEMS = 256;
const INPUT_BYTES = 4096;
const DOCUMENT_BYTES = 64 << 10;

type ItemReader = Pick<ItemFiles, 'head'>;

interface Entry {
  /** The items of one event, which are never split across pages. */
  items: ExportItem[];
  lastSeq: number;
}

/** The items that a settled action adds: a question with its answers, a plan, or a denial's message. */
function actionItem(
  action: Action,
  position: Pick<ExportItem, 'turnId' | 'at'>,
  itemFiles: ItemReader,
): ExportItem[] {
  const { actionId: itemId, type, state, optionId, title, questions, answers, message } = action;
  if (state === 'requested') return [];
  const status =
    state === 'cancelled' ? state : optionId && optionId !== 'deny' ? 'completed' : 'denied';
  const all: ExportItem[] = [];
  if (type === 'question')
    all.push({ type, ...position, itemId, title, questions, answers, status });
  if (type === 'plan')
    all.push({
      type,
      ...position,
      itemId,
      status,
      text: itemFiles.head(`${action.itemId}.plan`, DOCUMENT_BYTES)?.text,
    });
  if (message)
    all.push({
      type: 'message',
      role: 'user',
      ...position,
      itemId: `${itemId}.message`,
      text: message,
    });
  return all;
}

function itemOf(itemFiles: ItemReader, event: SessionEvent): ExportItem | ExportItem[] | undefined {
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
    case 'agent_started':
      return event.data.unprompted ? { type: 'turn_start', turnId, at } : undefined;
    case 'assistant_content':
      return { type: 'content', turnId, at, itemId: event.data.itemId, contents: [event.data] };
    case 'notice':
      return { type: 'notice', turnId, at, ...event.data };
    case 'plan_updated': {
      const { itemId, todos, markdown: text } = event.data;
      return { type: 'plan', turnId, at, itemId, todos, text };
    }
    case 'action_updated':
      return actionItem(event.data, { turnId, at }, itemFiles);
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
      const { kind, command, paths, url, mcp, exitCode, contents, hasDiff } = event.data;
      const endings = [
        [deniedBy, 'denied'],
        [cancelled, 'cancelled'],
        [unknownOutcome, 'unknown'],
        [failed, 'failed'],
      ] as const;
      const status = endings.find(([applies]) => applies)?.[1] ?? 'completed';
      const [input, diff] = [
        itemFiles.head(`${itemId}.input`, INPUT_BYTES),
        hasDiff ? itemFiles.head(`${itemId}.diff`, DOCUMENT_BYTES) : undefined,
      ];
      const output = {
        text: text ?? '',
        byteLength: itemFiles.head(`${itemId}.output`, 0)?.byteLength ?? 0,
      };
      const cut = (['input', 'output', 'diff'] as const).filter((name) => {
        const part = { input, output, diff }[name];
        return part && part.byteLength > Buffer.byteLength(part.text);
      });
      return {
        type: 'tool_call',
        itemId,
        turnId,
        at,
        toolName,
        title,
        input: input?.text,
        text,
        status,
        deniedBy,
        kind,
        command,
        paths,
        url,
        mcp,
        exitCode,
        contents,
        diff: diff?.text,
        cut: cut.length > 0 ? cut : undefined,
      };
    }
    case 'completed':
      return { type: 'turn_end', turnId, at, status: event.type, ...event.data };
    case 'failed':
    case 'cancelled': {
      const { message: text, usage } = event.data;
      return { type: 'turn_end', turnId, at, status: event.type, text, usage };
    }
    default:
      return undefined;
  }
}

/** Returns one page, oldest first, and the `seq` of the last event that it read. */
export function exportEntries(
  journal: StoreView['journal'],
  itemFiles: ItemReader,
  after: number,
): { entries: Entry[]; readTo: number } {
  const entries: Entry[] = [];
  let [readTo, read, length] = [after, 0, 0];
  for (let events; (events = journal.readEvents(readTo, PAGE_EVENTS)).length > 0;) {
    for (const event of events) {
      const last = entries.at(-1);
      const [open] = last?.items ?? [];
      const merges =
        isDelta(event) &&
        open?.itemId === event.data.itemId &&
        (open.text?.length ?? 0) < MERGED_LENGTH;
      if (++read > PAGE_EVENTS || length > PAGE_LENGTH || (!merges && entries.length >= PAGE_ITEMS))
        return { entries, readTo };
      const items = [itemOf(itemFiles, event) ?? []].flat();
      readTo = event.seq;
      for (const { text = '', diff = '' } of items) length += text.length + diff.length;
      if (merges && last) [open.text, last.lastSeq] = [open.text + event.data.text, event.seq];
      else if (items.length > 0) entries.push({ items, lastSeq: event.seq });
    }
  }
  return { entries, readTo };
}
