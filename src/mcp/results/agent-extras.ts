// Summarizes what an agent has sent besides its reply since the last call: plans, notices, content
// and failed commands.
import * as z from 'zod';
import type { AgentHandle } from '../../client/agent-handle.js';
import { describeContent, describeTodo } from '../../client/conversation-text.js';
import { content, todo } from '../../protocol/agent-conversation.js';
import type { SessionEvent } from '../../protocol/session.js';
import { truncate } from './pending-actions.js';
import { dataText, type ReportLine } from './report.js';
import type { McpToolCall } from '../tool.js';

/** Only this many of the newest events since the last call are read. */
const EVENTS_READ = 20_000;
const PAGE_EVENTS = 1000;

/** Each list keeps only its newest entries. */
const MAX_LISTED = 10;
const MAX_TODOS = 50;
const TODO_LENGTH = 200;
const PLAN_LENGTH = 8000;

export const extrasShape = {
  todos: z.array(todo).optional().describe('Its to-do list, if it changed.'),
  plan: z.string().optional(),
  notices: z.array(z.string()).optional(),
  contents: z.array(content).optional().describe('Images, resources and links.'),
  failedCommands: z
    .array(z.object({ command: z.string(), exitCode: z.number(), output: z.string().optional() }))
    .optional(),
};
type Extras = z.infer<z.ZodObject<typeof extrasShape>>;

interface EventRange {
  /**
   * Undefined if nothing has been reported to the client yet. Then only this turn's events count.
   */
  after?: number;
  through: number;
  turnId?: string;
}

function appendBounded<T>(earlier: T[] = [], ...more: T[]): T[] {
  return [...earlier, ...more].slice(-MAX_LISTED);
}

function addEvent(extras: Extras, event: SessionEvent): void {
  const addContents = (contents: NonNullable<Extras['contents']>): void => {
    for (const { name, uri, ...rest } of contents) {
      const short = { ...rest, name: name && truncate(name), uri: uri && truncate(uri) };
      extras.contents = appendBounded(extras.contents, short);
    }
  };
  if (event.type === 'notice') {
    const { level, text } = event.data;
    extras.notices = appendBounded(extras.notices, `${level}: ${truncate(text)}`);
  } else if (event.type === 'plan_updated') {
    const { markdown, todos = [] } = event.data;
    if (markdown) extras.plan = truncate(markdown, PLAN_LENGTH);
    else
      extras.todos = todos
        .slice(0, MAX_TODOS)
        .map(({ text, status }) => ({ text: truncate(text, TODO_LENGTH), status }));
  } else if (event.type === 'assistant_content') addContents([event.data]);
  else if (event.type === 'tool_completed') {
    const { toolName, command = toolName, exitCode, preview, contents = [] } = event.data;
    addContents(contents);
    if (!exitCode) return;
    const failed = { command: truncate(command), exitCode, output: preview && truncate(preview) };
    extras.failedCommands = appendBounded(extras.failedCommands, failed);
  }
}

/** Reads with `session.events`, because a hosted agent may call that method on its children. */
export async function collectExtras(
  call: McpToolCall,
  agent: AgentHandle,
  { after: reportedSeq, through, turnId }: EventRange,
): Promise<Extras> {
  const extras: Extras = {};
  for (let after = Math.max(reportedSeq ?? 0, through - EVENTS_READ); after < through;) {
    const limit = Math.min(PAGE_EVENTS, through - after);
    const { events } = await agent.call('session.events', { after, limit }, call);
    for (const event of events)
      if (event.seq <= through && (reportedSeq !== undefined || event.turnId === turnId))
        addEvent(extras, event);
    after = events.at(-1)?.seq ?? through;
  }
  return extras;
}

export function extrasLines(extras: Extras, sessionId: string): ReportLine[] {
  const { todos, plan, notices = [], contents = [], failedCommands = [] } = extras;
  return [
    ...notices.map((text) => dataText(`[${text}]`)),
    ...failedCommands.flatMap(({ command, exitCode, output }) => [
      `its command ${JSON.stringify(command)} had exit code ${exitCode}`,
      dataText(output),
    ]),
    ...contents.map((each) => {
      const hint = `; "holdfast agent output ${sessionId} ${each.itemId}" prints it`;
      return describeContent(each) + (each.type === 'link' ? '' : hint);
    }),
    dataText(plan && `[its plan]\n${plan}`),
    todos && (todos.length > 0 ? dataText('[its to-do list]') : 'its to-do list is empty'),
    ...(todos ?? []).map((each) => dataText(describeTodo(each))),
  ];
}
