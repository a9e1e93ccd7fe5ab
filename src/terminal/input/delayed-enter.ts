// Sees to it that Enter submits the text before it, in a program that guesses at pastes by timing.
import { setTimeout as sleep } from 'node:timers/promises';
import { steadyNow } from '../../system/clock.js';
import { readArguments } from '../../system/process-identity.js';
import { descriptorTarget } from '../activity/blocked-on.js';
import { interactiveKindOf } from '../shell/dialects.js';
import { inputReaders } from '../activity/input-readers.js';
import type { TerminalSession } from '../terminal-session.js';

const POLL_MS = 20;

/** A write is answered after this long, though its Enter is still queued. A client retries after 5 s. */
const LONGEST_WAIT_MS = 2000;

/**
 * The pids that read the terminal, if they may take Enter for part of a paste. A program that cares about
 * pastes asks for them to be bracketed. So does a shell, but it never guesses.
 */
export async function pasteDetectors(session: TerminalSession): Promise<number[] | undefined> {
  if (!session.output.scanner?.modes.bracketedPaste || session.shell.ready) return undefined;
  // With no descriptor to spare for /proc, the keeper goes by time and output alone.
  const job = await session.program.foregroundJob().catch(() => []);
  const pids = job.map(({ pid }) => pid);
  const isShell = (pid: number): boolean => !!interactiveKindOf(readArguments(pid) ?? []);
  if (pids.length > 0 && pids.every(isShell)) return undefined;
  // A build that the program has started says nothing of how far it is with the text.
  const inputs = [session.link.terminal ?? '?', '/dev/tty', '/dev/console'];
  const readers = await inputReaders(session, job, inputs).catch(() => undefined);
  if (readers?.waiting.length) return readers.waiting;
  const holders = pids.filter((pid) => inputs.includes(descriptorTarget(pid, 0)));
  return holders.length > 0 ? holders : pids;
}

/** Waits until the keeper has let Enter through, so that what the caller does next comes after it. */
export async function enterDelivered(
  session: TerminalSession,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<void> {
  const deadline = steadyNow() + Math.min(timeoutMs, LONGEST_WAIT_MS);
  while (steadyNow() < deadline && !signal?.aborted) {
    await sleep(POLL_MS);
    // The write stands, whatever has become of the program or the link to its keeper.
    const answer = await session.link.request({ type: 'peek', peeks: [] }).catch(() => undefined);
    if (!answer?.peeked) return;
    if (answer.peeked.queued === 0) break;
  }
  // Waits for silence, and for the program to want more input, count from here.
  const lastWrite = { ...session.stored.lastWrite, at: steadyNow() };
  session.runInBackground(() => session.commit({ set: { lastWrite } }));
  session.activity.onInputDelivered();
}
