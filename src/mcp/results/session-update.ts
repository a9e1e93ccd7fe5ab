// Collects what has not been reported to a client about a terminal: new output, the screen of a
// full-screen program, and the last command that finished.
import * as z from 'zod';
import type { TerminalHandle } from '../../client/session-handle.js';
import { isFinished, isProvisional } from '../../protocol/lifecycle.js';
import { range, type Range } from '../../protocol/session.js';
import { createUndo } from '../project/client-memory.js';
import { dataText, renderLines, type ReportLine, type ToolReport } from './report.js';
import { renderScreen } from './render-screen.js';
import { stateOf, stateShape, stateText } from './session-state.js';
import type { McpToolCall } from '../tool.js';

// eslint-disable-next-line no-control-regex -- it is an escape sequence
const ENTERS_ALTERNATE_SCREEN = /\x1b\[\?(?:47|104[79])h/;

/** The most pages read in search of the first text. */
const HEAD_PAGES = 16;

/** The share of `maxBytes` for output that was printed before the current command. */
const EARLIER_SHARE = 1 / 4;

export const updateShape = {
  ...stateShape,
  output: z.string().describe('What it has printed since the last call.'),
  omitted: range.optional().describe('Output that was left out. Pass its start to read as cursor.'),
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

type SessionUpdate = z.infer<z.ZodObject<typeof updateShape>>;

function omittedNote(omitted: Range | undefined): ReportLine {
  return (
    omitted &&
    `read with cursor ${omitted.start} returns what was left out; search finds lines in it`
  );
}

/**
 * Returns unreported output and marks it reported. Past `maxBytes`, it keeps the head and the tail.
 */
async function newOutput(
  { project, signal }: McpToolCall,
  session: TerminalHandle,
  maxBytes: number,
  peek?: true,
): Promise<Pick<SessionUpdate, 'output' | 'omitted'> & { partial: string }> {
  const reported = project.reported(session);
  const { cursor } = reported;
  const isLong = session.facts.cursor - cursor > maxBytes;
  const headBytes = isLong ? maxBytes >> 2 : maxBytes;
  let head = await session.read({ cursor, maxBytes: headBytes, peek }, { signal });
  // Skip pages with no text, such as those that hold only redraws of a progress display.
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
  const isComplete = rest === 0 || (!isLong && head.session.cursor - head.range.start < maxBytes);
  const tail = isComplete
    ? undefined
    : await session.read(
        { cursor: head.range.end, tailLines: maxBytes, maxBytes: maxBytes - (maxBytes >> 2), peek },
        { signal },
      );
  const { partial = '', session: facts } = tail ?? head;
  const fromReplica = isProvisional(tail ?? head);
  // Output that a replica lacks stays unreported, since its unreachable node may still have it.
  const reportedTo = fromReplica ? (head.gap ? cursor : head.range.end) : facts.cursor;
  reported.cursor = Math.max(reported.cursor, reportedTo);
  const omitted =
    tail && tail.range.start > head.range.end
      ? { start: head.range.end, end: tail.range.start }
      : undefined;
  const output = [
    fromReplica &&
      `[its node, ${facts.node}, is unreachable; this is a replica, which may be incomplete]\n`,
    head.gap &&
      `[... ${head.gap.end - head.gap.start} bytes ${fromReplica ? 'are not in it' : 'are no longer kept'} ...]\n`,
    head.text,
    omitted && `[... ${omitted.end - omitted.start} bytes left out ...]\n`,
    tail?.text,
    partial,
  ];
  return { output: output.filter(Boolean).join(''), omitted, partial };
}

export type OutputView = Pick<SessionUpdate, 'screen' | 'output' | 'omitted'> & {
  legend?: ReportLine;
};

/**
 * Returns the screen and the output that preceded it, or undefined if no full-screen program runs.
 */
export async function fullScreenView(
  call: McpToolCall,
  session: TerminalHandle,
  from: number,
  maxBytes: number,
): Promise<OutputView | undefined> {
  const reported = call.project.reported(session);
  const { nextActions, cursor, lifecycle } = session.facts;
  if (!nextActions.includes('terminal.screen') || cursor <= from || isFinished(lifecycle))
    return undefined;
  const wasShown = reported.fullScreen;
  if (!(reported.fullScreen = (await session.screen({}, call)).modes.alternateScreen))
    return undefined;
  const { text: screen, legend, offset } = await renderScreen(call, session);
  reported.cursor = offset;
  const { data = new Uint8Array(), range } = await session.read(
    { format: 'raw', cursor: from },
    call,
  );
  const enteredAt = Buffer.from(data).toString('latin1').search(ENTERS_ALTERNATE_SCREEN);
  const end = enteredAt >= 0 ? range.start + enteredAt : wasShown ? from : offset;
  if (end <= range.start) return { screen, legend, output: '' };
  const page = await session.read({ cursor: range.start, end, maxBytes }, call);
  const { text = '', partial = '' } = page;
  const omitted = page.range.end < end && !partial ? { start: page.range.end, end } : undefined;
  return { screen, legend, output: text + partial, omitted };
}

export function outputViewLines({ output, omitted, screen, legend }: OutputView): ReportLine[] {
  const screenText = screen !== undefined && `[the screen]\n${screen}`;
  return [dataText(output), omittedNote(omitted), dataText(screenText), legend];
}

/** Returns the last command that ended within the unreported output. */
async function finishedCommand(
  call: McpToolCall,
  session: TerminalHandle,
): Promise<SessionUpdate['finished']> {
  const reported = call.project.reported(session);
  if (!session.facts.nextActions.includes('terminal.inspect')) return undefined;
  const { commands } = await session.call('terminal.inspect', { maxEvents: 0 }, call);
  const last = commands.findLast(
    ({ status, range, commandId }) =>
      status !== 'running' && (range.end > reported.cursor || commandId === reported.commandId),
  );
  reported.commandId = commands.findLast(({ status }) => status === 'running')?.commandId;
  reported.cancelled = false;
  return (
    last && {
      commandId: last.commandId,
      command: last.command.slice(0, 100),
      exitCode: last.exitCode,
    }
  );
}

function finishedNote(finished: SessionUpdate['finished']): ReportLine {
  if (!finished) return undefined;
  const how =
    finished.exitCode === undefined
      ? 'ended with no exit code'
      : `finished with exit code ${finished.exitCode}`;
  return `${JSON.stringify(finished.command)} ${how}`;
}

/**
 * Describes what happened in a shell since the last call: a command's end, or background jobs'
 * output. The prompt is left out.
 */
export async function collectEarlierOutput(
  call: McpToolCall,
  shell: TerminalHandle,
  maxBytes: number,
): Promise<string | undefined> {
  const { cursor, activity } = shell.facts;
  const reported = call.project.reported(shell);
  if (cursor === reported.cursor || ['needs_input', 'idle'].includes(activity.state))
    return undefined;
  const finished =
    reported.commandId || reported.cancelled ? await finishedCommand(call, shell) : undefined;
  const budget = Math.floor(maxBytes * EARLIER_SHARE);
  // Only peeks, because the call may still be cancelled.
  const { output, partial, omitted } = await newOutput(call, shell, budget, true);
  // Only the last line is the prompt. `partial` may also hold rows that a program could redraw.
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
): Promise<ToolReport<SessionUpdate>> {
  const reported = call.project.reported(session);
  const before = { ...reported };
  const finished = await finishedCommand(call, session);
  const view: OutputView =
    (await fullScreenView(call, session, reported.cursor, maxBytes)) ??
    (await newOutput(call, session, maxBytes));
  const { output, omitted, screen } = view;
  const data = {
    ...stateOf(call, session.facts),
    output,
    omitted,
    screen,
    finished,
    cursor: reported.cursor,
  };
  reported.awaitsInput = data.state === 'needs_input' || data.state === 'idle';
  call.onCancel(createUndo(reported, before));
  return {
    data,
    lines: [
      ...outputViewLines(view),
      finishedNote(finished),
      `${data.session}: ${stateText(session.facts)}`,
    ],
  };
}
