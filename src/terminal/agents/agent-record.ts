// What a terminal's journal holds about the agent in it, and the events for each change. No I/O.
import type { Activity, EventDraft } from '../../protocol/session.js';
import type { TerminalAgent } from '../../protocol/terminal-agent.js';
import type { AgentProcess } from './agent-process.js';

/** These field names are stored. */
export interface AgentRecord extends AgentProcess, TerminalAgent {
  /** It has exited or is suspended. The record stays, in case it comes back to the foreground. */
  gone?: true;
  /** It has worked since it was last idle. */
  inTurn?: boolean;
  /** It counts as blocked only because it waits at a screen that no rule knows. */
  isGuess?: true;
  /** Input that it has not been seen to react to: one that submits something, or any other key. */
  input?: 'submit' | 'key';
  /** Identifies the last hook report that was applied. */
  reportedAt?: number;
}

export function agentFacts(record: AgentRecord): TerminalAgent {
  const { agentId, state, since, turns, detail, conversationId } = record;
  return { agentId, state, since, turns, detail, conversationId };
}

export function activityOf({ state, input, isGuess }: AgentRecord): Activity {
  if (state === 'blocked')
    return { state: 'needs_input', confidence: isGuess ? 'likely' : 'certain' };
  return { state: state === 'idle' && !input ? 'idle' : 'busy', confidence: 'likely' };
}

export function stateEvent(record: AgentRecord, turnFinished = false): EventDraft {
  const { agentId, gone, state, turns, detail, conversationId } = record;
  const data = {
    agentId,
    state: gone ? ('gone' as const) : state,
    turns,
    ...(detail !== undefined && !gone && { detail }),
    ...(conversationId !== undefined && { conversationId }),
    ...(turnFinished && { turnFinished }),
  };
  return { type: 'agent_state', data };
}
