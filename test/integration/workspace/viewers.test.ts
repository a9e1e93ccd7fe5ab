// Viewers and approvers cannot read .git, ignored files or .env files by any route.
import { mkdtempSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { authorize } from '../../../src/gateway/auth/authorize.js';
import { agentsSetting } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { makeToken, sharedGateway } from '../../support/gateway.js';
import { failsWith } from '../../support/sessions.js';
import { newWorkspace, newWorktree, shell, writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);
const connectAs = async (role) =>
  stack.connect({ nats: undefined, url: gateway.url, token: await makeToken(stack, { role }) });

const SHOWN = [
  '.gitignore',
  'README',
  'nested/.gitignore',
  'nested/code',
  'src/:main',
  'src/keep.log',
];
const HIDDEN = [
  ...['#.env#', 'src/.notes.swp', 'src/notes~'],
  ...['.env', 'src/.env.local', 'src/prod.env', '.ENV', '.envrc', '.env.d/a', '.ssh/id', '.GIT/x'],
  ...['build/out', 'build/clone/file', 'src/a.log', 'forced.log', 'excluded', 'by-user'],
  ...['nested/own', 'nested/own-excluded', 'bare/description', 'apart/description'],
];
const ALSO_HIDDEN = ['.git/config', 'nested/.git/config', 'linked/.git', 'to-env', 'to-git/config'];

let workspace, agent;
beforeAll(async () => {
  const path = mkdtempSync(stack.scratch.path('viewed-'));
  shell(
    stack,
    path,
    `git init -q; git init -q nested; git init -q --bare bare; git init -q build/clone; git init -q --separate-git-dir apart linked`,
  );
  writeFiles(path, {
    ...Object.fromEntries([...SHOWN, ...HIDDEN].map((name) => [name, 'content'])),
    '.gitignore': 'build/\n*.log\n!keep.log\n',
    '.git/info/exclude': 'excluded\n',
    'nested/.gitignore': 'own\n',
    'nested/.git/info/exclude': 'own-excluded\n',
  });
  writeFiles(stack.scratch.user, { '.config/git/ignore': 'by-user\n' });
  shell(
    stack,
    path,
    'git add -f forced.log .env; ln -s .env to-env; ln -s .git to-git; ln -s build to-build',
  );
  workspace = await newWorkspace(stack, {}, { path });
  agent = await workspace.agent();
});

async function search(client, params) {
  const [paths, tokens] = [[], []];
  let page;
  do {
    const listed = await client.call('workspace.files', { ...params, page });
    paths.push(...listed.entries.flatMap(({ path, kind }) => (kind === 'file' ? path : [])));
    page = listed.nextPage;
    if (page) tokens.push(Buffer.from(page, 'base64url').toString());
  } while (page);
  return { paths, tokens };
}

describe.each(['viewer', 'approver'])('a %s', (role) => {
  it('cannot read hidden files through a workspace or a session, but an operator can', async () => {
    const [client, operator] = [await connectAs(role), await connectAs('operator')];
    for (const scope of [{ workspaceId: workspace.workspaceId }, { sessionId: agent.id }]) {
      const read = (who, path) =>
        who.call('workspace.readFile', { ...scope, path, restricted: false });
      for (const path of SHOWN) expect((await read(client, path)).path).toBe(path);
      for (const path of [...HIDDEN, ...ALSO_HIDDEN, 'to-build/out', './src//a.log']) {
        await failsWith(read(client, path), 'forbidden', 'Only an operator');
        await read(operator, path);
      }
      await failsWith(read(client, 'build/missing'), 'forbidden');
    }
  });

  it('sees no hidden file in a listing, a search or a page token', async () => {
    const client = await connectAs(role);
    const { workspaceId } = workspace;
    const found = new Set();
    for (const query of ['e', 'i', 'o', '/'])
      for (const limit of [1, 500]) {
        const { paths, tokens } = await search(client, { workspaceId, query, limit });
        for (const path of paths) found.add(path);
        expect(tokens.join()).not.toMatch(/env|build\/|bare|own|excluded|a\.log/i);
      }
    expect([...found].sort()).toEqual(SHOWN);
    expect((await search(client, { sessionId: agent.id })).paths).toEqual(['.gitignore', 'README']);
    const { directories } = await client.call('workspace.directories', { workspaceId });
    expect(directories.map(({ name }) => name)).toEqual(['linked', 'nested', 'src']);
    for (const directory of ['.git', 'build', 'build/clone', 'to-git', 'to-build', 'bare/hooks'])
      for (const [method, param] of [
        ['workspace.files', 'directory'],
        ['workspace.files', 'cwdRelative'],
        ['workspace.directories', 'cwdRelative'],
        ['worktree.options', 'cwdRelative'],
      ])
        await failsWith(client.call(method, { workspaceId, [param]: directory }), 'forbidden');
  });
});

it('hides files over HTTP and a raw WebSocket, and in upload statuses', async () => {
  const token = await makeToken(stack, { role: 'viewer' });
  const { workspaceId } = workspace;
  const params = { workspaceId, path: '.env', restricted: null };
  expect((await gateway.post(token, 'workspace.readFile', params)).status).toBe(403);
  await expect((await gateway.connected(token)).ok('workspace.readFile', params)).rejects.toThrow(
    /forbidden/,
  );
  await workspace.call('workspace.upload', { path: 'build/up', data: 'eA==', uploadId: 'up' });
  for (const scope of [{}, { workspaceId }, { sessionId: agent.id }])
    expect(
      (await gateway.post(token, 'workspace.uploadStatus', { uploadId: 'up', ...scope })).ok,
    ).toBe(false);
});

it('hides files in a workspace inside a repository, inside .git, or outside any repository', async () => {
  const client = await connectAs('viewer');
  const reader = async (path) => {
    const { workspaceId } = await newWorkspace(stack, {}, { path });
    return (file) => client.call('workspace.readFile', { workspaceId, path: file });
  };
  const loose = mkdtempSync(stack.scratch.path('loose-'));
  writeFiles(loose, { '.gitignore': 'key', key: '', '.env': '', '.git/stray': '', open: '' });
  for (const [path, hidden, shown] of [
    [`${workspace.path}/src`, 'a.log', 'keep.log'],
    [`${workspace.path}/build`, 'out'],
    [`${workspace.path}/.git`, 'config'],
    [`${workspace.path}/.git/info`, 'exclude'],
    [`${workspace.path}/bare`, 'config'],
    [`${workspace.path}/apart/info`, 'exclude'],
    [loose, 'key', 'open'],
    [loose, '.env'],
  ]) {
    const read = await reader(path);
    await failsWith(read(hidden), 'forbidden');
    if (shown) await read(shown);
  }
  const inner = await workspace.agent({ cwdRelative: 'build/clone' });
  await failsWith(
    client.call('workspace.readFile', { sessionId: inner.id, path: 'file' }),
    'forbidden',
  );

  // The ignore rule that keeps Holdfast's workspaces out of an enclosing repository must not hide
  // their files.
  shell(stack, stack.scratch.user, 'git init -q');
  const { workspace: empty } = await stack.client.call('workspace.create', { displayName: 'e' });
  writeFiles(empty.path, { note: 'x' });
  expect((await search(client, { workspaceId: empty.workspaceId })).paths).toEqual(['note']);
  shell(stack, stack.scratch.user, 'rm -rf .git');
});

it("omits hidden files from a worktree's diff, even if an operator's pages are cached", async () => {
  const path = mkdtempSync(stack.scratch.path('diffed-'));
  const tracked = ['code', '.env', 'gone/.env', 'forced.log'];
  writeFiles(path, {
    ...Object.fromEntries(tracked.map((f) => [f, 'old\n'])),
    '.gitignore': '*.log',
  });
  shell(stack, path, 'git init -q; git add -f .; git commit -qm One');
  const repository = await newWorkspace(stack, {}, { path });
  const worktree = await newWorktree(repository);
  shell(
    stack,
    worktree.path,
    `for f in .env forced.log added.log a.env; do echo SECRET >> $f; done; git add -f added.log; rm -r gone
     seq 200000 >> code; echo SECRET > z.env`,
  );
  const client = await connectAs('viewer');
  const named = { workspaceId: repository.workspaceId, worktreeId: worktree.id };
  const diff = (more) => client.call('worktree.diff', { ...named, ...more });
  const whole = await worktree.call('diff');
  expect(whole.fileCount).toBe(7);
  await failsWith(diff({ offset: 1, expectedRevision: whole.revision }), 'revision_conflict');
  const pages = [await diff({ offset: 1 })];
  while (pages.at(-1).nextOffset) pages.push(await diff({ offset: pages.at(-1).nextOffset }));
  expect(pages.map(({ patch }) => patch).join('')).not.toMatch(/SECRET|env|log/);
  expect(pages.at(-1).patch).toMatch(/\+200000\n$/);
  expect(await diff()).toMatchObject({ fileCount: 1, files: [{ path: 'code' }] });
  expect(await diff({ path: '.env' })).toMatchObject({ fileCount: 0, patch: '' });
  const inspected = await client.call('worktree.inspect', named);
  expect([inspected.cleanupBlocker, inspected.reason]).toEqual(['uncommitted_changes', undefined]);
});

it('pages past any number of ignored files', async () => {
  const path = mkdtempSync(stack.scratch.path('many-'));
  shell(
    stack,
    path,
    `printf 'deps\\n*.o\\n' > .gitignore; mkdir deps; seq -f f%g.o 12000 | xargs touch; cd deps; seq -f f%g 12000 | xargs touch; touch ../zf`,
  );
  const { workspaceId } = await newWorkspace(stack, {}, { path });
  expect(await search(await connectAs('viewer'), { workspaceId, query: 'f' })).toEqual({
    paths: ['zf'],
    tokens: [],
  });
});

it('fails closed on a node that does not know the restriction', async () => {
  const sent = authorize({ role: 'viewer' }, 'workspace.readFile', {
    workspaceId: workspace.workspaceId,
    path: '.env',
  });
  // An older node would treat `restricted` the way this node treats the unknown param `later`.
  const { restricted, ...rest } = sent;
  expect(restricted).toBe(true);
  const reply = await stack.raw.request(
    'holdfast.cmd.me.any.workspace.readFile',
    JSON.stringify({ ...rest, later: restricted }),
    { timeout: 30_000 },
  );
  expect(reply.json().error.code).toBe('invalid_request');
});
