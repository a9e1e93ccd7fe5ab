// Soak test: runs 50,000 short sessions in 20 minutes, and fails if any process grows.
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'holdfast';
import { openConnection } from '../src/bus/connection.js';
import { KEYS } from '../src/bus/streams.js';
import { memoryOf } from '../test/support/processes.js';
import { LiveMemory } from './live-memory.js';
import { manyTimes } from './services.js';

const SESSIONS = Number(process.env.SESSIONS ?? 50_000);
const BATCH = 2500;
const BATCH_MS = 60_000;

/** Each batch ends with a pause, so that files are synced and closed before the sample. */
const REST_MS = 5000;

/**
 * Idempotency keys are kept for a day, longer than any run. They are purged after each batch, or
 * NATS's memory would never level off.
 */
const KEEP_KEYS = Boolean(process.env.KEEP_KEYS);

const heaps = new LiveMemory();

/**
 * The growth tolerated as noise between the second and last quarters of the run. PSS is only
 * reported, because it follows the garbage collectors' spare capacity.
 */
const NOISE = {
  live: (before) => before / 10,
  outside: (before) => before / 10,
  descriptors: () => 2,
  threads: () => 2,
};

async function job(client, index, pty) {
  const session = await client.start({ argv: ['echo', `${index}`], pty, until: { kind: 'exit' } });
  return [session, (await session.read()).text];
}

async function shell(client, index) {
  const session = await client.start({ shell: 'sh', profile: 'clean' });
  await session.exec(`echo ${index}`);
  const { output } = await session.exec(`echo ${index}`);
  await session.screen();
  return [session, output];
}

async function oneSession(client, index) {
  const [session, text] = await (index % 10 === 0
    ? shell(client, index)
    : job(client, index, index % 10 > 2));
  if (text !== `${index}\n`) throw new Error(`Session ${index} printed ${JSON.stringify(text)}`);
  await session.delete();
}

/** Keeps the bucket's sentinel, without which the node would restore every key. */
function removeKeys(streams, owner) {
  return streams.purge(`KV_${KEYS}`, { filter: `$KV.${KEYS}.${owner}.>` });
}

/** Returns each stream's message count, to explain NATS's memory use. */
async function messagesIn(streams) {
  const all = await streams.list().next();
  return all.map(({ config, state }) => `${config.name} ${state.messages}`).join(', ');
}

async function gauge(service, pid) {
  const pss = memoryOf(pid);
  const descriptors = readdirSync(`/proc/${pid}/fd`).length;
  const threads = readdirSync(`/proc/${pid}/task`).length;
  const bytes = Object.entries({ PSS: pss, ...(await heaps.of(service, pid)) });
  const megabytes = Object.fromEntries(bytes.map(([name, count]) => [name, count / 1e6]));
  return { ...megabytes, descriptors, threads };
}

async function takeSample({ pids }) {
  const byService = Object.entries(pids).map(async ([service, each]) => {
    const all = await Promise.all(each.map((pid) => gauge(service, pid)));
    const total = (name) => Number(all.reduce((sum, one) => sum + one[name], 0).toFixed(1));
    return Object.keys(all[0]).map((name) => [`${service} ${name}`, total(name)]);
  });
  return Object.fromEntries((await Promise.all(byService)).flat());
}

/** Compares minimums: a leak raises the lowest sample, while a cache that fills and empties does not. */
function reportGrowth(samples) {
  console.log('\nThe lowest and highest of the second quarter, and of the last. Memory is in MB.');
  for (const key of Object.keys(samples[0])) {
    const [before, after] = [2, 4].map((quarter) => {
      const values = samples
        .slice((samples.length * (quarter - 1)) / 4, (samples.length * quarter) / 4)
        .map((each) => each[key]);
      return [Math.min(...values), Math.max(...values)];
    });
    const noise = NOISE[key.split(' ')[1]];
    const grew = noise && after[0] - before[0] > noise(before[0]);
    console.log(
      `  ${key.padEnd(24)} ${before.join('-').padEnd(12)} ${after.join('-')}${grew ? '  GREW' : ''}`,
    );
    if (grew) process.exitCode = 1;
  }
}

export async function soak(services) {
  const { client, gatewayUrl: url } = services;
  const { token } = await client.call('token.create', { owner: client.owner });
  const clients = [client, client, await connect({ url, token })];
  // These keep the same two keepers alive throughout.
  for (const pty of [true, false]) await client.start({ argv: ['cat'], pty });
  const [samples, begunAt] = [[], Date.now()];
  const nats = await openConnection(services.natsUrl, {});
  try {
    const { streams } = await nats.jetstreamManager();
    for (let done = 0; done < SESSIONS; done += BATCH) {
      const batchAt = Date.now();
      await manyTimes(BATCH, async (index) => {
        await sleep(Math.max(0, batchAt + (index * (BATCH_MS - REST_MS)) / BATCH - Date.now()));
        await oneSession(clients[index % clients.length], done + index);
      });
      if (!KEEP_KEYS) await removeKeys(streams, client.owner);
      await sleep(REST_MS);
      samples.push(await takeSample(services));
      if (done === 0) console.log(`\nseconds, sessions, ${Object.keys(samples[0]).join(', ')}`);
      console.log(
        [
          Math.round((Date.now() - begunAt) / 1000),
          done + BATCH,
          ...Object.values(samples.at(-1)),
        ].join(', '),
      );
    }
    console.log(`\nMessages left in JetStream: ${await messagesIn(streams)}`);
  } finally {
    await nats.close();
    await clients.at(-1).close();
  }
  reportGrowth(samples);
}

soak.prepare = (scratch) => {
  if (!(SESSIONS >= 4 * BATCH)) throw new Error(`SESSIONS must be ${4 * BATCH} or more`);
  return heaps.prepare(scratch);
};
