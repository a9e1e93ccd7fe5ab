// Baselines that use the same NATS server as Holdfast but do no other work.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { openConnection } from '../src/bus/connection.js';
import { endProcess } from '../test/support/nats-server.js';
import { timeOf } from './figures.js';

async function startPeer(natsUrl, ...args) {
  const child = fork(new URL('./bare-process.ts', import.meta.url), args, {
    env: { ...process.env, NATS_URL: natsUrl },
  });
  const [nats] = await Promise.all([openConnection(natsUrl, {}), once(child, 'message')]);
  return { nats, end: () => Promise.all([nats.close(), endProcess(child)]) };
}

/** `request` returns the duration of one request to another process. */
export async function bareRequests(natsUrl) {
  const { nats, end } = await startPeer(natsUrl, 'responder');
  return { request: () => timeOf(() => nats.request('bench.echo', 'k')), end };
}

/** `key` times one echo through as many processes as Holdfast uses, with no storage and no acks. */
export async function bareRelay(natsUrl, command) {
  const { nats, end } = await startPeer(natsUrl, 'relay', command);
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
