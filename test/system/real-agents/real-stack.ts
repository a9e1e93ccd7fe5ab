// A test stack with one real agent, configured to use the fake model server.
import { networkInterfaces } from 'node:os';
import { afterAll, beforeAll, expect } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { serversSetting } from '../../support/scripted.js';
import { ModelServer } from './model-server.js';
import { SETUPS } from './setups/all.js';

/** `servers` are extra MCP servers, and `settings` are extra settings. */
export function realStack(agentId, { servers, settings } = {}) {
  const { definition, configure, api } = SETUPS[agentId];
  const model = new ModelServer(api);
  const options = {};
  beforeAll(async () => {
    expect(Object.keys(networkInterfaces())).toEqual(['lo']);
    await model.start();
    const defined = typeof definition === 'function' ? definition(model.url) : definition;
    options.settings = {
      AGENTS: JSON.stringify({ [agentId]: defined }),
      MCP_SERVERS: serversSetting(servers),
      ...settings,
    };
  });
  const stack = sharedStack(options);
  beforeAll(() => void configure(stack.scratch.user, model.url));
  afterAll(() => model.stop());
  return { stack, model };
}
