// Converts an agent's events for the front end. The front end renders only messages and tool calls,
// so to-do lists, plans, notices and images each become a finished tool call.
import type { SessionEvent } from '../protocol/session.js';
import { cardInput, toolNameOf } from './actions.js';
import type { ProviderCalls, RequestOptions } from './calls.js';
import { parseInput, toolDetails, type Fields } from './items.js';
import { attachmentLines } from './prompts.js';
import { fillsPreview, outputsOf, resultOf, type ToolResult } from './tool-results.js';

const PASSED_THROUGH = [
  ...['runtime_starting', 'runtime_ready', 'runtime_released', 'runtime_failed', 'agent_started'],
  ...['assistant_thought', 'assistant_delta', 'action_updated', 'context_changed'],
  ...['cancelling', 'cancelled', 'completed', 'failed'],
] as const;

type DataOf<Type> = Extract<SessionEvent, { type: Type }>['data'];

interface ToolFields {
  /** Absent if the arguments are long. The front end then fetches them with `toolDetails`. */
  input?: Fields;
  output?: string;
  /** A to-do list as JSON, which the front end pins above the conversation. */
  todoSnapshot?: string;
  truncated?: boolean;
  result?: ToolResult;
}

type ToolType = 'tool_requested' | 'tool_started' | 'tool_result_updated' | 'tool_completed';

type Kinds = { [Type in (typeof PASSED_THROUGH)[number]]: { type: Type; data: DataOf<Type> } } & {
  [Type in ToolType]: { type: Type; data: DataOf<Type> & ToolFields };
} & {
  accepted: {
    type: 'accepted';
    data: Omit<DataOf<'accepted'>, 'prompt'> & { prompt: { type: 'text'; text: string }[] };
  };
  stream_gap: { type: 'stream_gap'; data?: undefined };
};

type Body = Kinds[keyof Kinds];

export type ProviderEvent = Body & {
  /**
   * The event's `seq`. The extra `tool_requested` that precedes a new action or a question's
   * answers has `seq - 0.5`.
   */
  id: number;
  at: number;
  sessionId: string;
  /** Empty for an event between turns. */
  turnId: string;
};

function finishedToolCall(
  itemId: string,
  toolName: string,
  fields: ToolFields,
  failed = false,
): Body {
  const data = { itemId, toolCallId: itemId, toolName, failed, cancelled: false, ...fields };
  return { type: 'tool_completed', data };
}

function inputFields(preview?: string): ToolFields {
  const input = parseInput(preview ?? '');
  // Some agents announce a call with no arguments, and send them later.
  return input && Object.keys(input).length > 0 ? { input } : {};
}

function isPassedThrough(
  event: SessionEvent,
): event is Extract<SessionEvent, { type: (typeof PASSED_THROUGH)[number] }> {
  return PASSED_THROUGH.some((type) => type === event.type);
}

function bodyOf(event: SessionEvent): Body | undefined {
  switch (event.type) {
    case 'accepted': {
      const { prompt, truncated, attachments } = event.data;
      const cut = truncated ? ['[Cut here. An export has all of it.]'] : [];
      const lines = [prompt, ...cut, ...attachmentLines(attachments)].filter(Boolean);
      const blocks = lines.map((text) => ({ type: 'text', text }) as const);
      return { type: event.type, data: { ...event.data, prompt: blocks } };
    }
    case 'runtime_queued':
      return { type: 'runtime_starting', data: {} };
    case 'tool_requested':
    case 'tool_started':
      return { type: event.type, data: { ...event.data, ...inputFields(event.data.preview) } };
    case 'tool_result_updated':
      return { type: event.type, data: { ...event.data, output: event.data.preview } };
    case 'tool_completed': {
      const { preview: output } = event.data;
      const truncated = fillsPreview(output ?? '');
      // Given a `result`, the front end says that output was saved and offers to show it.
      const result =
        outputsOf(event).length > 0 || event.data.deniedBy ? resultOf(event) : undefined;
      return { type: event.type, data: { ...event.data, output, truncated, result } };
    }
    case 'plan_updated': {
      const { itemId, markdown, todos = [] } = event.data;
      if (markdown) return finishedToolCall(itemId, 'plan', { output: markdown });
      const list = todos.map(({ text, status }, at) => ({
        id: `${at + 1}`,
        content: text,
        status,
      }));
      return finishedToolCall(itemId, 'todo_write', {
        input: { todos: list },
        todoSnapshot: JSON.stringify(list),
      });
    }
    case 'notice': {
      const { itemId, level, text } = event.data;
      const fields = { input: { description: text }, output: text };
      return finishedToolCall(
        itemId,
        level === 'info' ? 'notice' : level,
        fields,
        level === 'error',
      );
    }
    case 'assistant_content': {
      const { itemId, type, name, uri, mimeType } = event.data;
      const description = [name, uri, mimeType].filter(Boolean).join(' ');
      const result = type === 'link' ? undefined : resultOf(event);
      return finishedToolCall(itemId, type, {
        input: { description },
        output: description,
        result,
      });
    }
    default:
      // The compiler loses the link between an event's type and its data once they are separated.
      return isPassedThrough(event) ? ({ type: event.type, data: event.data } as Body) : undefined;
  }
}

export async function providerEvents(
  calls: ProviderCalls,
  events: SessionEvent[],
  options: RequestOptions,
): Promise<ProviderEvent[]> {
  const all: ProviderEvent[] = [];
  for (const event of events) {
    const { seq: id, at, sessionId, turnId = '' } = event;
    // A card shows the arguments from its tool's row, which may be truncated or older than the
    // request, so the row is sent again in full. This also shows a question's answers.
    if (
      event.type === 'action_updated' &&
      (event.data.state === 'requested' || event.data.answers)
    ) {
      const { itemId, functionCallId: toolCallId } = event.data;
      const input = await cardInput(calls, event.data, options);
      const data = { itemId, toolCallId, toolName: toolNameOf(event.data), input };
      all.push({ id: id - 0.5, at, sessionId, turnId, type: 'tool_requested', data });
    }
    const body = bodyOf(event);
    // An edit's row shows only its diff, so the diff is fetched here.
    if (body?.type === 'tool_completed' && body.data.hasDiff)
      body.data.input =
        (await toolDetails(calls, sessionId, body.data.itemId, options)).input ?? undefined;
    if (body) all.push({ id, at, sessionId, turnId, ...body });
  }
  return all;
}
