// `holdfast agent queue`: lists, withdraws and resumes an agent's queued prompts.
import { reportPause } from '../../conversation/queue-pause.js';
import { table } from '../../io/table.js';
import type { CliCommand } from '../common/command.js';

export const agentQueue: CliCommand<{ resume?: boolean; withdraw?: string }> = {
  usage: 'agent queue <session>',
  summary: "list, withdraw or resume an agent's queued prompts",
  details:
    'Queue a prompt with "holdfast agent prompt --queue". The queue pauses after a denial, or when a turn fails, is cancelled or is cut short.',
  examples: ['holdfast agent queue fix', 'holdfast agent queue fix --resume'],
  configure(command) {
    command
      .option('--withdraw <message>', 'remove this message from the queue')
      .option('--resume', 'resume a paused queue');
  },
  async run(context, [target], { resume, withdraw }) {
    const agent = await context.agent(target);
    if (withdraw) await agent.call('agent.queue', { action: 'withdraw', messageId: withdraw });
    const result = await agent.call('agent.queue', { action: resume ? 'resume' : 'list' });
    const waiting =
      result.session.lifecycle !== 'running' ? 'dropped' : result.paused ? 'paused' : 'queued';
    const rows = result.messages.map(({ id, state, text }) => [
      id,
      state === 'queued' ? waiting : state,
      text,
    ]);
    await context.print(result, table([['MESSAGE', 'STATE', 'TEXT'], ...rows]));
    if (!context.json) await reportPause(context, agent, result);
  },
};
