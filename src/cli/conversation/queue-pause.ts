// Explains why an agent's queue of follow-up prompts is paused, and how to resume it.
import type { AgentHandle } from '../../client/agent-handle.js';
import type { SessionEvent } from '../../protocol/session.js';
import { isCutShort } from '../../protocol/stop-reasons.js';
import { nameOf } from '../resolve-session.js';
import { toolLine } from './turn-view.js';

const EVENTS_SEARCHED = 1000;

function causeIn(event: SessionEvent): string | undefined {
  switch (event.type) {
    case 'failed':
      return 'a turn failed';
    case 'cancelled':
      return 'a turn was cancelled';
    case 'completed':
      return isCutShort(event.data.stopReason) ? 'a turn was cut short' : undefined;
    case 'tool_completed':
      return event.data.deniedBy && `a tool was denied (${toolLine(event.data)})`;
    default:
      return undefined;
  }
}

export async function explainPause(agent: Pick<AgentHandle, 'call' | 'facts'>): Promise<string> {
  const { events } = await agent.call('agent.transcript', { limit: EVENTS_SEARCHED });
  const cause =
    events.map(causeIn).filter(Boolean).at(-1) ?? 'a turn did not complete or a tool was denied';
  return `The queue is paused because ${cause}. To resume: holdfast agent queue ${nameOf(agent.facts)} --resume`;
}
