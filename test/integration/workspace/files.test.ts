// Listing, reading and uploading a workspace's files, through a gateway on a different node.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { agentsSetting, newAgent } from '../../support/agents.js';
import { Fleet } from '../../support/fleet.js';
import { Gateway, makeToken } from '../../support/gateway.js';
import { endProcess } from '../../support/nats-server.js';
import { failsWith } from '../../support/sessions.js';
import { newWorkspace, sha256, writeFiles } from '../../support/workspaces.js';

const fleet = new Fleet();
let gateway, token, client, outside;
const connectWith = (given) => fleet.connect({ nats: undefined, url: gateway.url, token: given });
const remoteWorkspace = (files, params) =>
  newWorkspace({ scratch: fleet.scratch, client }, files, { node: 'b', ...params });
const pathsOf = ({ entries }) => entries.map(({ path }) => path);

beforeAll(async () => {
  await fleet.start({ a: {}, b: {} }, { settings: { AGENTS: agentsSetting() } });
  gateway = await new Gateway().start(fleet.nodes.a);
  token = await makeToken(fleet);
  client = await connectWith(token);
  outside = mkdtempSync(fleet.scratch.path('outside-'));
  writeFiles(outside, { secret: 'classified' });
});
afterAll(async () => {
  await client.close();
  await gateway.stop();
  await fleet.stop();
});

async function allPages(workspace, params) {
  const pages = [await workspace.call('workspace.files', params)];
  while (pages.at(-1).nextPage)
    pages.push(await workspace.call('workspace.files', { ...params, page: pages.at(-1).nextPage }));
  return pages;
}

describe('a file name', () => {
  it.each([
    'a b.txt',
    ' lead',
    'café/crème brûlée',
    '漢字/ファイル.md',
    'مرحبا',
    '😀',
    '-rf',
    'line\nbreak',
    'a\\b',
    '..dots',
    '%2e%2e',
    '$(x)*?',
  ])('may be %j', async (path) => {
    const workspace = await remoteWorkspace();
    const data = Buffer.from(`in ${path}`);
    expect(await workspace.call('workspace.upload', { path, data })).toMatchObject({
      path,
      sizeBytes: data.length,
      sha256: sha256(data),
    });
    expect(readFileSync(`${workspace.path}/${path}`)).toEqual(data);
    const name = path.split('/').at(-1);
    expect(
      (await workspace.call('workspace.files', { query: name.toUpperCase().normalize('NFD') }))
        .entries,
    ).toEqual([{ path, name, kind: 'file' }]);
    expect(await workspace.call('workspace.readFile', { path })).toMatchObject({
      name,
      text: String(data),
      sha256: sha256(data),
      truncated: false,
    });
  });
});

it('lists a directory and searches a tree, a page at a time, without .git', async () => {
  const workspace = await remoteWorkspace({
    'b/x1': '',
    'b/c/x2': '',
    'b.x': '',
    x3: '',
    '.git/x': '',
    '.env': '',
  });
  symlinkSync(outside, `${workspace.path}/x-link`);
  expect(
    (await workspace.call('workspace.files')).entries.map(({ path, kind }) => `${kind} ${path}`),
  ).toEqual(['file .env', 'directory b', 'file b.x', 'symlink x-link', 'file x3']);
  expect((await allPages(workspace, { query: 'x', limit: 1 })).map(pathsOf)).toEqual([
    ['b/c/x2'],
    ['b/x1'],
    ['b.x'],
    ['x-link'],
    ['x3'],
  ]);
  expect(pathsOf(await workspace.call('workspace.files', { query: 'secret' }))).toEqual([]);
  expect(pathsOf(await workspace.call('workspace.files', { query: 'c/x' }))).toEqual(['b/c/x2']);
  expect(await workspace.call('workspace.files', { directory: './b//' })).toMatchObject({
    directory: 'b',
    entries: [{ path: 'b/c' }, { path: 'b/x1' }],
  });
  expect(
    pathsOf(await workspace.call('workspace.files', { cwdRelative: 'b', directory: 'c' })),
  ).toEqual(['c/x2']);
  await failsWith(
    workspace.call('workspace.files', { directory: 'x3' }),
    'invalid_request',
    'not a directory',
  );
});

it('reads large text in pages of whole characters, and binary files only as bytes', async () => {
  const text = `\uFEFF${'漢\u0001'.repeat(300_000)}`;
  const workspace = await remoteWorkspace({
    'big.ts': text,
    'logo.png': Buffer.from([0x89, 0, 0xff]),
    'a.json': '{}',
    empty: '',
  });
  const read = (path, more) => workspace.call('workspace.readFile', { path, ...more });
  const pages = [await read('big.ts', { maxBytes: 400_001 })];
  while (pages.at(-1).truncated)
    pages.push(await read('big.ts', { offset: pages.at(-1).range.end }));
  expect([
    pages.map((page) => page.text).join('') === text,
    pages[0].sha256,
    pages[0].mimeType,
  ]).toEqual([true, sha256(text), 'text/plain']);
  // As JSON, a whole page of these would not fit a reply.
  expect(
    (
      await fleet.request('workspace.readFile', {
        workspaceId: workspace.workspaceId,
        path: 'big.ts',
      })
    ).result.truncated,
  ).toBe(true);
  expect([(await read('a.json')).mimeType, (await read('empty')).text]).toEqual([
    'application/json',
    '',
  ]);
  await failsWith(read('logo.png'), 'unsupported', '"raw"');
  const raw = await read('logo.png', { format: 'raw' });
  expect([[...raw.data], raw.mimeType]).toEqual([[0x89, 0, 0xff], 'image/png']);
  execFileSync('mkfifo', [`${workspace.path}/pipe`]);
  for (const path of ['pipe', '.']) await failsWith(read(path), 'invalid_request', 'is not a file');
  await failsWith(read('absent'), 'not_found');
});

describe('a path', () => {
  it('is rejected if it leads outside, whether or not the file exists', async () => {
    const workspace = await remoteWorkspace({ 'sub/file': 'inside', top: '' });
    for (const [name, target] of Object.entries({
      out: outside,
      file: `${outside}/secret`,
      dangling: `${outside}/new`,
      up: '..',
      'sub/top': '../top',
    }))
      symlinkSync(target, `${workspace.path}/${name}`);
    for (const path of [
      '..',
      '../x',
      'sub/../../x',
      'sub/../top',
      `${outside}/secret`,
      `${workspace.path}/top`,
      'out',
      'out/secret',
      'out/new/deep',
      'file',
      'dangling',
      'up/x',
    ]) {
      await failsWith(workspace.call('workspace.readFile', { path }), 'path_outside_workspace');
      await failsWith(
        workspace.call('workspace.files', { directory: path }),
        'path_outside_workspace',
      );
      await failsWith(
        workspace.call('workspace.files', { cwdRelative: path }),
        'path_outside_workspace',
      );
      await failsWith(
        workspace.call('workspace.upload', { path, data: Buffer.from('x') }),
        'path_outside_workspace',
      );
    }
    await failsWith(
      workspace.call('workspace.readFile', { cwdRelative: 'sub', path: 'top' }),
      'path_outside_workspace',
    );
    await failsWith(
      workspace.call('workspace.readFile', { path: 'a\0b' }),
      'invalid_request',
      'NUL',
    );
    expect([readdirSync(outside), readFileSync(`${outside}/secret`, 'utf8')]).toEqual([
      ['secret'],
      'classified',
    ]);

    await workspace.call('workspace.upload', { path: 'sub/top', data: Buffer.from('linked') });
    expect((await workspace.call('workspace.readFile', { path: 'top' })).text).toBe('linked');
  });

  it('cannot escape through a link that is swapped in during the call', async () => {
    const workspace = await remoteWorkspace({ 'door/secret': 'harmless' });
    symlinkSync(outside, `${workspace.path}/link`);
    const swap =
      'import ctypes\nswap = ctypes.CDLL(None).renameat2\nwhile True: swap(-100, b"door", -100, b"link", 2)';
    const swapper = spawn('python3', ['-c', swap], { cwd: workspace.path });
    onTestFinished(() => endProcess(swapper));
    const seen = { harmless: 0, path_outside_workspace: 0 };
    while (Math.min(...Object.values(seen)) < 60) {
      const [read, listed] = await Promise.all(
        [
          workspace.call('workspace.readFile', { path: 'door/secret' }).then(({ text }) => text),
          workspace.call('workspace.files', { query: 'planted' }).then(pathsOf),
          workspace.call('workspace.upload', { path: 'door/new', data: Buffer.from('x') }),
        ].map((each) => each.catch(({ code }) => code)),
      );
      expect(Object.keys(seen)).toContain(read);
      expect(listed).toEqual([]);
      seen[read]++;
      writeFileSync(`${outside}/planted`, '');
    }
    expect(readdirSync(outside)).toEqual(['planted', 'secret']);
  });

  it("cannot reach Holdfast's state, or upload into .git", async () => {
    const { scratch } = fleet.nodes.b;
    const workspace = await remoteWorkspace(
      { 'repo/.git/config': '', 'repo/sub/.git': 'gitdir: x' },
      { path: scratch.directory },
    );
    symlinkSync('repo/.git', scratch.path('alias'));
    expect(pathsOf(await workspace.call('workspace.files'))).not.toContain('state');
    expect(pathsOf(await workspace.call('workspace.files', { query: 'node.json' }))).toEqual([]);
    await failsWith(workspace.call('workspace.readFile', { path: 'state/node.json' }), 'forbidden');
    const data = Buffer.from('x');
    for (const path of [
      'state/x',
      'user/.config/holdfast/config.yaml',
      'repo/.git/config',
      'repo/.git/hooks/new',
      'repo/.GIT/x',
      'repo/sub/.git',
      'alias/config',
      '.git/x',
    ])
      await failsWith(workspace.call('workspace.upload', { path, data }), 'forbidden');
    await failsWith(
      workspace.call('workspace.upload', { cwdRelative: 'alias', path: 'config', data }),
      'forbidden',
    );
  });
});

describe('an upload', () => {
  const data = randomBytes(8 << 20);
  const isWhole = (path) => readFileSync(path).equals(data);

  it('accepts 8 MiB through the SDK and HTTP, and rejects one byte more', async () => {
    const workspace = await remoteWorkspace();
    const { workspaceId, path } = workspace;
    await workspace.call('workspace.upload', { path: 'sdk', data });
    const posted = await gateway.post(token, 'workspace.upload', {
      workspaceId,
      path: 'http',
      data: data.toString('base64'),
    });
    expect([posted.result.sha256, isWhole(`${path}/sdk`), isWhole(`${path}/http`)]).toEqual([
      sha256(data),
      true,
      true,
    ]);
    await failsWith(
      workspace.call('workspace.upload', { path: 'more', data: Buffer.alloc(data.length + 1) }),
      'payload_too_large',
      'limits.blob',
    );
    expect(readdirSync(path)).toEqual(['http', 'sdk']);
  });

  it('is idempotent by id, and checks its preconditions', async () => {
    const workspace = await remoteWorkspace({ tool: 'old', 'directory/x': '' });
    const file = `${workspace.path}/tool`;
    const upload = (more) =>
      workspace.call('workspace.upload', { path: 'tool', data: Buffer.from('new'), ...more });
    const { scopeRevision } = await workspace.call('workspace.files');
    chmodSync(file, 0o750);
    linkSync(file, `${workspace.path}/twin`);
    await failsWith(upload({ overwrite: false }), 'name_taken');
    await failsWith(upload({ sha256: sha256('other') }), 'invalid_request', 'SHA-256');
    for (const path of ['directory', 'directory/', 'tool/x'])
      await failsWith(upload({ path, uploadId: 'u' }), 'invalid_request');
    await failsWith(client.call('workspace.uploadStatus', { uploadId: 'u' }), 'not_found');

    const [first, second] = await Promise.all(
      [0, 1].map(() => upload({ uploadId: 'u', expectedScopeRevision: scopeRevision })),
    );
    expect([first.replayed, second.replayed].sort()).toEqual([true, undefined]);
    expect([statSync(file).mode & 0o777, readFileSync(`${workspace.path}/twin`, 'utf8')]).toEqual([
      0o750,
      'old',
    ]);
    writeFileSync(file, 'edited since');
    await fleet.nodes.b.restartSupervisor();
    expect([(await upload({ uploadId: 'u' })).replayed, readFileSync(file, 'utf8')]).toEqual([
      true,
      'edited since',
    ]);
    await failsWith(upload({ uploadId: 'u', data: Buffer.from('else') }), 'idempotency_conflict');
    for (let round = 0; round < 6; round++)
      expect(await client.call('workspace.uploadStatus', { uploadId: 'u' })).toMatchObject({
        state: 'completed',
        path: 'tool',
        sizeBytes: 3,
      });
    await upload({ path: 'fresh', overwrite: false });
    expect(readdirSync(workspace.path)).toEqual(['directory', 'fresh', 'tool', 'twin']);

    renameSync(workspace.path, `${workspace.path}.old`);
    mkdirSync(workspace.path);
    await failsWith(upload({ expectedScopeRevision: scopeRevision }), 'revision_conflict');
  });

  it('leaves nothing if interrupted, and a retry writes the whole file', async () => {
    const workspace = await remoteWorkspace();
    const { workspaceId, path } = workspace;
    const put = (offset, final) =>
      workspace.call('blob.put', {
        blobId: 'big',
        offset,
        data: data.subarray(offset, offset + (512 << 10)),
        final,
      });
    const params = (uploadId) => ({
      workspaceId,
      uploadId,
      path: uploadId,
      data: { blobId: 'big' },
    });
    await put(0);
    await failsWith(
      client.call('workspace.upload', params('early')),
      'not_found',
      'no complete blob',
    );
    for (let offset = 512 << 10; offset < data.length; offset += 512 << 10)
      await put(offset, offset + (512 << 10) === data.length);

    // Kill the supervisor as soon as the temporary file appears. Repeat until a kill lands before
    // the rename.
    for (let [round, interrupted] = [0, false]; !interrupted; round++) {
      const uploadId = `file${round}`;
      const { supervisor } = fleet.nodes.b;
      const watcher = watch(path, () => supervisor.kill('SIGKILL'));
      fleet.raw.publish('holdfast.cmd.me.any.workspace.upload', JSON.stringify(params(uploadId)));
      await new Promise((resolve) => supervisor.once('exit', resolve));
      watcher.close();
      interrupted = !existsSync(`${path}/${uploadId}`);
      expect(readdirSync(path).some((name) => name.startsWith('.holdfast-'))).toBe(interrupted);
      await fleet.nodes.b.startSupervisor();
      expect((await client.call('workspace.upload', params(uploadId))).replayed).toBe(
        interrupted ? undefined : true,
      );
      expect([
        isWhole(`${path}/${uploadId}`),
        readdirSync(path).filter((name) => !name.startsWith('file')),
      ]).toEqual([true, []]);
    }
  });
});

it("serves an agent session's directory, to viewers only if it is in a workspace", async () => {
  const workspace = await remoteWorkspace({ 'sub/file': 'bound', top: '' });
  const [bound, unbound] = await Promise.all([
    workspace.agent({ cwdRelative: 'sub' }),
    newAgent(fleet, { client, node: 'b' }),
  ]);
  const data = randomBytes(2 << 20);
  const { uploadId } = await unbound.call('workspace.upload', { path: 'file', data });
  expect(readFileSync(`${unbound.facts.cwd}/file`).equals(data)).toBe(true);
  expect((await unbound.call('workspace.uploadStatus', { uploadId })).state).toBe('completed');
  await failsWith(bound.call('workspace.uploadStatus', { uploadId }), 'not_found');
  expect(pathsOf(await bound.call('workspace.files', {}))).toEqual(['file']);

  const viewer = await connectWith(await makeToken(fleet, { role: 'viewer' }));
  expect(
    (await viewer.call('workspace.readFile', { sessionId: bound.id, path: 'file' })).text,
  ).toBe('bound');
  await failsWith(
    viewer.call('workspace.readFile', { sessionId: unbound.id, path: 'file' }),
    'forbidden',
  );
  await failsWith(viewer.call('workspace.directories', { path: '/' }), 'forbidden');
  const link = await connectWith(await makeToken(fleet, { sessionId: bound.id }));
  const both = { sessionId: bound.id, workspaceId: workspace.workspaceId };
  await failsWith(link.call('workspace.readFile', { ...both, path: 'top' }), 'invalid_request');
  await failsWith(
    link.call('workspace.readFile', { workspaceId: both.workspaceId, path: 'top' }),
    'forbidden',
  );
  const shared = await connectWith(await makeToken(fleet, { sessionId: bound.id, role: 'viewer' }));
  await failsWith(
    shared.call('workspace.readFile', { sessionId: bound.id, path: 'file' }),
    'forbidden',
  );
  await bound.close();
  await workspace.call('workspace.remove');
  await failsWith(
    viewer.call('workspace.readFile', { sessionId: bound.id, path: 'file' }),
    'not_found',
  );
});
