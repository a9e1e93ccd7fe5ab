// `holdfast agent actions`: the approvals that wait for an answer.
import type { CliCommand } from '../../command.js';
import { shortId } from '../../resolve-session.js';
import { table } from '../../table.js';

export const agentActions: CliCommand = {
  usage: 'agent actions [session]',
  summary: "list the approvals that an agent and its children wait for, or all your agents'",
  examples: ['holdfast agent actions'],
  async run(context, [target]) {
    const sessionId = target && (await context.agent(target)).id;
    const result = await (
      await context.client()
    ).call('agent.actions', { sessionId, includeChildren: true });
    if (result.truncated) context.say('These are only the oldest.');
    const rows = result.actions.map((each) => [
      shortId(each.sessionId),
      shortId(each.actionId),
      each.toolName,
      each.inputPreview.text,
    ]);
    await context.print(result, table([['SESSION', 'ACTION', 'TOOL', 'INPUT'], ...rows]));
  },
};
