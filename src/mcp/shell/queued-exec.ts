// Runs a command when its turn has come: after the client's earlier calls, and after whatever else the shell runs.
// It waits here and not in the supervisor, so that a call which is cancelled, or whose client dies, never runs.
import type { SessionParams, TerminalHandle } from '../../client/session-handle.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Result } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import { newId } from '../../system/new-id.js';
import { createUndo, type ReportedState } from '../project/client-memory.js';
import { collectEarlierOutput } from '../results/session-update.js';
import { openShell } from './open-shell.js';
import type { McpToolCall } from '../tool.js';

/** A command that the client knows to be running may well be a server. By default it gets this long to end. */
const LEFT_RUNNING_MS = 5000;

const WAYS =
  'exec with no command waits, send types, signal interrupts, and another session name gives another shell.';

type Request = Omit<SessionParams<'terminal.exec'>, 'timeoutMs'> & {
  command: string;
  maxBytes: number;
};

interface Timing {
  timeoutMs: number;
  /** The client chose it, and so waits all of it for any command that is ahead. */
  chosen: boolean;
}

interface Ahead {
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
  return new HoldfastError('terminal_busy', `The command was not run: ${reason}. ${WAYS}`);
}

/** The protocol's advice, in the tools' terms. */
export function withToolAdvice(error: unknown): unknown {
  if (!(error instanceof HoldfastError)) return error;
  const { code, message } = error;
  if (code === 'unsupported' && message.includes('argv')) {
    return new HoldfastError(
      code,
      'This session runs a program, and not a shell. Type in it with send, or name another session.',
    );
  }
  if (code !== 'terminal_busy') return error;
  return new HoldfastError(code, `${message.replace(/ Wait for it[^"]*$/, '')} ${WAYS}`);
}

function aheadIn(error: unknown, nested: boolean | undefined): Ahead | undefined {
  if (!(error instanceof HoldfastError) || error.code !== 'terminal_busy') return undefined;
  const { command, commandId } = error.details ?? {};
  if (typeof command !== 'string') return undefined;
  if (typeof commandId === 'string') return { command, commandId };
  // Nothing would tell when an inner shell is free, and the supervisor has waited for start-up files already.
  return nested || error.message.includes('start-up files') ? undefined : { command };
}

/** The shell was ending when it was offered the command, which certainly did not run. */
async function endedFirst(
  call: McpToolCall,
  shell: TerminalHandle,
  error: unknown,
): Promise<boolean> {
  if (!(error instanceof HoldfastError) || error.code !== 'invalid_lifecycle') return false;
  const neverBegan =
    !error.details?.commandId || error.message.includes('before the command started');
  return neverBegan && isFinished((await shell.refresh(call)).lifecycle);
}

/** Asked before the command is offered, so that what the one ahead prints is not passed over. */
async function runningCommand(
  call: McpToolCall,
  shell: TerminalHandle,
): Promise<Ahead | undefined> {
  const { activity, nextActions } = shell.facts;
  if (activity.state !== 'busy' || !nextActions.includes('terminal.inspect')) return undefined;
  const { commands } = await shell.call('terminal.inspect', { maxEvents: 0 }, call);
  return commands.findLast(({ status }) => status === 'running');
}

/** Throws if the command ahead outlasts the time, or asks a question, which no call in the queue could answer. */
async function waitBehind(
  call: McpToolCall,
  shell: TerminalHandle,
  { command, commandId }: Ahead,
  nested: boolean | undefined,
  timing: Timing,
): Promise<void> {
  const { leftRunningAt = Infinity, commandId: knownId } = call.project.told(shell);
  const brief = !timing.chosen && knownId === commandId && leftRunningAt <= call.begunAt;
  const timeoutMs = call.timeLeft(brief ? LEFT_RUNNING_MS : timing.timeoutMs);
  let status: string | undefined;
  if (nested) {
    // How that command failed is no error of this one.
    const waited = shell.exec({ commandId, timeoutMs, peek: true, maxBytes: 256 }, call);
    status = (await waited.catch(() => undefined))?.status;
  } else {
    const until = [{ kind: 'prompt' }, { kind: 'input' }] as const;
    const { kind, index } = await shell.wait([...until], { timeoutMs, signal: call.signal });
    status = kind === 'timeout' ? 'running' : index === 1 ? 'needs_input' : undefined;
  }
  const named = command ? quote(command) : 'a typed command';
  if (status === 'needs_input')
    throw notRun(`the shell is running ${named}, which waits for input`);
  if (status === 'running') throw notRun(`the shell is still running ${named}`);
  if (call.timeLeft(timing.timeoutMs) === 0) throw notRun(`its time passed behind ${named}`);
}

/** `report` is part of the turn, so the next call finds this one's output noted as told. */
export async function runQueued<T>(
  call: McpToolCall,
  name: string,
  request: Request,
  timing: Timing,
  report: (ran: ExecRun) => Promise<T>,
): Promise<T> {
  const { project, signal } = call;
  const { nested, maxBytes } = request;
  // One key for all its attempts, so that a hosted agent's approval holds for each.
  const idempotencyKey = newId('key');
  let offeredTo: ReportedState | undefined;
  call.ifCancelled(() => {
    if (offeredTo) offeredTo.cancelled = true;
    const fate = offeredTo ? 'was not interrupted: read gives its output' : 'was not run';
    project.memory.leaveNote(`the cancelled command ${quote(request.command)} ${fate}`);
  });
  /** Returns nothing if the shell must be replaced first. */
  const offer = async (
    shell: TerminalHandle,
    started: boolean,
  ): Promise<ExecRun | Ahead | undefined> => {
    const told = project.told(shell);
    const before = { ...told };
    const earlier =
      started || nested ? undefined : await collectEarlierOutput(call, shell, maxBytes);
    const undo = createUndo(told, before);
    call.ifCancelled(undo);
    try {
      const timeoutMs = call.timeLeft(timing.timeoutMs);
      offeredTo = told;
      const result = await shell.exec({ ...request, idempotencyKey, timeoutMs }, call);
      return { shell, started, earlier, result };
    } catch (error) {
      if (signal.aborted) throw error;
      undo();
      offeredTo = undefined;
      const ahead = aheadIn(error, nested);
      if (ahead) return ahead;
      if (!started && !isSessionId(name) && (await endedFirst(call, shell, error)))
        return undefined;
      throw withToolAdvice(error);
    }
  };
  const turn = project.memory.execQueues.join(name);
  try {
    if (!(await turn.comes(call.timeLeft(timing.timeoutMs), signal)))
      throw notRun('its time passed behind your earlier commands');
    let startedId: string | undefined;
    for (;;) {
      const opened = await openShell(call, name);
      const { shell } = opened;
      // A new shell may be busy at first. It is still the one that this call started.
      if (opened.started) startedId = shell.id;
      const started = shell.id === startedId;
      const running = started || nested ? undefined : await runningCommand(call, shell);
      const next = running ?? (await offer(shell, started));
      if (!next) continue;
      if ('result' in next) return await report(next);
      await waitBehind(call, shell, next, nested, timing);
    }
  } finally {
    turn.leave();
  }
}
