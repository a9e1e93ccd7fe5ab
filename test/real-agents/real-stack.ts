// A supervisor that has one real agent, set up for a scripted model.
import { networkInterfaces } from 'node:os';
import { afterAll, beforeAll, expect } from 'vitest';
import { sharedStack } from '../support/fixtures.js';
import { serversSetting } from '../support/scripted.js';
import { ModelServer } from './model-server.js';
import { SETUPS } from './setups.js';

export function realStack(agentId) {
  const { definition, configure } = SETUPS[agentId];
  const settings = {
    AGENTS: JSON.stringify({ [agentId]: definition }),
    MCP_SERVERS: serversSetting(),
  };
  const stack = sharedStack({ settings });
  const model = new ModelServer();
  beforeAll(async () => {
    expect(Object.keys(networkInterfaces())).toEqual(['lo']);
    configure(stack.scratch.user, (await model.start()).url);
  });
  afterAll(() => model.stop());
  return { stack, model };
}
