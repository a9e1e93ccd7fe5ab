// `holdfast agent approve` and `holdfast agent deny`.
import { nameOf } from '../../resolve-session.js';
import { inputLines } from '../../turns/asker.js';
import { toolLine } from '../../turns/turn-view.js';
import { UsageError, type CliCommand } from '../../command.js';

function answering(verb: string, optionId: 'allow' | 'deny', done: string): CliCommand {
  return {
    usage: `agent ${verb} <session> [action]`,
    summary: `${optionId} what an agent, or a child of it, is asking to do`,
    details:
      'The action\'s id, or its start, makes sure that you answer the one that you saw, and is needed if there are several. "agent actions" lists them.',
    examples: [`holdfast agent ${verb} fix`, `holdfast agent ${verb} fix act_3f2a`],
    async run(context, [target, given]) {
      const agent = await context.agent(target, { human: process.stdin.isTTY });
      const { actions } = await agent.call('agent.actions', { includeChildren: true });
      const [action, another] = actions.filter(({ actionId }) => actionId.startsWith(given ?? ''));
      if (another)
        throw new UsageError(
          `Several approvals are open. Name one of those in "holdfast agent actions ${nameOf(agent.facts)}".`,
        );
      const actionId = action?.actionId ?? given;
      if (!actionId) throw new Error(`${nameOf(agent.facts)} is not asking for anything.`);
      const asking =
        action && action.sessionId !== agent.id ? await context.agent(action.sessionId) : agent;
      await asking.respond(actionId, optionId);
      await context.print(
        { actionId, optionId, session: asking.facts },
        action && `${done} ${toolLine(action)}\n  ${await inputLines(asking, action)}`,
      );
    },
  };
}

export const agentApprove = answering('approve', 'allow', 'Allowed');
export const agentDeny = answering('deny', 'deny', 'Denied');
