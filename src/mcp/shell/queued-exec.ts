// Runs a command after the client's earlier calls, and after whatever else the shell is running.
// The wait is here and not in the supervisor, so that a command never runs once its call is
// cancelled or its client has died.
import type { SessionParams, TerminalHandle } from '../../client/session-handle.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Result } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import { newId } from '../../system/new-id.js';
import { createUndo, type ReportedState } from '../project/client-memory.js';
import { collectEarlierOutput } from '../results/session-update.js';
import {
  saysCommandNeverStarted,
  saysNotAShell,
  saysStartupFilesAreRunning,
  withoutWaitAdvice,
} from '../server-messages.js';
import { openShell } from './open-shell.js';
import type { McpToolCall } from '../tool.js';

/** The default wait behind a command already reported as running, which may be a server. */
const KNOWN_RUNNING_WAIT_MS = 5000;

const BUSY_ADVICE =
  'exec with no command waits, send types, signal interrupts, and another session name opens another shell.';

type ExecRequest = Omit<SessionParams<'terminal.exec'>, 'timeoutMs'> & {
  command: string;
  maxBytes: number;
};

interface Timing {
  timeoutMs: number;
  /** The client set the timeout, so all of it applies even behind a command known to be running. */
  isExplicit: boolean;
}

interface BlockingCommand {
  command: string;
  commandId?: string;
}

export interface ExecRun {
  shell: TerminalHandle;
  started: boolean;
  earlier?: string;
  result: Result<'terminal.exec'>;
}

function notRun(reason: string): HoldfastError {
  return new HoldfastError('terminal_busy', `The command was not run: ${reason}. ${BUSY_ADVICE}`);
}

/** Rewrites the advice in a supervisor's error in terms of the MCP tools. */
export function withToolAdvice(error: unknown): unknown {
  if (!(error instanceof HoldfastError)) return error;
  const { code, message } = error;
  if (code === 'unsupported' && saysNotAShell(error)) {
    return new HoldfastError(
      code,
      'This session runs a program, not a shell. Type in it with send, or name another session.',
    );
  }
  if (code !== 'terminal_busy') return error;
  return new HoldfastError(code, `${withoutWaitAdvice(message)} ${BUSY_ADVICE}`);
}

/** Returns the command that a `terminal_busy` error names, if it is worth waiting for. */
function blockingCommandIn(
  error: unknown,
  nested: boolean | undefined,
): BlockingCommand | undefined {
  if (!(error instanceof HoldfastError) || error.code !== 'terminal_busy') return undefined;
  const { command, commandId } = error.details ?? {};
  if (typeof command !== 'string') return undefined;
  if (typeof commandId === 'string') return { command, commandId };
  // Waiting would not help: nothing signals when a nested shell is free, and the supervisor has
  // already waited for the startup files.
  return nested || saysStartupFilesAreRunning(error) ? undefined : { command };
}

/**
 * Whether the error means that the shell ended first, so that the command certainly did not run.
 */
async function shellEndedFirst(
  call: McpToolCall,
  shell: TerminalHandle,
  error: unknown,
): Promise<boolean> {
  if (!(error instanceof HoldfastError) || error.code !== 'invalid_lifecycle') return false;
  const neverStarted = !error.details?.commandId || saysCommandNeverStarted(error);
  return neverStarted && isFinished((await shell.refresh(call)).lifecycle);
}

/** Checked before each attempt, so that the running command's output is not skipped. */
async function runningCommand(
  call: McpToolCall,
  shell: TerminalHandle,
): Promise<BlockingCommand | undefined> {
  const { activity, nextActions } = shell.facts;
  if (activity.state !== 'busy' || !nextActions.includes('terminal.inspect')) return undefined;
  const { commands } = await shell.call('terminal.inspect', { maxEvents: 0 }, call);
  return commands.findLast(({ status }) => status === 'running');
}

/**
 * Waits for the blocking command. Throws on a timeout, or if the command asks for input, which no
 * queued call could provide.
 */
async function waitBehind(
  call: McpToolCall,
  shell: TerminalHandle,
  { command, commandId }: BlockingCommand,
  nested: boolean | undefined,
  timing: Timing,
): Promise<void> {
  const { leftRunningAt = Infinity, commandId: knownId } = call.project.reported(shell);
  const isKnownRunning =
    !timing.isExplicit && knownId === commandId && leftRunningAt <= call.startedAt;
  const timeoutMs = call.timeLeft(isKnownRunning ? KNOWN_RUNNING_WAIT_MS : timing.timeoutMs);
  let status: string | undefined;
  if (nested) {
    // A failure of the blocking command is not an error of this call.
    const waited = shell.exec({ commandId, timeoutMs, peek: true, maxBytes: 256 }, call);
    status = (await waited.catch(() => undefined))?.status;
  } else {
    const until = [{ kind: 'prompt' }, { kind: 'input' }] as const;
    const { kind, index } = await shell.wait([...until], { timeoutMs, signal: call.signal });
    status = kind === 'timeout' ? 'running' : index === 1 ? 'needs_input' : undefined;
  }
  const description = command ? quote(command) : 'a typed command';
  if (status === 'needs_input')
    throw notRun(`the shell is running ${description}, which waits for input`);
  if (status === 'running') throw notRun(`the shell is still running ${description}`);
  if (call.timeLeft(timing.timeoutMs) === 0) throw notRun(`it timed out behind ${description}`);
}

/**
 * `report` runs while the call still holds the queue, so the next call sees its output as reported.
 */
export async function runQueued<T>(
  call: McpToolCall,
  name: string,
  request: ExecRequest,
  timing: Timing,
  report: (run: ExecRun) => Promise<T>,
): Promise<T> {
  const { project, signal } = call;
  const { nested, maxBytes } = request;
  // All attempts share one key, so that a hosted agent's approval covers each of them.
  const idempotencyKey = newId('key');
  let sentTo: ReportedState | undefined;
  call.onCancel(() => {
    if (sentTo) sentTo.cancelled = true;
    const outcome = sentTo ? 'was not interrupted: read returns its output' : 'was not run';
    project.memory.deferNote(`the cancelled command ${quote(request.command)} ${outcome}`);
  });
  /** Returns the run, or the blocking command, or undefined if the shell must be replaced first. */
  const attempt = async (
    shell: TerminalHandle,
    started: boolean,
  ): Promise<ExecRun | BlockingCommand | undefined> => {
    const reported = project.reported(shell);
    const before = { ...reported };
    const earlier =
      started || nested ? undefined : await collectEarlierOutput(call, shell, maxBytes);
    const undo = createUndo(reported, before);
    call.onCancel(undo);
    try {
      const timeoutMs = call.timeLeft(timing.timeoutMs);
      sentTo = reported;
      const result = await shell.exec({ ...request, idempotencyKey, timeoutMs }, call);
      return { shell, started, earlier, result };
    } catch (error) {
      if (signal.aborted) throw error;
      undo();
      sentTo = undefined;
      const blocking = blockingCommandIn(error, nested);
      if (blocking) return blocking;
      if (!started && !isSessionId(name) && (await shellEndedFirst(call, shell, error)))
        return undefined;
      throw withToolAdvice(error);
    }
  };
  const slot = project.memory.execQueues.join(name);
  try {
    if (!(await slot.waitForFront(call.timeLeft(timing.timeoutMs), signal)))
      throw notRun('it timed out behind your earlier commands');
    let startedId: string | undefined;
    for (;;) {
      const opened = await openShell(call, name);
      const { shell } = opened;
      // A new shell may be busy at first. On a retry it still counts as started by this call.
      if (opened.started) startedId = shell.id;
      const started = shell.id === startedId;
      const running = started || nested ? undefined : await runningCommand(call, shell);
      const next = running ?? (await attempt(shell, started));
      if (!next) continue;
      if ('result' in next) return await report(next);
      await waitBehind(call, shell, next, nested, timing);
    }
  } finally {
    slot.leave();
  }
}
