// A call that its caller has cancelled must not run when the services come back.
import { existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { connectGateway } from '../../../src/client/connect-gateway.js';
import { sharedStack } from '../../support/fixtures.js';
import { makeToken, ownGateway, sharedGateway } from '../../support/gateway.js';
import { OUTAGES } from '../../support/outages.js';
import { seen, textOf } from '../../support/sessions.js';
import { Stack, TWO_SHARDS } from '../../support/stack.js';
import { TcpProxy } from '../../support/tcp-proxy.js';

/**
 * Longer than the gateway's longest pause between retries, so a wrongly retried call would have
 * run.
 */
const RETRIES_MS = 1500;

/** Longer than the delay after which a gateway or a node treats a request as late. */
const LATE_MS = 2500;

describe('an outage', () => {
  // Not `sharedStack`, which fails if the supervisor logs an error, as it may in an outage.
  let stack;
  beforeAll(() => (stack = new Stack()).start());
  afterAll(() => stack.stop());

  it.each(Object.keys(OUTAGES))(
    'drops aborted SDK calls and disconnected HTTP calls while %s, and runs the other calls',
    async (outage) => {
      const gateway = await ownGateway(stack);
      const token = await makeToken(stack);
      const client = await stack.connect({ nats: undefined, url: gateway.url, token });
      const session = await stack.sh('stty -echo; echo ready; cat', { title: 'kept' });
      const sessionId = session.id;
      onTestFinished(() => Promise.all([client.close(), session.delete()]));
      await client.session(sessionId);
      const [begin, end] = OUTAGES[outage](stack, gateway);
      await begin();

      const signal = AbortSignal.timeout(500);
      const cancelled = [
        ['session.delete', { sessionId }],
        ['session.rename', { sessionId, title: 'renamed' }],
        ['terminal.write', { sessionId, text: 'unwanted\n' }],
        ['terminal.start', { command: 'true' }],
      ].flatMap(([method, params]) => [
        client.call(method, params, { signal }),
        gateway.fetch(`/v1/${method}`, token, {
          method: 'POST',
          body: JSON.stringify(params),
          signal,
        }),
      ]);
      const wanted = client.call('terminal.write', { sessionId, text: 'wanted\n' });
      for (const { status } of await Promise.allSettled(cancelled)) expect(status).toBe('rejected');
      await sleep(LATE_MS);
      await end();

      await wanted;
      await seen(session, 'wanted');
      await sleep(RETRIES_MS);
      expect((await stack.client.call('session.list', {})).sessions).toMatchObject([
        { title: 'kept', lifecycle: 'running' },
      ]);
      expect(await textOf(session)).toBe('ready\nwanted\n');
    },
  );
});

describe('a gateway', () => {
  const stack = sharedStack({ settings: TWO_SHARDS });
  const gateway = sharedGateway(stack);

  it('does not run requests that a stalled network delivers after the client aborted or closed', async () => {
    const proxy = await new TcpProxy().start(new URL(gateway.url).port);
    onTestFinished(() => proxy.stop());
    const login = { nats: undefined, url: proxy.url.replace('nats', 'http'), token: gateway.token };
    const [aborting, closing] = await Promise.all([stack.connect(login), stack.connect(login)]);
    const session = await stack.sh('cat');
    const params = { sessionId: session.id };
    // Warms up the gateway's NATS connection. Connecting would give it time to read the cancel.
    await aborting.call('session.rename', { ...params, title: 'warm' });
    proxy.stall();
    const calls = Promise.allSettled([
      aborting.call('session.delete', params, { signal: AbortSignal.timeout(100) }),
      closing.call('session.delete', params),
    ]);
    await closing.close();
    await calls;
    await sleep(1000);
    proxy.restore();
    await aborting.call('session.rename', { ...params, title: 'alive' });
    await sleep(RETRIES_MS);
    expect(await session.refresh()).toMatchObject({ title: 'alive', lifecycle: 'running' });
  });

  it('stops pinging a client whose connection is always slow', async () => {
    const proxy = await new TcpProxy().start(new URL(gateway.url).port);
    onTestFinished(() => proxy.stop());
    proxy.delayMs = 300;
    let pings = 0;
    const openSocket = (address) => new WebSocket(address).on('ping', () => pings++);
    const url = proxy.url.replace('nats', 'http');
    const client = await connectGateway(url, { token: gateway.token, openSocket }, {});
    onTestFinished(() => client.close());
    for (let calls = 0; calls < 8; calls++) await client.call('node.list', {});
    expect(pings).toBeGreaterThan(0);
    expect(pings).toBeLessThan(8);
  });

  it('cancels a request when a plain WebSocket client sends request.cancel', async () => {
    const [socket, { id }] = await Promise.all([gateway.connected(gateway.token), stack.sh('cat')]);
    const waiting = socket.request('terminal.wait', { sessionId: id, until: { kind: 'exit' } });
    expect(await socket.ok('request.cancel', { id: 'r2' })).toEqual({ cancelled: true });
    expect((await waiting).error.code).toBe('cancelled');
    expect(await socket.ok('request.cancel', { id: 'r2' })).toEqual({ cancelled: false });
  });

  it('does not run a command that was waiting for a prompt when its HTTP client disconnected', async () => {
    const [gate, made] = ['gate', 'made'].map((name) => stack.scratch.path(name));
    const rc = `while [ ! -e ${gate} ]; do sleep 0.05; done`;
    const session = await stack.shell('bash', { profile: 'user', env: { HOME: home(rc) } });
    const body = JSON.stringify({ sessionId: session.id, command: `touch ${made}` });
    const socket = connect(new URL(gateway.url).port, '127.0.0.1');
    socket.write(
      `POST /v1/terminal.exec HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${gateway.token}\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
    );
    // The two pauses stay within the request's deadline, which would otherwise reject it anyway.
    await sleep(400);
    expect(await text(socket.end())).toBe('');
    await sleep(400);
    // This reaches the shard after the gateway's own abort does.
    await gateway.post(gateway.token, 'session.abort', { requestId: 'none' });
    writeFileSync(gate, '');
    await sleep(RETRIES_MS);
    expect((await session.exec('true')).exitCode).toBe(0);
    expect(existsSync(made)).toBe(false);
  });

  function home(startupScript) {
    const directory = mkdtempSync(stack.scratch.path('home-'));
    for (const name of ['.bashrc', '.bash_profile'])
      writeFileSync(`${directory}/${name}`, startupScript);
    return directory;
  }
});
