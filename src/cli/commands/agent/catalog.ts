// `holdfast agent catalog`: the agents and the MCP servers on offer.
import type { CliCommand } from '../../command.js';
import { table } from '../../table.js';

export const agentCatalog: CliCommand = {
  usage: 'agent catalog',
  summary: 'list the coding agents and the MCP servers on offer',
  details: "An agent's models are known once you have run it.",
  examples: ['holdfast agent catalog'],
  async run(context) {
    const { agents, mcpServers } = await (await context.client()).call('agent.catalog', {});
    const rows = agents.map(({ agentId, installed, models }) => [
      agentId,
      installed ? 'yes' : 'no',
      models.map(({ modelId }) => modelId).join(', ') || '-',
    ]);
    const servers = mcpServers.map(({ serverId, description = '-' }) => [serverId, description]);
    if (agents.length === 0)
      context.say(
        'There are none. Install Qwen Code or OpenCode, or name an ACP agent under "agents" in the config file.',
      );
    await context.print(
      { agents, mcpServers },
      [
        rows.length > 0 && table([['AGENT', 'INSTALLED', 'MODELS'], ...rows]),
        servers.length > 0 && table([['MCP SERVER', 'DESCRIPTION'], ...servers]),
      ]
        .filter(Boolean)
        .join('\n\n'),
    );
  },
};
