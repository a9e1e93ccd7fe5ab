// `holdfast agent actions`: lists the approval requests and questions that await an answer.
import type { AgentHandle } from '../../../client/agent-handle.js';
import { describeAction, detailsOf } from '../../conversation/action-details.js';
import { paintFor } from '../../conversation/styles.js';
import { nameOf } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';

export const agentActions: CliCommand = {
  usage: 'agent actions [session]',
  summary: 'show the approval requests and questions that await an answer',
  purpose: 'read',
  details: 'Includes those of child agents. Without a session, shows those of all your agents.',
  examples: ['holdfast agent actions', 'holdfast agent actions fix --json | jq .actions'],
  async run(context, [target]) {
    const sessionId = target && (await context.agent(target)).id;
    const result = await (
      await context.client()
    ).call('agent.actions', { sessionId, includeChildren: true });
    if (result.truncated) context.notify('There are more; only the oldest are shown.');
    if (context.json) return context.print(result);
    if (result.actions.length === 0) context.notify('Nothing is waiting for an answer.');
    const agents = new Map<string, AgentHandle>();
    for (const action of result.actions) {
      const separator = agents.size > 0 ? '\n' : '';
      const agent = agents.get(action.sessionId) ?? (await context.agent(action.sessionId));
      agents.set(agent.id, agent);
      const name = nameOf(agent.facts);
      const details = await detailsOf(agent, action, paintFor(process.stdout));
      const idOnce = !process.stdout.isTTY;
      await context.write(
        `${separator}${describeAction(name, action, details, name, { idOnce })}\n`,
      );
    }
  },
};
