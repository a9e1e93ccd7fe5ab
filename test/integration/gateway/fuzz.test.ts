// Fuzzes the gateway with seeded bad input. The fixtures' teardown fails if the gateway or the
// supervisor logged an error.
import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import fc from 'fast-check';
import { pack } from 'msgpackr';
import { beforeAll, describe, expect, it } from 'vitest';
import { METHODS } from '../../../src/protocol/methods.js';
import { sharedStack } from '../../support/fixtures.js';
import { connectParams, sharedGateway } from '../../support/gateway.js';
import { eventually } from '../../support/processes.js';
import { VALID_PARAMS } from '../../support/valid-params.js';

const stack = sharedStack();
const gateway = sharedGateway(stack, { HOLDFAST_GATEWAY_FAILED_LOGINS: '100000' });

// Keep-alive connections would look like leaked descriptors.
gateway.headers.connection = 'close';

const RUNS = Number(process.env.FUZZ_RUNS ?? 200);

/**
 * Omits `terminal.start`, which would run a mutated command, and `session.feed`, which may wait.
 */
const NAMES = Object.keys(METHODS).filter(
  (name) => !['terminal.start', 'session.feed'].includes(name),
);
const SOCKET_NAMES = [
  'connect',
  'stream.subscribe',
  'stream.unsubscribe',
  'stream.ack',
  'pty.write',
  'pty.resize',
  'pty.kill',
  'pty.list',
];

const value = fc.oneof(
  fc.jsonValue({ maxDepth: 3 }),
  fc.constantFrom(-1, 1e308, 2 ** 53, '', '\0', '\ud800', '*', '>', '../x', 'x'.repeat(70_000)),
);
const key = fc.constantFrom(
  '__proto__',
  'constructor',
  'cursor',
  'data',
  'cols',
  'window',
  'subscriptionId',
);

const call = fc.constantFrom(...NAMES, ...SOCKET_NAMES).chain((method) => {
  const names = Object.keys(METHODS[method]?.params.shape ?? { sessionId: true });
  const changes = fc.array(fc.tuple(fc.oneof(fc.constantFrom('sessionId', ...names), key), value), {
    maxLength: 3,
  });
  return changes.map((entries) => ({
    method,
    params: { sessionId: 'nobody', ...VALID_PARAMS[method], ...Object.fromEntries(entries) },
  }));
});

const depth = fc.constantFrom(50, 5000, 500_000);
const nested = fc.oneof(
  depth.map((count) => Buffer.from(`{"id":1,"params":${'['.repeat(count)}${']'.repeat(count)}}`)),
  depth.map((count) => Buffer.from(`${'{"":'.repeat(count / 2)}1${'}'.repeat(count / 2)}`)),
  depth.map((count) =>
    Buffer.concat([Buffer.from([0x81, 0xa1, 0x61]), Buffer.alloc(count, 0x91), Buffer.from([1])]),
  ),
);

/** Generates the encoding of `whole`: intact, truncated, with one byte changed, or replaced. */
function bytesLike(whole) {
  const encoded = fc
    .tuple(whole, fc.boolean())
    .map(([each, json]) => Buffer.from(json ? JSON.stringify(each) : pack(each)));
  const cut = fc
    .tuple(encoded, fc.nat())
    .map(([bytes, at]) => bytes.subarray(0, at % bytes.length));
  const changed = fc
    .tuple(encoded, fc.nat(), fc.nat(255))
    .map(([bytes, at, byte]) => Object.assign(bytes, { [at % bytes.length]: byte }));
  const wrongLengths = fc
    .constantFrom('dfffffffff', '81a161ddffffffff', '81a161c6ffffffff', '81a161d47240')
    .map((hex) => Buffer.from(hex, 'hex'));
  return fc.oneof(
    { arbitrary: encoded, weight: 6 },
    cut,
    changed,
    nested,
    wrongLengths,
    fc.uint8Array(),
  );
}

const frame = fc.oneof(
  { arbitrary: call.map((each) => ({ type: 'req', id: 'f', ...each })), weight: 4 },
  fc.record(
    { type: fc.constantFrom('req', 'res', 'event', 1), id: value, method: value, params: value },
    { requiredKeys: [] },
  ),
);

function expectClearError({ code, message }) {
  expect(code).not.toMatch(/internal|unavailable/i);
  expect(message).toMatch(/^.{10,1000}$/s);
}

function readersBecome(count) {
  return eventually(
    `${count} readers`,
    async () => (await gateway.metric(gateway.token, 'gateway_output_readers')) === count,
  );
}

describe('bad input', () => {
  let descriptors;
  const openDescriptors = () => readdirSync(`/proc/${gateway.child.pid}/fd`).length;
  beforeAll(async () => {
    await gateway.post(gateway.token, 'session.list');
    descriptors = openDescriptors();
  });

  it('in an HTTP body gets a clear error', async () => {
    const request = fc.oneof(
      call.chain(({ method, params }) =>
        fc.tuple(fc.constant(method), bytesLike(fc.constant(params))),
      ),
      fc.tuple(
        fc.string().map((text) => `x${encodeURIComponent(text)}`),
        fc.constant('{}'),
      ),
    );
    await fc.assert(
      fc.asyncProperty(request, async ([method, body]) => {
        const { status, error } = await gateway.post(gateway.token, method, body);
        if (status !== 200) expectClearError(error);
      }),
      { numRuns: RUNS },
    );
  });

  it('to /mcp is rejected', async () => {
    const params = fc.record({
      name: fc.constantFrom('read', 'screen', 'close', 'none'),
      arguments: value,
    });
    const message = fc.record({
      jsonrpc: fc.constant('2.0'),
      id: fc.oneof(fc.nat(), value),
      method: fc.constantFrom('tools/call', 'initialize', 5),
      params,
    });
    const headers = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    };
    await fc.assert(
      fc.asyncProperty(bytesLike(message), async (body) => {
        const response = await gateway.fetch('/mcp', gateway.token, {
          method: 'POST',
          headers,
          body,
        });
        const text = await response.text();
        expect(response.status).toBeLessThan(500);
        if (response.status !== 202) expect(text).toMatch(/"error"|"isError":true/);
      }),
      { numRuns: RUNS / 4 },
    );
  });

  it('in a frame gets exactly one reply, and the connection stays usable', async () => {
    const socket = await gateway.connected(gateway.token);
    await fc.assert(
      fc.asyncProperty(
        fc.array(bytesLike(frame), { minLength: 1, maxLength: 4 }),
        async (frames) => {
          socket.frames.length = 0;
          for (const each of frames) socket.ws.send(each);
          const replies = () => socket.frames.filter(({ type }) => type === 'res');
          await socket.until(() => replies().length >= frames.length);
          expect(replies()).toHaveLength(frames.length);
          for (const { ok, error } of replies()) if (!ok) expectClearError(error);
        },
      ),
      { numRuns: RUNS },
    );
    await socket.ok('session.list');
    await socket.close();
  });

  it('before connect closes the connection, and later frames are not run', async () => {
    const start = JSON.stringify({
      type: 'req',
      id: 's',
      method: 'terminal.start',
      params: { argv: ['true'] },
    });
    const params = connectParams('');
    const connecting = fc
      .tuple(fc.constantFrom('device', ...Object.keys(params)), value)
      .map(([name, given]) => ({
        ...{ type: 'req', id: 'c', method: 'connect' },
        params: { ...params, [name]: given },
      }));
    await fc.assert(
      fc.asyncProperty(bytesLike(fc.oneof(frame, connecting)), async (first) => {
        const { ws, closed } = await gateway.socket();
        // The reply to a binary frame may be MessagePack, which the test socket cannot parse.
        ws.removeAllListeners('message');
        for (const each of [
          first,
          JSON.stringify({
            type: 'req',
            id: 'c',
            method: 'connect',
            params: connectParams(gateway.token),
          }),
          start,
        ])
          ws.send(each);
        expect([1002, 1008, 1009]).toContain(await closed);
      }),
      { numRuns: RUNS / 2 },
    );
    expect((await stack.client.call('session.list', {})).sessions).toEqual([]);
  });

  it('in any order on a live terminal always gets a reply', async () => {
    const place = fc.oneof(fc.nat(300), value);
    const request = fc.record({
      method: fc.constantFrom(...SOCKET_NAMES.filter((name) => name !== 'pty.kill')),
      params: fc.record(
        {
          cursor: place,
          window: place,
          cols: fc.nat(99),
          subscriptionId: fc.constantFrom('a', 'b'),
        },
        { requiredKeys: [] },
      ),
    });
    await fc.assert(
      fc.asyncProperty(
        fc.array(request, { minLength: 20, maxLength: 40 }),
        fc.nat(60),
        async (requests, killAt) => {
          const socket = await gateway.connected(gateway.token);
          const { sessionId } = await socket.ok('pty.create', { shell: '/bin/sh' });
          await socket.ok('stream.subscribe', { sessionId });
          if (killAt < requests.length)
            requests = requests.toSpliced(killAt, 0, { method: 'pty.kill' });
          const replies = requests.map(({ method, params }) =>
            socket.request(method, {
              sessionId,
              ...params,
              ...(method === 'pty.write' && { data: '#\r' }),
            }),
          );
          for (const { ok, error } of await Promise.all(replies)) if (!ok) expectClearError(error);
          socket.ws.terminate();
        },
      ),
      { numRuns: RUNS / 40 },
    );
  });

  it('that pipelines several streams and disconnects ends all of the streams', async () => {
    const { id } = await stack.sh('cat');
    const socket = connect(new URL(gateway.url).port, '127.0.0.1').resume();
    const head = `HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${gateway.token}\r\n\r\n`;
    socket.write(`GET /v1/sessions/${id}/output?follow=1 ${head}`.repeat(5));
    await readersBecome(5);
    socket.destroy();
    await readersBecome(0);
  });

  it('that is too large or not valid UTF-8 gets the matching status or close code', async () => {
    const big = JSON.stringify({ text: 'x'.repeat(3 << 20) });
    expect(await gateway.post(gateway.token, 'terminal.write', big)).toMatchObject({
      status: 413,
      error: { code: 'payload_too_large' },
    });
    for (const [data, code] of [
      [big, 1009],
      [Buffer.from([0xff]), 1007],
    ]) {
      const socket = await gateway.connected(gateway.token);
      socket.ws.send(data, { binary: false });
      expect(await socket.closed).toBe(code);
    }
  });

  it('that is not HTTP, or is truncated, never causes status 500', async () => {
    const head = `HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${gateway.token}\r\n`;
    const upgrade =
      'Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n';
    const beginning = fc.constantFrom(
      ...['', `GET /%zz ${head}\r\n`, `POST /v1/session.list ${head}Content-Length: 999\r\n\r\n`],
      ...[`POST /mcp ${head}Transfer-Encoding: chunked\r\n\r\n`, `GET /v1/events ${head}\r\n`],
      ...['/', '/v1/events', '/nowhere'].map((path) => `GET ${path} ${head}${upgrade}`),
    );
    await fc.assert(
      fc.asyncProperty(beginning, fc.uint8Array(), async (text, rest) => {
        const socket = connect(new URL(gateway.url).port, '127.0.0.1');
        let response = '';
        socket.on('error', () => {}).on('data', (data) => (response += data));
        await new Promise((resolve) =>
          socket.on('close', resolve).end(Buffer.concat([Buffer.from(text), rest])),
        );
        expect(response).not.toMatch(/^HTTP\/1.1 500/);
      }),
      { numRuns: RUNS / 2 },
    );
  });

  it('leaks no sockets, readers or descriptors', async () => {
    expect(await gateway.metric(gateway.token, 'gateway_websockets')).toBe(0);
    expect(await gateway.metric(gateway.token, 'gateway_output_readers')).toBe(0);
    await eventually('the descriptors to be closed', () => openDescriptors() <= descriptors);
  });
});
