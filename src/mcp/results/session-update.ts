// What a client has not been told of a session yet: its new output, and how it stands now.
import * as z from 'zod';
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Condition, Outcome } from '../../protocol/conditions.js';
import { isFinished, isProvisional } from '../../protocol/lifecycle.js';
import { range, type Range, type SessionFacts } from '../../protocol/session.js';
import { isCutShort } from '../../protocol/stop-reasons.js';
import { createUndo } from '../project/client-memory.js';
import { dataText, renderLines, type ReportLine, type ToolReport } from './report.js';
import { renderScreen } from './render-screen.js';
import type { McpToolCall } from '../tool.js';

// eslint-disable-next-line no-control-regex -- it is an escape sequence
const ENTERS_ALTERNATE_SCREEN = /\x1b\[\?(?:47|104[79])h/;

const HEAD_PAGES = 16;

/** Of the budget. */
const EARLIER_SHARE = 1 / 4;

export const stateShape = {
  session: z.string(),
  state: z.enum(['busy', 'prompt', 'needs_input', 'unknown', 'ended']),
  secret: z.boolean().optional().describe('It asks for a password.'),
  exitCode: z.number().optional().describe('Of the session, once it has ended.'),
  signal: z.string().optional(),
};

export const updateShape = {
  ...stateShape,
  output: z.string().describe('What it has printed since the last call.'),
  omitted: range
    .optional()
    .describe('Output that was left out. The read tool takes its start as cursor.'),
  screen: z
    .string()
    .optional()
    .describe('In place of the output, while a full-screen program runs.'),
  finished: z
    .object({ commandId: z.string(), command: z.string(), exitCode: z.number().optional() })
    .optional()
    .describe('A command that has ended since the last call.'),
  cursor: z.number().describe('The end of the output.'),
};

type State = z.infer<z.ZodObject<typeof stateShape>>;
type News = z.infer<z.ZodObject<typeof updateShape>>;

export function stateOf({ project }: McpToolCall, facts: SessionFacts): State {
  if (isFinished(facts.lifecycle)) project.memory.tellEnd(facts.sessionId);
  if (facts.kind === 'agent') {
    const doing = facts.openActions > 0 ? 'needs_input' : facts.activeTurnId ? 'busy' : 'prompt';
    return { session: project.nameOf(facts), state: isFinished(facts.lifecycle) ? 'ended' : doing };
  }
  const { lifecycle, activity, exitCode, signal } = facts;
  const state = isFinished(lifecycle) ? 'ended' : activity.state;
  return { session: project.nameOf(facts), state, secret: activity.secret, exitCode, signal };
}

export function stateText(facts: SessionFacts): string {
  if (!facts.reachable && !isFinished(facts.lifecycle))
    return `out of reach on the node ${facts.node}; it may still be running, so do not start it again`;
  if (facts.kind === 'agent') {
    if (isFinished(facts.lifecycle)) return `an agent, ${facts.lifecycle}`;
    if (facts.waitingForProcess) return 'an agent, waiting for a free agent process';
    if (isCutShort(facts.stopReason)) return 'an agent, whose last turn was cut short';
    return `an agent, in the phase ${facts.phase}`;
  }
  const { lifecycle, activity, exitCode, signal, lostReason, attention } = facts;
  if (lostReason) return `lost (${lostReason}); its output can still be read`;
  if (lifecycle === 'closed' && signal) return 'was closed';
  if (signal) return `ended by ${signal}`;
  if (isFinished(lifecycle)) return `ended with exit code ${exitCode}`;
  const doing = {
    busy: 'still running',
    prompt: 'at the shell prompt',
    unknown: 'running; whether it waits for input is unknown',
    needs_input: activity.secret
      ? 'waiting for a password: use send with secret'
      : `${activity.confidence === 'likely' ? 'probably ' : ''}waiting for input`,
  }[activity.state];
  return attention === 'user_takeover' ? `${doing}; a person is typing in it` : doing;
}

export function outcomeNote(outcome: Outcome | undefined, until: Condition[] = []): ReportLine {
  const met = until[outcome?.index ?? -1];
  if (outcome?.match !== undefined) return `matched ${JSON.stringify(outcome.match.slice(0, 200))}`;
  if (met?.kind === 'port') return `port ${met.port} is open`;
  return outcome?.kind === 'timeout' && 'the time passed before the condition was met';
}

function omittedNote(omitted: Range | undefined): ReportLine {
  return (
    omitted && `read with cursor ${omitted.start} gives what was left out; search finds lines in it`
  );
}

/** Past `maxBytes`, it keeps the head and the tail. */
async function newOutput(
  { project, signal }: McpToolCall,
  session: TerminalHandle,
  maxBytes: number,
  peek?: true,
): Promise<Pick<News, 'output' | 'omitted'> & { partial: string }> {
  const told = project.told(session);
  const { cursor } = told;
  const long = session.facts.cursor - cursor > maxBytes;
  const headBytes = long ? maxBytes >> 2 : maxBytes;
  let head = await session.read({ cursor, maxBytes: headBytes, peek }, { signal });
  // A page that holds only frames of a redrawn display has no text.
  for (
    let pages = 1;
    pages < HEAD_PAGES && !head.text && head.range.end > head.range.start;
    pages++
  ) {
    const { gap, range } = head;
    const next = await session.read({ cursor: range.end, maxBytes: headBytes, peek }, { signal });
    head = { ...next, gap: gap ?? next.gap };
  }
  const rest = head.session.cursor - head.range.end;
  const whole = rest === 0 || (!long && head.session.cursor - head.range.start < maxBytes);
  const tail = whole
    ? undefined
    : await session.read(
        { cursor: head.range.end, tailLines: maxBytes, maxBytes: maxBytes - (maxBytes >> 2), peek },
        { signal },
      );
  const { partial = '', session: facts } = tail ?? head;
  const stopgap = isProvisional(tail ?? head);
  // What a silent node's copy lacks is still to be told.
  const toldTo = stopgap ? (head.gap ? cursor : head.range.end) : facts.cursor;
  told.cursor = Math.max(told.cursor, toldTo);
  const omitted =
    tail && tail.range.start > head.range.end
      ? { start: head.range.end, end: tail.range.start }
      : undefined;
  const output = [
    stopgap && `[its node, ${facts.node}, is unreachable; this is a copy, which may lack some]\n`,
    head.gap &&
      `[... ${head.gap.end - head.gap.start} bytes ${stopgap ? 'are not in it' : 'are no longer kept'} ...]\n`,
    head.text,
    omitted && `[... ${omitted.end - omitted.start} bytes left out ...]\n`,
    tail?.text,
    partial,
  ];
  return { output: output.filter(Boolean).join(''), omitted, partial };
}

export type OutputView = Pick<News, 'screen' | 'output' | 'omitted'> & { legend?: ReportLine };

/** While a full-screen program runs: its screen, and what was printed before it took the terminal. */
export async function fullScreenView(
  call: McpToolCall,
  session: TerminalHandle,
  from: number,
  maxBytes: number,
): Promise<OutputView | undefined> {
  const told = call.project.told(session);
  const { nextActions, cursor, lifecycle } = session.facts;
  if (!nextActions.includes('terminal.screen') || cursor <= from || isFinished(lifecycle))
    return undefined;
  const wasShown = told.fullScreen;
  if (!(told.fullScreen = (await session.screen({}, call)).modes.alternateScreen)) return undefined;
  const { text: screen, legend, offset } = await renderScreen(call, session);
  told.cursor = offset;
  const { data = new Uint8Array(), range } = await session.read(
    { format: 'raw', cursor: from },
    call,
  );
  const takenAt = Buffer.from(data).toString('latin1').search(ENTERS_ALTERNATE_SCREEN);
  const end = takenAt >= 0 ? range.start + takenAt : wasShown ? from : offset;
  if (end <= range.start) return { screen, legend, output: '' };
  const page = await session.read({ cursor: range.start, end, maxBytes }, call);
  const { text = '', partial = '' } = page;
  const omitted = page.range.end < end && !partial ? { start: page.range.end, end } : undefined;
  return { screen, legend, output: text + partial, omitted };
}

export function outputViewLines({ output, omitted, screen, legend }: OutputView): ReportLine[] {
  const drawn = screen !== undefined && `[the screen]\n${screen}`;
  return [dataText(output), omittedNote(omitted), dataText(drawn), legend];
}

/** The last command that ended in the output that the client has not seen. */
async function finishedCommand(
  call: McpToolCall,
  session: TerminalHandle,
): Promise<News['finished']> {
  const told = call.project.told(session);
  if (!session.facts.nextActions.includes('terminal.inspect')) return undefined;
  const { commands } = await session.call('terminal.inspect', { maxEvents: 0 }, call);
  const last = commands.findLast(
    ({ status, range, commandId }) =>
      status !== 'running' && (range.end > told.cursor || commandId === told.commandId),
  );
  told.commandId = commands.findLast(({ status }) => status === 'running')?.commandId;
  told.cancelled = false;
  return (
    last && {
      commandId: last.commandId,
      command: last.command.slice(0, 100),
      exitCode: last.exitCode,
    }
  );
}

function finishedNote(finished: News['finished']): ReportLine {
  if (!finished) return undefined;
  const how =
    finished.exitCode === undefined
      ? 'ended with no status'
      : `finished with exit code ${finished.exitCode}`;
  return `${JSON.stringify(finished.command)} ${how}`;
}

/** What has happened in a shell since the last call: a command's end, or background jobs' output. Not the prompt. */
export async function collectEarlierOutput(
  call: McpToolCall,
  shell: TerminalHandle,
  maxBytes: number,
): Promise<string | undefined> {
  const { cursor, activity } = shell.facts;
  const told = call.project.told(shell);
  if (cursor === told.cursor || activity.state === 'needs_input') return undefined;
  const finished =
    told.commandId || told.cancelled ? await finishedCommand(call, shell) : undefined;
  const budget = Math.floor(maxBytes * EARLIER_SHARE);
  // The call may yet be cancelled.
  const { output, partial, omitted } = await newOutput(call, shell, budget, true);
  // The prompt is on the last line. The rows above it may be ones that a program could still redraw.
  const promptLength = partial.length - partial.lastIndexOf('\n') - 1;
  const printed = output.slice(0, output.length - promptLength).trim();
  return (
    renderLines([dataText(printed), omittedNote(omitted), finishedNote(finished)]) || undefined
  );
}

export async function collectUpdate(
  call: McpToolCall,
  session: TerminalHandle,
  maxBytes: number,
): Promise<ToolReport<News>> {
  const told = call.project.told(session);
  const before = { ...told };
  const finished = await finishedCommand(call, session);
  const shown: OutputView =
    (await fullScreenView(call, session, told.cursor, maxBytes)) ??
    (await newOutput(call, session, maxBytes));
  const { output, omitted, screen } = shown;
  const data = {
    ...stateOf(call, session.facts),
    output,
    omitted,
    screen,
    finished,
    cursor: told.cursor,
  };
  told.asking = data.state === 'needs_input';
  call.ifCancelled(createUndo(told, before));
  return {
    data,
    lines: [
      ...outputViewLines(shown),
      finishedNote(finished),
      `${data.session}: ${stateText(session.facts)}`,
    ],
  };
}
