// `holdfast` as an agent's tool runs it.
import { expect, it } from 'vitest';
import { agentsSetting, allEvents, newAgent, script, turn } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { CLI } from '../../support/scratch.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

async function outputOf(args) {
  const agent = await newAgent(stack);
  await turn(agent, script({ sh: `'${process.execPath}' '${CLI}' ${args}` }));
  return JSON.stringify(await allEvents(agent));
}

it('reaches the installation that runs the agent', async () => {
  await stack.sh('cat', { name: 'sibling' });
  expect(await outputOf('ls')).toContain('sibling');
});

it.each(['agent attach $HOLDFAST_SESSION', 'events -f $HOLDFAST_SESSION', 'events -f'])(
  'refuses to follow the agent into itself: %s',
  async (args) => expect(await outputOf(args)).toMatch(/runs inside \S+ itself/),
);
