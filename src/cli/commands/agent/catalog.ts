// `holdfast agent catalog`: the agents and the MCP servers on offer.
import type { CliCommand } from '../shared/command.js';
import { table } from '../../io/table.js';

export const agentCatalog: CliCommand = {
  usage: 'agent catalog',
  summary:
    'list the coding agents and the MCP servers on offer, and how to install the other agents',
  details: "An agent's models are known once you have run it.",
  examples: ['holdfast agent catalog'],
  async run(context) {
    const {
      agents,
      notInstalled = [],
      mcpServers,
    } = await (await context.client()).call('agent.catalog', {});
    const rows = agents.map(({ agentId, installed, models }) => [
      agentId,
      installed ? 'yes' : 'no',
      models.map(({ modelId }) => modelId).join(', ') || '-',
    ]);
    const servers = mcpServers.map(({ serverId, description = '-' }) => [serverId, description]);
    const missing = notInstalled.map(({ agentId, title, install }) => [agentId, title, install]);
    if (agents.length === 0)
      context.notify(
        'No agent is installed. Install one of these, or name an ACP agent under "agents" in the config file. For one that your shell finds, run "holdfast down" and "holdfast up -d".',
      );
    await context.print(
      { agents, notInstalled, mcpServers },
      [
        rows.length > 0 && table([['AGENT', 'INSTALLED', 'MODELS'], ...rows]),
        missing.length > 0 &&
          table([['NOT INSTALLED', 'NAME', 'TO INSTALL IT'], ...missing], Infinity),
        servers.length > 0 && table([['MCP SERVER', 'DESCRIPTION'], ...servers]),
      ]
        .filter(Boolean)
        .join('\n\n'),
    );
  },
};
