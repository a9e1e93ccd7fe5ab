// Benchmark: the latency of an agent's deltas to a subscriber, and the cost of a transcript page.
import { setTimeout as sleep } from 'node:timers/promises';
import { openConnection } from '../src/bus/connection.js';
import { subjects } from '../src/protocol/subjects.js';
import { bareRequests } from './bare.js';
import { inRounds, median, medianTime, printRatio, printResults } from './figures.js';

const ROUNDS = 7;
const DELTAS = 500;
const PAGES = 200;
const PACE_MS = 2;

/** With its `accepted`, `agent_started` and `completed` events, each turn is 50 events. */
const DELTAS_PER_TURN = 47;

/** Each delta holds a reading of the monotonic clock, which all processes share. */
const delayOf = ({ data }) => Number(process.hrtime.bigint() - BigInt(data.text)) / 1e6;

async function delays({ scratch, client, natsUrl }) {
  const agent = await client.createAgent({ agentId: 'scripted', cwd: scratch.user });
  const nats = await openConnection(natsUrl, {});
  const bare = await bareRequests(natsUrl);
  async function* overNats() {
    const subscription = nats.subscribe(subjects.event(client.owner, agent.id, '*'));
    yield await nats.flush();
    for await (const message of subscription) yield message.json();
  }
  async function* bySdk() {
    const after = (await agent.refresh()).lastSeq;
    yield;
    yield* agent.events({ after });
  }
  /** The first `events.next()` only subscribes. */
  async function measure(events, paceMs) {
    const times = [];
    await events.next();
    const turnId = await agent.prompt(JSON.stringify([{ clock: DELTAS, paceMs }]));
    for await (const event of events) {
      if (event.turnId !== turnId) continue;
      if (event.type === 'completed') return median(times);
      if (event.type !== 'assistant_delta') continue;
      times.push(delayOf(event));
      if (!paceMs) process.kill(agent.facts.pid, 'SIGUSR2');
    }
  }
  try {
    await agent.wait({ turnId: await agent.prompt('Start.') });
    for (const paceMs of [0, PACE_MS]) {
      const contenders = {
        'a NATS subscriber': () => measure(overNats(), paceMs),
        "the SDK's events()": () => measure(bySdk(), paceMs),
        'bare NATS request': () =>
          medianTime(DELTAS, paceMs ? () => sleep(paceMs).then(bare.request) : bare.request),
      };
      await inRounds(4, contenders);
      const results = await inRounds(ROUNDS, contenders);
      const pace = paceMs ? `${paceMs} ms apart` : 'each once the last has arrived';
      printResults(`Deltas, ${pace}, the median of ${DELTAS} (${ROUNDS} rounds)`, 'ms', 3, results);
      for (const name of Object.keys(contenders).slice(0, 2))
        printRatio(results, name, 'bare NATS request');
    }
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
