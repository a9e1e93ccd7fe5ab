// Calls every member of the provider against a real supervisor.
import { mkdtempSync, rmSync } from 'node:fs';
import { createManagedAgentProvider } from 'holdfast/provider';
import { beforeAll, describe, expect, it } from 'vitest';
import { EVERYTHING } from '../cli/conversation-steps.js';
import {
  agentsSetting,
  asked,
  ended,
  newAgent,
  nextEvent,
  open,
  own as ownTool,
  script,
  serversSetting,
  shell,
  turn,
} from '../../support/agents.js';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { collect, failsWith } from '../../support/sessions.js';
import { commitAll, git, newWorkspace, packageOf, skillFile } from '../../support/workspaces.js';

const settings = { AGENTS: agentsSetting(), MCP_SERVERS: serversSetting(), LIMITS_TASK_DEPTH: 1 };
const stack = sharedStack({ settings });
const asTab = { clientId: 'tab' };
const command = (idempotencyKey = String(Math.random())) => ({ ...asTab, idempotencyKey });
const called = new Set();
let provider, members;

/** Wraps each of the provider's functions, to record which ones the tests call. */
function recordCalls(object, prefix = '') {
  return Object.fromEntries(
    Object.entries(object).map(([name, value]) => {
      if (typeof value === 'object') return [name, recordCalls(value, `${prefix}${name}.`)];
      if (typeof value !== 'function') return [name, value];
      members.push(prefix + name);
      return [name, (...args) => (called.add(prefix + name), value(...args))];
    }),
  );
}

beforeAll(() => {
  members = [];
  provider = recordCalls(
    createManagedAgentProvider(stack.client, { agentId: 'scripted', cwd: stack.scratch.user }),
  );
});

async function startSession(text) {
  const { sessionId: id, turnId } = await provider.createSession({ text }, command());
  return { id, turnId, agent: await stack.client.agent(id) };
}

it('runs a turn with an approval, and returns its events, transcript and tool output', async () => {
  const { id, turnId, agent } = await startSession(
    script({ say: 'a' }, { say: 'b' }, shell('cat', { output: 400_000 })),
  );
  const callbacks = [];
  const following = collect(
    provider.subscribeEvents(id, {
      ...asTab,
      onEstablished: () => callbacks.push('established'),
      onAlive: () => callbacks.push('alive'),
    }),
  );
  await asked(agent);
  const [action] = await provider.actions.listPending(id, { ...asTab, includeChildren: true });
  await failsWith(
    provider.actions.respond(action, 'perhaps', command()),
    'invalid_request',
    'optionId',
  );
  await provider.actions.respond(action, 'allow', command());
  await ended(agent, turnId, 'completed');

  const { events, lastEventId } = await provider.getTranscript(id, asTab);
  expect(events[4]).toEqual({
    id: 8,
    at: expect.any(Number),
    type: 'assistant_delta',
    sessionId: id,
    turnId,
    data: { itemId: 'item_2', text: 'ab' },
  });
  expect(events.findLast(({ type }) => type === 'action_updated').data.decidedBy).toEqual({
    kind: 'human',
    id: 'tab',
  });
  const newest = await provider.getTranscript(id, { ...asTab, limit: 1 });
  expect(
    (await provider.getTranscript(id, { ...asTab, before: newest.olderCursor })).events,
  ).toEqual(events.slice(0, -1));
  expect(await provider.exportSnapshot(id, asTab)).toMatchObject({
    items: { length: 4 },
    nextCursor: null,
    hasMore: false,
  });
  expect(await provider.toolDetails.get(id, action.itemId, asTab)).toMatchObject({
    input: { command: 'cat' },
    truncated: true,
  });
  expect((await provider.toolResults.read(id, action.itemId, asTab)).length).toBe(800_000);
  expect(
    Buffer.from(
      await provider.toolResults.read(id, action.itemId, { ...asTab, offset: 2, length: 4 }),
    ).toString(),
  ).toBe('éé');
  const { toolResults } = provider;
  const [artifact] = (await toolResults.getResult(id, action.itemId, asTab)).result.artifacts;
  expect(artifact).toMatchObject({
    session_id: id,
    byte_length: 800_000,
    availability: 'available',
  });
  const readable = { artifact, access: { can_read_content: true } };
  expect(await toolResults.getArtifact(id, artifact.id, asTab)).toEqual(readable);
  expect(await toolResults.listArtifacts(id, asTab)).toEqual({
    data: [readable],
    nextCursor: null,
    hasMore: false,
  });
  expect(await toolResults.readRange(artifact, 799_998, 65_536, asTab)).toEqual(
    new TextEncoder().encode('é'),
  );
  expect(toolResults.canDownload).toBe(false);
  await failsWith(toolResults.downloadArtifact(artifact, asTab), 'unsupported');

  await provider.lifecycle.submit('close', id, command());
  const all = await following;
  expect([all[0].type, all.at(-1).type, callbacks.slice(0, 3)]).toEqual([
    'accepted',
    'runtime_released',
    ['established', 'alive', 'alive'],
  ]);
  expect(await collect(provider.subscribeEvents(id, { ...asTab, lastEventId }))).toEqual([
    all.at(-1),
  ]);
});

it('cancels, queues and recovers', async () => {
  const { id, turnId, agent } = await startSession(script({ gate: 'never' }));
  await provider.userMessages.command(id, { action: 'submit', text: 'later' }, command());
  const { operationId } = await provider.cancel(id, turnId, command());
  await ended(agent, turnId, 'cancelled');
  expect(await provider.queryCancelOperation(id, operationId, asTab)).toEqual({
    operationId,
    sessionId: id,
    type: 'cancel',
    status: 'completed',
    replayed: false,
    admissionStage: 'harness_confirmed',
    deliveryState: 'confirmed',
  });
  expect(await provider.userMessages.query(id, asTab)).toMatchObject({
    paused: true,
    messages: [{ revision: 1, state: 'queued', input: [{ type: 'text', text: 'later' }] }],
  });
  const next = await provider.submitPrompt(id, { text: script({ exit: 1 }) }, command('once'));
  expect(await provider.submitPrompt(id, { text: script({ exit: 1 }) }, command('once'))).toEqual(
    next,
  );
  await ended(agent, next.turnId, 'failed');
  const recovery = {
    state: 'ready',
    reasonCode: 'agent_exited',
    turnId: next.turnId,
    nextTurnAllowed: true,
    actions: { recheck: false, cancel: false, continueInNewSession: false },
  };
  expect([
    await provider.recovery.query(id, asTab),
    await provider.recovery.recheck(id, next.turnId, asTab),
  ]).toMatchObject([recovery, recovery]);
});

it('changes the approval mode and the model, and compresses', async () => {
  const { id, turnId, agent } = await startSession('first');
  await ended(agent, turnId);
  expect(await provider.approvalChange.queryOptions(id, asTab)).toMatchObject({
    approvalMode: 'default',
    approvalRevision: 0,
    supported: true,
    planModeSupported: true,
  });
  for (const replayed of [false, true]) {
    expect(
      await provider.approvalChange.submit(
        id,
        { approvalMode: 'yolo', expectedRevision: 0 },
        command('mode'),
      ),
    ).toMatchObject({ approvalMode: 'yolo', approvalRevision: 1, replayed });
    expect(
      await provider.modelChange.submit(
        id,
        { modelId: 'large', expectedRevision: 0 },
        command('model'),
      ),
    ).toEqual({
      sessionId: id,
      modelSelection: { modelId: 'large', effort: 'low', revision: 1 },
      replayed,
    });
  }
  expect(await provider.modelChange.queryOptions(id, asTab)).toMatchObject({
    models: { length: 2 },
    supported: true,
  });
  const { operationId, ...begun } = await provider.contextCompression.submit(
    id,
    { expectedCompactionRevision: 0 },
    command(),
  );
  const compression = { type: 'context_compression', sessionId: id, expectedCompactionRevision: 0 };
  expect(begun).toMatchObject({ ...compression, status: 'running' });
  open(agent, 'compact');
  await eventually(
    'the compression',
    async () =>
      (await provider.contextCompression.query(id, operationId, asTab)).compactionRevision === 1,
  );
  expect(await provider.contextCompression.query(id, operationId, asTab)).toMatchObject({
    ...compression,
    status: 'completed',
    outcome: 'compressed',
  });
});

it('lists, renames, archives and deletes agent sessions, and ignores terminals', async () => {
  const [{ id }, terminal] = [
    await startSession('x'),
    await stack.sh('cat', { title: 'a needle too' }),
  ];
  expect(await provider.renameSession(id, 'A needle', command())).toEqual({
    displayName: 'A needle',
  });
  expect((await provider.listSessions({ ...asTab, titleQuery: 'needle' })).sessions).toMatchObject([
    { sessionId: id, lifecycleStatus: 'active' },
  ]);
  const { nextCursor: cursor } = await provider.listSessions({ ...asTab, limit: 1 });
  expect((await provider.listSessions({ ...asTab, cursor })).sessions).toHaveLength(3);
  await failsWith(provider.getSession(terminal.id, asTab), 'unsupported');
  for (const kind of ['close', 'archive'])
    expect(await provider.lifecycle.submit(kind, id, command())).toMatchObject({
      type: kind,
      status: 'completed',
    });
  expect(await provider.getSession(id, asTab)).toMatchObject({
    lifecycleStatus: 'archived',
    capabilities: { canSend: false, sessionUnarchive: true },
  });
  expect((await provider.lifecycle.unarchive(id, command())).lifecycleStatus).toBe('closed');
  const { operationId } = await provider.lifecycle.submit('delete', id, command());
  expect((await provider.lifecycle.query(id, operationId, asTab)).status).toBe('completed');
});

it('registers a workspace, works on its files, and creates worktrees for sessions', async () => {
  const {
    workspaceBinding: binding,
    workspaceFiles: files,
    sessionWorktrees: worktrees,
  } = provider;
  const path = mkdtempSync(stack.scratch.path('repo-'));
  git(path, 'init', '-qb', 'main');
  const baseCommit = commitAll(path, { '.gitignore': 'received\nhistory-*\n', 'sub/file': 'old' });
  const [{ nodeId }] = (await binding.registration.listNodes(asTab)).data;
  expect(await binding.registration.checkDirectory({ nodeId, path }, asTab)).toEqual({
    nodeId,
    canonicalPath: path,
    platform: 'linux',
  });
  const registered = await binding.registration.create(
    { nodeId, path, displayName: 'repo' },
    command(),
  );
  const { workspaceId } = registered;
  expect(await binding.registration.query(registered.operationId, asTab)).toEqual({
    ...registered,
    type: 'workspace_create',
    status: 'completed',
  });
  const part = await binding.createWorkspace(
    { displayName: 'part', localPath: `${path}/sub` },
    command(),
  );
  const first = await binding.list({ ...asTab, limit: 1 });
  expect([first.data, (await binding.list({ ...asTab, cursor: first.nextCursor })).data]).toEqual([
    [part],
    [await binding.get(workspaceId, asTab)],
  ]);
  expect(part).toMatchObject({ state: 'active', canCreateSession: true });
  for (const request of [{ workspaceId, cwdRelative: '.' }, { localPath: path }])
    expect(await binding.directories(request, asTab)).toEqual({
      root: path,
      cwdRelative: '.',
      truncated: false,
      directories: [{ name: 'sub', cwdRelative: 'sub' }],
    });
  expect(await binding.getSessionOptions(binding.agentId, asTab)).toMatchObject({
    ...{ approvalMode: 'default', availableApprovalModes: ['default', 'auto-edit', 'yolo'] },
    ...{
      planModeSupported: true,
      inputAttachments: true,
      skillsSupported: true,
      modelSelectionSupported: true,
    },
  });

  const place = { workspaceId, cwdRelative: 'sub' };
  expect(await worktrees.options(place, asTab)).toEqual({
    supported: true,
    baseCommit,
    currentBranch: 'main',
    branches: ['main'],
  });
  const { sessionId } = await binding.createEmpty({ ...place, worktree: {} }, command());
  const { scopeRevision, entries } = await files.query({ sessionId, directory: '.' }, asTab);
  expect(entries).toEqual([{ path: 'file', name: 'file', kind: 'file' }]);
  const uploaded = await files.upload(
    { sessionId, path: 'new', expectedScopeRevision: scopeRevision, uploadId: 'u' },
    new Blob(['é']),
    asTab,
  );
  expect(await files.queryUpload('u', asTab)).toEqual({
    ...uploaded,
    sizeBytes: 2,
    state: 'completed',
  });
  expect(await files.read({ sessionId, path: 'new' }, asTab)).toMatchObject({
    scopeRevision,
    text: 'é',
    byteLength: 2,
    sha256: uploaded.sha256,
  });
  await failsWith(files.read({ ...place, path: 'new' }, asTab), 'not_found');

  const [worktree] = (await worktrees.list(workspaceId, asTab)).data;
  expect((await provider.getSession(sessionId, asTab)).worktree).toMatchObject({
    id: worktree.id,
    state: 'ready',
    cwdRelative: 'sub',
  });
  expect(await worktrees.inspect(workspaceId, worktree.id, asTab)).toMatchObject({
    worktree: { sessionId, baseCommit },
    canCleanup: false,
    cleanupBlocker: 'in_use',
  });
  await provider.lifecycle.submit('close', sessionId, command());
  rmSync(`${worktree.path}/sub/new`);
  expect(await worktrees.cleanup(workspaceId, worktree.id, command())).toEqual({
    ...worktree,
    state: 'removed',
    revision: 5,
  });
  expect((await provider.getSession(sessionId, asTab)).worktree.state).toBe('removed');
});

it("follows an agent's tasks, and changes its servers and extensions", async () => {
  const { tasks, extensions, mcpManagement } = provider;
  const { workspaceId } = await newWorkspace(stack);
  const text = script(ownTool('start', { session: 'web', command: 'echo up; cat' }));
  const { sessionId: id, turnId } = await provider.workspaceBinding.createSession(
    { workspaceId, text, approvalMode: 'yolo' },
    command(),
  );
  await ended(await stack.client.agent(id), turnId, 'completed');
  const [task] = (await tasks.list(id, asTab)).data;
  const { taskId } = task;
  expect(await tasks.get(id, taskId, asTab)).toMatchObject({
    sessionId: id,
    kind: 'background_shell',
    childSessionId: taskId,
    output: 'up\n',
  });
  const { data, nextCursor: after } = await tasks.listEvents(id, taskId, asTab);
  const cancel = await tasks.cancel.submit(id, taskId, command());
  expect(await tasks.cancel.query(id, taskId, cancel.operationId, asTab)).toEqual({
    ...cancel,
    type: 'task_cancel',
    taskId,
    status: 'completed',
  });
  expect([
    data.at(-1).text,
    (await tasks.listEvents(id, taskId, { ...asTab, after })).data.at(-1).type,
  ]).toEqual(['up\n', 'closed']);

  const settled = (ask) =>
    eventually('the operation', () =>
      ask().then((now) => !/pending|running/.test(now.operation.status) && now),
    );
  const { revision: expectedRevision, availableServers } = await mcpManagement.query(id, asTab);
  const added = await mcpManagement.submit(
    id,
    { action: 'add', serverId: availableServers[0].serverId, expectedRevision },
    command(),
  );
  const { servers } = await settled(() =>
    mcpManagement.operation(id, added.operation.operationId, asTab),
  );
  expect(added.operation).toMatchObject({
    action: 'add',
    serverId: servers[0].serverId,
    revision: expectedRevision + 1,
    state: 'settled',
  });
  expect(servers).toMatchObject([{ status: 'connected', state: 'enabled', serverRevision: '?' }]);
  expect(await provider.mcp.list(id, asTab)).toMatchObject({
    session_id: id,
    servers: [
      {
        server_id: servers[0].serverId,
        tools: servers[0].tools,
        resources: [],
        prompts: [],
        discovery: { tools: 'complete' },
      },
    ],
  });

  const manifest = {
    name: 'kit',
    skills: ['a'],
    mcpServers: { b: { use: 'loud', env: { BROKEN_WHILE: '${settings.fuse}' } } },
    settings: { fuse: { default: '/' } },
  };
  const { data: archive, packageDigest } = packageOf(manifest, {
    'a/SKILL.md': skillFile('a', ''),
  });
  expect(
    await extensions.publish(
      workspaceId,
      undefined,
      packageDigest,
      manifest,
      new Blob([archive]),
      command(),
    ),
  ).toMatchObject({ status: 'completed', replayed: false });
  const [entry] = (await extensions.list(workspaceId, asTab)).extensions;
  const { pin } = entry;
  expect(entry.manifest).toMatchObject({ name: 'kit', components: ['skills', 'mcp'], target: {} });
  expect(await extensions.package(workspaceId, pin, asTab)).toEqual({
    ...entry,
    manifest: { ...entry.manifest, ...manifest },
  });
  const { operationId } = (
    await extensions.apply(id, { expectedConfigRevision: 0, extensions: [pin] }, command())
  ).operation;
  expect(await settled(() => extensions.operation(id, operationId, asTab))).toMatchObject({
    sessionId: id,
    extensions: [],
    operation: { status: 'failed', state: 'recovery_required', mode: 'apply' },
  });
  const { revision } = await extensions.resume(id, operationId, true, asTab);
  const { settingsRevision } = await extensions.saveSettings(
    workspaceId,
    'kit',
    (await extensions.settings(workspaceId, 'kit', asTab)).revision,
    { fuse: 'none' },
    command(),
  );
  expect(await extensions.settings(workspaceId, 'kit', asTab)).toMatchObject({
    settingsRevision,
    configuredKeys: ['fuse'],
  });
  await extensions.apply(
    id,
    { expectedConfigRevision: revision, extensions: [{ ...pin, settingsRevision }] },
    command(),
  );
  expect((await settled(() => extensions.query(id, asTab))).extensions).toMatchObject([
    { settingsRevision: 1 },
  ]);
  expect(await provider.skills.list(id, asTab)).toEqual({
    skills: [{ name: 'a', description: 'About a.', extensionId: 'kit' }],
  });
});

describe('each capability flag matches whether its call succeeds', () => {
  const REJECTION_CODES = ['invalid_lifecycle', 'unsupported', 'turn_active', 'forbidden'];
  /** These calls change nothing that a capability depends on. */
  const HARMLESS_CALLS = ['canRename', 'actions', 'artifacts', 'tasks'];
  const submit = (id, input) =>
    provider.userMessages.command(id, { action: 'submit', text: 'x', input }, command());
  const change = (id, more) =>
    provider.approvalChange.submit(
      id,
      { approvalMode: 'yolo', expectedRevision: 0, ...more },
      command(),
    );
  const lifecycle = (kind) => (id) => provider.lifecycle.submit(kind, id, command());
  /** Treats `not_found` as success: the call was allowed, and only its target is missing. */
  const orAbsent = (calling) =>
    calling.catch((error) => (error.code === 'not_found' ? undefined : Promise.reject(error)));
  const unless = (succeeded) => succeeded || Promise.reject({ code: 'unsupported' });

  const CALLS = {
    canSend: (id) => provider.submitPrompt(id, { text: 'x' }, command()),
    async canCancel(id, { turnId, facts }) {
      await provider.cancel(id, turnId, command());
      return unless((await provider.getSession(id, asTab)).phase !== facts.phase);
    },
    canRename: (id) => provider.renameSession(id, 'x', command()),
    sessionClose: lifecycle('close'),
    sessionArchive: lifecycle('archive'),
    sessionUnarchive: (id) => provider.lifecycle.unarchive(id, command()),
    sessionDelete: lifecycle('delete'),
    actions: (sessionId) =>
      orAbsent(provider.actions.respond({ sessionId, actionId: 'x' }, 'allow', command())),
    queue: (id) => submit(id),
    artifacts: (id) => orAbsent(provider.toolResults.read(id, 'item_9', asTab)),
    modelChange: (id) =>
      provider.modelChange.submit(id, { modelId: 'large', expectedRevision: 0 }, command()),
    contextCompression: (id) =>
      provider.contextCompression.submit(id, { expectedCompactionRevision: 0 }, command()),
    approvalModeChange: (id) => change(id),
    planMode: (id) => change(id, { planMode: true }),
    inputAttachments: (id) => submit(id, [{ type: 'input_file', name: 'a', text: 'b' }]),
    imageAttachments: (id) =>
      submit(id, [{ type: 'input_image', mime_type: 'image/png', data: 'eA==' }]),
    async childAgents(id, agent) {
      if (agent.facts.activeTurnId) open(agent, 'go');
      await agent.wait();
      await turn(agent, script(ownTool('agent_start', { session: 'child', prompt: 'x' })));
      return unless((await provider.tasks.list(id, asTab)).data.length > 0);
    },
    tasks: (id) => provider.tasks.list(id, asTab),
    workspaceTurns: async (id, { facts }) => unless((await submit(id)) && facts.workspace),
    mcpManagement: (id) =>
      provider.mcpManagement.submit(
        id,
        { action: 'add', serverId: 'loud', expectedRevision: 0 },
        command(),
      ),
    extensions: (id) =>
      provider.extensions.apply(id, { expectedConfigRevision: 0, extensions: [] }, command()),
  };

  const given = { text: 'x', approvalMode: 'yolo' };
  const afterTurn = async (creating) => creating.then(async (agent) => (await ended(agent), agent));
  const STATES = {
    'in a workspace, idle': async () => afterTurn((await newWorkspace(stack)).agent(given)),
    async 'in mid-turn'() {
      const agent = await newAgent(stack, { ...given, text: script({ say: 'x' }, { gate: 'go' }) });
      await nextEvent(agent, 'assistant_delta');
      return agent;
    },
    'with an agent that has few features': () =>
      afterTurn(newAgent(stack, { ...given, quirks: 'bare' })),
    async 'at the maximum nesting depth'() {
      const parent = await afterTurn(
        newAgent(stack, {
          ...given,
          text: script(ownTool('agent_start', { session: 'child', prompt: 'x' })),
        }),
      );
      const child = await stack.client.agent((await parent.call('task.list', {})).tasks[0].taskId);
      return Object.assign(child, { turnId: (await child.wait()).outcome.turnId, parent });
    },
    async archived() {
      const agent = await STATES['in a workspace, idle']();
      await agent.close();
      await agent.call('session.archive', {});
      return agent;
    },
    async closed() {
      const agent = await STATES['in a workspace, idle']();
      await agent.close();
      return agent;
    },
  };

  it.each(Object.keys(STATES))('%s', async (state) => {
    const [advertised, succeeded] = [{}, {}];
    let agent;
    const discard = async () => {
      // The call under test may have deleted the session already.
      await (agent?.parent ?? agent)?.delete().catch(() => {});
      agent = undefined;
    };
    // Most calls change the session, so each flag gets a new one unless the last call changed
    // nothing. At the maximum depth only one flag differs.
    for (const flag of state === 'at the maximum nesting depth'
      ? ['childAgents']
      : Object.keys(CALLS)) {
      agent ??= await STATES[state]();
      let unchanged = HARMLESS_CALLS.includes(flag);
      await agent.refresh();
      const { capabilities } = await provider.getSession(agent.id, asTab);
      expect(Object.keys(capabilities)).toEqual(Object.keys(CALLS));
      advertised[flag] = capabilities[flag];
      succeeded[flag] = await CALLS[flag](agent.id, agent).then(
        () => true,
        (error) => {
          // Only the supervisor's rejections are Errors. `unless` rejects after its call has run.
          unchanged ||= error instanceof Error;
          return REJECTION_CODES.includes(error.code) ? false : error;
        },
      );
      if (!unchanged) await discard();
    }
    await discard();
    expect(succeeded).toEqual(advertised);
  });
});

it('forwards the "always" option, and converts every kind of event', async () => {
  const { id, turnId, agent } = await startSession(
    script(shell('make'), shell('make'), ...EVERYTHING),
  );
  await asked(agent);
  const [action] = await provider.actions.listPending(id, asTab);
  expect(action.options.at(-1)).toEqual({ id: 'always', label: `Always allow ${action.rules[0]}` });
  await provider.actions.respond(action, 'always', command());
  await ended(agent, turnId, 'completed');
  const { events } = await provider.getTranscript(id, asTab);
  expect(events.map(({ data }) => data.toolName)).toEqual(
    expect.arrayContaining(['todo_write', 'plan', 'image', 'link', 'warning']),
  );
  expect(events.at(-1).data).toMatchObject({ stopReason: 'max_tokens' });
});

it('the tests above have called every member', () => {
  expect([...called].sort()).toEqual(members.sort());
});

it('follows events across an outage, and reports each reconnection', async () => {
  const own = await ownStack({ settings });
  const withoutRetries = createManagedAgentProvider(await own.connect({ retryForMs: 0 }), {
    agentId: 'scripted',
  });
  const agent = await own.client.createAgent({ agentId: 'scripted', cwd: own.scratch.user });
  let connections = 0;
  const following = collect(
    withoutRetries.subscribeEvents(agent.id, { ...asTab, onEstablished: () => connections++ }),
  );
  await eventually('a connection', () => connections === 1);
  await own.restartSupervisor();
  await eventually('another', () => connections === 2);
  await ended(agent, await agent.prompt('after'));
  await agent.close();
  expect((await following).filter(({ type }) => type === 'assistant_delta')).toMatchObject([
    { data: { text: 'after' } },
  ]);
});
