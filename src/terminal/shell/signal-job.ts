// The effect of `terminal.signal`: finds the foreground job, and has the keeper signal it.
import { requireInTime } from '../../bus/deadline.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { SIGNALS } from '../../protocol/signals.js';
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { steadyNow } from '../../system/clock.js';
import { readStat, sendSignal } from '../../system/process-identity.js';
import { foregroundGroup } from '../../system/process-table.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import type { KeeperOperations } from '../process/keeper-operations.js';
import type { SessionProgram } from '../process/session-program.js';
import type { TerminalStore } from '../stored-state.js';
import type { ShellCommands } from './shell-commands.js';
import type { ShellTracker } from './shell-tracker.js';
import { NOTHING_TYPED } from './typed-input.js';

type SignalParams = Parsed<'terminal.signal'>;

export interface SignalDeps {
  readonly store: TerminalStore;
  readonly shell: Pick<ShellTracker, 'kind' | 'onInput' | 'stateAfterSuspend'>;
  readonly commands: Pick<ShellCommands, 'own'>;
  readonly activity: Pick<ActivityWatch, 'showsPrompt' | 'refresh' | 'invalidate'>;
  readonly program: Pick<SessionProgram, 'pid' | 'foregroundJob'>;
  readonly keeperOperations: Pick<KeeperOperations, 'whenReady' | 'perform'>;
}

/** The shell is briefly in the foreground before each of a command's jobs, and after the last. */
const BETWEEN_JOBS_MS = 1000;
const POLL_MS = 10;

/** A process group (absent if there is no foreground group), or single processes. */
type Target = { group: number | undefined } | { pids: number[] };

function foregroundGroupOf({ chart }: TerminalStore): number | undefined {
  const { pid, pty } = chart.context;
  return pty && pid !== undefined ? foregroundGroup(pid) : undefined;
}

function nothingRunning(): HoldfastError {
  return new HoldfastError('not_found', 'Nothing is running in the shell, so no signal was sent.');
}

/**
 * Finds a target that spares the session's interactive shell. Processes in the shell's own group,
 * such as a command substitution, are returned as pids. An interrupt does not harm the shell, so it
 * may hit it.
 */
async function findJob(deps: SignalDeps, signal: SignalParams['signal']): Promise<Target> {
  const { store, shell, commands, program, activity } = deps;
  for (const deadline = steadyNow() + BETWEEN_JOBS_MS; ; await store.changed.wait(POLL_MS)) {
    const group = foregroundGroupOf(store);
    const shellGroup = readStat(program.pid)?.group || program.pid;
    if (!shell.kind || (group !== undefined && group !== shellGroup)) return { group };
    await activity.refresh();
    if (store.finished) return { group };
    if (activity.showsPrompt && store.state.typed.chars === 0) throw nothingRunning();
    if (signal === 'interrupt' && commands.own?.status !== 'sent') return { group };
    if (activity.showsPrompt) throw nothingRunning();
    const members = commands.own ? await program.foregroundJob() : [];
    const others = members.filter((each) => each.group === shellGroup && each.pid !== program.pid);
    if (others.length > 0 && signal !== 'interrupt') return { pids: others.map(({ pid }) => pid) };
    if (steadyNow() < deadline) continue;
    if (signal === 'interrupt') return { group };
    throw new HoldfastError(
      'unsupported',
      'The shell runs the command in its own process, so that signal would hit the shell. Interrupt the command, or close the session.',
    );
  }
}

export async function signalJob(
  deps: SignalDeps,
  { signal, jobOnly }: SignalParams,
  call: ApplyContext,
): Promise<EffectResult> {
  const { store, shell, activity, keeperOperations } = deps;
  const target = jobOnly ? await findJob(deps, signal) : { group: foregroundGroupOf(store) };
  // The keeper signals only groups.
  if ('pids' in target) {
    requireInTime(call.deadline);
    const receipt = call.receipt({});
    if (receipt.receipts) store.commit(receipt);
    for (const pid of target.pids) sendSignal(pid, SIGNALS[signal]);
    activity.invalidate();
    return {};
  }
  await keeperOperations.whenReady('terminal.signal');
  requireInTime(call.deadline);
  // Like Ctrl-C, an interrupt discards the input that has not been read.
  const discardInput = signal === 'interrupt';
  const operation = {
    type: 'signal',
    signal: SIGNALS[signal],
    group: target.group,
    discardInput,
    jobOnly,
  } as const;
  return keeperOperations.perform('terminal.signal', operation, call, {
    set: {
      ...(discardInput && { typed: NOTHING_TYPED }),
      ...(signal === 'stop' && shell.stateAfterSuspend()),
    },
    onStored: () => shell.onInput({ interrupt: discardInput }),
  });
}
