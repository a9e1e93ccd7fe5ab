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
const look = { clientId: 'tab' };
const command = (idempotencyKey = String(Math.random())) => ({ ...look, idempotencyKey });
const called = new Set();
let provider, members;

/** Notes each member that is called. */
function watched(object, prefix = '') {
  return Object.fromEntries(
    Object.entries(object).map(([name, value]) => {
      if (typeof value === 'object') return [name, watched(value, `${prefix}${name}.`)];
      if (typeof value !== 'function') return [name, value];
      members.push(prefix + name);
      return [name, (...args) => (called.add(prefix + name), value(...args))];
    }),
  );
}

beforeAll(() => {
  members = [];
  provider = watched(
    createManagedAgentProvider(stack.client, { agentId: 'scripted', cwd: stack.scratch.user }),
  );
});

async function begin(text) {
  const { sessionId: id, turnId } = await provider.createSession({ text }, command());
  return { id, turnId, agent: await stack.client.agent(id) };
}

it('runs a turn with an approval, and gives its events, its transcript and its tool', async () => {
  const { id, turnId, agent } = await begin(
    script({ say: 'a' }, { say: 'b' }, shell('cat', { output: 400_000 })),
  );
  const heard = [];
  const following = collect(
    provider.subscribeEvents(id, {
      ...look,
      onEstablished: () => heard.push('established'),
      onAlive: () => heard.push('alive'),
    }),
  );
  await asked(agent);
  const [action] = await provider.actions.listPending(id, { ...look, includeChildren: true });
  await failsWith(
    provider.actions.respond(action, 'perhaps', command()),
    'invalid_request',
    'optionId',
  );
  await provider.actions.respond(action, 'allow', command());
  await ended(agent, turnId, 'completed');

  const { events, lastEventId } = await provider.getTranscript(id, look);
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
  const newest = await provider.getTranscript(id, { ...look, limit: 1 });
  expect(
    (await provider.getTranscript(id, { ...look, before: newest.olderCursor })).events,
  ).toEqual(events.slice(0, -1));
  expect(await provider.exportSnapshot(id, look)).toMatchObject({
    items: { length: 4 },
    nextCursor: null,
    hasMore: false,
  });
  expect(await provider.toolDetails.get(id, action.itemId, look)).toMatchObject({
    input: { command: 'cat' },
    truncated: true,
  });
  expect((await provider.toolResults.read(id, action.itemId, look)).length).toBe(800_000);
  expect(
    Buffer.from(
      await provider.toolResults.read(id, action.itemId, { ...look, offset: 2, length: 4 }),
    ).toString(),
  ).toBe('éé');
  const { toolResults } = provider;
  const [artifact] = (await toolResults.getResult(id, action.itemId, look)).result.artifacts;
  expect(artifact).toMatchObject({
    session_id: id,
    byte_length: 800_000,
    availability: 'available',
  });
  const readable = { artifact, access: { can_read_content: true } };
  expect(await toolResults.getArtifact(id, artifact.id, look)).toEqual(readable);
  expect(await toolResults.listArtifacts(id, look)).toEqual({
    data: [readable],
    nextCursor: null,
    hasMore: false,
  });
  expect(await toolResults.readRange(artifact, 799_998, 65_536, look)).toEqual(
    new TextEncoder().encode('é'),
  );
  expect(toolResults.canDownload).toBe(false);
  await failsWith(toolResults.downloadArtifact(artifact, look), 'unsupported');

  await provider.lifecycle.submit('close', id, command());
  const all = await following;
  expect([all[0].type, all.at(-1).type, heard.slice(0, 3)]).toEqual([
    'accepted',
    'runtime_released',
    ['established', 'alive', 'alive'],
  ]);
  expect(await collect(provider.subscribeEvents(id, { ...look, lastEventId }))).toEqual([
    all.at(-1),
  ]);
});

it('cancels, queues and recovers', async () => {
  const { id, turnId, agent } = await begin(script({ gate: 'never' }));
  await provider.userMessages.command(id, { action: 'submit', text: 'later' }, command());
  const { operationId } = await provider.cancel(id, turnId, command());
  await ended(agent, turnId, 'cancelled');
  expect(await provider.queryCancelOperation(id, operationId, look)).toEqual({
    operationId,
    sessionId: id,
    type: 'cancel',
    status: 'completed',
    replayed: false,
    admissionStage: 'harness_confirmed',
    deliveryState: 'confirmed',
  });
  expect(await provider.userMessages.query(id, look)).toMatchObject({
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
    await provider.recovery.query(id, look),
    await provider.recovery.recheck(id, next.turnId, look),
  ]).toMatchObject([recovery, recovery]);
});

it('changes the approval mode and the model, and compresses', async () => {
  const { id, turnId, agent } = await begin('first');
  await ended(agent, turnId);
  expect(await provider.approvalChange.queryOptions(id, look)).toMatchObject({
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
  expect(await provider.modelChange.queryOptions(id, look)).toMatchObject({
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
      (await provider.contextCompression.query(id, operationId, look)).compactionRevision === 1,
  );
  expect(await provider.contextCompression.query(id, operationId, look)).toMatchObject({
    ...compression,
    status: 'completed',
    outcome: 'compressed',
  });
});

it('lists, renames, archives and deletes sessions, and only those of agents', async () => {
  const [{ id }, terminal] = [await begin('x'), await stack.sh('cat', { title: 'a needle too' })];
  expect(await provider.renameSession(id, 'A needle', command())).toEqual({
    displayName: 'A needle',
  });
  expect((await provider.listSessions({ ...look, titleQuery: 'needle' })).sessions).toMatchObject([
    { sessionId: id, lifecycleStatus: 'active' },
  ]);
  const { nextCursor: cursor } = await provider.listSessions({ ...look, limit: 1 });
  expect((await provider.listSessions({ ...look, cursor })).sessions).toHaveLength(3);
  await failsWith(provider.getSession(terminal.id, look), 'unsupported');
  for (const kind of ['close', 'archive'])
    expect(await provider.lifecycle.submit(kind, id, command())).toMatchObject({
      type: kind,
      status: 'completed',
    });
  expect(await provider.getSession(id, look)).toMatchObject({
    lifecycleStatus: 'archived',
    capabilities: { canSend: false, sessionUnarchive: true },
  });
  expect((await provider.lifecycle.unarchive(id, command())).lifecycleStatus).toBe('closed');
  const { operationId } = await provider.lifecycle.submit('delete', id, command());
  expect((await provider.lifecycle.query(id, operationId, look)).status).toBe('completed');
});

it('registers a workspace, works on its files, and gives sessions worktrees', async () => {
  const {
    workspaceBinding: binding,
    workspaceFiles: files,
    sessionWorktrees: worktrees,
  } = provider;
  const path = mkdtempSync(stack.scratch.path('repo-'));
  git(path, 'init', '-qb', 'main');
  const baseCommit = commitAll(path, { '.gitignore': 'received\nhistory-*\n', 'sub/file': 'old' });
  const [{ nodeId }] = (await binding.registration.listNodes(look)).data;
  expect(await binding.registration.checkDirectory({ nodeId, path }, look)).toEqual({
    nodeId,
    canonicalPath: path,
    platform: 'linux',
  });
  const registered = await binding.registration.create(
    { nodeId, path, displayName: 'repo' },
    command(),
  );
  const { workspaceId } = registered;
  expect(await binding.registration.query(registered.operationId, look)).toEqual({
    ...registered,
    type: 'workspace_create',
    status: 'completed',
  });
  const part = await binding.createWorkspace(
    { displayName: 'part', localPath: `${path}/sub` },
    command(),
  );
  const first = await binding.list({ ...look, limit: 1 });
  expect([first.data, (await binding.list({ ...look, cursor: first.nextCursor })).data]).toEqual([
    [part],
    [await binding.get(workspaceId, look)],
  ]);
  expect(part).toMatchObject({ state: 'active', canCreateSession: true });
  for (const request of [{ workspaceId, cwdRelative: '.' }, { localPath: path }])
    expect(await binding.directories(request, look)).toEqual({
      root: path,
      cwdRelative: '.',
      truncated: false,
      directories: [{ name: 'sub', cwdRelative: 'sub' }],
    });
  expect(await binding.getSessionOptions(binding.agentId, look)).toMatchObject({
    ...{ approvalMode: 'default', availableApprovalModes: ['default', 'auto-edit', 'yolo'] },
    ...{
      planModeSupported: true,
      inputAttachments: true,
      skillsSupported: true,
      modelSelectionSupported: true,
    },
  });

  const place = { workspaceId, cwdRelative: 'sub' };
  expect(await worktrees.options(place, look)).toEqual({
    supported: true,
    baseCommit,
    currentBranch: 'main',
    branches: ['main'],
  });
  const { sessionId } = await binding.createEmpty({ ...place, worktree: {} }, command());
  const { scopeRevision, entries } = await files.query({ sessionId, directory: '.' }, look);
  expect(entries).toEqual([{ path: 'file', name: 'file', kind: 'file' }]);
  const uploaded = await files.upload(
    { sessionId, path: 'new', expectedScopeRevision: scopeRevision, uploadId: 'u' },
    new Blob(['é']),
    look,
  );
  expect(await files.queryUpload('u', look)).toEqual({
    ...uploaded,
    sizeBytes: 2,
    state: 'completed',
  });
  expect(await files.read({ sessionId, path: 'new' }, look)).toMatchObject({
    scopeRevision,
    text: 'é',
    byteLength: 2,
    sha256: uploaded.sha256,
  });
  await failsWith(files.read({ ...place, path: 'new' }, look), 'not_found');

  const [worktree] = (await worktrees.list(workspaceId, look)).data;
  expect((await provider.getSession(sessionId, look)).worktree).toMatchObject({
    id: worktree.id,
    state: 'ready',
    cwdRelative: 'sub',
  });
  expect(await worktrees.inspect(workspaceId, worktree.id, look)).toMatchObject({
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
  expect((await provider.getSession(sessionId, look)).worktree.state).toBe('removed');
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
  const [task] = (await tasks.list(id, look)).data;
  const { taskId } = task;
  expect(await tasks.get(id, taskId, look)).toMatchObject({
    sessionId: id,
    kind: 'background_shell',
    childSessionId: taskId,
    output: 'up\n',
  });
  const { data, nextCursor: after } = await tasks.listEvents(id, taskId, look);
  const cancel = await tasks.cancel.submit(id, taskId, command());
  expect(await tasks.cancel.query(id, taskId, cancel.operationId, look)).toEqual({
    ...cancel,
    type: 'task_cancel',
    taskId,
    status: 'completed',
  });
  expect([
    data.at(-1).text,
    (await tasks.listEvents(id, taskId, { ...look, after })).data.at(-1).type,
  ]).toEqual(['up\n', 'closed']);

  const settled = (ask) =>
    eventually('the operation', () =>
      ask().then((now) => !/pending|running/.test(now.operation.status) && now),
    );
  const { revision: expectedRevision, availableServers } = await mcpManagement.query(id, look);
  const added = await mcpManagement.submit(
    id,
    { action: 'add', serverId: availableServers[0].serverId, expectedRevision },
    command(),
  );
  const { servers } = await settled(() =>
    mcpManagement.operation(id, added.operation.operationId, look),
  );
  expect(added.operation).toMatchObject({
    action: 'add',
    serverId: servers[0].serverId,
    revision: expectedRevision + 1,
    state: 'settled',
  });
  expect(servers).toMatchObject([{ status: 'connected', state: 'enabled', serverRevision: '?' }]);
  expect(await provider.mcp.list(id, look)).toMatchObject({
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
  const [entry] = (await extensions.list(workspaceId, look)).extensions;
  const { pin } = entry;
  expect(entry.manifest).toMatchObject({ name: 'kit', components: ['skills', 'mcp'], target: {} });
  expect(await extensions.package(workspaceId, pin, look)).toEqual({
    ...entry,
    manifest: { ...entry.manifest, ...manifest },
  });
  const { operationId } = (
    await extensions.apply(id, { expectedConfigRevision: 0, extensions: [pin] }, command())
  ).operation;
  expect(await settled(() => extensions.operation(id, operationId, look))).toMatchObject({
    sessionId: id,
    extensions: [],
    operation: { status: 'failed', state: 'recovery_required', mode: 'apply' },
  });
  const { revision } = await extensions.resume(id, operationId, true, look);
  const { settingsRevision } = await extensions.saveSettings(
    workspaceId,
    'kit',
    (await extensions.settings(workspaceId, 'kit', look)).revision,
    { fuse: 'none' },
    command(),
  );
  expect(await extensions.settings(workspaceId, 'kit', look)).toMatchObject({
    settingsRevision,
    configuredKeys: ['fuse'],
  });
  await extensions.apply(
    id,
    { expectedConfigRevision: revision, extensions: [{ ...pin, settingsRevision }] },
    command(),
  );
  expect((await settled(() => extensions.query(id, look))).extensions).toMatchObject([
    { settingsRevision: 1 },
  ]);
  expect(await provider.skills.list(id, look)).toEqual({
    skills: [{ name: 'a', description: 'About a.', extensionId: 'kit' }],
  });
});

describe('each flag of the capabilities agrees with its call', () => {
  const REFUSALS = ['invalid_lifecycle', 'unsupported', 'turn_active', 'forbidden'];
  const submit = (id, input) =>
    provider.userMessages.command(id, { action: 'submit', text: 'x', input }, command());
  const change = (id, more) =>
    provider.approvalChange.submit(
      id,
      { approvalMode: 'yolo', expectedRevision: 0, ...more },
      command(),
    );
  const lifecycle = (kind) => (id) => provider.lifecycle.submit(kind, id, command());
  /** For a call that would be taken if only what it names existed. */
  const orAbsent = (calling) =>
    calling.catch((error) => (error.code === 'not_found' ? undefined : Promise.reject(error)));
  const unless = (did) => did || Promise.reject({ code: 'unsupported' });

  const CALLS = {
    canSend: (id) => provider.submitPrompt(id, { text: 'x' }, command()),
    async canCancel(id, { turnId, facts }) {
      await provider.cancel(id, turnId, command());
      return unless((await provider.getSession(id, look)).phase !== facts.phase);
    },
    canRename: (id) => provider.renameSession(id, 'x', command()),
    sessionClose: lifecycle('close'),
    sessionArchive: lifecycle('archive'),
    sessionUnarchive: (id) => provider.lifecycle.unarchive(id, command()),
    sessionDelete: lifecycle('delete'),
    actions: (sessionId) =>
      orAbsent(provider.actions.respond({ sessionId, actionId: 'x' }, 'allow', command())),
    queue: (id) => submit(id),
    artifacts: (id) => orAbsent(provider.toolResults.read(id, 'item_9', look)),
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
      return unless((await provider.tasks.list(id, look)).data.length > 0);
    },
    tasks: (id) => provider.tasks.list(id, look),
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
  const rested = async (creating) => creating.then(async (agent) => (await ended(agent), agent));
  const STATES = {
    'in a workspace, at rest': async () => rested((await newWorkspace(stack)).agent(given)),
    async 'in mid-turn'() {
      const agent = await newAgent(stack, { ...given, text: script({ say: 'x' }, { gate: 'go' }) });
      await nextEvent(agent, 'assistant_delta');
      return agent;
    },
    'of an agent that can do little': () => rested(newAgent(stack, { ...given, quirks: 'bare' })),
    async 'at the greatest depth'() {
      const parent = await rested(
        newAgent(stack, {
          ...given,
          text: script(ownTool('agent_start', { session: 'child', prompt: 'x' })),
        }),
      );
      const child = await stack.client.agent((await parent.call('task.list', {})).tasks[0].taskId);
      return Object.assign(child, { turnId: (await child.wait()).outcome.turnId, parent });
    },
    async archived() {
      const agent = await STATES['in a workspace, at rest']();
      await agent.close();
      await agent.call('session.archive', {});
      return agent;
    },
    async closed() {
      const agent = await STATES['in a workspace, at rest']();
      await agent.close();
      return agent;
    },
  };

  it.each(Object.keys(STATES))('%s', async (state) => {
    const [said, did] = [{}, {}];
    // Each call gets a session of its own, since most change it. For a child, only one flag differs.
    for (const flag of state === 'at the greatest depth' ? ['childAgents'] : Object.keys(CALLS)) {
      const agent = await STATES[state]();
      await agent.refresh();
      const { capabilities } = await provider.getSession(agent.id, look);
      expect(Object.keys(capabilities)).toEqual(Object.keys(CALLS));
      said[flag] = capabilities[flag];
      did[flag] = await CALLS[flag](agent.id, agent).then(
        () => true,
        (error) => (REFUSALS.includes(error.code) ? false : error),
      );
      await (agent.parent ?? agent).delete().catch(() => {});
    }
    expect(did).toEqual(said);
  });
});

it('passes on the option "always", and the events of a whole conversation', async () => {
  const { id, turnId, agent } = await begin(script(shell('make'), shell('make'), ...EVERYTHING));
  await asked(agent);
  const [action] = await provider.actions.listPending(id, look);
  expect(action.options.at(-1)).toEqual({ id: 'always', label: `Always allow ${action.rules[0]}` });
  await provider.actions.respond(action, 'always', command());
  await ended(agent, turnId, 'completed');
  const { events } = await provider.getTranscript(id, look);
  expect(events.map(({ data }) => data.toolName)).toEqual(
    expect.arrayContaining(['todo_write', 'plan', 'image', 'link', 'warning']),
  );
  expect(events.at(-1).data).toMatchObject({ stopReason: 'max_tokens' });
});

it('has had every member called by the tests above', () => {
  expect([...called].sort()).toEqual(members.sort());
});

it('follows events across an outage, and says when it is connected again', async () => {
  const own = await ownStack({ settings });
  const hasty = createManagedAgentProvider(await own.connect({ retryForMs: 0 }), {
    agentId: 'scripted',
  });
  const agent = await own.client.createAgent({ agentId: 'scripted', cwd: own.scratch.user });
  let connections = 0;
  const following = collect(
    hasty.subscribeEvents(agent.id, { ...look, onEstablished: () => connections++ }),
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
