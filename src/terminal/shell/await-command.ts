// `terminal.exec`'s answer: waits for a command, and gives how it stands and what it has printed.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { renderExcerpt } from '../../vt/text/excerpt.js';
import type { ReplyContext } from '../../session/handler.js';
import type { TerminalSession } from '../terminal-session.js';
import { waitUntil } from '../monitors/wait-until.js';
import { commandFacts, isInProgress, type CommandRecord } from './command-history.js';

function findCommand({ shell }: TerminalSession, commandId: string): CommandRecord {
  const record = shell.commands.find(commandId);
  if (record) return record;
  throw new HoldfastError(
    'not_found',
    `The session has no command ${quote(commandId)}. terminal.inspect lists the last ones.`,
  );
}

function noStatus(
  session: TerminalSession,
  { commandId, status, by, start, end = start }: CommandRecord,
): HoldfastError {
  const details = { commandId, range: { start, end } };
  const { lifecycle, nextActions } = session.chart;
  if (session.finished) {
    const fate =
      status === 'dropped' ? 'before the command started' : "and the command's status is unknown";
    const message = `The session ${lifecycle === 'lost' ? 'was lost' : 'ended'} ${fate}.`;
    return new HoldfastError('invalid_lifecycle', message, { ...details, lifecycle, nextActions });
  }
  if (status === 'dropped') {
    const message =
      'The command did not start: what is reading the terminal did not take it as a shell would. Look at the screen.';
    return new HoldfastError('terminal_busy', message, details);
  }
  const message =
    by === undefined
      ? "The command's outcome is unknown: it was typed, and may have run, but no report came back. " +
        'tmux, screen and mosh drop such reports. Look at the screen before you run it again.'
      : "The command's status is unknown: it was cut short where no hook could report it. The shell takes new commands.";
  return new HoldfastError('unsupported', message, details);
}

export async function awaitCommand(
  session: TerminalSession,
  params: Parsed<'terminal.exec'>,
  commandId: string,
  call: ReplyContext,
): Promise<Result<'terminal.exec'>> {
  const { activity, output, shell } = session;
  const { until = [], from = 0, untilFrom = 0, caller } = params;
  let record = findCommand(session, commandId);
  const asks = (): boolean =>
    record.status === 'running' &&
    activity.isAsking &&
    (shell.commands.nested ?? record).commandId === commandId;
  const isOver = (): boolean => {
    record = shell.commands.find(commandId) ?? record;
    return !isInProgress(record) || asks();
  };
  if (asks()) await activity.refresh();
  const outcome = await waitUntil(session, {
    ...{ until, caller, isOver, signal: call.signal },
    from: Math.max(record.start, from, untilFrom),
    timeoutMs: Math.max(0, call.arrivedAt + params.timeoutMs - steadyNow()),
  });
  isOver();
  if (record.status === 'dropped' || record.status === 'unknown') throw noStatus(session, record);
  const { range, exitCode, durationMs, cwd } = commandFacts(record, output.scanned);
  const underWay = isInProgress(record);
  const status = record.status === 'sent' ? 'running' : asks() ? 'needs_input' : record.status;
  const start = Math.min(Math.max(range.start, from), range.end);
  const limit = Math.min(params.maxBytes, session.host.settings['limits.read']);
  const source = output.source('stdout');
  const excerpt = await renderExcerpt(source, { start, end: range.end }, limit, !underWay);
  return call.fit(limit, (maxBytes) => {
    const { text, omitted, end } = excerpt(maxBytes);
    if (!params.peek) session.noteRead(end);
    return {
      ...{ commandId, status, exitCode, durationMs, omitted },
      output: text,
      truncated: omitted !== undefined,
      range: { start, end },
      cwd: cwd ?? session.program.directory,
      outcome: status === 'running' ? outcome : undefined,
      session: session.facts(),
    };
  });
}
