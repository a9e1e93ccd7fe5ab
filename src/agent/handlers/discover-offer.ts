// Starts an agent for a caller that needs its capabilities, which only a running agent reports.
import { HoldfastError } from '../../protocol/errors.js';
import type { ApplyContext } from '../../session/handler.js';
import { steadyNow } from '../../system/clock.js';
import type { AgentSession } from '../agent-session.js';
import { isSetUp } from '../core/state.js';

/** Shorter than a client's timeout for one attempt. */
const START_WAIT_MS = 8000;

/** Waits for a requested start until `isDone`. Throws if the start fails or takes too long. */
export async function awaitStart(session: AgentSession, learnt: () => boolean): Promise<void> {
  const { stored } = session;
  const deadline = steadyNow() + START_WAIT_MS;
  while (!learnt() && stored.startWanted && session.open) {
    if (!(await session.transitioned.wait(deadline - steadyNow())))
      throw new HoldfastError(
        'unavailable',
        stored.queued?.full
          ? 'The agent waits to start, since its node runs as many as it may (limits.agentProcesses). Try again.'
          : 'The agent is still starting. Try again.',
      );
  }
  if (!learnt() && session.open)
    throw new HoldfastError(
      'startup_failed',
      stored.runtime.context.failure?.message ?? 'The agent did not start.',
    );
}

/**
 * Starts the agent and waits, unless `isKnown`. By default that is true once it has ever opened a
 * session.
 */
export async function discoverOffer(
  session: AgentSession,
  call?: ApplyContext,
  learnt = (): boolean => session.stored.peer.sessionId !== undefined,
): Promise<void> {
  if (learnt() || !session.chart.nextActions.includes('agent.prompt')) return;
  if (!isSetUp(session.stored))
    throw new HoldfastError(
      'invalid_lifecycle',
      "The agent can't be started until its worktree's setup has succeeded.",
    );
  if (session.stored.runtime.value !== 'ready')
    session.step((step) => step.set({ startWanted: true }));
  call?.releaseQueue();
  await awaitStart(session, learnt);
}
