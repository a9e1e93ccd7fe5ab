// Read-only questions about an agent session's state, which every layer above may ask.
import type { TurnPhase } from '../../protocol/agent.js';
import type { AgentState } from './state.js';
import type { StoreView } from './store.js';

export function phaseOf({ turn: { value } }: AgentState): TurnPhase {
  // The chart's leaf states are named after the protocol's phases.
  return (typeof value === 'string' ? value : value.working) as TurnPhase;
}

const IDLE_PHASES: TurnPhase[] = ['created', 'completed', 'failed', 'cancelled'];

export function isBetweenTurns(state: AgentState): boolean {
  return IDLE_PHASES.includes(phaseOf(state));
}

export function activeTurnIdOf(state: AgentState): string | undefined {
  return isBetweenTurns(state) ? undefined : state.turn.context.turnId;
}

/** A process is starting, running or stopping. */
export function hasProcess({ runtime: { value } }: AgentState): boolean {
  return value === 'starting' || value === 'ready' || value === 'stopping';
}

/** Whether the process can be ended now without loss. An agent that can't resume would lose its history. */
export function isReleasable(state: AgentState): boolean {
  const { runtime, compression, extensions, offer, peer } = state;
  const unused = isBetweenTurns(state) && !compression && extensions.value !== 'starting';
  return runtime.value === 'ready' && unused && (offer?.resume !== undefined || !peer.prompted);
}

/** True if the session has no `setup` command, or the command has succeeded. */
export function isSetUp({ setup }: AgentState): boolean {
  return !setup || setup.state === 'completed';
}

/** The session is healthy and running, though it may be closing. */
export function isActive({ healthy, chart }: Pick<StoreView, 'healthy' | 'chart'>): boolean {
  return healthy && chart.lifecycle === 'running';
}

/** The session is active and is not being closed. */
export function isOpen(store: Pick<StoreView, 'healthy' | 'chart'>): boolean {
  return isActive(store) && store.chart.teardown === 'idle';
}
