// Explains why an agent's queue of follow-up prompts is paused, and how to resume it.
import type { AgentHandle } from '../../client/agent-handle.js';
import type { QueuePause } from '../../protocol/agent-methods.js';
import type { Result } from '../../protocol/methods.js';
import { describePause } from '../../protocol/queue-text.js';
import type { Notices } from '../io/output.js';
import { nameOf } from '../resolve-session.js';
import { toolLine } from './turn-view.js';

const EVENTS_SEARCHED = 1000;

type Agent = Pick<AgentHandle, 'call' | 'facts'>;

async function causeOf(agent: Agent, pausedBy: QueuePause | undefined): Promise<string> {
  if (pausedBy?.reason !== 'denied') return describePause(pausedBy);
  // Without the transcript, the cause is given in general terms.
  const { events } = await agent
    .call('agent.transcript', { limit: EVENTS_SEARCHED })
    .catch(() => ({ events: [] }));
  const [tool] = events.flatMap(({ type, turnId, data }) =>
    type === 'tool_completed' && turnId === pausedBy.turnId && data.deniedBy ? data : [],
  );
  return tool ? `a tool was denied (${toolLine(tool)})` : describePause(pausedBy);
}

/** Says nothing unless the queue is paused. Lists the queue if the caller has not. */
export async function reportPause(
  context: Notices,
  agent: Agent,
  listed?: Result<'agent.queue'>,
): Promise<void> {
  if (!agent.facts.queuedFollowUps && !listed) return;
  // The command has done its work, so a hint that can't be fetched must not make it fail.
  const queue = listed ?? (await agent.call('agent.queue', { action: 'list' }).catch(() => {}));
  if (!queue?.paused || queue.session.lifecycle !== 'running') return;
  const { pausedBy, session } = queue;
  context.notify(
    `The queue is paused because ${await causeOf(agent, pausedBy)}. To resume: holdfast agent queue ${nameOf(session)} --resume`,
  );
}
