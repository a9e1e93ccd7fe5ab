// Baselines that go through the same NATS server as Holdfast, and do no work on the way.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { openConnection } from '../src/bus/connection.js';
import { endProcess } from '../test/support/nats-server.js';
import { timeOf } from './figures.js';

async function farEnd(natsUrl, ...args) {
  const child = fork(new URL('./bare-process.ts', import.meta.url), args, {
    env: { ...process.env, NATS_URL: natsUrl },
  });
  const [nats] = await Promise.all([openConnection(natsUrl, {}), once(child, 'message')]);
  return { nats, end: () => Promise.all([nats.close(), endProcess(child)]) };
}

/** `request` gives the time of one request to another process. */
export async function bareRequests(natsUrl) {
  const { nats, end } = await farEnd(natsUrl, 'responder');
  return { request: () => timeOf(() => nats.request('bench.echo', 'k')), end };
}

/** `key` gives the time of one echo that crosses as many processes as Holdfast's, unstored and unacknowledged. */
export async function bareRelay(natsUrl, command) {
  const { nats, end } = await farEnd(natsUrl, 'relay', command);
  let onEcho;
  nats.subscribe('bench.output', {
    callback: (_, { data }) => Buffer.from(data).includes('k') && onEcho(),
  });
  const echo = () =>
    new Promise((resolve) => {
      onEcho = resolve;
      nats.publish('bench.keys', 'k');
    });
  return { key: () => timeOf(echo), end };
}
