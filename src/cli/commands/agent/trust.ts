// `holdfast agent trust`: lets a repository's agent settings and hooks apply.
import type { CliCommand } from '../../command.js';
import { printable } from '../../printable.js';

export const agentTrust: CliCommand<{ revoke?: boolean }> = {
  usage: 'agent trust <session>',
  summary: "let the agent settings and hooks in a session's repository apply",
  details:
    "A repository's hooks run commands without asking, so read them first. This holds for all your agents in that repository, from their next turn.",
  examples: ['holdfast agent trust fix', 'holdfast agent trust fix --revoke'],
  configure(command) {
    command.option('--revoke', 'stop trusting it');
  },
  async run(context, [target], { revoke }) {
    const result = await (await context.agent(target)).call('agent.trust', { trusted: !revoke });
    const [state, effect] = revoke ? ['no longer trusted', 'are off'] : ['trusted', 'apply'];
    await context.print(
      result,
      `${printable(result.repository)} is ${state}. Its agent settings and hooks ${effect} from the next turn.`,
    );
  },
};
