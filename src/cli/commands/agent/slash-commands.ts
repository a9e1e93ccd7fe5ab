// `holdfast agent commands` and `agent command`: list and run an agent's own slash commands.
import { isInteractive } from '../../conversation/action-prompter.js';
import { followTurn, TURN_EXIT_CODES } from '../../conversation/follow-turn.js';
import { table } from '../../io/table.js';
import { callWhileStarting } from '../common/call-while-starting.js';
import type { CliCommand } from '../common/command.js';

export const agentCommands: CliCommand = {
  usage: 'agent commands <session>',
  summary: "list an agent's slash commands",
  purpose: 'read',
  details: 'Run one with "holdfast agent command".',
  examples: ['holdfast agent commands fix'],
  async run(context, [target]) {
    const agent = await context.agent(target);
    const result = await callWhileStarting(context, agent, 'agent.commands', {});
    const rows = result.commands.map(({ name, hint, description }) => [
      `/${name}`,
      [description, hint && `Input: ${hint}`].filter(Boolean).join(' ').replace(/\s+/g, ' ') || '-',
    ]);
    await context.print(result, table([['COMMAND', 'DESCRIPTION'], ...rows]));
  },
};

export const agentCommand: CliCommand<{ detach?: boolean }> = {
  usage: 'agent command <session> <name> [input...]',
  summary: "run one of an agent's slash commands and stream the turn",
  details: `A normal prompt that starts with a slash is sent as plain text, so use this command instead.\n\n${TURN_EXIT_CODES}`,
  examples: [
    'holdfast agent command fix compact',
    "holdfast agent command fix review 'the last commit'",
  ],
  passesExitCode: true,
  configure(command) {
    command.option('-d, --detach', 'return as soon as the turn starts');
  },
  async run(context, [target, name = '', ...words], { detach }) {
    const agent = await context.agent(target, {
      retryForever: true,
      human: isInteractive(context),
    });
    const after = agent.facts.lastSeq;
    const input = words.join(' ') || undefined;
    const starting = callWhileStarting(context, agent, 'agent.command', { name, input });
    if (detach) return context.print(await starting, (await starting).turnId);
    return followTurn(
      context,
      starting.then(({ turnId }) => ({ agent, turnId, after })),
    );
  },
};
