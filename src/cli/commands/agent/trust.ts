// `holdfast agent trust`: lets a repository's agent settings and hooks apply.
import type { AgentHandle } from '../../../client/agent-handle.js';
import { UsageError, type CliCommand } from '../shared/command.js';
import type { Context } from '../shared/context.js';
import { printable } from '../../io/printable.js';

/** Trust is given through a session. One with no prompt starts no agent. */
async function sessionHere(context: Context): Promise<AgentHandle> {
  if (!(await context.isLocal()))
    throw new UsageError('From another machine, name a session in the repository.');
  const client = await context.client();
  const [first] = (await client.call('agent.catalog', {})).agents;
  if (!first)
    throw new UsageError(
      'No agent is installed. "holdfast agent catalog" says how to install one.',
    );
  return client.createAgent({ agentId: first.agentId, cwd: process.cwd() });
}

export const agentTrust: CliCommand<{ revoke?: boolean }> = {
  usage: 'agent trust [session]',
  summary: "let the agent settings and hooks in this repository, or in a session's, apply",
  details:
    "A repository's hooks run commands without asking, so read them first. This holds for all your agents in that repository, from their next turn.",
  examples: ['holdfast agent trust', 'holdfast agent trust fix --revoke'],
  configure(command) {
    command.option('--revoke', 'stop trusting it');
  },
  async run(context, [target], { revoke }) {
    const isHere = target === undefined || target === '.';
    const agent = isHere ? await sessionHere(context) : await context.agent(target);
    const { session: _, ...result } = await agent
      .call('agent.trust', { trusted: !revoke })
      .finally(() => isHere && agent.delete());
    const [state, effect] = revoke ? ['no longer trusted', 'are off'] : ['trusted', 'apply'];
    await context.print(
      result,
      `${printable(result.repository)} is ${state}. Its agent settings and hooks ${effect} from the next turn.`,
    );
  },
};
