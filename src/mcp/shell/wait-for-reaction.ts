// Waits for a program to react to input or a signal, when the caller has given no condition.
import type { TerminalHandle } from '../../client/session-handle.js';

const QUIET_MS = 2000;
const MAX_REACTION_MS = 10_000;

/**
 * A shell sends its prompt marker just before it draws the prompt, so wait for a short silence too.
 */
const DRAW_QUIET_MS = 30;
const MAX_DRAW_MS = 250;

export async function waitForReaction(
  session: TerminalHandle,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<void> {
  // An agent's reaction is its whole turn, however quiet or long that is.
  if (session.facts.agent)
    return void (await session.wait([{ kind: 'prompt' }, { kind: 'input' }], {
      timeoutMs,
      signal,
    }));
  const deadline = performance.now() + Math.min(timeoutMs, MAX_REACTION_MS);
  const timeLeft = (): number => Math.max(0, Math.ceil(deadline - performance.now()));
  // A shell that was seen at its prompt may wake again to redraw it, and then shows as busy.
  for (let isRedrawing = true; isRedrawing;) {
    await session.wait(
      [{ kind: 'prompt' }, { kind: 'input' }, { kind: 'quiet', durationMs: QUIET_MS }],
      { timeoutMs: timeLeft(), signal },
    );
    const wasAtPrompt = session.facts.activity.state === 'prompt';
    await session.wait(
      { kind: 'quiet', durationMs: DRAW_QUIET_MS },
      { timeoutMs: Math.min(timeoutMs, MAX_DRAW_MS), signal },
    );
    isRedrawing = wasAtPrompt && session.facts.activity.state === 'busy' && timeLeft() > 0;
  }
}
