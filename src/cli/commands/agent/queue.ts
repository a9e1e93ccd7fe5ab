// `holdfast agent queue`: an agent's follow-ups.
import type { CliCommand } from '../shared/command.js';
import { table } from '../../io/table.js';
import { explainPause } from '../../conversation/queue-pause.js';

export const agentQueue: CliCommand<{ resume?: boolean; withdraw?: string }> = {
  usage: 'agent queue <session>',
  summary: "list an agent's follow-ups, withdraw one, or resume them",
  details: '"agent prompt --queue" adds one.',
  examples: ['holdfast agent queue fix', 'holdfast agent queue fix --resume'],
  configure(command) {
    command
      .option('--withdraw <message>', 'take this one out')
      .option(
        '--resume',
        'go on after a denial, or a turn that failed, was cancelled or was cut short',
      );
  },
  async run(context, [target], { resume, withdraw }) {
    const agent = await context.agent(target);
    if (withdraw) await agent.call('agent.queue', { action: 'withdraw', messageId: withdraw });
    const result = await agent.call('agent.queue', { action: resume ? 'resume' : 'list' });
    const rows = result.messages.map(({ id, state, text }) => [
      id,
      result.paused && state === 'queued' ? 'paused' : state,
      text,
    ]);
    await context.print(result, table([['MESSAGE', 'STATE', 'TEXT'], ...rows]));
    if (result.paused && !context.json) context.notify(await explainPause(agent));
  },
};
