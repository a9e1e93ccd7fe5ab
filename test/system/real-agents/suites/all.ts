// The shared suite that every real agent runs.
import { describe, expect, it } from 'vitest';
import { newAgent, setApproval } from '../../../support/agents.js';
import { FEATURES } from '../features.js';
import { realStack } from '../real-stack.js';
import { SETUPS } from '../setups/all.js';
import { sharedAgent } from '../shared-agent.js';
import { allowAll } from './answers.js';
import { testApprovals } from './approvals.js';
import { testConversation } from './conversation.js';
import { testRules } from './rules.js';
import { testTools } from './tools.js';

/** Registers the shared suite, and returns the context for agent-specific tests. */
export function testAgent(agentId) {
  const setup = SETUPS[agentId];
  const tested = new Set();
  function feature(name, title, test) {
    tested.add(name);
    if (!setup.gaps[name]) it(`${name}: ${title}`, test);
  }
  const context = { agentId, setup, ...realStack(agentId), feature, setApproval, allowAll };
  describe('in a conversation', () => testConversation(context));
  describe('with approvals', () => {
    const agent = sharedAgent(() => newAgent(context.stack, { agentId, mcpServers: ['loud'] }));
    testApprovals({ ...context, agent });
    testRules({ ...context, agent });
  });
  describe('with tools', () => testTools(context));
  it("has a test for each row of the docs' table", () =>
    expect([...tested].sort()).toEqual(Object.keys(FEATURES).sort()));
  return context;
}
