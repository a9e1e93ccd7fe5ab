// The WebSocket handshake, and the `pty.*` methods with their delivery of output.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import {
  connectParams,
  Device,
  makeToken,
  ownGateway,
  sharedGateway,
} from '../../support/gateway.js';
import { eventually, isRunning, kill } from '../../support/processes.js';
import { eventOf, EXIT, expectSameBytes, outputOf, seen } from '../../support/sessions.js';

const stack = sharedStack({ settings: { SUPERVISOR_KEEPER_SESSIONS: 1 } });
const gateway = sharedGateway(stack);

async function terminal(socket, params) {
  const { sessionId } = await socket.ok('pty.create', { shell: '/bin/sh', ...params });
  const session = await stack.client.session(sessionId);
  await session.wait({ kind: 'prompt' });
  return {
    sessionId,
    session,
    type: (data, by = socket, rest) => by.ok('pty.write', { sessionId, data, ...rest }),
  };
}

/**
 * Starts a background job and a foreground job, and returns their pids. Both ignore SIGHUP, so
 * neither ends just because the shell or the terminal goes away.
 */
async function startJobs(socket, { sessionId, type }) {
  const job = `sh -c 'trap "" HUP; echo "job=$$;"; exec sleep 600'`;
  await type(`${job} & ${job}\r`);
  const pids = () =>
    [...socket.ptyText(sessionId).matchAll(/job=(\d+);/g)].map(([, pid]) => Number(pid));
  await socket.until(() => pids().length === 2);
  expect(pids().map(isRunning)).toEqual([true, true]);
  return pids();
}

function jobsEnd(pids) {
  return eventually('the jobs to end', () => !pids.some(isRunning));
}

describe('the handshake', () => {
  it('starts with a challenge and ends with a hello', async () => {
    const socket = await gateway.connected(gateway.token);
    expect(socket.frames[0]).toEqual({
      type: 'event',
      event: 'connect.challenge',
      payload: { nonce: expect.any(String), ts: expect.any(Number) },
    });
    expect(socket.hello).toEqual({
      type: 'hello-ok',
      protocol: 3,
      server: { version: expect.any(String), connId: expect.any(String) },
      features: {
        methods: expect.arrayContaining(['pty.create', 'stream.subscribe', 'terminal.exec']),
        events: expect.arrayContaining(['pty.output', 'pty.exit', 'tick']),
      },
      auth: { role: 'operator', scopes: expect.arrayContaining(['operator.write']) },
      snapshot: expect.objectContaining({ owner: 'me' }),
      policy: {
        maxPayload: expect.any(Number),
        maxBufferedBytes: expect.any(Number),
        tickIntervalMs: 30_000,
      },
    });
    expect(await socket.errorCode('connect', connectParams(gateway.token))).toBe('INVALID_REQUEST');
  });

  it.each(['v2', 'v3'])(
    'accepts a %s device signature, and ignores unknown fields',
    async (version) => {
      const [socket, device, params] = [
        await gateway.socket(),
        new Device(),
        connectParams(gateway.token),
      ];
      const hello = await socket.ok('connect', {
        ...params,
        locale: 'en',
        device: device.prove(params, socket.nonce, { version }),
      });
      expect(hello.snapshot.deviceId).toBe(device.id);
    },
  );

  it.each([
    ["another connection's nonce", (device, params) => device.prove(params, 'other')],
    [
      'an old time',
      (device, params, nonce) => device.prove(params, nonce, { signedAt: Date.now() - 125_000 }),
    ],
    [
      'a future time',
      (device, params, nonce) => device.prove(params, nonce, { signedAt: Date.now() + 180_000 }),
    ],
    [
      "another's id",
      (device, params, nonce) =>
        Object.assign(device, { id: new Device().id }).prove(params, nonce),
    ],
    ['another token', (device, _, nonce) => device.prove(connectParams('other'), nonce)],
    [
      'a short key',
      (device, params, nonce) => ({ ...device.prove(params, nonce), publicKey: 'AAAA' }),
    ],
    [
      'no signature',
      (device, params, nonce) => ({ ...device.prove(params, nonce), signature: '' }),
    ],
  ])('rejects a device signature with %s', async (_, proof) => {
    const [socket, params] = [await gateway.socket(), connectParams(gateway.token)];
    const { error } = await socket.request('connect', {
      ...params,
      device: proof(new Device(), params, socket.nonce),
    });
    expect(error.message).toContain("The device's signature was rejected");
    expect(await socket.closed).toBe(1008);
  });

  it.each([
    [1002, 'an old version', { minProtocol: 1, maxProtocol: 2 }],
    [1002, 'a new version', { minProtocol: 5, maxProtocol: 5 }],
    [1008, 'no token', { auth: undefined }],
    [1008, 'a wrong token', { auth: { token: 'wrong' } }],
    [1008, 'no client', { client: undefined }],
    [1009, 'over 64 KiB', { padding: 'x'.repeat(66_000) }],
  ])('closes with %i for %s', async (code, _, change) => {
    const socket = await gateway.socket();
    socket.ws.send(
      JSON.stringify({
        type: 'req',
        id: '1',
        method: 'connect',
        params: { ...connectParams(gateway.token), ...change },
      }),
    );
    expect(await socket.closed).toBe(code);
    expect(socket.frames.filter(({ ok }) => ok)).toEqual([]);
  });

  it('negotiates protocol 3, with the login details, for a plain client that also accepts 4', async () => {
    const params = { ...connectParams(gateway.token), maxProtocol: 4 };
    expect(await (await gateway.socket()).ok('connect', params)).toMatchObject({
      protocol: 3,
      snapshot: { owner: 'me', role: 'operator' },
    });
  });

  it('times out if the client sends nothing', async () => {
    expect(await (await gateway.socket()).closed).toBe(1008);
  });
});

describe('the pty methods', () => {
  it('create, write to, resize, list and kill a terminal', async () => {
    const socket = await gateway.connected(gateway.token);
    const created = await socket.ok('pty.create', {
      cols: 100,
      rows: 30,
      cwd: '/usr',
      shell: '/bin/sh',
      extra: 1,
    });
    const { sessionId } = created;
    expect(created).toEqual({ sessionId: expect.any(String), cwd: '/usr', shell: '/bin/sh' });
    expect(
      await socket.ok('pty.resize', { sessionId: ` ${sessionId}\n`, cols: 90, rows: 'many' }),
    ).toEqual({ ok: true });
    expect(await socket.ok('pty.resize', { sessionId })).toEqual({ ok: true });
    expect(await socket.ok('pty.write', { sessionId, data: '' })).toEqual({ ok: true });
    expect(await socket.ok('pty.write', { sessionId, data: 'stty size\r' })).toEqual({ ok: true });
    await socket.sees(sessionId, '30 90');
    expect(socket.events('pty.output')[0]).toEqual({
      sessionId,
      data: expect.any(String),
      cursor: expect.any(Number),
    });
    expect(await socket.ok('pty.list')).toEqual({
      sessions: [
        {
          sessionId,
          createdAt: expect.any(Number),
          lastActive: expect.any(Number),
          cols: 90,
          rows: 30,
        },
      ],
    });
    expect(await socket.ok('pty.kill', { sessionId })).toEqual({ ok: true });
    expect(await socket.event('pty.exit')).toEqual({ sessionId, code: 129 });
    for (const method of ['pty.write', 'pty.resize', 'pty.kill'])
      expect(await socket.errorCode(method, { sessionId, data: 'x' })).toBe('NOT_FOUND');
    expect(await socket.ok('pty.list')).toEqual({ sessions: [] });
  });

  it('ignore a size, a directory or a shell of the wrong type', async () => {
    const socket = await gateway.connected(gateway.token);
    expect(
      await socket.ok('pty.create', { cols: null, rows: '9', cwd: 5, shell: [] }),
    ).toMatchObject({ cwd: stack.scratch.user, shell: expect.stringMatching(/sh$/) });
    expect((await socket.ok('pty.list')).sessions).toMatchObject([{ cols: 80, rows: 24 }]);
  });

  it('return the right code for each error', async () => {
    const [socket, other] = await Promise.all([
      gateway.connected(gateway.token),
      gateway.connected(gateway.token, new Device()),
    ]);
    const { sessionId } = await terminal(socket);
    const ordinary = await stack.sh('cat');
    for (const [code, method, params] of [
      ['NOT_FOUND', 'pty.write', { sessionId: 'no such', data: 'x' }],
      ['NOT_FOUND', 'pty.kill', { sessionId: `term_${'0'.repeat(32)}` }],
      ['NOT_FOUND', 'pty.kill', { sessionId: ordinary.id }],
      ['PAYLOAD_TOO_LARGE', 'pty.write', { sessionId, data: 'é'.repeat(32_769) }],
      ['INVALID_PARAMS', 'pty.write', { sessionId, data: 5 }],
      ['INVALID_PARAMS', 'pty.write', { sessionId: ' ', data: 'x' }],
      ['INVALID_PARAMS', 'pty.kill', undefined],
      ['INVALID_PARAMS', 'pty.list', []],
      ['INVALID_PARAMS', 'pty.resize', { sessionId, cols: 0 }],
      ['INVALID_PARAMS', 'pty.create', { rows: 1e6 }],
      ['INVALID_PARAMS', 'pty.create', { cwd: '/missing' }],
      ['INVALID_PARAMS', 'pty.create', { shell: 'missing' }],
      ['INVALID_REQUEST', 'pty.explode', {}],
      ['INVALID_REQUEST', 5, {}],
    ])
      expect(
        await socket.errorCode(method, params),
        `${method} ${JSON.stringify(params)?.slice(0, 99)}`,
      ).toBe(code);
    for (const method of ['pty.write', 'pty.resize', 'pty.kill'])
      expect(await other.errorCode(method, { sessionId, data: 'x' })).toBe('FORBIDDEN');
    expect(await other.ok('pty.list')).toEqual({ sessions: [] });
    await socket.ok('pty.write', { sessionId, data: '#\n'.repeat(32_768) });
  });

  it('report a reached limit and an unavailable supervisor', async () => {
    const small = await ownStack({ settings: { LIMITS_SESSIONS_PER_OWNER: 1 } });
    const socket = await (await ownGateway(small)).connected(await makeToken(small));
    const { sessionId } = await socket.ok('pty.create', { shell: 'sh' });
    expect(await socket.errorCode('pty.create')).toBe('RESOURCE_LIMIT');
    await small.killSupervisor();
    expect((await socket.request('pty.list')).error).toMatchObject({
      code: 'UNAVAILABLE',
      retryable: true,
    });
    await small.startSupervisor();
    await socket.ok('pty.write', { sessionId, data: 'echo $((6 * 7))\r' });
    await socket.sees(sessionId, '42');
  });

  it('send the exit after the last output, and never split a character', async () => {
    const socket = await gateway.connected(gateway.token);
    const { sessionId, type } = await terminal(socket);
    await type(
      `printf '\\342\\202'; sleep 0.1; printf '\\254'; yes 😀é | head -n 100000; exit 3\r`,
    );
    expect(await socket.event('pty.exit')).toEqual({ sessionId, code: 3 });
    expect(socket.frames.at(-1).event).toBe('pty.exit');
    expect(socket.ptyText(sessionId).includes(`€${'😀é\r\n'.repeat(100_000)}`)).toBe(true);
  });

  it('report exit code 128 plus the signal, and 1 for a lost session', async () => {
    const socket = await gateway.connected(gateway.token);
    const [killed, lost] = [await terminal(socket), await terminal(socket)];
    await killed.type('kill -KILL $$\r');
    await kill(stack.keeperOf(lost.session));
    expect((await socket.event('pty.exit', killed.sessionId)).code).toBe(137);
    expect((await socket.event('pty.exit', lost.sessionId)).code).toBe(1);
  });

  it("close a connection's terminals when it closes, and end their jobs", async () => {
    const socket = await gateway.connected(gateway.token);
    const pty = await terminal(socket);
    expect((await pty.session.exec('echo ordinary')).output).toBe('ordinary\n');
    const jobs = await startJobs(socket, pty);
    socket.ws.terminate();
    await eventOf(pty.session, 'closed');
    await jobsEnd(jobs);
  });

  it('close a terminal whose shell has exited too, and end the jobs that it left', async () => {
    const socket = await gateway.connected(gateway.token);
    const pty = await terminal(socket);
    const jobs = await startJobs(socket, pty);
    await kill((await pty.session.refresh()).pid);
    await socket.event('pty.exit');
    expect(jobs.map(isRunning)).toEqual([true, true]);
    await socket.close();
    await eventOf(pty.session, 'closed');
    await jobsEnd(jobs);
  });

  it('send the exit of a deleted terminal exactly once', async () => {
    const socket = await gateway.connected(gateway.token);
    for (let round = 0; round < 5; round++) {
      const { sessionId, session, type } = await terminal(socket);
      await type('');
      await session.delete();
      await socket.event('pty.exit', sessionId);
      expect(socket.events('pty.exit', sessionId)).toHaveLength(1);
    }
  });

  it('write all of a burst of input, even if the connection closes right after it', async () => {
    const socket = await gateway.connected(gateway.token, new Device());
    const { sessionId, session, type } = await terminal(socket);
    await type(`stty -echo; echo "re"ady; head -3000 | tr -d '\\n' | wc -c\r`);
    await seen(session, 'ready');
    for (let id = 0; id < 3000; id++) {
      const params = { sessionId, data: 'abc\n' };
      socket.ws.send(JSON.stringify({ type: 'req', id, method: 'pty.write', params }));
    }
    await socket.close();
    await seen(session, '9000');
  });

  it('close an idle terminal even after its gateway has died', async () => {
    const brief = await ownGateway(stack, { HOLDFAST_GATEWAY_PTY_IDLE: '1s' });
    const { session } = await terminal(await brief.connected(gateway.token, new Device()));
    await brief.kill();
    expect((await eventOf(session, 'closed')).reason).toBe('idle');
  });
});

describe("a device's terminal", () => {
  const COUNT = 'for i in $(seq 300); do echo "line $i é"; sleep 0.003; done; echo "the" "end"\r';

  /** Returns the session's output without the shell markers, which clients never see. */
  async function visibleOutput(session) {
    // eslint-disable-next-line no-control-regex -- the markers are escape sequences
    return String(await outputOf(session)).replaceAll(/\x1b\]133;[^\x07]*\x07/g, '');
  }

  /** Resolves once the session has stored that the socket has read everything received so far. */
  function acknowledged(socket, { session }) {
    const { cursor } = socket.events('pty.output').at(-1);
    const delivery = () =>
      session.call('terminal.delivery', { action: 'watch', holder: 'onlooker' });
    return eventually('the delivery to be stored', async () => (await delivery()).cursor >= cursor);
  }

  async function expectCompleteOutput(socket, { sessionId, session, type }, earlier) {
    await type('exit\r', socket);
    await socket.event('pty.exit');
    expectSameBytes(earlier + socket.ptyText(sessionId), await visibleOutput(session));
  }

  it('resumes exactly from the cursor through a second gateway, after the first is killed', async () => {
    const [first, device] = [await ownGateway(stack), new Device()];
    const before = await first.connected(gateway.token, device);
    const pty = await terminal(before);
    await pty.type(COUNT);
    await before.sees(pty.sessionId, 'line 20 ');
    await first.kill();
    await before.closed;
    await seen(pty.session, 'the end');
    const after = await gateway.connected(gateway.token, device);
    expect((await after.ok('pty.list')).sessions).toMatchObject([{ sessionId: pty.sessionId }]);
    await after.ok('pty.resize', {
      sessionId: pty.sessionId,
      cursor: before.events('pty.output').at(-1).cursor,
    });
    expect(after.ptyText(pty.sessionId)).toContain('the end');
    await expectCompleteOutput(after, pty, before.ptyText(pty.sessionId));
  });

  it('loses nothing after a crash when no cursor is given', async () => {
    const [first, device] = [await ownGateway(stack), new Device()];
    const before = await first.connected(gateway.token, device);
    const pty = await terminal(before);
    await pty.type(COUNT);
    await before.sees(pty.sessionId, 'line 200 ');
    await first.kill();
    await before.closed;
    const after = await gateway.connected(gateway.token, device);
    await pty.type('exit\r', after);
    await after.event('pty.exit');
    const [whole, later] = [await visibleOutput(pty.session), after.ptyText(pty.sessionId)];
    expect(whole.endsWith(later)).toBe(true);
    expect(before.ptyText(pty.sessionId).length + later.length).toBeGreaterThanOrEqual(
      whole.length,
    );
  });

  it('resumes exactly without a cursor, after a clean close and after a graceful shutdown', async () => {
    const [second, device] = [await ownGateway(stack), new Device()];
    const one = await gateway.connected(gateway.token, device);
    const pty = await terminal(one);
    await pty.type(COUNT);
    await one.sees(pty.sessionId, 'line 20 ');
    await one.close();
    const two = await second.connected(gateway.token, device);
    await pty.type('', two);
    await two.sees(pty.sessionId, 'line 100 ');
    await second.kill('SIGTERM');
    expect(await two.closed).toBe(1001);
    expect(two.events('shutdown')).toEqual([{ reason: expect.any(String) }]);
    await expectCompleteOutput(
      await gateway.connected(gateway.token, device),
      pty,
      one.ptyText(pty.sessionId) + two.ptyText(pty.sessionId),
    );
  });

  it('sends events only to the connection that last used it', async () => {
    const [second, device] = [await ownGateway(stack), new Device()];
    const [one, two] = await Promise.all(
      [gateway, second].map((each) => each.connected(gateway.token, device)),
    );
    const pty = await terminal(one);
    for (const [index, socket] of [two, one, two].entries()) {
      await pty.type(`echo turn$((${index}))\r`, socket);
      await socket.sees(pty.sessionId, `turn${index}`);
      await acknowledged(socket, pty);
    }
    await pty.type('exit\r', two);
    await two.event('pty.exit');
    expect([one, two].map((each) => each.ptyText(pty.sessionId).match(/turn\d/g))).toEqual([
      ['turn1'],
      ['turn0', 'turn2'],
    ]);
    expect(one.events('pty.exit')).toEqual([]);
  });

  it('resends what a stalled connection had not read when another takes over', async () => {
    const device = new Device();
    const stalled = await gateway.connected(gateway.token, device);
    const pty = await terminal(stalled);
    await pty.type('echo read$((1))\r');
    await stalled.sees(pty.sessionId, 'read1');
    await acknowledged(stalled, pty);
    stalled.ws.pause();
    await pty.session.write('echo unread$((2))\r');
    await seen(pty.session, 'unread2');
    const next = await gateway.connected(gateway.token, device);
    await pty.type('', next);
    expect(next.ptyText(pty.sessionId).match(/\w*read\d/g)).toEqual(['unread2']);
    stalled.ws.resume();
  });

  it('sends the exit once to a client that is slow to read it', async () => {
    const socket = await gateway.connected(gateway.token, new Device());
    const { sessionId, session } = await terminal(socket);
    socket.ws.pause();
    await session.write({ text: 'exit 3\r', until: EXIT });
    // Longer than a handover waits for a pong.
    await sleep(800);
    socket.ws.resume();
    await socket.event('pty.exit');
    expect(await socket.errorCode('pty.write', { sessionId, data: 'x' })).toBe('NOT_FOUND');
    expect(socket.events('pty.exit')).toHaveLength(1);
  });

  it("does not treat a browser's close as proof that it read everything", async () => {
    const [device, params] = [new Device(), connectParams(gateway.token)];
    const page = await gateway.socket({ origin: gateway.url, autoPong: false });
    await page.ok('connect', { ...params, device: device.prove(params, page.nonce) });
    const pty = await terminal(page);
    await pty.type('echo $((6 * 7))\r');
    await page.sees(pty.sessionId, '42');
    await page.close();
    await expectCompleteOutput(await gateway.connected(gateway.token, device), pty, '');
  });

  it.each(['exited', 'closed'])(
    'sends its last output and its exit to a device that reconnects after it has %s',
    async (state) => {
      const device = new Device();
      const before = await gateway.connected(gateway.token, device);
      const { sessionId, session } = await terminal(before);
      await before.close();
      await session.write('echo $((6 * 7)); exit 9\r');
      await eventually('its exit', async () => (await session.refresh()).lifecycle === 'exited');
      if (state === 'closed') await session.close();
      const after = await gateway.connected(gateway.token, device);
      expect(await after.errorCode('pty.write', { sessionId, data: 'x' })).toBe('NOT_FOUND');
      expect(after.ptyText(sessionId)).toContain('42');
      expect(after.events('pty.exit')).toEqual([{ sessionId, code: 9 }]);
    },
  );
});
