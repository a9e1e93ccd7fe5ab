// Summarizes a session's state as a label and a tone, for badges.
import {
  isCutShort,
  type Action,
  type AgentFacts,
  type SessionFacts,
  type TerminalAgent,
  type TerminalFacts,
} from 'holdfast/browser';

export type Tone = 'busy' | 'idle' | 'waiting' | 'good' | 'bad' | 'over';
export type Status = [label: string, tone: Tone];

const PHASES: Record<AgentFacts['phase'], Status> = {
  created: ['Idle', 'idle'],
  admitted: ['Starting', 'busy'],
  runtime_starting: ['Starting', 'busy'],
  agent_running: ['Working', 'busy'],
  waiting_runtime: ['Working', 'busy'],
  tool_running: ['Running a tool', 'busy'],
  cancelling: ['Cancelling', 'busy'],
  completed: ['Done', 'good'],
  failed: ['Failed', 'bad'],
  cancelled: ['Cancelled', 'idle'],
};

export function isLive({ lifecycle }: SessionFacts): boolean {
  return lifecycle === 'created' || lifecycle === 'running';
}

const AGENT_STATES: Record<TerminalAgent['state'], Status> = {
  starting: ['Starting', 'busy'],
  working: ['Working', 'busy'],
  blocked: ['Needs an answer', 'waiting'],
  idle: ['Idle', 'idle'],
};

function terminalStatus({ activity, agent }: TerminalFacts): Status {
  if (agent) {
    const [label, tone] = AGENT_STATES[agent.state];
    return [`${label} (${agent.agentId})`, tone];
  }
  if (activity.state === 'needs_input')
    return [activity.secret ? 'Needs a password' : 'Needs input', 'waiting'];
  return activity.state === 'prompt' ? ['At a prompt', 'idle'] : ['Running', 'busy'];
}

function agentStatus(facts: AgentFacts): Status {
  const { openActions, failure, activeTurnId, phase, stopReason = 'end_turn' } = facts;
  if (openActions > 0) return ['Needs an answer', 'waiting'];
  if (facts.waitingForProcess && activeTurnId) return ['Waiting to start', 'busy'];
  if (failure && !activeTurnId) return PHASES.failed;
  if (phase !== 'completed' || stopReason === 'end_turn') return PHASES[phase];
  if (isCutShort(stopReason)) return ['Cut short', 'waiting'];
  return stopReason === 'refusal' ? ['Refused', 'waiting'] : ['Stopped', 'idle'];
}

export function statusOfAction({ type = 'approval' }: Action): Status {
  return [
    { approval: 'Needs approval', question: 'Has a question', plan: 'Has a plan' }[type],
    'waiting',
  ];
}

/** How a finished session turned out. A session that a close interrupted has no result. */
export function resultOf(facts: SessionFacts): Status | undefined {
  if (isLive(facts)) return undefined;
  if (facts.lifecycle === 'lost' || facts.lostReason) return ['Lost', 'bad'];
  if (facts.kind === 'agent')
    return facts.phase === 'completed' || facts.failure ? agentStatus(facts) : undefined;
  // If the facts don't say, a closed session's signal most likely came from the close.
  const { lifecycle, exitCode, signal, endedByClose = lifecycle === 'closed' } = facts;
  if (endedByClose) return undefined;
  return exitCode === 0 ? ['Exited 0', 'good'] : [signal ?? `Exited ${exitCode}`, 'bad'];
}

export function hasFailed(facts: SessionFacts): boolean {
  return statusOf(facts)[1] === 'bad';
}

export function closedLabelOf({ lifecycle, archived }: SessionFacts): string | undefined {
  if (lifecycle !== 'closed') return undefined;
  return archived ? 'Archived' : 'Closed';
}

/** A result outlasts a close and an archive. */
export function statusOf(facts: SessionFacts): Status {
  if (!isLive(facts)) {
    const [label, tone] = resultOf(facts) ?? [closedLabelOf(facts) ?? 'Ended', 'over'];
    // A finished session waits for nobody.
    return [label, tone === 'waiting' ? 'over' : tone];
  }
  if (!facts.reachable) return ['Unreachable', 'over'];
  return facts.kind === 'terminal' ? terminalStatus(facts) : agentStatus(facts);
}

export const LOST_REASONS: Record<NonNullable<SessionFacts['lostReason']>, string> = {
  keeper_died: 'The process that held it was killed.',
  keeper_unreachable: 'The process that holds it can no longer be reached.',
  state_copied: 'Its state directory is a copy, and its program ran in the original.',
  state_deleted: 'Its files were deleted.',
  rebooted: 'Its machine restarted.',
  state_corrupt: 'Its stored state is damaged.',
  node_gone: 'Its node was forgotten.',
};
