// Describes an agent's activity, usage and to-do list, for `ls`, `inspect` and `agent set`.
import { describeTodo, describeUsage } from '../../client/conversation-text.js';
import type { AgentFacts } from '../../protocol/session.js';
import { describeStop, isCutShort } from '../../protocol/stop-reasons.js';
import { printable } from '../io/printable.js';
import { block } from './styles.js';

export function activityOf(facts: AgentFacts): string {
  const { openActions, waitingForProcess, activeTurnId, phase, stopReason } = facts;
  if (openActions > 0) return 'needs approval';
  if (waitingForProcess) return 'waiting for a process';
  if (activeTurnId) return 'working';
  if (phase === 'failed') return 'turn failed';
  if (isCutShort(stopReason)) return 'turn cut short';
  return stopReason === 'refusal' ? 'model refused' : 'idle';
}

/** Returns table rows, leaving out those with no value. */
export function progressRows(facts: AgentFacts): string[][] {
  const { lifecycle, activeTurnId, phase, stopReason, failure, usage, modelContext } = facts;
  const ending = phase === 'completed' ? (describeStop(stopReason) ?? phase) : phase;
  const reason = phase === 'failed' && failure ? `: ${failure.message.split('\n')[0]}` : '';
  return [
    ['State', lifecycle === 'running' ? activityOf(facts) : lifecycle],
    ['Last turn', activeTurnId || phase === 'created' ? '' : ending + reason],
    ['Follow-ups', facts.queuedFollowUps ? `${facts.queuedFollowUps} in the queue` : ''],
    ['Used', describeUsage(usage)],
    [
      'Context',
      modelContext
        ? `${Math.round((100 * modelContext.inputTokens) / modelContext.contextWindowSize)}% full`
        : '',
    ],
  ].filter(([, value]) => value);
}

/** Empty if the agent has no to-do list. */
export function todoBlock({ todos = [] }: AgentFacts): string {
  const lines = todos.map((each) => printable(describeTodo(each)));
  return lines.length > 0 ? block('To-do list', lines) : '';
}
