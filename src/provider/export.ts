// Exports a conversation as pages. The front end rejects an export whose `snapshotThroughSequence`
// changes between pages, or in which two items share an id.
import type { ExportItem } from '../protocol/agent-methods.js';
import type { ProviderCalls, RequestOptions } from './calls.js';
import { readItemText, type Fields } from './items.js';
import { attachmentLines } from './prompts.js';
import { answerText } from './questions.js';

/** The range of the item's whole page, since Holdfast's export does not number its items. */
interface Sequences {
  firstSequence: number;
  lastSequence: number;
}

type ProviderItem = Omit<ExportItem, 'status'> &
  Sequences & {
    itemId: string;
    sessionId: string;
    turnId: string;
    status: NonNullable<ExportItem['status']>;
    content: (Sequences & { partId: string; type: 'text' | 'reasoning'; text: string })[];
    attributes: Fields;
    createdAt: number;
    updatedAt: number;
  };

export interface ExportPage {
  items: ProviderItem[];
  snapshotThroughSequence: number;
  nextCursor: string | null;
  hasMore: boolean;
}

function paragraphsOf(item: ExportItem): (string | undefined)[] {
  const { type, text, title, status, todos, questions = [], answers, contents = [] } = item;
  const named = contents.map(
    ({ type, name, uri }) => `[${[type, name, uri].filter(Boolean).join(' ')}]`,
  );
  switch (type) {
    case 'tool_call':
      return [item.input, item.diff, ...named];
    case 'question':
      return [
        title,
        ...questions.map((each) => `${each.text}: ${answerText(each, answers) ?? 'no answer'}`),
      ];
    case 'turn_start':
      return ['The agent began this turn itself.'];
    case 'turn_end':
      return [text ?? `Turn ${status}.`];
    default: {
      const list = todos?.map(
        (todo) => `- [${todo.status === 'completed' ? 'x' : ' '}] ${todo.text}`,
      );
      return [text, list?.join('\n'), ...named, ...attachmentLines(item.attachments)];
    }
  }
}

function attributesOf({ type, toolName, title, text, cut }: ExportItem): Fields {
  if (type !== 'tool_call') return {};
  return { name: toolName, title, result: { preview: { text, truncated: cut !== undefined } } };
}

export async function exportPage(
  calls: ProviderCalls,
  sessionId: string,
  options: RequestOptions & { cursor?: string | null },
): Promise<ExportPage> {
  // A cursor is `<page>-<last seq when the export began>`.
  const [page, pinned] = options.cursor?.split('-') ?? [];
  const through = pinned
    ? Number(pinned)
    : (await calls.call('session.get', { sessionId }, options)).session.lastSeq;
  const found = await calls.call('agent.export', { sessionId, page }, options);
  const lastSequence = Math.min(Number(found.nextPage ?? through), through);
  const sequences = { firstSequence: Math.min(Number(page ?? 0) + 1, lastSequence), lastSequence };
  if (found.gapThrough !== undefined) {
    const text = 'The earlier part of this conversation is no longer kept.';
    found.items.unshift({ type: 'notice', at: found.items[0]?.at ?? Date.now(), text });
  }

  const items: ProviderItem[] = [];
  for (const [index, item] of found.items.entries()) {
    const { type, role, at, turnId = '', status = 'completed' } = item;
    if (item.truncated && item.itemId) {
      const prompt = { sessionId, itemId: item.itemId, part: 'input' } as const;
      const text = await readItemText(calls, prompt, options);
      if (text) Object.assign(item, { text, truncated: undefined });
    }
    // A long text arrives as several items with one id, so those get generated ids.
    const isUnique = item.itemId && type !== 'thought' && role !== 'assistant';
    const itemId = (isUnique && item.itemId) || `${item.itemId ?? type}.${page ?? 0}.${index}`;
    const content = paragraphsOf(item).flatMap((text, part) => {
      const kind = type === 'thought' ? 'reasoning' : 'text';
      return text ? ({ partId: `${itemId}.${part}`, type: kind, text, ...sequences } as const) : [];
    });
    items.push({
      ...{ ...item, ...sequences, itemId, sessionId, turnId, status, content },
      ...{ attributes: attributesOf(item), createdAt: at, updatedAt: at },
    });
  }
  // The export stops at the pinned sequence number, even if the agent keeps producing events.
  const hasMore = lastSequence < through;
  const nextCursor = hasMore ? `${found.nextPage}-${through}` : null;
  return { items, snapshotThroughSequence: through, nextCursor, hasMore };
}
