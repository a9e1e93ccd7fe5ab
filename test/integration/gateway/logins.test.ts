// One-time login codes, share links, and the console's static files.
import { describe, expect, it } from 'vitest';
import { JetStream } from '../../../src/bus/jetstream.js';
import { TokenStore } from '../../../src/bus/token-store.js';
import { sharedStack } from '../../support/fixtures.js';
import { makeToken, ownGateway, revoke, sharedGateway } from '../../support/gateway.js';
import { failsWith } from '../../support/sessions.js';

const stack = sharedStack();
const gateway = sharedGateway(stack, { HOLDFAST_GATEWAY_FAILED_LOGINS: '1000' });

async function redeem(code, { front = gateway, headers } = {}) {
  const response = await front.fetch('/login', undefined, {
    method: 'POST',
    body: JSON.stringify({ code }),
    headers,
  });
  return { status: response.status, ...(await response.json()).result };
}

const statusWith = async (token, method = 'node.list', params) =>
  (await gateway.post(token, method, params)).status;

describe('a one-time code', () => {
  it('is not a token, and is redeemed only once across concurrent requests to several gateways', async () => {
    const code = await makeToken(stack, { oneTime: true, role: 'viewer' });
    expect(await statusWith(code)).toBe(401);
    const fronts = [gateway, await ownGateway(stack)];
    const replies = await Promise.all(
      [...fronts, ...fronts].map((front) => redeem(code, { front })),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 401, 401, 401]);
    const { token } = replies.find(({ status }) => status === 200);
    expect([
      await statusWith(token),
      await statusWith(token, 'terminal.start'),
      await statusWith(code),
    ]).toEqual([200, 403, 401]);
    expect((await redeem(token)).status).toBe(401);
  });

  it('is rejected when expired, revoked, sent from another origin, or rate-limited', async () => {
    const [old, revoked, good] = await Promise.all(
      [1, 2, 3].map(() => makeToken(stack, { oneTime: true })),
    );
    const store = new TokenStore(new JetStream(stack.raw));
    const stored = await store.get(old.split('_')[1]);
    expect(stored.codeUntil - stored.createdAt).toBe(600_000);
    await store.replace({ ...stored, codeUntil: Date.now() });
    await revoke(stack, revoked);
    const front = await ownGateway(stack, { HOLDFAST_GATEWAY_FAILED_LOGINS: '3' });
    const statuses = [await redeem(good, { front, headers: { origin: 'https://other.test' } })];
    for (const code of [7, old, revoked, good.replace(/.$/, 'x'), good])
      statuses.push(await redeem(code, { front }));
    expect(statuses.map(({ status }) => status)).toEqual([403, 400, 401, 401, 401, 429]);
    expect((await redeem(good)).status).toBe(200);
  });
});

describe('a link', () => {
  it('reads only its session, is limited to eight per session, and stops working when revoked', async () => {
    const [{ id: session }, other] = await Promise.all([stack.sh('cat'), stack.sh('cat')]);
    const { call } = stack.client;
    const links = await Promise.all(
      Array.from({ length: 8 }, () => call('link.create', { session })),
    );
    await failsWith(call('link.create', { session }), 'capacity_exceeded', 'Revoke');
    const stranger = await stack.connect({ owner: 'other' });
    await failsWith(stranger.call('link.create', { session }), 'session_not_found');
    expect(await stranger.call('link.revoke', { session })).toEqual({ revoked: 0 });
    const [{ token }] = links;
    const attempts = [
      ['terminal.read', { sessionId: session }],
      ['terminal.read', { sessionId: other.id }],
      ['terminal.write', { sessionId: session, text: 'x' }],
      ['link.create', { session }],
    ];
    expect(await Promise.all(attempts.map((each) => statusWith(token, ...each)))).toEqual([
      200, 403, 403, 403,
    ]);
    const socket = await gateway.connected(token);
    expect(await call('link.revoke', { session, idempotencyKey: 'k' })).toEqual({ revoked: 8 });
    expect(await socket.closed).toBe(1008);

    const later = await call('link.create', { session, idempotencyKey: 'c' });
    expect(await call('link.create', { session, idempotencyKey: 'c' })).toEqual({
      expiresAt: later.expiresAt,
      replayed: true,
    });
    expect(await call('link.revoke', { session, idempotencyKey: 'k' })).toMatchObject({
      replayed: true,
    });
    for (const each of [...links, later])
      expect(await statusWith(each.token, ...attempts[0])).toBe(each === later ? 200 : 401);
  });
});

it("serves the console's files without a token, and no other files", async () => {
  const page = await (await gateway.fetch('/')).text();
  const script = await gateway.fetch(/src="\.(\S+\.js)"/.exec(page)[1]);
  expect([script.status, script.headers.get('content-type')]).toEqual([
    200,
    expect.stringContaining('javascript'),
  ]);
  for (const path of ['/assets/none.js', '/assets/..%2F..%2Fholdfast.cjs'])
    expect((await gateway.fetch(path)).status).toBe(404);
});
