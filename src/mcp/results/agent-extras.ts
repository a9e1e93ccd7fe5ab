// What an agent has sent beside its answer since the last call, in brief: plans, notices, content and failed commands.
import * as z from 'zod';
import type { AgentHandle } from '../../client/agent-handle.js';
import { describeContent, describeTodo } from '../../client/conversation-text.js';
import { content, todo } from '../../protocol/agent-conversation.js';
import type { SessionEvent } from '../../protocol/session.js';
import { truncate } from './pending-actions.js';
import { dataText, type ReportLine } from './report.js';
import type { McpToolCall } from '../tool.js';

/** Of the events since the last call, the newest are read. */
const EVENTS_READ = 20_000;
const PAGE_EVENTS = 1000;

/** Of each list, the newest are returned. */
const MAX_LISTED = 10;
const MAX_TODOS = 50;
const TODO_LENGTH = 200;
const PLAN_LENGTH = 8000;

export const extrasShape = {
  todos: z.array(todo).optional().describe('Its to-do list, if that has changed.'),
  plan: z.string().optional(),
  notices: z.array(z.string()).optional(),
  contents: z.array(content).optional().describe('Images, resources and links.'),
  failedCommands: z
    .array(z.object({ command: z.string(), exitCode: z.number(), output: z.string().optional() }))
    .optional(),
};
type Asides = z.infer<z.ZodObject<typeof extrasShape>>;

interface Span {
  /** Absent if the client has been told nothing, and then only the turn's own events count. */
  after?: number;
  through: number;
  turnId?: string;
}

function withNewest<T>(earlier: T[] = [], ...more: T[]): T[] {
  return [...earlier, ...more].slice(-MAX_LISTED);
}

function note(asides: Asides, event: SessionEvent): void {
  const addContents = (contents: NonNullable<Asides['contents']>): void => {
    for (const { name, uri, ...rest } of contents) {
      const short = { ...rest, name: name && truncate(name), uri: uri && truncate(uri) };
      asides.contents = withNewest(asides.contents, short);
    }
  };
  if (event.type === 'notice') {
    const { level, text } = event.data;
    asides.notices = withNewest(asides.notices, `${level}: ${truncate(text)}`);
  } else if (event.type === 'plan_updated') {
    const { markdown, todos = [] } = event.data;
    if (markdown) asides.plan = truncate(markdown, PLAN_LENGTH);
    else
      asides.todos = todos
        .slice(0, MAX_TODOS)
        .map(({ text, status }) => ({ text: truncate(text, TODO_LENGTH), status }));
  } else if (event.type === 'assistant_content') addContents([event.data]);
  else if (event.type === 'tool_completed') {
    const { toolName, command = toolName, exitCode, preview, contents = [] } = event.data;
    addContents(contents);
    if (!exitCode) return;
    const failed = { command: truncate(command), exitCode, output: preview && truncate(preview) };
    asides.failedCommands = withNewest(asides.failedCommands, failed);
  }
}

/** It reads by `session.events`, which a hosted agent may call on its children. */
export async function collectExtras(
  call: McpToolCall,
  agent: AgentHandle,
  { after: told, through, turnId }: Span,
): Promise<Asides> {
  const asides: Asides = {};
  for (let after = Math.max(told ?? 0, through - EVENTS_READ); after < through;) {
    const limit = Math.min(PAGE_EVENTS, through - after);
    const { events } = await agent.call('session.events', { after, limit }, call);
    for (const event of events)
      if (event.seq <= through && (told !== undefined || event.turnId === turnId))
        note(asides, event);
    after = events.at(-1)?.seq ?? through;
  }
  return asides;
}

export function extrasLines(asides: Asides, sessionId: string): ReportLine[] {
  const { todos, plan, notices = [], contents = [], failedCommands = [] } = asides;
  return [
    ...notices.map((text) => dataText(`[${text}]`)),
    ...failedCommands.flatMap(({ command, exitCode, output }) => [
      `its command ${JSON.stringify(command)} had exit code ${exitCode}`,
      dataText(output),
    ]),
    ...contents.map((each) => {
      const reading = `; "holdfast agent output ${sessionId} ${each.itemId}" prints it`;
      return describeContent(each) + (each.type === 'link' ? '' : reading);
    }),
    dataText(plan && `[its plan]\n${plan}`),
    todos && (todos.length > 0 ? dataText('[its to-do list]') : 'its to-do list is empty'),
    ...(todos ?? []).map((each) => dataText(describeTodo(each))),
  ];
}
