// Starts an agent for a caller that needs its capabilities, which only a running agent reports.
import { HoldfastError } from '../../protocol/errors.js';
import type { ApplyContext } from '../../session/handler.js';
import { steadyNow } from '../../system/clock.js';
import { isOpen, isSetUp } from '../core/status.js';
import type { CommonDeps } from './deps.js';

/** Shorter than a client's timeout for one attempt. */
const START_WAIT_MS = 8000;

/** Waits for a requested start until `isDone`. Throws if the start fails or takes too long. */
export async function awaitStart(
  session: Pick<CommonDeps, 'store' | 'steps'>,
  isDone: () => boolean,
): Promise<void> {
  const { state } = session.store;
  const deadline = steadyNow() + START_WAIT_MS;
  while (!isDone() && state.startWanted && isOpen(session.store)) {
    if (!(await session.store.transitioned.wait(deadline - steadyNow())))
      throw new HoldfastError(
        'unavailable',
        state.queued?.full
          ? 'The agent is waiting to start, because its node is at its limit of agent processes (limits.agentProcesses). Try again.'
          : 'The agent is still starting. Try again.',
      );
  }
  if (!isDone() && isOpen(session.store))
    throw new HoldfastError(
      'startup_failed',
      state.runtime.context.failure?.message ?? 'The agent did not start.',
    );
}

/**
 * Starts the agent and waits, unless `isKnown`. By default that is true
 * once it has ever opened a session.
 */
export async function discoverOffer(
  session: Pick<CommonDeps, 'store' | 'steps'>,
  call?: ApplyContext,
  isKnown = (): boolean => session.store.state.peer.sessionId !== undefined,
): Promise<void> {
  if (isKnown() || !session.store.chart.nextActions.includes('agent.prompt')) return;
  if (!isSetUp(session.store.state))
    throw new HoldfastError(
      'invalid_lifecycle',
      "The agent can't be started until its worktree's setup has succeeded.",
    );
  if (session.store.state.runtime.value !== 'ready')
    session.steps.run((step) => step.set({ startWanted: true }));
  call?.releaseQueue();
  await awaitStart(session, isKnown);
}
