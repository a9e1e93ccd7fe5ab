// What each kind of token, and each web page, may do through a gateway.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { get } from 'node:http';
import { beforeAll, describe, expect, it } from 'vitest';
import { METHODS } from '../../../src/protocol/methods.js';
import { agentsSetting, asked, ended, newAgent, script, shell } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import {
  connectParams,
  makeToken,
  ownGateway,
  revoke,
  sharedGateway,
} from '../../support/gateway.js';
import { eventsOf, failsWith, textOf } from '../../support/sessions.js';
import { VALID_PARAMS } from '../../support/valid-params.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack, {
  HOLDFAST_GATEWAY_FAILED_LOGINS: '100000',
  HOLDFAST_GATEWAY_ORIGINS: 'https://app.test',
});

/**
 * Spelled out, so that a wrong row in the method table cannot open a method to viewers
 * unnoticed.
 */
const FOR_VIEWERS = [
  ...['task.list', 'task.get', 'task.events', 'agent.skills', 'agent.mcp', 'agent.extensions'],
  ...['list', 'get', 'directories', 'files', 'readFile', 'uploadStatus'].map(
    (name) => `workspace.${name}`,
  ),
  ...['options', 'list', 'inspect', 'diff', 'review'].map((name) => `worktree.${name}`),
  ...['list', 'get', 'settings'].map((name) => `extension.${name}`),
  ...[
    'session.list',
    'session.get',
    'session.events',
    'session.feed',
    'session.operation',
    'inbox.list',
    'node.list',
  ],
  ...[
    'terminal.read',
    'terminal.wait',
    'terminal.screen',
    'terminal.inspect',
    'terminal.search',
    'terminal.lines',
    'terminal.recording',
  ],
  ...[
    'catalog',
    'wait',
    'actions',
    'approval',
    'models',
    'commands',
    'recovery',
    'transcript',
    'export',
    'toolDetails',
    'toolResult',
  ].map((name) => `agent.${name}`),
];

const FOR_APPROVERS = [...FOR_VIEWERS, 'agent.respond', 'session.markSeen'];

describe('authorization', () => {
  const tokens = {};
  const sockets = {};
  let target, linked;
  beforeAll(async () => {
    [target, linked] = await Promise.all([
      stack.sh('echo ready; cat', { title: 'private' }),
      stack.sh('cat'),
    ]);
    const tokenParams = {
      ...{ revoked: {}, operator: {}, viewer: { role: 'viewer' }, approver: { role: 'approver' } },
      ...{ link: { sessionId: linked.id }, stranger: { owner: 'other' } },
    };
    for (const [kind, params] of Object.entries(tokenParams)) {
      tokens[kind] = await makeToken(stack, params);
      sockets[kind] = await gateway.connected(tokens[kind]);
    }
    await revoke(stack, tokens.revoked);
    return async () => {
      expect(await textOf(target)).toBe('ready\n');
      expect(await eventsOf(target)).toMatchObject([{ type: 'created' }, { type: 'running' }]);
    };
  });

  describe.each(Object.keys(METHODS))('%s', (method) => {
    const ofSession = 'sessionId' in METHODS[method].params.shape && !method.startsWith('token.');
    const params = () => ({ ...(ofSession && { sessionId: target.id }), ...VALID_PARAMS[method] });
    /** Calls the method over HTTP and over a WebSocket, and returns both replies. */
    const replies = (kind) =>
      Promise.all([
        gateway.post(tokens[kind], method, params()),
        sockets[kind].request(method, params()),
      ]);
    const codes = async (kind) => (await replies(kind)).map(({ error }) => error?.code);

    it('is rejected without a token, and with a revoked token', async () => {
      METHODS[method].params.parse(params());
      for (const token of [undefined, tokens.revoked])
        expect(await gateway.post(token, method, params())).toMatchObject({
          status: 401,
          error: { code: 'unauthenticated' },
        });
      expect(await sockets.revoked.closed).toBe(1008);
      const socket = await gateway.socket();
      expect(await socket.errorCode(method, params())).toBe('INVALID_REQUEST');
      expect(await socket.closed).toBe(1008);
    });

    it('is allowed for viewers and approvers only if listed, and never for a link to another session', async () => {
      for (const [role, listed] of [
        ['viewer', FOR_VIEWERS],
        ['approver', FOR_APPROVERS],
      ])
        for (const code of await codes(role))
          expect(code === 'forbidden', role).toBe(!listed.includes(method));
      expect(await codes('link')).toEqual(['forbidden', 'forbidden']);
    });

    it('reveals nothing to another owner', async () => {
      for (const { error, ...reply } of await replies('stranger')) {
        if (method.startsWith('token.')) expect(error.code).toBe('forbidden');
        else if (ofSession && method !== 'session.abort')
          expect(error.code).toBe('session_not_found');
        expect(JSON.stringify(reply)).not.toMatch(new RegExp(`${target.id}|private|"me"`));
      }
    });
  });

  it('applies to the streaming routes, subscriptions and pty methods', async () => {
    for (const route of ['output', 'events']) {
      const statuses = [undefined, tokens.revoked, tokens.link, tokens.stranger].map(
        async (token) => (await gateway.fetch(`/v1/sessions/${target.id}/${route}`, token)).status,
      );
      expect(await Promise.all(statuses)).toEqual([401, 401, 403, 404]);
    }
    expect((await gateway.fetch('/v1/events', tokens.link)).status).toBe(403);
    const subscribe = (kind) =>
      sockets[kind].errorCode('stream.subscribe', { sessionId: target.id });
    expect(await Promise.all(['link', 'stranger', 'viewer'].map(subscribe))).toEqual([
      'forbidden',
      'session_not_found',
      undefined,
    ]);
    for (const method of ['pty.create', 'pty.write', 'pty.resize', 'pty.kill'])
      for (const kind of ['viewer', 'link'])
        expect(await sockets[kind].errorCode(method, { sessionId: target.id, data: 'x' })).toBe(
          'FORBIDDEN',
        );
  });

  it('stops a viewer from applying backpressure or acknowledging monitor events', async () => {
    for (const [method, params] of [
      ['terminal.read', { holdMs: 1000 }],
      ['terminal.inspect', { acknowledgeEventId: 1 }],
    ]) {
      METHODS[method].params.parse({ sessionId: target.id, ...params });
      expect(
        (await gateway.post(tokens.viewer, method, { sessionId: target.id, ...params })).status,
      ).toBe(403);
    }
  });

  it('leaves output unread when a viewer reads it', async () => {
    const session = await stack.sh('echo ready; cat');
    await gateway.post(tokens.viewer, 'terminal.read', { sessionId: session.id });
    expect((await session.refresh()).unread).toEqual({ start: 0, end: 7 });
  });

  it("lets an approver respond to an agent under its token's id, and a viewer follow it and list its queue", async () => {
    const agent = await newAgent(stack, { text: script(shell('make')) });
    const unstarted = await newAgent(stack);
    expect(
      (await sockets.viewer.ok('agent.models', { sessionId: unstarted.id })).session.runtimeState,
    ).toBe('unknown');
    const [sessionId, { actionId }] = [agent.id, await asked(agent)];
    await sockets.viewer.ok('stream.subscribe', { sessionId });
    await sockets.viewer.ok('agent.queue', { sessionId, action: 'list' });
    expect((await sockets.stranger.ok('agent.actions', {})).actions).toEqual([]);
    await sockets.approver.ok('agent.respond', { sessionId, actionId, optionId: 'allow' });
    await ended(agent, agent.turnId, 'completed');
    const decided = () =>
      sockets.viewer.events('session.event', sessionId).find(({ data }) => data.decidedBy);
    await sockets.viewer.until(decided);
    expect(decided().data.decidedBy.id).toBe(tokens.approver.split('_')[1]);
  });

  it("lets a link act on its own session, as the token's caller whatever the params claim", async () => {
    const caller = { kind: 'human', id: 'somebody' };
    const { result } = await gateway.post(tokens.link, 'terminal.lease', {
      sessionId: linked.id,
      action: 'acquire',
      caller,
    });
    expect(result.session.lease.caller).toEqual({ kind: 'agent', id: tokens.link.split('_')[1] });
  });
});

describe('a token', () => {
  it('is required by the API routes but not the health checks, and is not accepted in a query string', async () => {
    for (const path of [
      '/metrics',
      '/openapi.json',
      '/mcp',
      '/v1/events',
      '/nowhere',
      `/metrics?token=${gateway.token}`,
    ])
      expect((await gateway.fetch(path)).status, path).toBe(401);
    for (const path of ['/healthz', '/readyz'])
      expect((await gateway.fetch(path)).status).toBe(200);
  });

  it('is never written to disk or logs', () => {
    const holders = (text) =>
      execFileSync('sh', ['-c', 'grep -rlF "$0" . | wc -l', text], {
        cwd: stack.scratch.directory,
      });
    const [, id, secret] = gateway.token.split('_');
    expect(Number(holders(id))).toBeGreaterThan(0);
    expect(Number(holders(secret))).toBe(0);
    expect(stack.log + gateway.log).not.toContain(secret);
  });

  it('ends its streams, waits and clients when it is revoked', async () => {
    const [token, session] = await Promise.all([makeToken(stack), stack.sh('cat')]);
    const client = await stack.connect({ url: gateway.url, token });
    const stream = await gateway.fetch(`/v1/sessions/${session.id}/events`, token);
    const ended = [
      expect(stream.text()).rejects.toThrow(),
      failsWith(
        client.call('terminal.wait', { sessionId: session.id, until: { kind: 'exit' } }),
        'unauthenticated',
      ),
    ];
    const waiting = gateway.post(token, 'terminal.wait', {
      sessionId: session.id,
      until: { kind: 'exit' },
    });
    await revoke(stack, token);
    await Promise.all(ended);
    expect((await waiting).status).toBe(401);
  });

  it('ends its connections when it expires', async () => {
    const token = await makeToken(stack, { ttlMs: 2000 });
    expect(await (await gateway.connected(token)).closed).toBe(1008);
    expect((await gateway.post(token, 'session.list')).status).toBe(401);
  });

  it('is rate-limited after wrong guesses, which do not lock out a known client', async () => {
    const strict = await ownGateway(stack, { HOLDFAST_GATEWAY_FAILED_LOGINS: '3' });
    const statusWith = async (token) => (await strict.post(token, 'session.list')).status;
    const statuses = [await statusWith(gateway.token)];
    for (let guess = 0; guess < 4; guess++)
      statuses.push(await statusWith(gateway.token.slice(0, -8) + '00000000'));
    expect([...statuses, await statusWith(gateway.token)]).toEqual([200, 401, 401, 401, 429, 200]);
  });
});

describe('a web page', () => {
  it.each(['https://evil.test', 'null', 'http://127.0.0.1:1'])(
    'from %s is rejected, even with a token',
    async (origin) => {
      expect((await gateway.post(gateway.token, 'session.list', {}, { origin })).status).toBe(403);
      await expect(gateway.socket({ origin })).rejects.toThrow('403');
    },
  );

  it('is rejected if it uses DNS rebinding', async () => {
    const headers = {
      host: 'evil.test',
      origin: 'http://evil.test',
      authorization: `Bearer ${gateway.token}`,
    };
    const [response] = await once(
      get(`${gateway.url}/metrics`, { headers, agent: false }),
      'response',
    );
    expect(response.resume().statusCode).toBe(403);
  });

  it("is allowed from the gateway's own origin and from a listed origin", async () => {
    for (const origin of [gateway.url, 'https://app.test'])
      await (await gateway.socket({ origin })).ok('connect', connectParams(gateway.token));
    const preflight = await gateway.fetch('/v1/session.list', undefined, {
      method: 'OPTIONS',
      headers: { origin: 'https://app.test' },
    });
    expect([preflight.status, preflight.headers.get('access-control-allow-origin')]).toEqual([
      204,
      'https://app.test',
    ]);
  });
});
