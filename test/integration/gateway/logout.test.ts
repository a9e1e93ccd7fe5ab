// Logging out, and protecting a token from other users of the gateway's machine.
import { once } from 'node:events';
import { uptime } from 'node:os';
import { describe, expect, it, onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { JetStream } from '../../../src/bus/jetstream.js';
import { TokenStore } from '../../../src/bus/token-store.js';
import { pack, unpack } from '../../../src/protocol/msgpack.js';
import { holdfast, ownScratch, ownStack, sharedStack } from '../../support/fixtures.js';
import { makeToken, ownGateway, sharedGateway } from '../../support/gateway.js';
import { describeIf } from '../../support/needs.js';
import { failsWith } from '../../support/sessions.js';

const stack = sharedStack();
const gateway = sharedGateway(stack, { HOLDFAST_GATEWAY_FAILED_LOGINS: '1000' });
const other = sharedGateway(stack, { HOLDFAST_GATEWAY_FAILED_LOGINS: '1000' });

const idOf = (token) => token.split('_')[1];
const statusWith = async (token) => (await gateway.post(token, 'node.list')).status;
const clientOf = (token, { url } = gateway) => stack.connect({ nats: undefined, url, token });
const store = () => new TokenStore(new JetStream(stack.raw));

const post = (path, { token, code, front = gateway, headers }) =>
  front.fetch(path, token, { method: 'POST', body: code && JSON.stringify({ code }), headers });

const LOGOUT_METHODS = {
  async 'POST /logout'(token) {
    expect((await post('/logout', { token })).status).toBe(200);
  },
  async 'its logout code'(token) {
    const code = (await gateway.connected(token)).hello.snapshot.logoutCode;
    expect(await statusWith(code)).toBe(401);
    for (const time of ['first', 'again'])
      expect((await post('/logout', { code })).status, time).toBe(200);
  },
  async 'token.revoke over HTTP'(token) {
    expect((await gateway.post(token, 'token.revoke', { tokenId: idOf(token) })).status).toBe(200);
  },
  async 'token.revoke over a WebSocket'(token) {
    const socket = await gateway.connected(token);
    await socket.ok('token.revoke', { tokenId: idOf(token) });
    expect(await socket.closed).toBe(1008);
  },
  async 'the SDK'(token) {
    const client = await clientOf(token);
    await client.logOut();
    expect(client.closed).toBe(true);
  },
  async 'the CLI'(token) {
    const env = { HOLDFAST_TOKEN: token };
    const args = ['token', 'logout', '--url', gateway.url];
    expect(await holdfast(ownScratch(), args, { env })).toMatchObject({ status: 0, stderr: '' });
  },
};

describe('logging out', () => {
  it.each(Object.keys(LOGOUT_METHODS))(
    'by %s ends the sockets and streams of any role, on every gateway',
    async (way) => {
      const session = await stack.sh('cat');
      for (const role of ['viewer', 'approver', 'operator', 'admin']) {
        const token = await makeToken(stack, { role });
        const socket = await other.connected(token);
        const stream = await other.fetch(`/v1/sessions/${session.id}/events`, token);
        const cut = expect(stream.text()).rejects.toThrow();
        await LOGOUT_METHODS[way](token);
        expect(await socket.closed).toBe(1008);
        await cut;
        expect(await statusWith(token)).toBe(401);
        expect((await store().get(idOf(token))).revoked).toBeDefined();
      }
    },
  );

  it('is rejected for a link, a wrong code and no credential', async () => {
    const { token: link } = await stack.client.call('link.create', {
      session: (await stack.sh('cat')).id,
    });
    const code = `logout_${idOf(gateway.token)}_${'0'.repeat(64)}`;
    const replies = [{ token: link }, { code }, { code: 'x' }, { code: 7 }, {}].map(
      async (given) => (await post('/logout', given)).status,
    );
    expect(await Promise.all(replies)).toEqual([403, 401, 401, 400, 401]);
    const client = await clientOf(link);
    expect(client.login.logoutCode).toBeUndefined();
    await failsWith(client.logOut(), 'forbidden', 'may be shared');
    await failsWith(stack.client.logOut(), 'unsupported', 'gateway');
    expect(await statusWith(gateway.token)).toBe(200);
  });

  it('works without a supervisor, and fails without NATS', async () => {
    const own = await ownStack();
    const front = await ownGateway(own);
    const [first, second] = [await makeToken(own), await makeToken(own)];
    const socket = await front.connected(second);
    await own.killSupervisor();
    expect((await post('/logout', { token: first, front })).status).toBe(200);
    await own.nats.kill();
    expect(await socket.errorCode('token.revoke', { tokenId: idOf(second) })).toBe('unavailable');
    expect((await post('/logout', { token: second, front })).status).toBe(503);
  });
});

describe("an impostor on a dead gateway's port", () => {
  const IMPOSTOR_REPLIES = {
    'sends a false proof': [{ ok: true, payload: { proof: '0'.repeat(64) } }, 'not its gateway'],
    'does not support identify': [
      { ok: false, error: { code: 'INVALID_REQUEST', message: 'No.' } },
      'older gateway',
    ],
  };

  it.each(Object.keys(IMPOSTOR_REPLIES))('is not sent the token if it %s', async (kind) => {
    const [reply, cause] = IMPOSTOR_REPLIES[kind];
    const front = await ownGateway(stack);
    const client = await stack.connect({
      ...{ nats: undefined, url: front.url, token: gateway.token, retryForMs: 500 },
    });
    await front.kill();
    const received = [];
    const mock = new WebSocketServer({ host: '127.0.0.1', port: new URL(front.url).port });
    onTestFinished(() => mock.close());
    mock.on('connection', (socket) =>
      socket.on('message', (data) => {
        received.push(unpack(data));
        socket.send(Buffer.from(pack({ type: 'res', id: received.at(-1).id, ...reply })));
      }),
    );
    await once(mock, 'listening');
    await expect(client.call('node.list', {})).rejects.toThrow(cause);
    await expect(clientOf(gateway.token, front)).rejects.toThrow(cause);
    expect(new Set(received.map(({ method }) => method))).toEqual(new Set(['identify']));
    expect(JSON.stringify(received)).not.toContain(gateway.token.split('_')[2]);
  });
});

describeIf(process.platform === 'linux', 'Linux', 'a login', () => {
  it("from a local page works only for the browser's Unix user, while a program's is not bound", async () => {
    const redeem = async (headers) => {
      const code = await makeToken(stack, { oneTime: true });
      return (await (await post('/login', { code, headers })).json()).result.token;
    };
    expect((await store().get(idOf(await redeem()))).uid).toBeUndefined();
    const token = await redeem({ origin: gateway.url });
    const stored = await store().get(idOf(token));
    expect([stored.uid, await statusWith(token)]).toEqual([process.getuid(), 200]);
    await store().replace({ ...stored, uid: stored.uid + 1 });
    expect(await statusWith(token)).toBe(401);
    await failsWith(clientOf(token, other), 'unauthenticated', 'only for the user');
  });

  it('code expires after ten minutes of uptime, even if the clock was set back', async () => {
    const code = await makeToken(stack, { oneTime: true });
    const stored = await store().get(idOf(code));
    expect(stored.codeUptime.until - uptime() * 1000).toBeGreaterThan(500_000);
    const codeUptime = { ...stored.codeUptime, until: stored.codeUptime.until - 600_000 };
    await store().replace({ ...stored, codeUptime });
    expect((await post('/login', { code })).status).toBe(401);
  });
});
