// Follows the first turns of several agents at once. It shows only their requests, and how each ends.
import type { AgentHandle } from '../../client/agent-handle.js';
import { Notifier } from '../../system/timers.js';
import { printable } from '../io/printable.js';
import { nameOf } from '../resolve-session.js';
import { ActionPrompter, type PrompterContext } from './action-prompter.js';
import { exitCodeOfTurn, requestCancel } from './follow-turn.js';
import { TurnView } from './turn-view.js';

const POLL_MS = 500;

/** Returns 0 if any turn completed, and otherwise the first one's exit code. */
export async function followComparison(
  context: PrompterContext,
  agents: [AgentHandle, ...AgentHandle[]],
): Promise<number> {
  const [first] = agents;
  const view = new TurnView(context, first);
  const prompter = new ActionPrompter(context, first, view, { namesAgents: true });
  const running = new Map(agents.map((agent) => [agent, agent.facts.activeTurnId]));
  for (const signal of ['SIGINT', 'SIGTERM'] as const)
    process.once(signal, () => {
      for (const [agent, turnId] of running) if (turnId) requestCancel(context, agent, turnId);
    });
  const follow = async (agent: AgentHandle): Promise<number> => {
    const askers = new Set([agent.id]);
    for (;;) {
      const { outcome } = await agent.wait({ turnId: running.get(agent), timeoutMs: POLL_MS });
      const { actions } = await agent.call('agent.actions', { includeChildren: true });
      for (const { sessionId } of actions) askers.add(sessionId);
      await prompter.reconcile(actions, (sessionId) => askers.has(sessionId));
      if (outcome.kind === 'action') await new Notifier().wait(POLL_MS);
      if (outcome.kind !== 'settled') continue;
      running.delete(agent);
      const reason = outcome.message ? `: ${outcome.message}` : '';
      if (!context.json)
        await view.note(printable(`[${nameOf(agent.facts)} ${outcome.phase}${reason}]`));
      return exitCodeOfTurn(outcome);
    }
  };
  const exitCodes = await Promise.all(agents.map(follow));
  view.promptLine.hide();
  return exitCodes.includes(0) ? 0 : (exitCodes[0] ?? 0);
}
