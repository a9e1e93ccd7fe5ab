// Starts an agent for a caller who needs to know what it can do, which it says only once it runs.
import { HoldfastError } from '../../protocol/errors.js';
import type { ApplyContext } from '../../session/handler.js';
import { steadyNow } from '../../system/clock.js';
import type { AgentSession } from '../agent-session.js';
import { isSetUp } from '../core/state.js';

/** Below the time for which a client waits for one attempt. */
const START_WAIT_MS = 8000;

/** Waits while a start is wanted and `learnt` is false. Throws unless `learnt` is then true. */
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

/** By default it does nothing if the agent has ever opened its session. */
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
