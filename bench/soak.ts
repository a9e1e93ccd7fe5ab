// 50,000 short sessions in 20 minutes, and whether any process grows meanwhile. It fails if one does.
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'holdfast';
import { openConnection } from '../src/bus/connection.js';
import { KEYS } from '../src/bus/streams.js';
import { memoryOf } from '../test/support/processes.js';
import { median } from './figures.js';
import { manyTimes } from './services.js';

const SESSIONS = Number(process.env.SESSIONS ?? 50_000);
const BATCH = 2500;
const BATCH_MS = 60_000;

/** Each batch ends with a rest, in which files are synced and closed, and the sample is taken. */
const REST_MS = 5000;

/** A start's key is kept for a day, which no run outlasts. So each batch's are removed, or NATS could come to no level. */
const KEEP_KEYS = Boolean(process.env.KEEP_KEYS);

/** Each with the growth that counts as noise, from the second quarter of the run to the last. */
const GAUGES = {
  MB: { of: (pid) => memoryOf(pid) / 1e6, noise: (before) => before / 10 },
  descriptors: { of: (pid) => readdirSync(`/proc/${pid}/fd`).length, noise: () => 2 },
  threads: { of: (pid) => readdirSync(`/proc/${pid}/task`).length, noise: () => 2 },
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

/** It spares the bucket's sentinel, without which the node would put every key back. */
function removeKeys(streams, owner) {
  return streams.purge(`KV_${KEYS}`, { filter: `$KV.${KEYS}.${owner}.>` });
}

/** How many messages each stream has, to tell what NATS's memory goes to. */
async function messagesIn(streams) {
  const all = await streams.list().next();
  return all.map(({ config, state }) => `${config.name} ${state.messages}`).join(', ');
}

function takeSample({ pids }) {
  const total = (each, of) => Math.round(each.reduce((sum, pid) => sum + of(pid), 0));
  return Object.fromEntries(
    Object.entries(GAUGES).flatMap(([unit, { of }]) =>
      Object.entries(pids).map(([name, each]) => [`${name} ${unit}`, total(each, of)]),
    ),
  );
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
      samples.push(takeSample(services));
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
  const quarter = (number, key) =>
    median(
      samples
        .slice((samples.length * (number - 1)) / 4, (samples.length * number) / 4)
        .map((each) => each[key]),
    );
  console.log('\nThe median of the second quarter, and of the last');
  for (const key of Object.keys(samples[0])) {
    const [before, after] = [quarter(2, key), quarter(4, key)];
    const grew = after - before > GAUGES[key.split(' ')[1]].noise(before);
    console.log(`  ${key.padEnd(24)} ${before} ${after}${grew ? '  GREW' : ''}`);
    if (grew) process.exitCode = 1;
  }
}
