// Waits until a shell can accept an exec's command, or until that is no longer likely.
import type { Parsed } from '../../protocol/methods.js';
import type { ApplyContext } from '../../session/handler.js';
import { requireValid, type MethodValidity } from '../../session/validity.js';
import { startTime } from '../../store/description.js';
import { steadyNow } from '../../system/clock.js';
import { platform } from '../../system/platform/index.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import type { SessionLease } from '../input/session-lease.js';
import type { TerminalStore } from '../stored-state.js';
import type { ExecQueue } from './exec-queue.js';
import { busyError, notAShell, type ShellErrorDeps } from './shell-errors.js';
import type { ShellLine } from './shell-line.js';
import type { ShellTracker } from './shell-tracker.js';

type ExecParams = Parsed<'terminal.exec'>;

export type PromptDeps = MethodValidity &
  ShellErrorDeps & {
    readonly store: TerminalStore;
    readonly lease: Pick<SessionLease, 'require'>;
    readonly shell: Pick<ShellTracker, 'hasKeys' | 'mayHaveInput'>;
    readonly line: Pick<ShellLine, 'check'>;
    readonly execQueue: Pick<ExecQueue, 'isNext'>;
    readonly activity: Pick<
      ActivityWatch,
      'showsPrompt' | 'awaitsInput' | 'isAsking' | 'invalidatedAt' | 'watch' | 'refresh'
    >;
  };

/** After its start or after input such as Ctrl-C, the shell gets this long to reach its prompt. */
const SETTLE_MS = 2000;

/** The prompt's mark usually follows a command's end within this time, which saves taking a sample. */
const PROMPT_MARK_MS = 5;

/** Later calls to the session wait behind a waiting exec for this long, and then overtake it. */
const HOLD_QUEUE_MS = 250;

export function isShellFree(deps: PromptDeps, params: ExecParams): boolean {
  const { commands, execQueue, activity, line } = deps;
  if (commands.nested || !execQueue.isNext(params)) return false;
  if (activity.showsPrompt) return line.state === 'empty';
  if (!params.nested) return false;
  // A nested shell marks no prompts, so it is enough that something reads the terminal.
  const { state, secret } = activity.current;
  const isReading = activity.isSampled && state !== 'busy' && !secret;
  return isReading && commands.own?.status !== 'sent' && line.looksUntouched;
}

/**
 * Whether the shell's own line editor is reading. An Enter that did not submit the line can hide
 * that.
 */
async function isEditorReading({ store, shell, activity, program }: PromptDeps): Promise<boolean> {
  if (activity.showsPrompt) return true;
  if (!shell.hasKeys || store.state.typed.continued || !activity.awaitsInput) return false;
  const op = store.state.lastOp;
  const isAlone = (await program.foregroundJob()).every(({ pid }) => pid === program.pid);
  return isAlone && op === store.state.lastOp && shell.hasKeys;
}

/** The time until which a shell that is not free is worth waiting for. */
function worthWaitingUntil(deps: PromptDeps, { nested, queue }: ExecParams): number {
  const { store, shell, commands, line, activity } = deps;
  const { phase } = shell.state;
  if (queue) return Infinity;
  if (phase !== 'running' && line.state && line.state !== 'empty') return 0;
  // A relay, such as a tmux that a start-up file launched, may never hand the terminal back.
  const isRelayed = platform.hasProc && activity.isSampled && activity.current.state === 'unknown';
  const promptIsDue = (phase === 'starting' || phase === 'returning') && !activity.isAsking;
  if (promptIsDue && !isRelayed && !store.state.typed.entered) return Infinity;
  // Another exec is running, and nothing has been sent that could end it.
  if (commands.own?.op !== undefined && !shell.mayHaveInput && !nested) return 0;
  return Math.max(activity.invalidatedAt, startTime(store.description)) + SETTLE_MS;
}

/** Throws an error that explains what the shell is doing, if it does not become free. */
export async function waitForPrompt(
  deps: PromptDeps,
  params: ExecParams,
  call: ApplyContext,
): Promise<void> {
  const { store, activity, shell, commands, line } = deps;
  const { nested = false } = params;
  const startedAt = steadyNow();
  const deadline = startedAt + params.timeoutMs;
  const hasSettled = startedAt > startTime(store.description) + SETTLE_MS;
  if (!nested && !store.description.hooked && !shell.kind && hasSettled) throw notAShell(deps);
  if (shell.state.phase === 'returning' && !shell.mayHaveInput) {
    await store.changed.wait(PROMPT_MARK_MS, call.signal);
    if (isShellFree(deps, params)) return;
  }
  const unwatch = activity.watch();
  const releaseTimer = setTimeout(call.releaseQueue, params.queue ? 0 : HOLD_QUEUE_MS);
  try {
    await activity.refresh();
    for (let checks = 0; !isShellFree(deps, params);) {
      requireValid(deps, 'terminal.exec');
      const isNext = deps.execQueue.isNext(params);
      const needsCheck = !line.state && !commands.own && isNext;
      const timedOut = steadyNow() >= deadline || call.signal?.aborted;
      // The line is checked once even with a timeout of 0.
      if (needsCheck && !(timedOut && checks > 0) && (await isEditorReading(deps))) {
        deps.lease.require(params.caller);
        checks++;
        await line.check();
        if (!line.state || line.state === 'empty') await activity.refresh();
        continue;
      }
      const leftMs = Math.min(deadline, worthWaitingUntil(deps, params)) - steadyNow();
      if (leftMs <= 0 || call.signal?.aborted) throw await busyError(deps, { nested, isNext });
      await store.changed.wait(Math.min(leftMs, HOLD_QUEUE_MS), call.signal);
    }
  } finally {
    clearTimeout(releaseTimer);
    unwatch();
  }
}
