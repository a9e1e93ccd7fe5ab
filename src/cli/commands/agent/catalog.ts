// `holdfast agent catalog`: lists the available agents and MCP servers.
import { table } from '../../io/table.js';
import type { CliCommand } from '../common/command.js';

export const agentCatalog: CliCommand = {
  usage: 'agent catalog',
  summary: 'list the available coding agents and MCP servers',
  details:
    "Also shows how to install the agents that are missing. An agent's models are listed after its first run.",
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
        'No agent is installed. Install one of these, or add an ACP agent under "agents" in the config file. If one is already on your PATH, run "holdfast down" and "holdfast up -d" so that the services find it.',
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
