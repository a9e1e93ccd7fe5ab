// What a client has not been told of a session yet: its new output, and how it stands now.
import * as z from 'zod';
import type { TerminalHandle } from '../client/session-handle.js';
import type { Outcome } from '../protocol/conditions.js';
import { isFinished, isStopgap } from '../protocol/lifecycle.js';
import { range, type Range, type SessionFacts } from '../protocol/session.js';
import { isCutShort } from '../protocol/stop-reasons.js';
import { lines, type ToolCall } from './tool.js';

// eslint-disable-next-line no-control-regex -- it is an escape sequence
const ENTERS_ALTERNATE_SCREEN = /\x1b\[\?(?:47|104[79])h/;

export const stateShape = {
  session: z.string(),
  state: z.enum(['busy', 'prompt', 'needs_input', 'unknown', 'ended']),
  secret: z.boolean().optional().describe('It asks for a password.'),
  exitCode: z.number().optional().describe('Of the session, once it has ended.'),
  signal: z.string().optional(),
};

export const newsShape = {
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
type News = z.infer<z.ZodObject<typeof newsShape>>;

export function stateOf({ project }: ToolCall, facts: SessionFacts): State {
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

export function outcomeText(outcome: Outcome | undefined): string | undefined {
  if (outcome?.match !== undefined)
    return `[matched ${JSON.stringify(outcome.match.slice(0, 200))}]`;
  return outcome?.kind === 'timeout' ? '[the time passed before the condition was met]' : undefined;
}

export function omittedText(omitted: Range | undefined): string | undefined {
  return (
    omitted &&
    `[read with cursor ${omitted.start} gives what was left out; search finds lines in it]`
  );
}

/** Past `maxBytes`, it keeps the head and the tail. */
export async function newOutput(
  { project, signal }: ToolCall,
  session: TerminalHandle,
  maxBytes: number,
): Promise<Pick<News, 'output' | 'omitted'> & { partial: string }> {
  const told = project.told(session);
  const { cursor } = told;
  const long = session.facts.cursor - cursor > maxBytes;
  const head = await session.read(
    { cursor, maxBytes: long ? maxBytes >> 2 : maxBytes },
    { signal },
  );
  const rest = head.session.cursor - head.range.end;
  const whole = rest === 0 || (!long && head.session.cursor - head.range.start < maxBytes);
  const tail = whole
    ? undefined
    : await session.read(
        { cursor: head.range.end, tailLines: maxBytes, maxBytes: maxBytes - (maxBytes >> 2) },
        { signal },
      );
  const { partial = '', session: facts } = tail ?? head;
  const stopgap = isStopgap(tail ?? head);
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

/** While a full-screen program runs: its screen, and what was printed before it took the terminal. */
export async function fullScreen(
  call: ToolCall,
  session: TerminalHandle,
  from: number,
  maxBytes: number,
): Promise<Pick<News, 'screen' | 'output' | 'omitted'> | undefined> {
  const told = call.project.told(session);
  const { nextActions, cursor, lifecycle } = session.facts;
  if (!nextActions.includes('terminal.screen') || cursor <= from || isFinished(lifecycle))
    return undefined;
  const { modes, text = '', offset } = await session.screen({}, call);
  const wasShown = told.fullScreen;
  if (!(told.fullScreen = modes.alternateScreen)) return undefined;
  told.cursor = offset;
  const { data = new Uint8Array(), range } = await session.read(
    { format: 'raw', cursor: from },
    call,
  );
  const takenAt = Buffer.from(data).toString('latin1').search(ENTERS_ALTERNATE_SCREEN);
  const end = takenAt >= 0 ? range.start + takenAt : wasShown ? from : offset;
  if (end <= range.start) return { screen: text.trimEnd(), output: '' };
  const page = await session.read(
    { cursor: range.start, maxBytes: Math.min(end - range.start, maxBytes) },
    call,
  );
  const omitted = page.range.end < end ? { start: page.range.end, end } : undefined;
  return { screen: text.trimEnd(), output: page.text ?? '', omitted };
}

export function shownText({
  output,
  omitted,
  screen,
}: Pick<News, 'screen' | 'output' | 'omitted'>): string {
  return lines(output, omittedText(omitted), screen !== undefined && lines('[the screen]', screen));
}

/** The last command that ended in the output that the client has not seen. */
export async function finishedCommand(
  call: ToolCall,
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
  return (
    last && {
      commandId: last.commandId,
      command: last.command.slice(0, 100),
      exitCode: last.exitCode,
    }
  );
}

export function finishedText(finished: News['finished']): string | undefined {
  if (!finished) return undefined;
  const how =
    finished.exitCode === undefined
      ? 'ended with no status'
      : `finished with exit code ${finished.exitCode}`;
  return `[${JSON.stringify(finished.command)} ${how}]`;
}

export async function newsOf(
  call: ToolCall,
  session: TerminalHandle,
  maxBytes: number,
): Promise<{ text: string; data: News }> {
  const told = call.project.told(session);
  const finished = await finishedCommand(call, session);
  const { output, omitted, screen } = {
    screen: undefined,
    ...((await fullScreen(call, session, told.cursor, maxBytes)) ??
      (await newOutput(call, session, maxBytes))),
  };
  const data = {
    ...stateOf(call, session.facts),
    output,
    omitted,
    screen,
    finished,
    cursor: told.cursor,
  };
  told.asking = data.state === 'needs_input';
  return {
    data,
    text: lines(
      shownText(data),
      finishedText(finished),
      `[${data.session}: ${stateText(session.facts)}]`,
    ),
  };
}
