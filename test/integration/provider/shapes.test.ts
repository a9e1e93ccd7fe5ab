// The exact shapes that Qwen Code's panel reads from the provider, and sends to it.
import { writeFileSync } from 'node:fs';
import { createManagedAgentProvider } from 'holdfast/provider';
import { beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import {
  EVERYTHING,
  form,
  plan,
  ranCommand,
  SETUP_FORM,
  write,
} from '../cli/conversation-steps.js';
import {
  agentsSetting,
  asked,
  ended,
  nextEvent,
  own,
  script,
  serversSetting,
  shell,
} from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { collect, failsWith } from '../../support/sessions.js';
import {
  newRepository,
  newWorkspace,
  newWorktree,
  publish,
  sha256,
  skillFile,
} from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting(), MCP_SERVERS: serversSetting() } });
const asTab = { clientId: 'tab' };
const command = () => ({ ...asTab, idempotencyKey: String(Math.random()) });
const FILE = { type: 'input_file', name: 'notes.txt', mime_type: 'text/plain', text: 'noted' };
let provider;

beforeAll(() => {
  provider = createManagedAgentProvider(stack.client, {
    agentId: 'scripted',
    cwd: stack.scratch.user,
  });
});

async function startSession(text, more) {
  const { sessionId: id, turnId } = await provider.workspaceBinding.createSession(
    { text, ...more },
    command(),
  );
  return { id, turnId, agent: await stack.client.agent(id) };
}

async function dataOf(id, wanted) {
  const { events } = await provider.getTranscript(id, asTab);
  return events.flatMap(({ type, data }) => (type === wanted ? data : []));
}

async function card(id, agent) {
  await asked(agent);
  return (await provider.actions.listPending(id, asTab))[0];
}

const press = (action, label) =>
  provider.actions.respond(
    action,
    action.options.find((each) => each.label === label).id,
    command(),
  );

// Must run first, since Holdfast learns an agent's models from its first session.
it('lets a preset choose the model of an agent that has never run', async () => {
  const supported = async (modelPresets) => {
    const { workspaceBinding } = createManagedAgentProvider(stack.client, {
      agentId: 'scripted',
      modelPresets,
    });
    return (await workspaceBinding.getSessionOptions('scripted', asTab)).modelSelectionSupported;
  };
  expect([await supported([]), await supported([{ label: 'Large', modelId: 'large' }])]).toEqual([
    false,
    true,
  ]);
});

it('returns a prompt as blocks, and does not duplicate text that is sent with attachments', async () => {
  const { id, agent } = await startSession('hello', {
    input: [{ type: 'text', text: 'hello\n\nFiles' }, FILE],
  });
  await ended(agent);
  await provider.submitPrompt(
    id,
    { text: 'one', input: [{ type: 'input_text', text: 'one more' }] },
    command(),
  );
  expect((await dataOf(id, 'accepted')).map(({ prompt }) => prompt)).toEqual([
    [
      { type: 'text', text: 'hello\n\nFiles' },
      { type: 'text', text: '[Attached: notes.txt]' },
    ],
    [{ type: 'text', text: 'one\n\none more' }],
  ]);
});

it("returns a tool's input, output and result, and marks truncated output", async () => {
  const steps = [shell('small'), shell('large', { output: 5000 })];
  const { id, turnId, agent } = await startSession(script(...steps), { approvalMode: 'yolo' });
  await ended(agent);
  expect((await dataOf(id, 'tool_started')).map(({ input }) => input)).toEqual([
    { command: 'small' },
    { command: 'large' },
  ]);
  const [small, large] = await dataOf(id, 'tool_completed');
  expect([small.output, small.truncated, large.truncated]).toEqual(['done', false, true]);
  expect(small.result).toMatchObject({
    ...{ session_id: id, turn_id: turnId, item_id: small.itemId, projection_revision: 1 },
    ...{ execution_status: 'success', delivery_status: 'committed', artifacts: [] },
  });
  const first = await provider.toolResults.listArtifacts(id, { ...asTab, limit: 1 });
  const second = await provider.toolResults.listArtifacts(id, {
    ...asTab,
    cursor: first.nextCursor,
  });
  expect([first, second]).toMatchObject([
    { data: [{ artifact: { id: large.itemId } }], hasMore: true },
    { data: [{ artifact: { id: small.itemId } }], hasMore: false },
  ]);
});

it('shows a long edit in full on its card, and resumes a subscription between the row and its action', async () => {
  const content = `${'line\n'.repeat(3000)}the end\n`;
  const { id, agent } = await startSession(script(write('long.txt', content)));
  const action = await card(id, agent);
  const { events } = await provider.getTranscript(id, asTab);
  const [row, requested] = events.slice(-2);
  expect(row).toMatchObject({
    ...{ id: requested.id - 0.5, type: 'tool_requested' },
    data: {
      toolCallId: action.functionCallId,
      input: { content, diff: expect.arrayContaining(['+the end']) },
    },
  });
  expect(JSON.parse(action.inputPreview.text)).toEqual({
    toolName: 'write_file',
    input: row.data.input,
  });
  await provider.actions.respond(action, 'deny', command());
  await ended(agent);
  expect((await dataOf(id, 'tool_completed'))[0].result.execution_status).toBe('not_started');
  await agent.close();
  const resumed = await collect(provider.subscribeEvents(id, { ...asTab, lastEventId: row.id }));
  expect(resumed[0]).toEqual(requested);
});

it("uses the panel's tool name for a plan", async () => {
  const { id, agent } = await startSession(script(plan('# Steps')), { planMode: true });
  expect(JSON.parse((await card(id, agent)).inputPreview.text)).toEqual({
    toolName: 'exit_plan_mode',
    input: { plan: '# Steps' },
  });
  expect(await provider.getSession(id, asTab)).toMatchObject({
    planModeSupported: true,
    recovery: { state: 'ready', nextTurnAllowed: false },
  });
});

it('asks a form one card at a time, and submits it after the last', async () => {
  const { db, checks, tls, note } = SETUP_FORM.ask.params.requestedSchema.properties;
  const { id, agent } = await startSession(
    script(form('Set up', { db, checks, tls, note }, ['db'])),
  );
  const ids = new Set();
  for (const label of ['SQLite', 'types', 'No', 'Skip']) {
    const action = await card(id, agent);
    ids.add(action.actionId);
    expect(action.inputPreview.text).toContain(`(${ids.size} of 4)`);
    await press(action, label);
  }
  expect(JSON.parse((await ended(agent)).text)).toEqual({
    action: 'accept',
    content: { db: 'lite', checks: ['types'], tls: false },
  });
});

it('returns a whole form, accepts all its answers at once, and shows them afterwards', async () => {
  const { id, agent } = await startSession(script(SETUP_FORM));
  const action = await card(id, agent);
  expect(action).toMatchObject({
    ...{ kind: 'question', createdAt: action.requestedAt },
    questions: [
      {
        ...{ id: 'db', prompt: 'Set the service up: Database', required: true, allowText: false },
        options: [{ label: 'Postgres', description: 'A server' }, { label: 'SQLite' }],
      },
      { id: 'checks', multiple: true },
      { id: 'port', prompt: 'Port (a number)', options: [], allowText: true },
      { id: 'tls', multiple: false, options: [{ label: 'Yes' }, { label: 'No' }] },
      { id: 'note', required: false, allowText: true },
    ],
  });
  expect((await provider.getSession(id, asTab)).phase).toBe('agent_running');
  const [db, checks, , tls] = action.questions;
  const pick = ({ id, options }, ...places) => ({
    questionId: id,
    optionIds: places.map((at) => options[at].id),
  });
  const respond = (...answers) =>
    provider.actions.respond(action, { kind: 'question', answers }, command());
  const port = (text) => ({ questionId: 'port', text });
  await failsWith(respond(pick(db, 1), port('eighty')), 'invalid_request', 'takes a number');
  await failsWith(respond(pick(db, 0, 1), port('8080')), 'invalid_request', 'one answer');
  await respond(pick(db, 1), pick(checks, 0, 2), port('8080'), pick(tls, 1), {
    questionId: 'note',
  });
  expect(JSON.parse((await ended(agent)).text).content).toEqual({
    ...{ db: 'lite', checks: ['lint', 'tests'], port: 8080, tls: false },
  });
  const { questions } = (await dataOf(id, 'tool_requested')).at(-1).input;
  expect(questions.map(({ answer }) => answer)).toEqual([
    'SQLite',
    'lint, tests',
    '8080',
    'No',
    undefined,
  ]);
  expect((await dataOf(id, 'tool_completed'))[0].result).toBeUndefined();
  const { items } = await provider.exportSnapshot(id, asTab);
  expect(items.find(({ type }) => type === 'question').content[1].text).toBe('Database: SQLite');
});

it("leaves long arguments to toolDetails, and returns an edit's diff and a command's failure", async () => {
  const long = 'x'.repeat(3000);
  const steps = [shell(long), write('b.txt', 'one\n'), ranCommand('make', 'no rule', 2)];
  const { id, agent } = await startSession(script(...steps), { approvalMode: 'yolo' });
  await ended(agent);
  const [started] = await dataOf(id, 'tool_started');
  expect(started.input).toBeUndefined();
  expect((await provider.toolDetails.get(id, started.itemId, asTab)).input).toEqual({
    command: long,
  });
  const [, edit, make] = await dataOf(id, 'tool_completed');
  expect(edit.input).toMatchObject({
    file_path: 'b.txt',
    patch: expect.stringContaining('\n+one\n'),
  });
  expect(make.result.execution_status).toBe('error');
});

it('returns a question mark for values that Holdfast does not report', async () => {
  const workspace = await newWorkspace(stack);
  const { workspaceId } = workspace;
  await publish(workspace, { name: 'kit', skills: ['a'] }, { 'a/SKILL.md': skillFile('a', '') });
  expect((await provider.extensions.list(workspaceId, asTab)).extensions).toMatchObject([
    { byteLength: '?', manifest: { target: { platform: '?', arch: '?' } } },
  ]);
  const steps = [shell('small'), shell('large', { output: 40_000 })];
  const { id, agent } = await startSession(script(...steps), { approvalMode: 'yolo' });
  await ended(agent);
  const { data } = await provider.toolResults.listArtifacts(id, asTab);
  expect(data.map(({ artifact }) => [artifact.byte_length, artifact.sha256])).toEqual([
    [80_000, '?'],
    [4, sha256('done')],
  ]);
  const change = { action: 'add', serverId: 'loud', expectedRevision: 0 };
  expect(
    (await provider.mcpManagement.submit(id, change, command())).availableServers[0],
  ).toMatchObject({
    ...{ transport: '?', serverRevision: '?', definitionDigest: '?' },
  });
  expect((await provider.mcp.list(id, asTab)).servers[0].tools[0].input_schema).toEqual({
    $comment: expect.stringContaining('does not report'),
  });
});

it("lists a workspace's worktrees once for a page of sessions", async () => {
  const repository = await newRepository(stack);
  for (let count = 0; count < 2; count++) await newWorktree(repository);
  const call = vi.spyOn(stack.client, 'call');
  onTestFinished(() => call.mockRestore());
  const { sessions } = await provider.listSessions(asTab);
  expect(sessions.flatMap(({ worktree }) => worktree?.state ?? [])).toEqual(['ready', 'ready']);
  expect(call.mock.calls.filter(([method]) => method === 'worktree.list')).toHaveLength(1);
});

it('offers only a decline button for a form that needs typed input', async () => {
  const { id, agent } = await startSession(script(SETUP_FORM));
  expect(await card(id, agent)).toMatchObject({
    options: [{ id: 'deny' }],
    inputPreview: { text: expect.stringContaining('console') },
  });
});

it('shows a to-do list, a plan and an image as tool calls', async () => {
  const { id, agent } = await startSession(script(...EVERYTHING));
  await ended(agent);
  const rows = Object.fromEntries(
    (await dataOf(id, 'tool_completed')).map((row) => [row.toolName, row]),
  );
  expect(rows.todo_write.input.todos[1]).toEqual({
    id: '2',
    content: 'Build',
    status: 'in_progress',
  });
  expect(JSON.parse(rows.todo_write.todoSnapshot)).toEqual(rows.todo_write.input.todos);
  expect(rows.plan.output).toBe('# Steps\n1. Fix it');
  expect(await provider.toolDetails.get(id, rows.todo_write.itemId, asTab)).toEqual({
    input: null,
    output: null,
    truncated: false,
  });
  expect(
    (await provider.toolResults.getResult(id, rows.image.itemId, asTab)).result.artifacts,
  ).toMatchObject([{ media_type: 'image/png', byte_length: 7 }]);
  expect((await provider.getSession(id, asTab)).modelContext.modelId).toEqual(expect.any(String));
});

it('lists a running follow-up as claimed, and rejects an edit that would lose content', async () => {
  const { id, agent } = await startSession('first');
  await ended(agent);
  const send = (change) =>
    provider.userMessages.command(id, change, { idempotencyKey: String(Math.random()) });
  const text = (text) => ({ type: 'input_text', text });
  for (const input of [
    [text(script({ gate: 'never' }))],
    [text('a')],
    [text('b'), FILE],
    [text('c'.repeat(5000))],
  ])
    await send({ action: 'submit', input });
  const [running, plain, ...partial] = (await provider.userMessages.query(id, asTab)).messages;
  expect([running.state, partial[0].input[1]]).toEqual([
    'claimed',
    { type: 'resource', text: '[Attached: notes.txt]' },
  ]);
  const edit = ({ id: messageId, revision }) =>
    send({ action: 'edit', messageId, expectedRevision: revision, input: [text('new')] });
  expect((await edit(plain)).messages[1].input).toEqual([{ type: 'text', text: 'new' }]);
  for (const message of partial) await failsWith(edit(message), 'unsupported', 'Withdraw');
});

it("reports a new session's model and approval mode at once", async () => {
  const { id } = await startSession('x', { modelId: 'large', approvalMode: 'auto-edit' });
  expect(await provider.getSession(id, asTab)).toMatchObject({
    initialApprovalMode: 'auto-edit',
    modelSelection: { modelId: 'large' },
  });
});

it("throws the front end's error class, with its codes", async () => {
  class HttpError extends Error {
    constructor(status, code, message) {
      super(message);
      Object.assign(this, { status, code });
    }
  }
  const { id, agent } = await startSession('x');
  await ended(agent);
  const { approvalChange, modelChange, workspaceBinding } = createManagedAgentProvider(
    stack.client,
    { agentId: 'scripted', errorClass: HttpError },
  );
  const errors = await Promise.all(
    [
      approvalChange.submit(id, { approvalMode: 'yolo', expectedRevision: 7 }, command()),
      modelChange.submit(id, { modelId: 'none', expectedRevision: 0 }, command()),
      workspaceBinding.createWorkspace(
        { displayName: 'x', localPath: `${stack.scratch.user}/absent` },
        command(),
      ),
      workspaceBinding.createEmpty(
        { skills: [{ name: 'a', description: 'A.', body: '', model_invocable: false }] },
        command(),
      ),
    ].map((call) => call.catch((error) => error)),
  );
  expect(errors.map((error) => [error instanceof HttpError, error.status, error.code])).toEqual([
    [true, 409, 'approval_selection_conflict'],
    [true, 400, 'unsupported_model'],
    [true, 400, 'invalid_local_directory'],
    [true, 400, 'unsupported'],
  ]);
});

it('sets a 4xx status on a rejected call', async () => {
  const { id } = await startSession(script({ gate: 'never' }));
  const gone = `agent_${'0'.repeat(32)}`;
  await expect(provider.submitPrompt(id, { text: 'x' }, command())).rejects.toMatchObject({
    code: 'turn_active',
    status: 409,
  });
  await expect(collect(provider.subscribeEvents(gone, asTab))).rejects.toMatchObject({
    status: 404,
  });
});

it("reports a child agent task's capabilities, states and text", async () => {
  const prompt = script({ say: 'a' }, { say: 'b' }, { gate: 'never' });
  const { id, agent } = await startSession(
    script(own('agent_start', { session: 'child', prompt, timeoutMs: 0 })),
    {
      approvalMode: 'yolo',
    },
  );
  await ended(agent);
  const {
    data: [task],
    hasMore,
  } = await provider.tasks.list(id, asTab);
  expect([task, hasMore]).toMatchObject([
    { kind: 'child_agent', actionCapabilities: ['read_output', 'cancel'], artifactRefs: [] },
    false,
  ]);
  const { taskId } = task;
  await nextEvent(await stack.client.agent(taskId), 'assistant_delta');
  await provider.tasks.cancel.submit(id, taskId, command());
  const { data } = await provider.tasks.listEvents(id, taskId, asTab);
  expect(new Set(data.map(({ cursor }) => cursor)).size).toBe(data.length);
  const common = { sessionId: id, taskId, createdAt: expect.any(Number) };
  expect(data.filter(({ text, state }) => text ?? state)).toMatchObject([
    { ...common, type: 'state_changed', state: 'running' },
    { ...common, type: 'output', text: 'ab' },
    { ...common, type: 'state_changed' },
  ]);
  expect((await provider.tasks.get(id, taskId, asTab)).actionCapabilities).toEqual(['read_output']);
});

it('exports all pages with one sequence number, distinct ids, and a long prompt in full', async () => {
  const steps = Array.from({ length: 150 }, (_, at) => [
    { say: `part ${at}` },
    shell('x', { unasked: true }),
  ]);
  const prompt = script(...steps.flat(), { say: 'x'.repeat(200_000) });
  const { id, agent } = await startSession(prompt);
  await ended(agent);
  const { lastSequence } = await provider.getSession(id, asTab);
  const first = await provider.exportSnapshot(id, asTab);
  await provider.renameSession(id, 'Renamed meanwhile', command());
  const last = await provider.exportSnapshot(id, { ...asTab, cursor: first.nextCursor });
  expect([first, last]).toMatchObject(
    [true, false].map((hasMore) => ({ hasMore, snapshotThroughSequence: lastSequence })),
  );
  const items = [...first.items, ...last.items];
  expect(new Set(items.map(({ itemId }) => itemId)).size).toBe(items.length);
  expect(
    items.filter(
      (item) => !(item.firstSequence <= item.lastSequence && item.lastSequence <= lastSequence),
    ),
  ).toEqual([]);
  expect(items.slice(0, 3)).toMatchObject([
    { sessionId: id, role: 'user', content: [{ text: prompt }], createdAt: expect.any(Number) },
    { role: 'assistant', content: [{ text: 'part 0' }] },
    { type: 'tool_call', attributes: { name: 'shell', result: { preview: { text: 'done' } } } },
  ]);
});

it('offers its default workspace and presets, accepts imported skills, and reads a whole file', async () => {
  const { workspaceId } = await newWorkspace(stack);
  const { workspaceBinding: binding, workspaceFiles: files } = createManagedAgentProvider(
    stack.client,
    {
      ...{ agentId: 'scripted', workspaceId, modelPresets: [{ modelId: 'large', label: 'Large' }] },
    },
  );
  expect(binding.modelPresets).toEqual([{ agentId: 'scripted', modelId: 'large', label: 'Large' }]);
  const listed = await binding.list(asTab);
  expect(listed).toMatchObject({
    defaultWorkspace: { workspaceId, state: 'active', canSelectDirectory: true },
    ...{ canCreateWorkspace: true, canSelectDirectory: true, canImportLocalDirectory: true },
    supportsApprovalModeSelection: true,
  });
  expect((await binding.registration.listNodes(asTab)).supported).toBe(true);
  const place = { workspaceId, cwdRelative: '.' };
  const skills = [
    { name: 'a', description: 'A.', body: 'b', base_directory: '.', model_invocable: true },
  ];
  const { sessionId } = await binding.createEmpty({ ...place, skills }, command());
  expect((await provider.skills.list(sessionId, asTab)).skills).toMatchObject([{ name: 'a' }]);

  const text = 'é'.repeat(1 << 20);
  writeFileSync(`${listed.defaultWorkspace.path}/large.txt`, text);
  const page = await files.query({ ...place, directory: '.', query: '' }, asTab);
  expect(page.maxUploadBytes).toBe(8 << 20);
  const read = (expectedScopeRevision) =>
    files.read({ ...place, path: 'large.txt', expectedScopeRevision }, asTab);
  expect((await read(page.scopeRevision)).text === text).toBe(true);
  await failsWith(read('another'), 'revision_conflict');
  await failsWith(
    files.upload({ ...place, path: 'large.txt', uploadId: 'u' }, new Blob(['x']), asTab),
    'name_taken',
  );
  expect(await binding.directories({ localPath: '' }, asTab)).toEqual(
    await binding.directories({ localPath: '~' }, asTab),
  );
});
