import { createManagedAgentProvider } from 'holdfast/provider';
import { beforeAll, expect, it } from 'vitest';
import { agentsSetting, asked, ended, open, script, shell } from '../support/agents.js';
import { ownStack, sharedStack } from '../support/fixtures.js';
import { eventually } from '../support/processes.js';
import { collect, failsWith } from '../support/sessions.js';

const settings = { AGENTS: agentsSetting() };
const stack = sharedStack({ settings });
const look = { clientId: 'tab' };
const command = (idempotencyKey = String(Math.random())) => ({ ...look, idempotencyKey });
const called = new Set();
let provider, members;

/** Notes each member that is called. */
function watched(object, prefix = '') {
  return Object.fromEntries(
    Object.entries(object).map(([name, value]) => {
      if (typeof value === 'object') return [name, watched(value, `${name}.`)];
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
    input: '{"command":"cat"}',
    truncated: true,
  });
  expect((await provider.toolResults.read(id, action.itemId, look)).length).toBe(800_000);
  expect(
    Buffer.from(
      await provider.toolResults.read(id, action.itemId, { ...look, offset: 2, length: 4 }),
    ).toString(),
  ).toBe('éé');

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
  });
  expect(await provider.userMessages.query(id, look)).toMatchObject({
    paused: true,
    messages: [{ revision: 1, state: 'queued', input: [{ type: 'input_text', text: 'later' }] }],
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
    ).toEqual({ sessionId: id, modelSelection: { modelId: 'large', revision: 1 }, replayed });
  }
  expect(await provider.modelChange.queryOptions(id, look)).toMatchObject({
    models: { length: 2 },
    supported: true,
  });
  const { operationId, status } = await provider.contextCompression.submit(
    id,
    { expectedCompactionRevision: 0 },
    command(),
  );
  expect(status).toBe('running');
  open(agent, 'compact');
  await eventually(
    'the compression',
    async () =>
      (await provider.contextCompression.query(id, operationId, look)).compactionRevision === 1,
  );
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
