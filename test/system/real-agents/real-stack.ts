// A test stack with real agents, each configured to use a fake model server.
import { networkInterfaces } from 'node:os';
import { afterAll, beforeAll, expect } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { serversSetting } from '../../support/scripted.js';
import { ModelServer } from './model-server.js';
import { SETUPS } from './setups/all.js';

/**
 * One stack for several agents. `models` has each agent's model server.
 * - `servers` are extra MCP servers, and `settings` are extra settings.
 * - `presets` names each agent's adapter, which saves the extra start that recognises the agent.
 */
export function realAgents(agentIds, { servers, settings, presets = false } = {}) {
  const models = Object.fromEntries(agentIds.map((id) => [id, new ModelServer(SETUPS[id].api)]));
  const options = {};
  beforeAll(async () => {
    expect(Object.keys(networkInterfaces())).toEqual(['lo']);
    const agents = {};
    for (const id of agentIds) {
      const { definition } = SETUPS[id];
      const { url } = await models[id].start();
      const defined = typeof definition === 'function' ? definition(url) : definition;
      agents[id] = { ...defined, ...(presets && { preset: id }) };
    }
    options.settings = {
      AGENTS: JSON.stringify(agents),
      MCP_SERVERS: serversSetting(servers),
      ...settings,
    };
  });
  const stack = sharedStack(options);
  beforeAll(() => {
    for (const id of agentIds) SETUPS[id].configure(stack.scratch.user, models[id].url);
  });
  afterAll(() => {
    for (const model of Object.values(models)) model.stop();
  });
  return { stack, models };
}

/** A stack for one agent, with the same options. */
export function realStack(agentId, options) {
  const { stack, models } = realAgents([agentId], options);
  return { stack, model: models[agentId] };
}
