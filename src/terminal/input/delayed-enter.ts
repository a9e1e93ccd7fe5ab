// Some programs detect a paste by timing, and treat an Enter that closely follows text as a line break.
// For those, the keeper delays Enter until the program has consumed the text. This file identifies
// such programs, and waits for the delayed Enter.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { ENTER_WAIT_MS } from '../../protocol/defaults.js';
import { steadyNow } from '../../system/clock.js';
import { readArguments } from '../../system/process-identity.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import { descriptorTarget } from '../activity/blocked-on.js';
import { inputReaders } from '../activity/input-readers.js';
import type { SessionOutput } from '../output/session-output.js';
import type { ProcessLink } from '../process/process-link.js';
import type { SessionProgram } from '../process/session-program.js';
import { interactiveKindOf } from '../shell/dialects.js';
import type { ShellTracker } from '../shell/shell-tracker.js';
import type { TerminalStore } from '../stored-state.js';

const POLL_MS = 20;

export interface DelayedEnterDeps {
  readonly store: Pick<TerminalStore, 'state' | 'commit' | 'runInBackground'>;
  readonly output: Pick<SessionOutput, 'scanner'>;
  readonly shell: Pick<ShellTracker, 'atPrompt'>;
  readonly activity: Pick<ActivityWatch, 'onInputDelivered'>;
  readonly program: Pick<SessionProgram, 'foregroundJob'>;
  readonly link: Pick<ProcessLink, 'terminal'>;
  readonly keeper: Pick<KeeperLink, 'request'>;
}

/**
 * Returns the pids that read the terminal if Enter must be delayed, and otherwise `undefined`. A program
 * that cares about pastes turns on bracketed paste. So do shells, but they never go by timing.
 */
export async function findPasteDetectors(deps: DelayedEnterDeps): Promise<number[] | undefined> {
  const { output, shell, program, link, keeper } = deps;
  if (!output.scanner?.modes.bracketedPaste || shell.atPrompt) return undefined;
  // If /proc can't be read for lack of descriptors, the keeper goes by time and output alone.
  const job = await program.foregroundJob().catch(() => []);
  const pids = job.map(({ pid }) => pid);
  const isShell = (pid: number): boolean => !!interactiveKindOf(readArguments(pid) ?? []);
  if (pids.length > 0 && pids.every(isShell)) return undefined;
  // Only readers count: a busy child, such as a build, says nothing about the program's progress.
  const inputs = [link.terminal ?? '?', '/dev/tty', '/dev/console'];
  // If the keeper does not answer, the less precise test below is used.
  const readers = await inputReaders(keeper, job, inputs).catch(() => undefined);
  if (readers?.waiting.length) return readers.waiting;
  const withTerminalAsStdin = pids.filter((pid) => inputs.includes(descriptorTarget(pid, 0)));
  return withTerminalAsStdin.length > 0 ? withTerminalAsStdin : pids;
}

/** Waits until the keeper has delivered Enter, so that the caller's next action comes after it. */
export async function waitForDelayedEnter(
  { store, keeper, activity }: DelayedEnterDeps,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<void> {
  const deadline = steadyNow() + Math.min(timeoutMs, ENTER_WAIT_MS);
  while (steadyNow() < deadline && !signal?.aborted) {
    await sleep(POLL_MS);
    // The write has succeeded, even if the program has since ended or the keeper has disconnected.
    const reply = await keeper.request({ type: 'peek', peeks: [] }).catch(() => undefined);
    if (!reply?.peeked) return;
    if (reply.peeked.queued === 0) break;
  }
  // The `quiet` and `input` wait conditions count from the delivery of Enter.
  const lastWrite = { ...store.state.lastWrite, at: steadyNow() };
  store.runInBackground(() => store.commit({ set: { lastWrite } }));
  activity.onInputDelivered();
}
