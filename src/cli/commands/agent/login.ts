// `holdfast agent login`: lists an agent's own login methods, or uses one.
import { printable } from '../../io/printable.js';
import { table } from '../../io/table.js';
import { nameOf } from '../../resolve-session.js';
import { callWhileStarting } from '../common/call-while-starting.js';
import type { CliCommand } from '../common/command.js';

export const agentLogin: CliCommand = {
  usage: 'agent login <session> [method]',
  summary: "list an agent's login methods, or log in with one",
  details:
    "The session reuses the method whenever the agent restarts. A method that needs a key reads it from the agent's environment.",
  examples: ['holdfast agent login fix', 'holdfast agent login fix gemini-api-key'],
  async run(context, [target, methodId]) {
    const agent = await context.agent(target);
    const result = await callWhileStarting(context, agent, 'agent.authenticate', { methodId });
    const name = nameOf(agent.facts);
    if (methodId) return context.print(result, `${name} is logged in with ${printable(methodId)}.`);
    const rows = result.methods.map((each) => [
      each.methodId,
      each.methodId === result.methodId ? 'yes' : '-',
      each.label,
    ]);
    await context.print(
      result,
      rows.length > 0 ? table([['METHOD', 'CHOSEN', 'DESCRIPTION'], ...rows]) : undefined,
    );
    if (context.json) return;
    context.notify(
      rows.length > 0
        ? `To use one: holdfast agent login ${name} METHOD`
        : "The agent offers no login methods. Log in with the agent's own program.",
    );
  },
};
