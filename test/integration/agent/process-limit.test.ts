// A node runs at most `limits.agentProcesses` agents at once.
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  allEvents,
  dataIn,
  ended,
  newAgent,
  nextEvent,
  open,
  own,
  script,
  turn,
} from '../../support/agents.js';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { TWO_SHARDS } from '../../support/stack.js';

const withLimit = (limit) =>
  ownStack({ settings: { ...TWO_SHARDS, AGENTS: agentsSetting(), LIMITS_AGENT_PROCESSES: limit } });
const held = script({ say: 'a' }, { gate: 'go' });
const statesOf = (agents) =>
  Promise.all(agents.map(async (each) => (await each.refresh()).runtimeState));

it('the process that has been idle longest is evicted, and resumes later', async () => {
  const stack = await withLimit(2);
  const agents = [await newAgent(stack), await newAgent(stack), await newAgent(stack)];
  for (const agent of agents) await turn(agent, 'first');
  expect(await statesOf(agents)).toEqual(['unknown', 'ready', 'ready']);
  expect((await turn(agents[0], script({ recall: true }))).text).toBe('first;');
  expect(await statesOf(agents)).toEqual(['ready', 'unknown', 'ready']);
});

it('turns over the limit wait visibly and in order, survive crashes, and can be cancelled', async () => {
  const stack = await withLimit(1);
  const agents = [];
  for (let count = 0; count < 6; count++) agents.push(await newAgent(stack, { text: held }));
  const [first, cancelled, ...waiting] = agents;
  await nextEvent(first, 'assistant_delta');
  await stack.restartSupervisor();
  await stack.breakShards();
  for (const agent of agents.slice(1)) {
    expect(await agent.refresh()).toMatchObject({ phase: 'admitted', waitingForProcess: true });
    expect(await dataIn(agent, undefined, 'runtime_queued')).toEqual([{ limit: 1 }]);
  }
  await cancelled.cancel(cancelled.facts.activeTurnId);
  await ended(cancelled, undefined, 'cancelled');
  expect(cancelled.facts.waitingForProcess).toBeUndefined();

  for (const agent of agents) open(agent, 'go');
  for (const agent of waiting) await ended(agent, undefined, 'completed');
  const times = [];
  for (const agent of [first, ...waiting])
    for (const { type, at } of await allEvents(agent))
      if (type === 'runtime_starting' || type === 'runtime_released') times.push(at);
  // Each was released before the next began, and the last still runs.
  expect([times.length, times]).toEqual([9, times.toSorted((a, b) => a - b)]);
});

describe('with a single slot', () => {
  const stack = sharedStack({
    settings: { ...TWO_SHARDS, AGENTS: agentsSetting(), LIMITS_AGENT_PROCESSES: 1 },
  });

  it("a closed session's slot goes to the next session", async () => {
    const [first, second] = [
      await newAgent(stack, { text: held }),
      await newAgent(stack, { text: 'x' }),
    ];
    await first.delete();
    await ended(second, undefined, 'completed');
  });

  it('a parent that holds the last slot can still wait for its child', async () => {
    const parent = await newAgent(stack, { approvalMode: 'yolo' });
    const errand = own('agent_start', {
      session: 'helper',
      agent: 'scripted',
      prompt: 'errand run',
      timeoutMs: 40_000,
    });
    expect((await turn(parent, script(errand))).text).toContain('errand run');
  });
});
