// Operating a gateway: its port, TLS, OpenAPI document, health checks, metrics and log.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { freePort } from '../../../src/local/private-nats.js';
import { METHODS } from '../../../src/protocol/methods.js';
import { makeCertificate } from '../../support/certificate.js';
import { holdfast, ownStack, sharedStack } from '../../support/fixtures.js';
import { makeToken, ownGateway, sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';

const stack = sharedStack();
const gateway = sharedGateway(stack, { HOLDFAST_LOG_LEVEL: 'debug' });

describe('a gateway', () => {
  it('describes every method in OpenAPI', async () => {
    const { openapi, paths } = await (await gateway.fetch('/openapi.json', gateway.token)).json();
    expect(openapi).toBe('3.1.0');
    for (const [name, { params }] of Object.entries(METHODS)) {
      const { schema } = paths[`/v1/${name}`].post.requestBody.content['application/json'];
      expect(Object.keys(schema.properties)).toEqual(Object.keys(params.shape));
    }
    const { schema } = paths['/v1/terminal.write'].post.requestBody.content['application/json'];
    expect(schema.properties.data).toMatchObject({ type: 'string', contentEncoding: 'base64' });
    expect(JSON.stringify(paths).match(/"\$ref":"(?!#\/components\/)[^"]*"/g)).toBeNull();
  });

  it('honours the Idempotency-Key header', async () => {
    const start = (params) =>
      gateway.post(gateway.token, 'terminal.start', params, { 'idempotency-key': 'k' });
    const { sessionId } = (await start({ argv: ['true'] })).result.session;
    expect((await start({ argv: ['true'] })).result).toMatchObject({
      replayed: true,
      session: { sessionId },
    });
    expect((await start({ argv: ['false'] })).status).toBe(409);
    expect((await start({ argv: ['true'], idempotencyKey: 'other' })).status).toBe(400);
  });

  it("counts calls, serves the supervisor's metrics, and logs no params", async () => {
    const before = await gateway.metric(gateway.token, 'supervisor_stored_sessions');
    await gateway.post(gateway.token, 'terminal.start', { command: 'echo confidential' });
    await gateway.post(gateway.token, 'made.up');
    expect(await gateway.metric(gateway.token, 'supervisor_stored_sessions')).toBe(before + 1);
    const text = await (await gateway.fetch('/metrics', gateway.token)).text();
    expect(text).toContain(
      'holdfast_gateway_calls_total{transport="http",method="unknown",code="invalid_request"} 1',
    );
    expect(text).toMatch(/^holdfast_supervisor_process_resident_memory_bytes{node="[\w-]+"} \d+$/m);
    const lines = gateway.log
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines).toContainEqual(
      expect.objectContaining({ method: 'terminal.start', owner: 'me', code: 'ok' }),
    );
    expect(gateway.log).not.toContain('confidential');
  });

  it('fails to start if its configured port is in use', async () => {
    const taken = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void taken.close());
    await once(taken, 'listening');
    const { status, stderr } = await holdfast(stack.scratch, [
      'gateway',
      '--nats',
      stack.nats.url,
      '--port',
      `${taken.address().port}`,
    ]);
    expect([status, stderr]).toEqual([1, expect.stringContaining('EADDRINUSE')]);
  });

  it('and its supervisor are unhealthy while NATS is down, and recover when it is back', async () => {
    const port = await freePort();
    const own = await ownStack({ settings: { SUPERVISOR_HEALTH_PORT: port } });
    const [front, token] = await Promise.all([ownGateway(own), makeToken(own)]);
    const checks = [
      `${front.url}/healthz`,
      `${front.url}/readyz`,
      `http://127.0.0.1:${port}/healthz`,
    ];
    const statuses = async () =>
      String(await Promise.all(checks.map(async (url) => (await fetch(url)).status)));
    expect(await statuses()).toBe('200,200,200');
    await own.nats.kill();
    expect(await statuses()).toBe('503,503,503');
    expect(await front.post(token, 'session.list')).toMatchObject({
      status: 503,
      error: { retryable: true },
    });
    await own.startNats();
    await eventually('health', async () => (await statuses()) === '200,200,200');
    expect((await front.post(token, 'session.list')).status).toBe(200);
    await own.killSupervisor();
    expect(await (await front.fetch('/readyz')).text()).toBe('no supervisor responds\n');
  });
});

describeWith(['openssl'], 'a gateway with a certificate', () => {
  it('serves only clients that trust the certificate', async () => {
    const { cert, key } = makeCertificate(stack.scratch);
    const secure = await ownGateway(stack, {
      HOLDFAST_GATEWAY_CERT: cert,
      HOLDFAST_GATEWAY_KEY: key,
    });
    expect(secure.url).toMatch(/^https:/);
    const run = (env) =>
      holdfast(
        stack.scratch,
        ['run', '--url', secure.url, '--token', gateway.token, '--', 'echo', 'hi'],
        { env },
      );
    expect(await run({ NODE_EXTRA_CA_CERTS: cert })).toMatchObject({ status: 0, stdout: 'hi\n' });
    expect(await run()).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('self-signed'),
    });
    await expect(fetch(`${secure.url.replace('https', 'http')}/healthz`)).rejects.toThrow();
  });
});
