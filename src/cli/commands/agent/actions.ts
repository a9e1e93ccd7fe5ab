// `holdfast agent actions`: the approvals and questions that wait for an answer.
import type { AgentHandle } from '../../../client/agent-handle.js';
import type { CliCommand } from '../shared/command.js';
import { nameOf } from '../../resolve-session.js';
import { describeAction, detailsOf } from '../../conversation/action-details.js';
import { paintFor } from '../../conversation/styles.js';

export const agentActions: CliCommand = {
  usage: 'agent actions [session]',
  summary: 'show the approvals and questions of an agent and its children, or of all your agents',
  examples: ['holdfast agent actions', 'holdfast agent actions fix --json | jq .actions'],
  async run(context, [target]) {
    const sessionId = target && (await context.agent(target)).id;
    const result = await (
      await context.client()
    ).call('agent.actions', { sessionId, includeChildren: true });
    if (result.truncated) context.notify('These are only the oldest.');
    if (context.json) return context.print(result);
    if (result.actions.length === 0) context.notify('Nothing waits for an answer.');
    const agents = new Map<string, AgentHandle>();
    for (const action of result.actions) {
      const gap = agents.size > 0 ? '\n' : '';
      const agent = agents.get(action.sessionId) ?? (await context.agent(action.sessionId));
      agents.set(agent.id, agent);
      const name = nameOf(agent.facts);
      const details = await detailsOf(agent, action, paintFor(process.stdout));
      const once = !process.stdout.isTTY;
      await context.write(`${gap}${describeAction(name, action, details, name, { once })}\n`);
    }
  },
};
