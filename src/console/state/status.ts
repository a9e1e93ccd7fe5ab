// Summarizes a session's state as a label and a tone, for badges.
import {
  isCutShort,
  type Action,
  type AgentFacts,
  type SessionFacts,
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

function terminalStatus({ lifecycle, exitCode, signal, activity }: TerminalFacts): Status {
  if (lifecycle === 'exited')
    return exitCode === 0 ? ['Exited 0', 'good'] : [signal ?? `Exited ${exitCode}`, 'bad'];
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

export function statusOf(facts: SessionFacts): Status {
  if (facts.lifecycle === 'closed') return [facts.archived ? 'Archived' : 'Closed', 'over'];
  if (facts.lifecycle === 'lost') return ['Lost', 'bad'];
  if (!facts.reachable && isLive(facts)) return ['Unreachable', 'over'];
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
