// Folds an agent's events into the items that its transcript shows.
import {
  describeStop,
  isCutShort,
  type Action,
  type Content,
  type SessionEvent,
  type Todo,
  type Usage,
} from 'holdfast/browser';
import { pluralize } from '../components/format.js';
import type { Status } from '../state/status.js';
import type { ToolFacts } from './tool-text.js';

type DataOf<Type> = (SessionEvent & { type: Type })['data'];
type Level = DataOf<'notice'>['level'];
type ToolEvent = Extract<SessionEvent, { type: 'action_updated' | `tool_${string}` }>;
type ToolEnd = DataOf<'tool_completed'>;

export interface ToolItem
  extends
    ToolFacts,
    Pick<
      ToolEnd,
      'itemId' | 'toolName' | 'title' | 'hasDiff' | 'exitCode' | 'contents' | 'deniedBy'
    > {
  type: 'tool';
  /** Previews: the start of the input and output, or the end of the output while the tool runs. */
  input?: string;
  output?: string;
  /** The `seq` of output that arrived after the tool call ended. */
  amendedAt?: number;
  /** The last action that asked a person about this tool call. */
  action?: Action;
  state: keyof typeof TOOL_STATES;
}

export type Item =
  | ({ type: 'prompt'; at: number } & DataOf<'accepted'>)
  | { type: 'message' | 'thought'; text: string }
  | { type: 'note'; level: Level; text?: string; usage?: Usage }
  | { type: 'notice'; level: Level; text: string }
  | { type: 'content'; content: Content }
  | { type: 'todos'; todos: Todo[] }
  | { type: 'plan'; itemId: string; markdown: string }
  | { type: 'reply'; action: Action }
  | ToolItem;

export const TOOL_STATES = {
  pending: ['Pending', 'idle'],
  asking: ['Needs approval', 'waiting'],
  questioning: ['Needs an answer', 'waiting'],
  running: ['Running', 'busy'],
  done: ['Done', 'good'],
  failed: ['Failed', 'bad'],
  denied: ['Denied', 'bad'],
  cancelled: ['Cancelled', 'over'],
  unknown: ['Outcome unknown', 'bad'],
} satisfies Record<string, Status>;

const OPEN_STATES = ['pending', 'asking', 'questioning', 'running'];

function endOf({ deniedBy, cancelled, unknownOutcome, failed }: ToolEnd): ToolItem['state'] {
  if (deniedBy) return 'denied';
  if (cancelled) return 'cancelled';
  if (unknownOutcome) return 'unknown';
  return failed ? 'failed' : 'done';
}

function stateAfter({ state, type, optionId }: Action): ToolItem['state'] {
  if (state === 'requested') return type === 'question' ? 'questioning' : 'asking';
  return optionId === 'allow' || optionId === 'always' ? 'running' : 'pending';
}

function isAboutTool(event: SessionEvent): event is ToolEvent {
  return event.type === 'action_updated' || event.type.startsWith('tool_');
}

/** Merges an event into its tool call's item. An event omits the fields that it does not change. */
function toolAfter(event: ToolEvent, items: Map<string, Item>): ToolItem {
  const { type, data, seq } = event;
  const known = items.get(data.itemId);
  const before = known?.type === 'tool' ? known : undefined;
  const { itemId, toolName } = data;
  const { kind, title, command, paths, url, mcp } = { ...before, ...data };
  const tool: ToolItem = {
    ...{ type: 'tool', state: 'pending', ...before },
    ...{ itemId, toolName, kind, title, command, paths, url, mcp },
    hasDiff: ('hasDiff' in data && data.hasDiff) || before?.hasDiff,
  };
  const isOpen = OPEN_STATES.includes(tool.state);
  switch (type) {
    case 'tool_requested':
      return { ...tool, input: data.preview };
    case 'action_updated':
      return {
        ...{ ...tool, action: data, state: isOpen ? stateAfter(data) : tool.state },
        // A question's preview may be the question's text, which is not the tool's input.
        input: data.type === 'question' ? tool.input : data.inputPreview.text,
        hasDiff: data.diff ? true : tool.hasDiff,
      };
    case 'tool_started':
      return { ...tool, state: 'running', input: data.preview || tool.input };
    case 'tool_result_updated':
      return isOpen
        ? { ...tool, state: 'running', output: data.preview }
        : { ...tool, amendedAt: seq, output: data.preview };
    case 'tool_completed': {
      const { preview: output, exitCode, contents, deniedBy } = data;
      return { ...tool, state: endOf(data), output, exitCode, contents, deniedBy };
    }
  }
}

function note(text: string, level: Level = 'info', usage?: Usage): Item {
  return { type: 'note', level, text, usage };
}

function endKey({ turnId }: SessionEvent): string {
  return `end of ${turnId}`;
}

/** Returns an event's item with its key. An item replaces any earlier item with the same key. */
function entryOf(event: SessionEvent, items: Map<string, Item>): [string, Item] | undefined {
  const { type, data, at } = event;
  const key = String(event.seq);
  switch (type) {
    case 'accepted':
      return [data.itemId, { type: 'prompt', ...data, at }];
    case 'assistant_delta':
    case 'assistant_thought': {
      const known = items.get(data.itemId);
      const text =
        (known?.type === 'message' || known?.type === 'thought' ? known.text : '') + data.text;
      return [data.itemId, { type: type === 'assistant_delta' ? 'message' : 'thought', text }];
    }
    case 'assistant_content':
      return [key, { type: 'content', content: data }];
    case 'plan_updated': {
      const { itemId, markdown, todos = [] } = data;
      if (markdown) return [key, { type: 'plan', itemId, markdown }];
      return [
        key,
        todos.length > 0 ? { type: 'todos', todos } : note('The agent cleared its to-do list.'),
      ];
    }
    case 'notice':
      return [key, { type: 'notice', level: data.level, text: data.text }];
    case 'action_updated': {
      const hasReply = data.type === 'question' || data.message || data.optionId === 'always';
      return hasReply && data.state !== 'requested'
        ? [key, { type: 'reply', action: data }]
        : undefined;
    }
    case 'agent_started':
      return data.unprompted ? [key, note('The agent began a turn by itself.')] : undefined;
    case 'runtime_queued':
      return [
        key,
        note(
          `The node runs at most ${pluralize(data.limit, 'agent')} at once, so this one waits for a free slot.`,
        ),
      ];
    case 'runtime_ready':
      return data.historyLost
        ? [key, note('The agent could not resume, and starts without its history.')]
        : undefined;
    case 'stream_gap':
      return [key, note('Some events are no longer kept.')];
    case 'completed': {
      const { stopReason, usage } = data;
      const text = describeStop(stopReason);
      const level = isCutShort(stopReason) ? 'warning' : 'info';
      return text || usage ? [endKey(event), { type: 'note', level, text, usage }] : undefined;
    }
    case 'cancelled':
      return [
        endKey(event),
        note(`The turn was cancelled. ${data.message ?? ''}`, 'info', data.usage),
      ];
    case 'failed':
      return [endKey(event), note(`The turn failed. ${data.message}`, 'error', data.usage)];
    default:
      return undefined;
  }
}

/** `seqs` has the first event of each item. */
export function itemsOf(events: SessionEvent[]): {
  items: Map<string, Item>;
  seqs: Map<string, number>;
} {
  const items = new Map<string, Item>();
  const seqs = new Map<string, number>();
  const put = ({ seq }: SessionEvent, key: string, item: Item): void => {
    if (!items.has(key)) seqs.set(key, seq);
    items.set(key, item);
  };
  for (const event of events) {
    if (isAboutTool(event)) put(event, event.data.itemId, toolAfter(event, items));
    const entry = entryOf(event, items);
    if (entry) put(event, ...entry);
    // The last deltas may arrive just after the turn's end, which must still be shown last.
    const end = event.type.startsWith('assistant_') && items.get(endKey(event));
    if (!end) continue;
    items.delete(endKey(event));
    items.set(endKey(event), end);
  }
  return { items, seqs };
}
