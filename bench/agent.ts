// An agent's deltas on their way to a subscriber, and the cost of a transcript's page.
import { setTimeout as sleep } from 'node:timers/promises';
import { openConnection } from '../src/bus/connection.js';
import { subjects } from '../src/protocol/subjects.js';
import { bareRequests, KEYS } from './echo.js';
import { inRounds, median, medianTime, printRatio, printResults } from './figures.js';

const ROUNDS = 7;
const DELTAS = 500;
const PAGES = 200;
const PACE_MS = 2;

/** With its `accepted`, `agent_started` and `completed`, such a turn is 50 events. */
const DELTAS_PER_TURN = 47;

/** The scripted agent sends the clock's reading, which all processes share. */
const delayOf = ({ data }) => Number(process.hrtime.bigint() - BigInt(data.text)) / 1e6;

async function delays({ scratch, client, natsUrl }) {
  const agent = await client.createAgent({ agentId: 'scripted', cwd: scratch.user });
  const nats = await openConnection(natsUrl, {});
  const bare = await bareRequests(natsUrl);
  const prompt = () => agent.prompt(JSON.stringify([{ clock: DELTAS }]));
  async function overNats() {
    const times = [];
    const subscription = nats.subscribe(subjects.event(client.owner, agent.id, '*'));
    await nats.flush();
    await prompt();
    for await (const message of subscription) {
      const event = message.json();
      if (event.type === 'assistant_delta') times.push(delayOf(event));
      if (event.type === 'completed') return median(times);
    }
  }
  async function bySdk() {
    const times = [];
    const events = agent.events({ after: (await agent.refresh()).lastSeq });
    await prompt();
    for await (const event of events) {
      if (event.type === 'assistant_delta') times.push(delayOf(event));
      if (event.type === 'completed') return median(times);
    }
  }
  const contenders = {
    'a NATS subscriber': overNats,
    "the SDK's events()": bySdk,
    'bare NATS request': () => medianTime(KEYS, bare.request),
    'the same, paced': () => medianTime(DELTAS, () => sleep(PACE_MS).then(bare.request)),
  };
  try {
    await inRounds(3, contenders);
    const results = await inRounds(ROUNDS, contenders);
    printResults(
      `A delta from the agent to its subscriber, the median of ${DELTAS} (${ROUNDS} rounds)`,
      'ms',
      3,
      results,
    );
    const names = Object.keys(contenders);
    for (const baseline of names.slice(2))
      for (const name of names.slice(0, 2)) printRatio(results, name, baseline);
  } finally {
    await Promise.all([nats.close(), bare.end(), agent.delete()]);
  }
}

async function pages({ scratch, client }) {
  const contenders = {};
  const agents = [];
  for (const size of [100_000, 1000]) {
    const agent = await client.createAgent({ agentId: 'scripted', cwd: scratch.user });
    agents.push(agent);
    while (agent.facts.lastSeq < size)
      await agent.wait({
        turnId: await agent.prompt(JSON.stringify([{ count: DELTAS_PER_TURN }])),
      });
    contenders[`${size.toLocaleString('en')} events`] = () =>
      medianTime(PAGES, async () => {
        const startedAt = performance.now();
        const { events } = await agent.call('agent.transcript', { limit: 60 });
        if (events.length !== 60) throw new Error('The page is not full');
        return performance.now() - startedAt;
      });
  }
  await inRounds(2, contenders);
  const results = await inRounds(ROUNDS, contenders);
  printResults(
    `The newest page of a transcript, the median of ${PAGES} (${ROUNDS} rounds)`,
    'ms',
    3,
    results,
  );
  printRatio(results, ...Object.keys(contenders));
  for (const agent of agents) await agent.delete();
}

export async function agent(parts) {
  await delays(parts);
  await pages(parts);
}
