// Describes a session's current state, and the outcome of a wait, as data and as text.
import * as z from 'zod';
import type { Condition, Outcome } from '../../protocol/conditions.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { SessionFacts } from '../../protocol/session.js';
import { isCutShort } from '../../protocol/stop-reasons.js';
import type { TerminalAgent } from '../../protocol/terminal-agent.js';
import type { McpToolCall } from '../tool.js';
import type { ReportLine } from './report.js';

export const stateShape = {
  session: z.string(),
  state: z.enum(['busy', 'prompt', 'needs_input', 'idle', 'unknown', 'ended']),
  secret: z.boolean().optional().describe('It asks for a password.'),
  exitCode: z.number().optional().describe("The session's, once it has ended."),
  signal: z.string().optional(),
};

type State = z.infer<z.ZodObject<typeof stateShape>>;

/** Also records that the end of a finished session has been reported. */
export function stateOf({ project }: McpToolCall, facts: SessionFacts): State {
  if (isFinished(facts.lifecycle)) project.memory.markEndReported(facts.sessionId);
  if (facts.kind === 'agent') {
    const status = facts.openActions > 0 ? 'needs_input' : facts.activeTurnId ? 'busy' : 'prompt';
    return {
      session: project.nameOf(facts),
      state: isFinished(facts.lifecycle) ? 'ended' : status,
    };
  }
  const { lifecycle, activity, exitCode, signal } = facts;
  const state = isFinished(lifecycle) ? 'ended' : activity.state;
  return { session: project.nameOf(facts), state, secret: activity.secret, exitCode, signal };
}

function agentText({ agentId, state, detail }: TerminalAgent): string {
  if (state === 'idle') return `${agentId} is idle, ready for a prompt`;
  if (state !== 'blocked') return `${agentId} is ${state}`;
  return `${agentId} is blocked at a dialog${detail ? ` (${JSON.stringify(detail)})` : ''}, which takes keys`;
}

export function stateText(facts: SessionFacts): string {
  if (!facts.reachable && !isFinished(facts.lifecycle))
    return `unreachable on the node ${facts.node}; it may still be running, so do not start it again`;
  if (facts.kind === 'agent') {
    if (isFinished(facts.lifecycle))
      return `an agent, ${facts.lifecycle}${facts.phase === 'failed' ? ', whose last turn failed' : ''}`;
    if (facts.waitingForProcess) return 'an agent, waiting for a free agent process';
    if (isCutShort(facts.stopReason)) return 'an agent, whose last turn was cut short';
    return `an agent, in the phase ${facts.phase}`;
  }
  const { lifecycle, activity, exitCode, signal, lostReason, attention } = facts;
  if (lostReason) return `lost (${lostReason}); its output can still be read`;
  if (lifecycle === 'closed' && signal && facts.endedByClose !== false) return 'was closed';
  if (signal) return `ended by ${signal}`;
  if (isFinished(lifecycle)) return `ended with exit code ${exitCode}`;
  const status = facts.agent
    ? agentText(facts.agent)
    : {
        busy: 'still running',
        prompt: 'at the shell prompt',
        idle: 'ready for a prompt',
        unknown: 'running; whether it waits for input is unknown',
        needs_input: activity.secret
          ? 'waiting for a password: use send with secret'
          : `${activity.confidence === 'likely' ? 'probably ' : ''}waiting for input`,
      }[activity.state];
  return attention === 'user_takeover' ? `${status}; a person is typing in it` : status;
}

export function outcomeNote(outcome: Outcome | undefined, until: Condition[] = []): ReportLine {
  const metCondition = until[outcome?.index ?? -1];
  if (outcome?.match !== undefined) return `matched ${JSON.stringify(outcome.match.slice(0, 200))}`;
  if (metCondition?.kind === 'port') return `port ${metCondition.port} is open`;
  return outcome?.kind === 'timeout' && 'timed out before the condition was met';
}
