// Key to echo: from the SDK's write until its output iterator has the echo.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { openConnection } from '../src/bus/connection.js';
import { endProcess } from '../test/support/nats-server.js';
import { inRounds, medianTime, printRatio, printResults } from './figures.js';

const ROUNDS = 7;
export const KEYS = 1000;

/** `key` gives the time of one echo. */
export async function echoing(client) {
  // The program itself echoes, as a shell's line editor does.
  const session = await client.start({
    command: 'stty raw -echo; echo; exec cat',
    profile: 'clean',
    until: { kind: 'match', pattern: '\n' },
  });
  const output = session.output({ cursor: session.facts.cursor });
  const key = async () => {
    const echoed = output.next();
    const startedAt = performance.now();
    const written = session.write('k');
    const { value } = await echoed;
    const time = performance.now() - startedAt;
    if (Buffer.from(value.data).toString() !== 'k') throw new Error('The echo is not the key');
    await written;
    return time;
  };
  const end = async () => {
    await output.return();
    await session.delete();
  };
  return { key, end };
}

/** `request` gives the time of one request to another process. */
export async function bareRequests(natsUrl) {
  const responder = fork(new URL('./responder.ts', import.meta.url), {
    env: { ...process.env, NATS_URL: natsUrl },
  });
  const [nats] = await Promise.all([openConnection(natsUrl, {}), once(responder, 'message')]);
  const request = async () => {
    const startedAt = performance.now();
    await nats.request('bench.echo', 'k');
    return performance.now() - startedAt;
  };
  return { request, end: () => Promise.all([nats.close(), endProcess(responder)]) };
}

export async function echo({ client, natsUrl }) {
  const { key, end } = await echoing(client);
  const bare = await bareRequests(natsUrl);
  try {
    const contenders = {
      Holdfast: () => medianTime(KEYS, key),
      'bare NATS request': () => medianTime(KEYS, bare.request),
    };
    await inRounds(3, contenders);
    const results = await inRounds(ROUNDS, contenders);
    printResults(`Key to echo, the median of ${KEYS} (${ROUNDS} rounds)`, 'ms', 3, results);
    printRatio(results, 'Holdfast', 'bare NATS request');
  } finally {
    await Promise.all([bare.end(), end()]);
  }
}
