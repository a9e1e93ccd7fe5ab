// Runs OpenClaw's own client against a gateway, and validates every frame that it receives against
// OpenClaw's schemas.
import {
  createHash,
  createPublicKey,
  generateKeyPairSync,
  sign,
  X509Certificate,
} from 'node:crypto';
import { readFileSync } from 'node:fs';
import { GatewayClient } from '@openclaw/gateway-client';
import * as schemas from '@openclaw/gateway-protocol/schema';
import { Ajv } from 'ajv';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { makeCertificate } from '../../support/certificate.js';
import { sharedStack } from '../../support/fixtures.js';
import { makeToken, ownGateway, revoke, sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { seen } from '../../support/sessions.js';

const stack = sharedStack();
const gateway = sharedGateway(stack);
const ajv = new Ajv({ strict: false, allErrors: true });

function schemaErrors(name, value) {
  return ajv.validate(schemas[`${name}Schema`], value) ? [] : [`${name}: ${ajv.errorsText()}`];
}

const PAYLOADS = { tick: 'TickEvent', shutdown: 'ShutdownEvent' };

function frameErrors(frame) {
  if (frame.type === 'event')
    return [
      ...schemaErrors('EventFrame', frame),
      ...(PAYLOADS[frame.event] ? schemaErrors(PAYLOADS[frame.event], frame.payload) : []),
    ];
  const isHello = frame.payload?.type === 'hello-ok';
  return [
    ...schemaErrors('ResponseFrame', frame),
    ...(isHello ? schemaErrors('HelloOk', frame.payload) : []),
  ];
}

/** Returns client options that sign the handshake with a new Ed25519 key. */
function newDevice() {
  const { publicKey: publicKeyPem, privateKey: privateKeyPem } = generateKeyPairSync('ed25519', {
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const raw = (pem) => createPublicKey(pem).export({ format: 'jwk' }).x;
  const deviceId = createHash('sha256').update(raw(publicKeyPem), 'base64url').digest('hex');
  return {
    deviceIdentity: { deviceId, publicKeyPem, privateKeyPem },
    hostDeps: {
      publicKeyRawBase64UrlFromPem: raw,
      signDevicePayload: (pem, text) => sign(null, Buffer.from(text), pem).toString('base64url'),
    },
  };
}

function start({ url = gateway.url, ...options } = {}, onFinished = onTestFinished) {
  const received = { hellos: [], events: [], errors: [], pauses: [], frames: [] };
  const client = new GatewayClient({
    url: url.replace('http', 'ws'),
    token: gateway.token,
    onHelloOk: (hello) => received.hellos.push(hello),
    onEvent: (event) => received.events.push(event),
    onConnectError: (error) => received.errors.push(error),
    onReconnectPaused: ({ detailCode }) => received.pauses.push(detailCode),
    ...options,
  });
  // The client has no hook for raw frames, so its socket factory is wrapped.
  const createSocket = client.createSocket.bind(client);
  client.createSocket = (handlers) =>
    createSocket({
      ...handlers,
      message(text) {
        received.frames.push(JSON.parse(text));
        handlers.message(text);
      },
    });
  client.start();
  onFinished(async () => {
    await client.stopAndWait({ timeoutMs: 30_000 });
    expect(received.frames).not.toEqual([]);
    expect(received.frames.flatMap(frameErrors)).toEqual([]);
  });
  const payloads = (name) =>
    received.events.filter(({ event }) => event === name).map(({ payload }) => payload);
  const text = () =>
    payloads('pty.output')
      .map(({ data }) => data)
      .join('');
  return {
    ...{ ...received, payloads, text },
    request: (method, params) => client.request(method, params),
    hello: (count = 1) => eventually('a hello', () => received.hellos[count - 1], 60_000),
    sees: (part) => eventually(part, () => text().includes(part)),
  };
}

// The first tick comes after 30 s, so this client connects early and idles while other tests run.
let idleClient, stopIdleClient;
beforeAll(() => void (idleClient = start({}, (stop) => (stopIdleClient = stop))));
afterAll(() => stopIdleClient());

async function shellOf(client, params) {
  const { sessionId } = await client.request('pty.create', { shell: '/bin/sh', ...params });
  const session = await stack.client.session(sessionId);
  await session.wait({ kind: 'prompt' });
  return {
    sessionId,
    session,
    type: (data, more) => client.request('pty.write', { sessionId, data, ...more }),
  };
}

describe.each([
  ['with no device key', () => ({})],
  ['with a device key', newDevice],
])('%s', (_, identity) => {
  it.each([
    ['with its defaults', 4, {}],
    ['limited to protocol 3', 3, { minProtocol: 3, maxProtocol: 3 }],
    ['as a node host', 4, { role: 'node', mode: 'node', clientName: 'node-host', scopes: [] }],
    ['as a probe', 4, { mode: 'probe', platform: ' Linux ', deviceFamily: 'İPad' }],
  ])('connects %s, and gets protocol %i', async (_, protocol, options) => {
    const client = start({ ...identity(), ...options });
    expect(await client.hello()).toMatchObject({
      protocol,
      auth: { role: options.role ?? 'operator' },
    });
    expect(await client.request('pty.list')).toEqual({ sessions: [] });
  });

  it('uses the five pty methods, and gets both events', async () => {
    const client = start(identity());
    await client.hello();
    const { sessionId, type } = await shellOf(client, { cols: 100, rows: 30, cwd: '/tmp' });
    await type('echo "é漢 $PWD $(stty size)"\r');
    await client.sees('é漢 /tmp 30 100');
    expect(await client.request('pty.resize', { sessionId, cols: 50, rows: 10 })).toEqual({
      ok: true,
    });
    expect((await client.request('pty.list', {})).sessions).toMatchObject([
      { sessionId, cols: 50, rows: 10 },
    ]);
    await type('echo "now $(stty size)"; exit 3\r');
    await expect.poll(() => client.payloads('pty.exit')).toEqual([{ sessionId, code: 3 }]);
    expect(client.text()).toContain('now 10 50');

    const other = await shellOf(client);
    expect(await client.request('pty.kill', { sessionId: other.sessionId })).toEqual({ ok: true });
    expect(await client.request('pty.list')).toEqual({ sessions: [] });
    await expect(other.type('x')).rejects.toMatchObject({ gatewayCode: 'NOT_FOUND' });
  });

  it('reconnects when the gateway restarts', async () => {
    const own = await ownGateway(stack);
    const client = start({ ...identity(), url: own.url });
    await client.hello();
    await own.kill('SIGTERM');
    await own.start(stack, { HOLDFAST_GATEWAY_PORT: new URL(own.url).port });
    await client.hello(2);
    expect(client.payloads('shutdown')).toHaveLength(1);
    await (await shellOf(client)).type('echo back$((1 + 1))\r');
    await client.sees('back2');
  });
});

it("a device's terminal survives a killed gateway, and missed output arrives exactly once", async () => {
  const own = await ownGateway(stack);
  const client = start({ ...newDevice(), url: own.url });
  await client.hello();
  const { sessionId, session, type } = await shellOf(client);
  await type('echo early$((1 + 1))\r');
  await client.sees('early2');
  await own.kill();
  await session.write('echo missed$((1 + 1))\r');
  await seen(session, 'missed2');
  await own.start(stack, { HOLDFAST_GATEWAY_PORT: new URL(own.url).port });
  await client.hello(2);
  expect((await client.request('pty.list')).sessions).toMatchObject([{ sessionId }]);
  await type('echo later$((1 + 1))\r', { cursor: client.payloads('pty.output').at(-1).cursor });
  await client.sees('later2');
  expect(client.text().match(/[a-z]+2\b/g)).toEqual(['early2', 'missed2', 'later2']);
});

it("reports the token's scopes, whatever scopes the client asks for", async () => {
  const client = start({ token: await makeToken(stack, { role: 'viewer' }) });
  expect((await client.hello()).auth.scopes).toEqual(['operator.read']);
  await expect(client.request('pty.create', {})).rejects.toMatchObject({
    gatewayCode: 'FORBIDDEN',
  });
});

it.each([
  ['no token', { token: undefined }, 'AUTH_TOKEN_MISSING'],
  ['a wrong token', { token: 'wrong' }, 'AUTH_TOKEN_MISMATCH'],
  ['an unknown protocol', { minProtocol: 5, maxProtocol: 5 }, 'PROTOCOL_MISMATCH'],
])('stops reconnecting with %s', async (_, options, code) => {
  const { pauses } = start(options);
  await expect.poll(() => pauses).toEqual([code]);
});

it('reports an invalid device signature', async () => {
  const { deviceIdentity, hostDeps } = newDevice();
  const { privateKeyPem } = newDevice().deviceIdentity;
  const { errors } = start({ deviceIdentity: { ...deviceIdentity, privateKeyPem }, hostDeps });
  await expect.poll(() => errors[0]?.details?.code).toBe('DEVICE_AUTH_INVALID');
});

it('sends the ticks that keep an idle client connected', async () => {
  const { tickIntervalMs } = (await idleClient.hello()).policy;
  await eventually('a tick', () => idleClient.payloads('tick')[0], 2 * tickIntervalMs);
  expect(idleClient.hellos).toHaveLength(1);
});

it('stops reconnecting once the token is revoked', async () => {
  const token = await makeToken(stack);
  const client = start({ token });
  await client.hello();
  await revoke(stack, token);
  await expect.poll(() => client.pauses).toEqual(['AUTH_TOKEN_MISMATCH']);
});

describeWith(['openssl'], 'over TLS', () => {
  it('connects to a certificate that it has pinned', async () => {
    const { cert, key } = makeCertificate(stack.scratch);
    const { url } = await ownGateway(stack, {
      HOLDFAST_GATEWAY_CERT: cert,
      HOLDFAST_GATEWAY_KEY: key,
    });
    const tlsFingerprint = new X509Certificate(readFileSync(cert)).fingerprint256;
    expect((await start({ url, tlsFingerprint }).hello()).protocol).toBe(4);
  });
});
