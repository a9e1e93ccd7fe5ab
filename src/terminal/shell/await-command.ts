// The reply of `terminal.exec`: waits for a command, and returns its status and its output.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { TerminalFacts } from '../../protocol/session.js';
import type { ReplyContext } from '../../session/handler.js';
import { markResultReceived, type ReceivingStore } from '../../session/inbox/mark-seen.js';
import type { SessionServices } from '../../session/session-services.js';
import { steadyNow } from '../../system/clock.js';
import { renderExcerpt } from '../../vt/text/excerpt.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import type { Waits } from '../monitors/waits.js';
import type { ReadPosition } from '../output/read-position.js';
import type { SessionOutput } from '../output/session-output.js';
import type { SessionProgram } from '../process/session-program.js';
import type { TerminalStore } from '../stored-state.js';
import { commandFacts, isInProgress, type CommandRecord } from './command-record.js';
import type { ShellCommands } from './shell-commands.js';

export interface AwaitCommandDeps {
  readonly store: Pick<TerminalStore, 'chart' | 'finished'> & ReceivingStore;
  readonly host: Pick<SessionServices, 'settings'>;
  readonly commands: Pick<ShellCommands, 'find' | 'nested'>;
  readonly activity: Pick<ActivityWatch, 'isAsking' | 'refresh'>;
  readonly waits: Pick<Waits, 'until'>;
  readonly output: Pick<SessionOutput, 'scanned' | 'source' | 'logs'>;
  readonly readPosition: Pick<ReadPosition, 'advanceTo'>;
  readonly program: Pick<SessionProgram, 'directory'>;
  facts(): TerminalFacts;
}

function requireCommand({ commands }: AwaitCommandDeps, commandId: string): CommandRecord {
  const record = commands.find(commandId);
  if (record) return record;
  throw new HoldfastError(
    'not_found',
    `The session has no command ${quote(commandId)}. terminal.inspect lists the most recent commands.`,
    because('no_such_object', { kind: 'command' }),
  );
}

/** The error for a command that is `dropped` or `unknown`. */
function noExitCodeError(
  { store }: AwaitCommandDeps,
  { commandId, status, by, start, end = start }: CommandRecord,
): HoldfastError {
  const details = { commandId, range: { start, end } };
  const { lifecycle, nextActions } = store.chart;
  if (store.finished) {
    // src/mcp/queued-exec.ts recognises the first of these phrases.
    const consequence =
      status === 'dropped' ? 'before the command started' : "and the command's status is unknown";
    const message = `The session ${lifecycle === 'lost' ? 'was lost' : 'ended'} ${consequence}.`;
    return new HoldfastError('invalid_lifecycle', message, { ...details, lifecycle, nextActions });
  }
  if (status === 'dropped') {
    const message =
      'The command did not start: the program that is reading the terminal did not run it. Check the screen.';
    return new HoldfastError('terminal_busy', message, details);
  }
  const sawNoMark = by === undefined;
  const message = sawNoMark
    ? "The command's outcome is unknown: it was typed and may have run, but the shell did not report on it. " +
      'tmux, screen and mosh drop such reports. Check the screen before you run it again.'
    : "The command's status is unknown: it ended in a way that the shell's hooks could not report. The shell accepts new commands.";
  return new HoldfastError('unsupported', message, details);
}

export async function awaitCommand(
  deps: AwaitCommandDeps,
  params: Parsed<'terminal.exec'>,
  commandId: string,
  call: ReplyContext,
): Promise<Result<'terminal.exec'>> {
  const { activity, output, commands } = deps;
  const { until = [], from = 0, untilFrom = 0, caller } = params;
  let record = requireCommand(deps, commandId);
  // A question belongs to the innermost command.
  const isAsking = (): boolean =>
    record.status === 'running' &&
    activity.isAsking &&
    (commands.nested ?? record).commandId === commandId;
  // The last version is kept, because newer commands may push the record out of the table.
  const reload = (): CommandRecord => (record = commands.find(commandId) ?? record);
  if (isAsking()) await activity.refresh();
  const outcome = await deps.waits.until({
    until,
    caller,
    isOver: () => !isInProgress(reload()) || isAsking(),
    signal: call.signal,
    from: Math.max(record.start, from, untilFrom),
    timeoutMs: Math.max(0, call.arrivedAt + params.timeoutMs - steadyNow()),
  });
  reload();
  if (record.status === 'dropped' || record.status === 'unknown')
    throw noExitCodeError(deps, record);

  const { range, exitCode, durationMs, cwd } = commandFacts(record, output.scanned);
  const status = record.status === 'sent' ? 'running' : isAsking() ? 'needs_input' : record.status;
  const start = Math.min(Math.max(range.start, from), range.end);
  const limit = Math.min(params.maxBytes, deps.host.settings['limits.read']);
  const source = output.source('stdout');
  const hasEnded = !isInProgress(record);
  // A shell that outlives a command prints a prompt after it.
  const endedShell = deps.store.finished && range.end >= output.logs.stdout.end;
  if (hasEnded && !params.peek)
    markResultReceived(deps.store, (result) => endedShell || result.commandId === commandId);
  const excerpt = await renderExcerpt(source, { start, end: range.end }, limit, hasEnded);
  return call.fit(limit, (maxBytes) => {
    const { text, omitted, end } = excerpt(maxBytes);
    if (!params.peek) deps.readPosition.advanceTo(end);
    return {
      commandId,
      status,
      exitCode,
      durationMs,
      omitted,
      output: text,
      truncated: omitted !== undefined,
      range: { start, end },
      cwd: cwd ?? deps.program.directory,
      outcome: status === 'running' ? outcome : undefined,
      session: deps.facts(),
    };
  });
}
