// Turns an agent's events into the things that its transcript shows.
import type { SessionEvent } from 'holdfast/browser';
import type { Status } from '../state/status.js';

export interface ToolItem {
  kind: 'tool';
  itemId: string;
  toolName: string;
  title?: string;
  /** The starts of its input and output, or while it runs the end of its output. */
  input?: string;
  output?: string;
  state: keyof typeof TOOL_STATES;
}

export type Item =
  | {
      kind: 'prompt';
      itemId: string;
      text: string;
      truncated?: boolean;
      by: string;
      at: number;
      files: string;
    }
  | { kind: 'message' | 'thought' | 'note' | 'failure'; text: string }
  | ToolItem;

export const TOOL_STATES = {
  pending: ['Pending', 'idle'],
  asking: ['Needs approval', 'waiting'],
  running: ['Running', 'busy'],
  done: ['Done', 'good'],
  failed: ['Failed', 'bad'],
  denied: ['Denied', 'bad'],
  cancelled: ['Cancelled', 'over'],
  unknown: ['Outcome unknown', 'bad'],
} satisfies Record<string, Status>;

function endOf({
  deniedBy,
  cancelled,
  unknownOutcome,
  failed,
}: (SessionEvent & { type: 'tool_completed' })['data']): ToolItem['state'] {
  if (deniedBy) return 'denied';
  if (cancelled) return 'cancelled';
  if (unknownOutcome) return 'unknown';
  return failed ? 'failed' : 'done';
}

function noteOf(event: SessionEvent): string | false | undefined {
  if (event.type === 'cancelled') return `The turn was cancelled. ${event.data.message ?? ''}`;
  if (event.type === 'stream_gap') return 'Some events are no longer kept.';
  if (event.type === 'runtime_ready')
    return event.data.historyLost && 'The agent could not resume, and starts without its history.';
  return (
    event.type === 'completed' &&
    event.data.stopReason !== 'end_turn' &&
    `The agent stopped: ${event.data.stopReason}.`
  );
}

export function itemsOf(events: SessionEvent[]): Map<string, Item> {
  const items = new Map<string, Item>();
  const tool = (
    { itemId, toolName, title }: Pick<ToolItem, 'itemId' | 'toolName' | 'title'>,
    change: Partial<ToolItem>,
  ): void => {
    const known = items.get(itemId);
    const before = known?.kind === 'tool' ? known : ({ kind: 'tool', state: 'pending' } as const);
    items.set(itemId, { ...before, itemId, toolName, title, ...change });
  };
  for (const event of events) {
    const { type, data, seq, at } = event;
    if (type === 'accepted') {
      const { itemId, prompt: text, truncated, caller, attachments = [] } = data;
      const files = attachments.map(({ name = 'An image' }) => name).join('\n');
      items.set(itemId, { kind: 'prompt', itemId, text, truncated, by: caller.id, at, files });
    } else if (type === 'assistant_delta' || type === 'assistant_thought') {
      const known = items.get(data.itemId);
      const text = (known && 'text' in known ? known.text : '') + data.text;
      items.set(data.itemId, { kind: type === 'assistant_delta' ? 'message' : 'thought', text });
    } else if (type === 'tool_requested') tool(data, { input: data.preview });
    else if (type === 'action_updated')
      tool(data, {
        input: data.inputPreview.text,
        ...(data.state === 'requested' && { state: 'asking' }),
      });
    else if (type === 'tool_started')
      tool(data, { state: 'running', ...(data.preview && { input: data.preview }) });
    else if (type === 'tool_result_updated') tool(data, { state: 'running', output: data.preview });
    else if (type === 'tool_completed') tool(data, { state: endOf(data), output: data.preview });
    else {
      const text = type === 'failed' ? `The turn failed. ${data.message}` : noteOf(event);
      if (text) items.set(`${seq}`, { kind: type === 'failed' ? 'failure' : 'note', text });
    }
  }
  return items;
}
