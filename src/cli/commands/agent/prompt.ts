// `holdfast agent prompt`: begins or queues an agent's next turn.
import { followTurn, TURN_STATUSES } from '../../turns/follow-turn.js';
import { addPromptOptions, promptOf, type PromptOptions } from '../../turns/prompt-options.js';
import { hasPerson } from '../../turns/asker.js';
import { explainPause } from '../../turns/queue-pause.js';
import type { CliCommand } from '../../command.js';

export const agentPrompt: CliCommand<PromptOptions & { queue?: boolean }> = {
  usage: 'agent prompt <session> [prompt...]',
  summary: "begin an agent's next turn, and stream it",
  details: `It behaves as "agent run" does. ${TURN_STATUSES}`,
  examples: [
    "holdfast agent prompt fix 'Now add a test'",
    "holdfast agent prompt fix --queue 'Then commit'",
  ],
  passesStatus: true,
  configure(command) {
    addPromptOptions(command).option(
      '-q, --queue',
      'have it run after the turns before it, and leave at once',
    );
  },
  async run(context, [target, ...words], options) {
    const prompt = await promptOf(words, options);
    const agent = await context.agent(target, { patient: true, human: hasPerson(context) });
    if (options.queue) {
      const result = await agent.call('agent.queue', { action: 'submit', ...prompt });
      if (result.paused) context.say(await explainPause(agent));
      return context.print(result, result.messageId);
    }
    const after = agent.facts.lastSeq;
    const beginning = agent.prompt(prompt).then((turnId) => ({ agent, turnId, after }));
    if (!options.detach) return followTurn(context, beginning);
    const { turnId } = await beginning;
    return context.print({ turnId, session: agent.facts }, turnId);
  },
};
