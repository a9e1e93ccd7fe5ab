// Calls every method over each transport. The clients share no code with the SDK, so this tests the
// wire format.
import { rmSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { METHODS } from '../../../src/protocol/methods.js';
import {
  agentsSetting,
  ended,
  newAgent,
  received,
  script,
  serversSetting,
  shell,
} from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { ownNode } from '../../support/fleet.js';
import { makeToken, sharedGateway } from '../../support/gateway.js';
import { eventually } from '../../support/processes.js';
import { EXIT, INPUT, match } from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';
import { newRepository, packageOf } from '../../support/workspaces.js';

const stack = sharedStack({
  settings: { ...TWO_SHARDS, AGENTS: agentsSetting(), MCP_SERVERS: serversSetting() },
});
const gateway = sharedGateway(stack);

/** Each returns a function that calls a method and resolves with the protocol's reply. */
const TRANSPORTS = {
  NATS: (owner) => async (method, params) =>
    METHODS[method].effect === 'admin'
      ? (
          await stack.raw.request(`holdfast.admin.${method}`, JSON.stringify(params), {
            timeout: 30_000,
          })
        ).json()
      : stack.request(method, params, { owner }),
  HTTP: (_, token) => (method, params) => gateway.post(token, method, params),
  async WebSocket(_, token) {
    const socket = await gateway.connected(token);
    return async (method, params) => {
      const { payload, ...reply } = await socket.request(method, params);
      return { ...reply, result: payload };
    };
  },
};

describe.each(Object.keys(TRANSPORTS))('the methods over %s', (transport) => {
  const owner = transport.toLowerCase();
  const called = new Set();
  let request;
  beforeAll(
    async () =>
      void (request = await TRANSPORTS[transport](
        owner,
        await makeToken(stack, { owner, role: 'admin', name: owner }),
      )),
  );

  async function call(method, params = {}) {
    called.add(method);
    const { result, error } = await request(method, params);
    expect(error).toBeUndefined();
    // JSON encodes bytes as base64, which the result's schema does not accept.
    if (!result.data) METHODS[method].result.parse(result);
    return result;
  }

  async function start(params) {
    const { session } = await call('terminal.start', {
      shell: 'bash',
      profile: 'clean',
      ...params,
    });
    return (method, rest) => call(method, { sessionId: session.sessionId, ...rest });
  }

  it('run a program, and return its output, exit code and events', async () => {
    const on = await start({ command: 'head -c 3; exit 4', pty: false });
    const data = Buffer.from([0, 255, 10]).toString('base64');
    expect(await on('terminal.write', { data, until: EXIT })).toMatchObject({
      acceptedBytes: 3,
      session: { exitCode: 4, owner },
    });
    expect(await on('terminal.read', { format: 'raw' })).toMatchObject({
      data,
      range: { start: 0, end: 3 },
    });
    const { events } = await on('session.events');
    expect(events.map(({ type }) => type)).toEqual(['created', 'running', 'input', 'exited']);
    expect(events[2].data.caller).toEqual({ kind: 'agent', id: owner });
  });

  it('drive a shell', async () => {
    const on = await start();
    await on('terminal.resize', { rows: 10, cols: 50 });
    expect(await on('terminal.exec', { command: 'stty size; echo é; false' })).toMatchObject({
      output: '10 50\né\n',
      exitCode: 1,
    });
    expect((await on('terminal.screen')).screen).toMatchObject({
      rows: 10,
      text: expect.stringContaining('10 50'),
    });
    expect((await on('terminal.search', { pattern: '10 50' })).matches).toHaveLength(1);
    expect(JSON.stringify(await on('terminal.lines', { before: 99 }))).toContain('10 50');
    expect((await on('terminal.recording')).recording).toContain('10 50');
    const { commandId, status } = await on('terminal.exec', { command: 'cat' });
    expect(status).toBe('needs_input');
    expect((await on('terminal.wait', { until: INPUT })).outcome.kind).toBe('condition_met');
    await on('terminal.signal', { signal: 'interrupt' });
    expect((await on('terminal.exec', { commandId })).exitCode).toBe(130);
    const piped = await on('terminal.exec', {
      command: 'cd "$(cat)"',
      stdin: 'pipe',
      timeoutMs: 0,
    });
    await on('terminal.stdin', { commandId: piped.commandId, text: '/usr', eof: true });
    await on('terminal.exec', { commandId: piped.commandId });
    expect(await on('terminal.visit', { action: 'join', visitorId: 'a' })).toMatchObject({
      visitors: [{ visitorId: 'a' }],
    });
    expect((await on('terminal.environment')).cwd).toBe('/usr');
  });

  it('manage leases, monitors and deliveries', async () => {
    const on = await start({ command: 'cat' });
    expect((await on('terminal.lease', { action: 'acquire' })).session.lease.caller.id).toBe(owner);
    const { monitorId } = await on('terminal.monitor', {
      action: 'add',
      definition: { condition: { kind: 'output_contains', pattern: 'k' } },
    });
    await on('terminal.write', { text: 'k' });
    expect(
      (await on('terminal.inspect', { afterEventId: 0, waitMs: 20_000 })).events,
    ).toMatchObject([{ monitorId }]);
    expect(await on('terminal.delivery', { action: 'claim', holder: 'a' })).toMatchObject({
      held: true,
      cursor: 0,
    });
  });

  it('name, list, close, archive and delete a session', async () => {
    const { position } = await call('session.feed');
    const on = await start({ command: 'sleep 600', name: 'named', labels: { only: 'this' } });
    const assign = async (assignee, replacing) =>
      (await on('session.assign', { assignee, replacing, ttlMs: 1 })).session.assignment.assignee;
    expect([await assign('a'), await assign('b'), await assign('b', 'a')]).toEqual(['a', 'a', 'b']);
    await on('session.rename', { title: 'new' });
    expect((await on('session.markSeen')).session).not.toHaveProperty('unseen');
    expect(await call('inbox.list', { kinds: ['node'] })).toMatchObject({ items: [], total: 0 });
    expect((await call('session.get', { sessionId: 'named' })).session.title).toBe('new');
    expect((await call('session.list', { labels: { only: 'this' } })).sessions).toMatchObject([
      { name: 'named' },
    ]);
    expect(
      (await call('session.feed', { position, types: ['created'], waitMs: 20_000 })).events.length,
    ).toBeGreaterThan(0);
    const { operationId } = await on('session.close');
    expect(JSON.stringify(await on('session.operation', { operationId }))).toContain('completed');
    expect((await on('session.archive')).session.archived).toBe(true);
    expect((await on('session.unarchive')).session.archived).toBe(false);
    await on('session.delete');
    expect((await request('session.get', { sessionId: 'named' })).error.code).toBe(
      'session_not_found',
    );
    expect((await call('node.list')).nodes).toHaveLength(1);
  });

  it('are idempotent for a key', async () => {
    const params = { argv: ['cat'], pty: false, idempotencyKey: 'start' };
    const { sessionId } = (await call('terminal.start', params)).session;
    expect(await call('terminal.start', params)).toMatchObject({
      replayed: true,
      session: { sessionId },
    });
    const write = { sessionId, text: 'once', idempotencyKey: 'write' };
    await call('terminal.write', write);
    expect((await call('terminal.write', write)).replayed).toBe(true);
    expect((await request('terminal.write', { ...write, enter: true })).error.code).toBe(
      'idempotency_conflict',
    );
    await call('terminal.write', { sessionId, eof: true, until: EXIT });
    expect((await call('terminal.read', { sessionId, format: 'raw' })).data).toBe(btoa('once'));
  });

  it('time out a wait, and abort a wait', async () => {
    const on = await start({ command: 'sleep 600' });
    expect((await on('terminal.wait', { until: match('never'), timeoutMs: 20 })).outcome.kind).toBe(
      'timeout',
    );
    let waited;
    void on('terminal.wait', { until: match('never'), requestId: 'w' }).then(
      (result) => (waited = result),
    );
    while (!waited) await on('session.abort', { requestId: 'w' });
    expect(waited.outcome.kind).toBe('cancelled');
  });

  it('drive an agent', async () => {
    expect((await call('agent.catalog')).agents).toMatchObject([{ agentId: 'scripted' }]);
    await call('blob.put', {
      blobId: 'b',
      offset: 0,
      data: btoa(script(shell('ls'), { say: 'fine' })),
      final: true,
    });
    const { session, turnId } = await call('agent.create', {
      agentId: 'scripted',
      text: { blobId: 'b' },
    });
    const on = (method, rest) => call(`agent.${method}`, { sessionId: session.sessionId, ...rest });
    expect((await on('fence', { key: 'unused' })).applied).toBe(false);
    const [{ actionId, itemId }] = (await on('wait')).outcome.actions;
    expect((await on('actions')).actions).toMatchObject([{ actionId }]);
    await on('respond', { actionId, optionId: 'allow' });
    expect(await on('wait')).toMatchObject({ outcome: { phase: 'completed' }, text: 'fine' });
    expect([
      (await on('toolDetails', { itemId })).output,
      (await on('toolResult', { itemId })).data,
    ]).toEqual(['done', btoa('done')]);
    expect([
      (await on('transcript')).events.at(-1).type,
      (await on('export')).items.length,
    ]).toEqual(['completed', 4]);
    await on('setApproval', { approvalMode: 'yolo', expectedRevision: 0 });
    await on('setModel', { modelId: 'large', expectedRevision: 0 });
    expect([
      (await on('approval')).approvalMode,
      (await on('models')).modelSelection.modelId,
    ]).toEqual(['yolo', 'large']);
    expect([(await on('recovery')).turnId, (await on('recheck', { turnId })).state]).toEqual([
      turnId,
      'ready',
    ]);
    expect((await on('trust', { trusted: true })).session.trusted).toBe(true);
    expect((await on('authenticate')).methods).toEqual([]);
    expect((await on('commands')).commands).toMatchObject([{ name: 'compact' }, { name: 'steps' }]);
    await on('command', { name: 'steps', input: script({ say: 'commanded' }) });
    expect((await on('wait')).text).toBe('commanded');
    await on('compress', { expectedCompactionRevision: 0 });
    const next = await on('prompt', { text: 'next' });
    await on('queue', { action: 'submit', text: 'later' });
    expect((await on('cancel', { turnId: next.turnId })).session.phase).toBe('cancelled');
    await call('session.delete', { sessionId: session.sessionId });
  });

  it('manage a workspace, with its files, its extensions, a worktree and a task', async () => {
    const workspace = await newRepository({ scratch: stack.scratch, client: { call } });
    const { call: on, path } = workspace;
    expect([
      (await on('workspace.get')).workspace.path,
      (await call('workspace.list')).workspaces.length,
    ]).toEqual([path, 1]);
    expect((await call('workspace.checkDirectory', { path })).canonicalPath).toBe(path);
    await on('workspace.upload', { path: 'sub/é', data: btoa('up'), uploadId: 'u' });
    expect((await call('workspace.uploadStatus', { uploadId: 'u' })).sizeBytes).toBe(2);
    expect((await on('workspace.directories')).directories).toMatchObject([{ name: 'sub' }]);
    expect((await on('workspace.files', { query: 'é' })).entries).toMatchObject([
      { path: 'sub/é' },
    ]);
    expect((await on('workspace.readFile', { path: 'sub/é' })).text).toBe('up');

    const { data, packageDigest } = packageOf({
      name: 'kit',
      mcpServers: { a: { use: 'broken' } },
      settings: { tone: {} },
    });
    const extensionId = 'kit';
    await on('extension.publish', { data: data.toString('base64'), packageDigest });
    await on('extension.saveSettings', { extensionId, expectedRevision: 0, values: { tone: 3 } });
    expect((await on('extension.settings', { extensionId })).values).toEqual({ tone: '3' });
    expect((await on('extension.list')).extensions).toEqual([
      (await on('extension.get', { extensionId })).extension,
    ]);

    expect((await on('worktree.options')).baseCommit).toBe(workspace.head);
    const skills = [{ name: 'a', description: 'b', body: 'c' }];
    const { session } = await on('agent.create', {
      agentId: 'scripted',
      skills,
      worktree: { setup: 'echo set | tee new' },
    });
    const agent = (method, rest) => call(method, { sessionId: session.sessionId, ...rest });
    const extensions = [{ extensionId, packageRevision: 1, packageDigest }];
    const { operationId } = await agent('agent.applyExtensions', {
      extensions,
      expectedConfigRevision: 0,
    });
    await eventually(
      'the apply',
      async () => (await agent('agent.extensions')).operation.status === 'failed',
    );
    await agent('agent.resumeExtensions', { operationId, recoverPrevious: true });
    await agent('agent.manageMcp', { action: 'add', serverId: 'loud', expectedRevision: 0 });
    expect([
      (await agent('agent.mcp')).servers.length,
      (await agent('agent.skills')).skills.length,
    ]).toEqual([1, 1]);
    const [{ taskId }] = (await agent('task.list')).tasks;
    expect([
      (await agent('task.get', { taskId })).output,
      (await agent('task.events', { taskId })).events.at(-1).type,
    ]).toEqual(['set\n', 'exited']);
    await agent('task.cancel', { taskId });

    const [{ id: worktreeId }] = (await on('worktree.list')).worktrees;
    expect((await on('worktree.diff', { worktreeId })).patch).toContain('+set');
    await agent('session.delete');
    expect((await on('worktree.inspect', { worktreeId })).cleanupBlocker).toBe('untracked_files');
    const { reviewedId } = await on('worktree.markReviewed', { worktreeId });
    rmSync(`${session.cwd}/new`);
    const { undoId } = await on('worktree.revert', { worktreeId, checkpointId: reviewedId });
    expect((await on('worktree.revert', { worktreeId, checkpointId: undoId })).files).toEqual([
      'new',
    ]);
    await on('worktree.comment', { worktreeId, add: [{ path: 'new', line: 1, text: 'Why?' }] });
    expect((await on('worktree.review', { worktreeId })).comments).toHaveLength(1);
    for (const action of ['commit', 'update', 'merge'])
      expect((await on(`worktree.${action}`, { worktreeId })).shipment.upToDate).toBe(true);
    const { shipment } = await on('worktree.push', { worktreeId });
    expect([shipment.failure.cause, await on('worktree.shipment', { worktreeId })]).toEqual([
      'refused',
      { shipment },
    ]);
    await on('worktree.cleanup', { worktreeId });
    expect((await on('worktree.trust')).changes).toEqual([]);
    expect((await on('workspace.repair')).workspace.state).toBe('ready');
    await on('extension.remove', { extensionId });
    await on('workspace.remove');
  });

  it('create, list and revoke tokens', async () => {
    const { sessionId: linked } = (await call('terminal.start', { argv: ['true'] })).session;
    expect((await call('link.create', { session: linked })).token).toMatch(/^hf_/);
    expect(await call('link.revoke', { session: linked })).toEqual({ revoked: 1 });
    const { token, tokenId } = await call('token.create', { owner: `${owner}2`, role: 'viewer' });
    const { tokens } = await call('token.list', { owner: `${owner}2` });
    expect(tokens).toMatchObject([{ tokenId, role: 'viewer' }]);
    expect(JSON.stringify(tokens)).not.toContain(token);
    await call('token.revoke', { tokenId });
    expect((await call('token.list', { owner: `${owner}2` })).tokens).toEqual([]);
  });

  it('list and test the notify entries, of which there are none', async () => {
    expect(await call('notify.list', {})).toEqual({ entries: [] });
    expect(await call('notify.test', {})).toEqual({ entries: [] });
  });

  it('drain, resume and forget a node', async () => {
    const node = `${owner}-node`;
    const other = await ownNode(stack.nats, node);
    expect((await call('node.drain', { node })).node).toMatchObject({ node, state: 'draining' });
    expect((await call('node.resume', { node })).node).toMatchObject({ node, state: 'up' });
    await other.killSupervisor('SIGTERM');
    expect(await call('node.forget', { node })).toEqual({ lost: 0 });
  });

  it.each([
    ['terminal.start', { argv: ['no-such-program'] }, 'startup_failed', 'no-such-program'],
    ['terminal.start', { agrv: [] }, 'invalid_request', '"agrv" is not a known param'],
    ['terminal.start', { command: 'x'.repeat(300_000) }, 'payload_too_large', 'command'],
    ['terminal.read', { sessionId: 'nobody' }, 'session_not_found', 'nobody'],
    ['terminal.read', {}, 'invalid_request', 'sessionId'],
    [
      'terminal.wait',
      { sessionId: 'x', until: EXIT, timeoutMs: -1 },
      'invalid_request',
      'timeoutMs',
    ],
  ])('reject a bad %s (%#)', async (method, params, code, cause) => {
    expect(await request(method, params)).toMatchObject({
      ok: false,
      error: { code, retryable: false, message: expect.stringContaining(cause) },
    });
  });

  it('have all been called by the tests above', () => {
    expect([...called].sort()).toEqual(Object.keys(METHODS).sort());
  });
});

it('accepts an 8 MiB prompt in one HTTP request, from a link to the session', async () => {
  const agent = await newAgent(stack);
  const data = Buffer.alloc((8 << 20) - 4, 'image').toString('base64');
  const params = {
    sessionId: agent.id,
    text: 'look',
    input: [{ type: 'input_image', mime_type: 'image/png', data }],
  };
  const { result } = await gateway.post(
    await makeToken(stack, { sessionId: agent.id }),
    'agent.prompt',
    params,
  );
  await ended(agent, result.turnId, 'completed');
  expect(received(agent, 'session/prompt')[0].params.prompt[1].data === data).toBe(true);
});
