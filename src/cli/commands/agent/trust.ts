// `holdfast agent trust`: enables or disables a repository's own agent settings and hooks.
import type { AgentHandle } from '../../../client/agent-handle.js';
import { printable } from '../../io/printable.js';
import { UsageError } from '../../io/usage-error.js';
import type { CliCommand } from '../common/command.js';
import type { Context } from '../common/context.js';

/**
 * The protocol grants trust only through a session. With no prompt, the session starts no agent
 * process.
 */
async function createTemporarySession(context: Context): Promise<AgentHandle> {
  if (!(await context.isLocal()))
    throw new UsageError('On a remote server, pass a session that works in the repository.');
  const client = await context.client();
  const [first] = (await client.call('agent.catalog', {})).agents;
  if (!first)
    throw new UsageError(
      'No agent is installed. See "holdfast agent catalog" for how to install one.',
    );
  return client.createAgent({ agentId: first.agentId, cwd: process.cwd() });
}

export const agentTrust: CliCommand<{ revoke?: boolean }> = {
  usage: 'agent trust [session]',
  summary: "enable a repository's own agent settings and hooks",
  details:
    "Applies to the current repository, or to the session's. Hooks run commands without asking, so read them first. Affects all your agents in that repository, from their next turn.",
  examples: ['holdfast agent trust', 'holdfast agent trust fix --revoke'],
  configure(command) {
    command.option('--revoke', 'stop trusting the repository');
  },
  async run(context, [target], { revoke }) {
    const isHere = target === undefined || target === '.';
    const agent = isHere ? await createTemporarySession(context) : await context.agent(target);
    const { session: _, ...result } = await agent
      .call('agent.trust', { trusted: !revoke })
      .finally(async () => {
        if (isHere) await agent.delete();
      });
    const [state, effect] = revoke ? ['no longer trusted', 'are off'] : ['trusted', 'apply'];
    await context.print(
      result,
      `${printable(result.repository)} is ${state}. Its agent settings and hooks ${effect} from the next turn.`,
    );
  },
};
