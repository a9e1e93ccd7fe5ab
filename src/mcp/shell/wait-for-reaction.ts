// Waits for a program to have reacted to input or a signal, when the caller has named no condition.
import type { TerminalHandle } from '../../client/session-handle.js';

const QUIET_MS = 2000;
const LONGEST_MS = 10_000;

/** A shell marks its prompt just before it draws it. */
const DRAWN_MS = 30;
const LONGEST_DRAWING_MS = 250;

export async function waitForReaction(
  session: TerminalHandle,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<void> {
  await session.wait(
    [{ kind: 'prompt' }, { kind: 'input' }, { kind: 'quiet', durationMs: QUIET_MS }],
    {
      timeoutMs: Math.min(timeoutMs, LONGEST_MS),
      signal,
    },
  );
  await session.wait(
    { kind: 'quiet', durationMs: DRAWN_MS },
    { timeoutMs: Math.min(timeoutMs, LONGEST_DRAWING_MS), signal },
  );
}
