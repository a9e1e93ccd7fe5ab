// Tests the gateway's memory use and backpressure with many or slow clients.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { unpack, pack } from 'msgpackr';
import { describe, expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { sharedStack } from '../../support/fixtures.js';
import { connectParams, sharedGateway } from '../../support/gateway.js';
import { eventually, memoryOf } from '../../support/processes.js';
import { numbers } from '../../support/sessions.js';

const stack = sharedStack({ settings: { LIMITS_SESSION_OUTPUT: '1GiB' } });
const gateway = sharedGateway(stack);

const hashOf = (text) => createHash('sha1').update(text).digest('hex');

/** A client that keeps only a hash of its output. `done` resolves with the hash, or the offset of a gap. */
async function follower(sessionId) {
  const ws = new WebSocket(gateway.url.replace('http', 'ws'));
  onTestFinished(() => ws.terminate());
  const ask = async (method, params) => {
    ws.send(pack({ type: 'req', id: method, method, params }));
    expect(unpack((await once(ws, 'message'))[0]).ok).toBe(true);
  };
  await once(ws, 'message');
  await ask('connect', connectParams(gateway.token));
  await ask('stream.subscribe', { sessionId, events: false });
  const hash = createHash('sha1');
  let at = 0;
  const done = new Promise((resolve) => {
    ws.on('close', (code) => resolve(`closed with ${code}`));
    ws.on('message', (frame) => {
      const { event, payload } = unpack(frame);
      if (event === 'stream.end') resolve(hash.digest('hex'));
      if (event !== 'session.output') return;
      if (payload.offset !== at) resolve(`a hole at ${at}`);
      at += payload.data.length;
      hash.update(payload.data);
    });
  });
  return { ws, done };
}

/** Returns the peak increase in the gateway's memory during `work`. */
async function riseDuring(work) {
  const before = memoryOf(gateway.child.pid);
  let highest = before;
  const sampling = setInterval(
    () => (highest = Math.max(highest, memoryOf(gateway.child.pid))),
    100,
  );
  await work().finally(() => clearInterval(sampling));
  return highest - before;
}

describe('a gateway under load', () => {
  it('delivers every byte to 500 clients in bounded memory, while one client stalls on a flood', async () => {
    const start = (command) => stack.sh(`read go; ${command}`, { pty: false });
    const flood = await start(
      'seq 1000 >n; for i in $(seq 128); do cat n; done >m; for i in $(seq 1024); do cat m; done',
    );
    const floodHash = createHash('sha1');
    for (let part = 0, text = Buffer.from(numbers(1000).repeat(128)); part < 1024; part++)
      floodHash.update(text);
    const sessions = await Promise.all(Array.from({ length: 10 }, () => start('seq 150000')));
    const [stalled, quick] = [await follower(flood.id), await follower(flood.id)];
    const others = [];
    for (let index = 0; index < 498; index++) others.push(await follower(sessions[index % 10].id));
    stalled.ws.pause();

    // The flood is 510 MB, and the others are sent 470 MB between them.
    const rise = await riseDuring(async () => {
      await Promise.all([flood, ...sessions].map((session) => session.write('\n')));
      expect(new Set(await Promise.all(others.map(({ done }) => done)))).toEqual(
        new Set([hashOf(numbers(150_000))]),
      );
      expect(await quick.done).toBe(floodHash.copy().digest('hex'));
      stalled.ws.resume();
      expect(await stalled.done).toBe(floodHash.digest('hex'));
    });
    expect(rise).toBeLessThan(200e6);
    await eventually(
      'the chunks to be released',
      async () => (await gateway.metric(gateway.token, 'gateway_shared_output_bytes')) === 0,
    );
  }, 300_000);

  it('keeps a slow client connected, and serves its many subscriptions in turn', async () => {
    const session = await stack.sh('head -c 200000 /dev/zero', {
      pty: false,
      until: { kind: 'exit' },
    });
    const socket = await gateway.connected(gateway.token);
    socket.ws.pause();
    for (let id = 0; id < 250; id++) {
      const params = { sessionId: session.id, subscriptionId: `${id}`, events: false };
      socket.ws.send(JSON.stringify({ type: 'req', id, method: 'stream.subscribe', params }));
    }
    await eventually(
      'the readers',
      async () => (await gateway.metric(gateway.token, 'gateway_output_readers')) > 200,
    );
    socket.ws.resume();
    await socket.until(() => socket.events('stream.end').length === 250);
    expect(new Set(socket.events('stream.end').map(({ cursor }) => cursor))).toEqual(
      new Set([200_000]),
    );
    await socket.close();
  });

  it('does not buffer unbounded replies for a client that never reads', async () => {
    const session = await stack.sh('seq 100000', { pty: false, until: { kind: 'exit' } });
    const socket = await gateway.connected(gateway.token);
    socket.ws.pause();
    const params = { sessionId: session.id, format: 'raw', maxBytes: 512 << 10 };
    const rise = await riseDuring(async () => {
      // The replies would total 700 MB. The requests go in one write, or the gateway might just stop reading.
      socket.ws._socket.cork();
      for (let id = 0; id < 1000; id++)
        socket.ws.send(JSON.stringify({ type: 'req', id, method: 'terminal.read', params }));
      socket.ws._socket.uncork();
      await eventually(
        'the client to be disconnected',
        async () => (await gateway.metric(gateway.token, 'gateway_websockets')) === 0,
      );
    });
    expect(rise).toBeLessThan(300e6);
    expect(
      (await gateway.post(gateway.token, 'session.get', { sessionId: session.id })).status,
    ).toBe(200);
  });
});
