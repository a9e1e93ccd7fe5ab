// Creating, finding and removing workspaces, on one node and in a cluster.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { describe, expect, it } from 'vitest';
import { agentsSetting } from '../../support/agents.js';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { EXIT, failsWith, textOf } from '../../support/sessions.js';
import { newWorkspace, writeFiles } from '../../support/workspaces.js';

describe('on one node', () => {
  const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
  const call = (...args) => stack.client.call(...args);

  it('creates an empty workspace, uses a subdirectory, and registers a directory by its real path', async () => {
    const { workspace: empty } = await call('workspace.create', { displayName: '../my café' });
    expect(empty).toMatchObject({
      displayName: '../my café',
      state: 'ready',
      path: expect.stringMatching(/user\/\.local\/share\/holdfast\/me\/workspaces\/my_caf-\w{8}$/),
    });
    expect(readdirSync(empty.path)).toEqual([]);

    writeFiles(empty.path, { 'a b/c/file': '', 'a b/d': '' });
    const sourceWorkspaceId = empty.workspaceId;
    const { workspace: part } = await call('workspace.create', {
      displayName: 'part',
      sourceWorkspaceId,
      cwdRelative: 'a b/',
    });
    expect(part.path).toBe(`${empty.path}/a b`);
    await failsWith(
      call('workspace.create', { displayName: 'x', sourceWorkspaceId, cwdRelative: '..' }),
      'path_outside_workspace',
    );

    const link = stack.scratch.path('link');
    symlinkSync(part.path, link);
    expect(await call('workspace.checkDirectory', { path: link })).toEqual({
      node: empty.node,
      canonicalPath: part.path,
      platform: 'linux',
    });
    expect((await call('workspace.create', { displayName: 'part', path: link })).workspace).toEqual(
      part,
    );
    const directories = [{ name: 'c', cwdRelative: 'a b/c' }];
    expect(
      await call('workspace.directories', { workspaceId: sourceWorkspaceId, cwdRelative: 'a b' }),
    ).toEqual({ root: empty.path, cwdRelative: 'a b', directories, truncated: false });
    expect((await call('workspace.directories', { path: link })).directories).toEqual([
      { name: 'c', cwdRelative: 'c' },
    ]);

    const first = await call('workspace.list', { limit: 1 });
    const rest = await call('workspace.list', { page: first.nextPage });
    expect([first.workspaces, rest]).toEqual([[part], { workspaces: [empty] }]);
  });

  it.each([
    [() => '/no/such/directory', 'not_found', 'There is no'],
    [() => '/etc/passwd', 'invalid_request', 'is not a directory'],
    [() => 'relative', 'invalid_request', 'must be absolute'],
    [() => '/proc/self', 'forbidden', 'kernel file system'],
    [() => `${stack.scratch.home}/sessions`, 'forbidden', "Holdfast's own"],
  ])('refuses to register %s', async (path, code, message) => {
    await failsWith(call('workspace.create', { displayName: 'x', path: path() }), code, message);
    await failsWith(call('workspace.checkDirectory', { path: path() }), code, message);
  });

  it('starts sessions in a workspace, and removes it only after they finish, keeping its files', async () => {
    const workspace = await newWorkspace(stack, { 'sub/file': '' });
    const { workspaceId, path } = workspace;
    symlinkSync('/tmp', `${path}/out`);
    const start = (params) =>
      stack.client.start({ workspaceId, argv: ['pwd'], pty: false, until: EXIT, ...params });
    expect(await textOf(await start({ cwdRelative: 'sub' }))).toBe(`${path}/sub\n`);
    await failsWith(start({ cwdRelative: 'out' }), 'path_outside_workspace');
    await failsWith(start({ cwd: '/' }), 'invalid_request', 'cwdRelative');
    const agent = await workspace.agent();
    expect(agent.facts).toMatchObject({ cwd: path, workspace: { workspaceId, cwdRelative: '.' } });
    expect((await workspace.call('session.list')).sessions).toHaveLength(2);

    const stranger = await stack.connect({ owner: 'other' });
    await failsWith(stranger.call('workspace.get', { workspaceId }), 'not_found');
    await failsWith(stranger.createAgent({ agentId: 'scripted', workspaceId }), 'not_found');
    await failsWith(workspace.call('workspace.remove'), 'invalid_lifecycle', agent.id);
    await agent.close();
    await workspace.call('workspace.remove', { idempotencyKey: 'k' });
    await stack.restartSupervisor();
    expect(await workspace.call('workspace.remove', { idempotencyKey: 'k' })).toEqual({
      replayed: true,
    });
    for (const method of ['workspace.get', 'workspace.remove', 'workspace.files'])
      await failsWith(workspace.call(method), 'not_found');
    expect(existsSync(`${path}/sub/file`)).toBe(true);
  });

  it('creates one workspace per idempotency key, even across a crash', async () => {
    const params = { displayName: 'once', idempotencyKey: 'once' };
    const [first, second] = await Promise.all([
      call('workspace.create', params),
      call('workspace.create', params),
    ]);
    await stack.restartSupervisor();
    expect([second, await call('workspace.create', params)]).toEqual(
      Array(2).fill({ ...first, replayed: true }),
    );
    await failsWith(
      call('workspace.create', { ...params, displayName: 'twice' }),
      'idempotency_conflict',
    );
  });

  it('reports a workspace as missing while its directory is replaced by a link', async () => {
    const workspace = await newWorkspace(stack);
    renameSync(workspace.path, `${workspace.path}.moved`);
    symlinkSync('/etc', workspace.path);
    expect((await workspace.call('workspace.get')).workspace.state).toBe('missing');
    await failsWith(
      workspace.call('workspace.readFile', { path: 'passwd' }),
      'not_found',
      'has become a link',
    );
    await failsWith(workspace.agent(), 'not_found');
  });
});

it("enforces the operator's roots and limits, and leaves a damaged record untouched", async () => {
  const stack = await ownStack({
    settings: { SESSIONS_ROOTS: '~/work/{owner}', LIMITS_WORKSPACES: 2 },
  });
  const { client, scratch } = stack;
  const root = `${scratch.user}/work/me`;
  const { workspace } = await client.call('workspace.create', { displayName: 'empty' });
  expect(workspace.path.startsWith(`${root}/.holdfast/`)).toBe(true);
  symlinkSync(scratch.user, `${root}/up`);
  for (const path of [scratch.user, `${root}/up`, `${root}/../other`, '/no/such/directory'])
    for (const [method, more] of [
      ['workspace.create', { displayName: 'x' }],
      ['workspace.directories'],
    ])
      await failsWith(client.call(method, { path, ...more }), 'forbidden', 'sessions.roots');
  const second = await newWorkspace(stack, {}, { path: root });
  await failsWith(client.call('workspace.create', { displayName: 'third' }), 'capacity_exceeded');

  await stack.killSupervisor();
  const directory = `${scratch.layout.workspaces}/${workspace.workspaceId}.me`;
  writeFileSync(`${directory}/${readdirSync(directory)[0]}`, 'rubbish');
  await stack.startSupervisor();
  const { workspaceId } = workspace;
  expect((await client.call('workspace.list')).workspaces.map(({ state }) => state)).toEqual([
    'ready',
    'damaged',
  ]);
  await failsWith(client.call('workspace.files', { workspaceId }), 'internal', directory);
  await second.call('workspace.files');
  await client.call('workspace.remove', { workspaceId });
  expect(existsSync(workspace.path)).toBe(true);
});

it('finds a workspace from any node of a cluster, and runs its sessions on its node', async () => {
  const settings = { ...QUICK, AGENTS: agentsSetting() };
  const fleet = await ownFleet({ a: { SESSIONS_ROOTS: '~' }, b: {}, c: {} }, { settings });
  const { client } = fleet;
  const create = (params) => client.call('workspace.create', { displayName: 'w', ...params });
  const made = await Promise.all(
    Array.from({ length: 12 }, () =>
      fleet.request('workspace.create', { displayName: 'w', idempotencyKey: 'k' }),
    ),
  );
  expect(new Set(made.map(({ result }) => result.workspace.workspaceId)).size).toBe(1);

  const path = mkdtempSync(fleet.scratch.path('shared-'));
  await failsWith(create({ path }), 'invalid_request', 'The nodes b, c each have');
  await failsWith(create({ path, node: 'd' }), 'not_found', 'No node');
  const { workspace } = await create({ path, node: 'b' });
  const { workspaceId } = workspace;
  mkdirSync(`${path}/sub`);
  expect(
    (await create({ sourceWorkspaceId: workspaceId, cwdRelative: 'sub' })).workspace.node,
  ).toBe('b');
  const agents = await Promise.all(
    Array.from({ length: 9 }, () => client.createAgent({ agentId: 'scripted', workspaceId })),
  );
  expect(new Set(agents.map(({ facts }) => facts.node))).toEqual(new Set(['b']));
  await failsWith(client.createAgent({ agentId: 'scripted', workspaceId, node: 'c' }), 'not_found');
  expect((await client.call('workspace.list')).workspaces).toHaveLength(3);

  await fleet.nodes.b.killSupervisor();
  await fleet.until('b', 'unreachable');
  expect((await fleet.request('workspace.get', { workspaceId })).error).toMatchObject({
    code: 'unavailable',
    details: { node: 'b' },
  });
  expect((await client.call('workspace.list')).incomplete).toBe(true);
  await fleet.nodes.b.startSupervisor();
  expect(await client.call('workspace.get', { workspaceId })).toEqual({ workspace });
});
