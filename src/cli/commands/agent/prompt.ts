// `holdfast agent prompt`: starts or queues an agent's next turn.
import { isInteractive } from '../../conversation/action-prompter.js';
import { followTurn, TURN_EXIT_CODES } from '../../conversation/follow-turn.js';
import { reportPause } from '../../conversation/queue-pause.js';
import { addPromptOptions, promptOf, type PromptOptions } from '../../options/prompt-options.js';
import type { CliCommand } from '../common/command.js';

export const agentPrompt: CliCommand<PromptOptions & { queue?: boolean }> = {
  usage: 'agent prompt <session> [prompt...]',
  summary: 'send an agent another prompt and stream the turn',
  details: `On a terminal, you answer the agent's requests. Ctrl-C cancels the turn.\n\n${TURN_EXIT_CODES}`,
  examples: [
    "holdfast agent prompt fix 'Now add a test'",
    "holdfast agent prompt fix --queue 'Then commit'",
  ],
  passesExitCode: true,
  configure(command) {
    addPromptOptions(command).option(
      '-q, --queue',
      'queue the prompt behind earlier turns, and return at once',
    );
  },
  async run(context, [target, ...words], options) {
    const prompt = await promptOf(words, options);
    const agent = await context.agent(target, {
      retryForever: true,
      human: isInteractive(context),
    });
    if (options.queue) {
      const result = await agent.call('agent.queue', { action: 'submit', ...prompt });
      await reportPause(context, agent, result);
      return context.print(result, result.messageId);
    }
    const after = agent.facts.lastSeq;
    const starting = agent.prompt(prompt).then((turnId) => ({ agent, turnId, after }));
    if (!options.detach) {
      const exitCode = await followTurn(context, starting);
      await reportPause(context, agent);
      return exitCode;
    }
    const { turnId } = await starting;
    await reportPause(context, agent);
    return context.print({ turnId, session: agent.facts }, turnId);
  },
};
