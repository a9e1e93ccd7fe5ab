// Holds back a prompt while the agent in a terminal is starting, because the agent would discard it.
import { HoldfastError } from '../protocol/errors.js';
import type { TerminalHandle } from './session-handle.js';

/** Returns at once, unless the session's facts say that its agent is starting. */
export async function waitForAgentStart(
  session: TerminalHandle,
  options: { timeoutMs: number; signal?: AbortSignal },
): Promise<void> {
  const deadline = performance.now() + options.timeoutMs;
  // An agent that was given a prompt as an argument goes straight to work, which no condition covers.
  while (session.facts.agent?.state === 'starting') {
    const left = deadline - performance.now();
    if (left <= 0) {
      const message = `${session.facts.agent.agentId} is still starting, so nothing was sent. Check its screen.`;
      throw new HoldfastError('terminal_busy', message);
    }
    const timeoutMs = Math.ceil(Math.min(left, 1000));
    await session.wait([{ kind: 'input' }, { kind: 'prompt' }], { ...options, timeoutMs });
  }
}
