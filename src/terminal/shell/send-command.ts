// The effect of `terminal.exec`: waits until the shell is free, and types the command's trigger.
import { requireInTime } from '../../bus/deadline.js';
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import type { ApplyContext } from '../../session/handler.js';
import { requireValid } from '../../session/validity.js';
import type { EffectResult } from '../../store/journal.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import type { SessionOutput } from '../output/session-output.js';
import type { ShellState } from '../stored-state.js';
import { newCommand, newCommandId } from './command-record.js';
import { openStdin, type StdinDeps } from './command-stdin.js';
import type { ExecQueue } from './exec-queue.js';
import { nestedInput } from './nested-input.js';
import type { ShellCommands } from './shell-commands.js';
import { notAShell } from './shell-errors.js';
import { END_AND_KILL_LINE, type ShellLine } from './shell-line.js';
import { nextPhase } from './shell-phase.js';
import type { ShellTracker } from './shell-tracker.js';
import { removeStdinPipe } from './stdin-pipe.js';
import { NOTHING_TYPED } from './typed-input.js';
import { isShellFree, waitForPrompt, type PromptDeps } from './wait-for-prompt.js';

type ExecParams = Parsed<'terminal.exec'>;

export type SendCommandDeps = PromptDeps &
  StdinDeps & {
    readonly output: Pick<SessionOutput, 'logs' | 'scanned'>;
    readonly shell: Pick<ShellTracker, 'certainlyAtPrompt' | 'image' | 'onTriggerTyped'>;
    readonly commands: Pick<ShellCommands, 'files' | 'rowsFor' | 'reconcile'>;
    readonly line: Pick<ShellLine, 'clearKeys'>;
    readonly execQueue: Pick<ExecQueue, 'join' | 'leave' | 'leaveUnlessRetried'>;
    readonly keeper: Pick<KeeperLink, 'attached'>;
  };

/** Even with a timeout of 0, the keeper gets this long to reject the trigger. */
const MIN_KEEPER_WAIT_MS = 250;

/** Returns what to type in order to run the command, and the shell's state once that is typed. */
function prepareTrigger(
  deps: SendCommandDeps,
  params: ExecParams,
  commandId: string,
): { input: string; shellState: ShellState } {
  const { store, shell, commands, line, output } = deps;
  const { command: text = '', nested, subshell = false, cwd } = params;
  const stdin = params.stdin === 'terminal' ? undefined : params.stdin;
  const options = { commandId, subshell, stdin, cwd };
  const state = { ...shell.state, markedTo: output.scanned };
  if (nested) {
    // A nested shell can't be asked about its line, so anything on it goes to the editor's kill ring.
    const clearKeys = shell.mayHaveInput ? END_AND_KILL_LINE : '';
    const input = clearKeys + nestedInput(text, store.description.markKey ?? '', options);
    return { input, shellState: { ...state, nested: commandId } };
  }
  // A process that has marked a prompt since the last command is still the same shell, which saves
  // reading /proc.
  const isSameShell = shell.certainlyAtPrompt;
  const kind = (isSameShell && commands.files.kind) || shell.kind;
  if (!kind) throw notAShell(deps);
  const support = shell.hasKeys ? 'keys' : state.phase === 'prompt' ? 'hooks' : 'none';
  return {
    input: line.clearKeys + commands.files.prepare(kind, text, options, support),
    shellState: {
      ...state,
      phase: nextPhase(state.phase, { type: 'command_started' }),
      running: commandId,
      image: (isSameShell && state.image) || shell.image,
    },
  };
}

export async function sendCommand(
  deps: SendCommandDeps,
  params: ExecParams,
  call: ApplyContext,
): Promise<EffectResult> {
  const { store, lease, shell, commands, execQueue, keeper, keeperOperations } = deps;
  lease.require(params.caller);
  const commandId = newCommandId();
  const piped = params.stdin === 'pipe' || undefined;
  if (params.queue) execQueue.join(params);
  try {
    if (piped) await openStdin(deps, commandId);
    // Another call may take the shell just after the wait ends. Nothing is awaited after this loop.
    while (!keeper.attached || !isShellFree(deps, params)) {
      await keeperOperations.whenReady('terminal.exec');
      await waitForPrompt(deps, params, call);
      requireValid(deps, 'terminal.exec');
      lease.require(params.caller);
    }
    requireInTime(call.deadline);
  } catch (error) {
    if (piped) removeStdinPipe(keeper, store.directory, commandId);
    const late = error instanceof HoldfastError && error.details?.late === true;
    execQueue.leaveUnlessRetried(params, { late });
    throw error;
  }
  execQueue.leave(params);

  const cursor = deps.output.logs.stdout.end;
  const record = newCommand(params.command ?? '', {
    commandId,
    status: 'sent',
    start: cursor,
    op: store.state.lastOp + 1,
    caller: store.callerOrOwner(params.caller),
    piped,
  });
  const { input, shellState } = prepareTrigger(deps, params, commandId);
  const typing = keeperOperations.perform(
    'terminal.exec',
    { type: 'write', parts: [Buffer.from(input)], queueLimit: keeperOperations.queueLimit },
    call,
    {
      result: { commandId },
      rows: commands.rowsFor(record),
      set: {
        shell: shellState,
        typed: NOTHING_TYPED,
        question: null,
        lastWrite: { cursor, at: steadyNow(), lineBytes: 0 },
      },
      onStored() {
        shell.onTriggerTyped({ nested: params.nested ?? false });
        commands.reconcile();
      },
    },
  );
  // If the keeper has stalled, the command is reported as `running` until more is known.
  const timeoutMs = Math.max(params.timeoutMs, MIN_KEEPER_WAIT_MS);
  return (await waitAtMost(timeoutMs, typing)) ?? { commandId };
}
