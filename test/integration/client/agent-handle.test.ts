import { describeStop, isCutShort } from 'holdfast';
import { expect, it } from 'vitest';
import { agentsSetting, asked, ended, newAgent, ran, script, shell } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { failsWith } from '../../support/sessions.js';
import { form } from '../cli/conversation-steps.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

it('responds with "always", answers and a message, and reports why a turn stopped', async () => {
  const question = form('Which?', { port: { type: 'number' } });
  const text = script(shell('make'), shell('make'), question, shell('rm x'));
  const agent = await newAgent(stack, { text });
  const { actionId, policyRevision } = await asked(agent);
  await failsWith(agent.respond(actionId, 'always', { policyRevision: '99' }), 'revision_conflict');
  await agent.respond(actionId, 'always', { policyRevision });
  await agent.respond((await asked(agent)).actionId, 'allow', { answers: { port: 80 } });
  const message = script({ say: 'heard' }, { stop: 'max_tokens' });
  await agent.respond((await asked(agent)).actionId, 'deny', { message });
  const outcome = await ended(agent);
  expect([ran(agent).length, outcome.text]).toEqual([
    2,
    expect.stringMatching(/"port":80[^]*heard/),
  ]);
  expect([isCutShort(outcome.stopReason), describeStop(outcome.stopReason)]).toEqual([
    true,
    'The answer was cut off at the token limit.',
  ]);
});
