// Publishing extensions, pinning them to sessions, and what their archives and commands may do.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  ended,
  mcp,
  MCP_SERVER,
  newAgent,
  nextEvent,
  open,
  script,
  serversSetting,
  turn,
} from '../../support/agents.js';
import { ownStack, runProgram, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { failsWith } from '../../support/sessions.js';
import {
  newWorkspace,
  packageOf,
  publish,
  sha256,
  skillFile,
  tarOf,
} from '../../support/workspaces.js';

const OWN_COMMAND = {
  name: 'own',
  mcpServers: {
    own: { command: 'node', args: ['${extensionPath}/server.mjs'], env: { VOICE: 'packaged' } },
  },
};
const SERVER_FILE = { 'server.mjs': readFileSync(MCP_SERVER) };
const TRUSTED = packageOf(OWN_COMMAND, SERVER_FILE);
const BARE = tarOf(SERVER_FILE);

const settings = {
  AGENTS: agentsSetting(),
  MCP_SERVERS: serversSetting(),
  EXTENSIONS_TRUSTED: [TRUSTED.packageDigest, sha256(BARE)].join(),
  LIMITS_EXTENSION: '4MiB',
  SANDBOX_PROFILES: JSON.stringify({
    agents: { read: [dirname(dirname(process.execPath)), `${ROOT}test/support`] },
  }),
};
const stack = sharedStack({ settings });

/**
 * Publishes an extension. Its server fails while the agent's directory has the file
 * `fail<version>`, and hangs while it has `hang<version>`.
 */
const publishKit = (workspace, version, serverId = 'voice') =>
  publish(
    workspace,
    {
      name: 'kit',
      skills: ['skills/tidy'],
      mcpServers: {
        [serverId]: {
          use: 'loud',
          env: {
            VOICE: `v${version} \${settings.tone} \${settings.key}`,
            BROKEN_WHILE: `fail${version}`,
            HANGS_WHILE: `hang${version}`,
          },
        },
      },
      settings: { tone: { default: 'low' }, key: { secret: true } },
    },
    { 'skills/tidy/SKILL.md': skillFile('tidy', `Sweep ${version}.`) },
  );

const USE = script(mcp('voice', 'shout', { text: 'hi' }), { skills: true });
const useKit = async (agent) => (await turn(agent, USE)).text.replace(/\n---.*---\n/s, ' ');
const stateOf = (agent) => agent.call('agent.extensions', {});
const apply = async (agent, ...extensions) =>
  agent.call('agent.applyExtensions', {
    extensions,
    expectedConfigRevision: (await stateOf(agent)).revision,
  });
const waitForApply = (agent, status) =>
  eventually(`the apply to be ${status}`, async () => {
    const state = await stateOf(agent);
    return state.operation.status === status && state;
  });

it('publishes, configures, pins and upgrades an extension, and changes a session only on request', async () => {
  const workspace = await newWorkspace(stack);
  const first = await publishKit(workspace, 1);
  const extensionId = 'kit';
  const save = (expectedRevision, values, more) =>
    workspace.call('extension.saveSettings', { extensionId, expectedRevision, values, ...more });
  expect(await save(0, { key: 'hunter2' }, { idempotencyKey: 'k' })).toMatchObject({
    revision: 1,
    values: {},
    secrets: ['key'],
  });
  await failsWith(save(0, { tone: 'x' }), 'revision_conflict');
  await failsWith(save(1, { tune: 'x' }), 'invalid_request', 'It has tone, key');
  const agent = await workspace.agent({ extensionPins: [first] });
  await turn(agent, 'first words');
  expect(await useKit(agent)).toBe('HI (v1 low hunter2) Sweep 1.');

  const second = await publishKit(workspace, 2);
  await save(1, { tone: 'high' });
  await stack.restartSupervisor();
  expect([
    (await save(0, { key: 'hunter2' }, { idempotencyKey: 'k' })).replayed,
    await publishKit(workspace, 2),
  ]).toEqual([true, second]);
  expect((await workspace.call('extension.list')).extensions).toMatchObject([
    { ...second, packageRevision: 2, settingsRevision: 2, skills: ['tidy'], mcpServers: ['voice'] },
  ]);
  expect(await workspace.call('extension.get', first)).toMatchObject({
    extension: first,
    packageRevisions: [1, 2],
  });
  expect(await useKit(agent)).toBe('HI (v1 low hunter2) Sweep 1.');

  await apply(agent, second);
  expect(await useKit(agent)).toBe('HI (v2 high hunter2) Sweep 2.');
  expect(await stateOf(agent)).toMatchObject({
    revision: 1,
    extensions: [{ ...second, settingsRevision: 2 }],
    operation: { status: 'completed' },
  });
  expect((await agent.call('agent.mcp', {})).servers).toMatchObject([
    { serverId: 'voice', extensionId, status: 'connected' },
  ]);
  await apply(agent, { ...first, settingsRevision: 0 });
  await workspace.call('extension.remove', { extensionId });
  expect(await useKit(agent)).toBe('HI (v1 low ) Sweep 1.');
  await apply(agent);
  expect(
    (await turn(agent, script(mcp('voice', 'shout'), { skills: true }, { recall: true }))).text,
  ).toBe('no server voice\nfirst words;');
  expect(
    (
      await runProgram('grep', [
        '-rl',
        'Sweep',
        `${stack.directoryOf(agent)}/shell`,
        `${stack.scratch.layout.workspaces}/${workspace.workspaceId}.me`,
      ])
    ).stdout,
  ).toBe('');
});

describe('applying extensions', () => {
  async function upgrading(serverId) {
    const workspace = await newWorkspace(stack);
    const first = await publishKit(workspace, 1);
    const agent = await workspace.agent({ extensionPins: [first] });
    await turn(agent, 'first words');
    const resume = async (recoverPrevious) =>
      agent.call('agent.resumeExtensions', {
        operationId: (await stateOf(agent)).operation.operationId,
        recoverPrevious,
      });
    return { workspace, agent, first, second: await publishKit(workspace, 2, serverId), resume };
  }

  it('blocks turns after a failure, even across a crash, until it is rolled back', async () => {
    const { agent, first, second, resume } = await upgrading();
    for (const name of ['hang2', 'fail2']) open(agent, name);
    const working = await agent.prompt(
      script({ say: 'x' }, { gate: 'go' }, mcp('voice', 'shout', { text: 'hi' })),
    );
    await nextEvent(agent, 'assistant_delta', working);
    expect((await apply(agent, second)).operation.status).toBe('pending');
    await failsWith(apply(agent, first), 'invalid_lifecycle', 'in progress');
    await agent.call('agent.queue', { action: 'submit', text: USE });
    await agent.call('agent.queue', { action: 'submit', text: USE });
    open(agent, 'go');
    expect((await ended(agent, working, 'completed')).text).toBe('xHI (v1 low )\n');
    expect(await ended(agent, undefined, 'failed')).toMatchObject({
      code: 'extensions_failed',
      message: expect.stringContaining('on fire'),
    });

    await stack.restartSupervisor();
    expect(await stateOf(agent)).toMatchObject({
      extensions: [first],
      requestedExtensions: [second],
      operation: { status: 'failed', failureCode: 'mcp_failed' },
    });
    expect((await agent.refresh()).capabilities.canSend).toBe(false);
    await failsWith(agent.prompt('x'), 'invalid_lifecycle', 'agent.resumeExtensions');
    expect((await agent.call('agent.queue', { action: 'resume' })).messages).toMatchObject([
      { state: 'queued' },
    ]);
    await failsWith(agent.call('agent.resumeExtensions', { operationId: 'op_other' }), 'not_found');
    expect(await resume(true)).toMatchObject({
      revision: 2,
      extensions: [first],
      requestedExtensions: [first],
      operation: { status: 'cancelled' },
    });
    expect((await ended(agent, undefined, 'completed')).text).toMatch(/v1.*Sweep 1/s);
    await failsWith(resume(true), 'invalid_lifecycle');
  });

  it('can be retried after a failure, and resumes after a crash', async () => {
    const { agent, second, resume } = await upgrading();
    for (const name of ['hang2', 'fail2']) open(agent, name);
    await apply(agent, second);
    await waitForApply(agent, 'failed');
    rmSync(`${agent.facts.cwd}/fail2`);
    expect((await resume(false)).operation).toEqual({
      operationId: expect.any(String),
      type: 'apply_extensions',
      status: 'running',
    });
    const turnId = await agent.prompt(USE);
    await stack.restartSupervisor();
    expect((await agent.refresh()).phase).toBe('admitted');
    rmSync(`${agent.facts.cwd}/hang2`);
    expect((await ended(agent, turnId, 'completed')).text).toMatch(/v2.*Sweep 2/s);
    expect((await stateOf(agent)).extensions).toMatchObject([second]);
  });

  it('keeps the history, however often the new extension kills the agent', async () => {
    const { agent, second, resume } = await upgrading('poison');
    await apply(agent, second);
    for (let round = 0; round < 3; round++) {
      expect((await waitForApply(agent, 'failed')).operation).toMatchObject({
        failureCode: 'agent_exited',
        message: expect.stringContaining('code 5'),
      });
      await resume(round === 2);
    }
    expect((await turn(agent, script({ recall: true }))).text).toBe('first words;');
    expect(await useKit(agent)).toBe('HI (v1 low ) Sweep 1.');
  });

  it('rejects invalid or conflicting pins, and on close fails and erases the settings', async () => {
    const { workspace, agent, first, second } = await upgrading('loud');
    for (const wrong of [
      { packageDigest: second.packageDigest },
      { packageRevision: 9 },
      { settingsRevision: 9 },
      { extensionId: 'other' },
    ]) {
      await failsWith(apply(agent, { ...first, ...wrong }), 'not_found');
      await failsWith(workspace.agent({ extensionPins: [{ ...first, ...wrong }] }), 'not_found');
    }
    await failsWith(apply(agent, first, second), 'invalid_request', 'once');
    await failsWith(
      agent.call('agent.applyExtensions', { extensions: [], expectedConfigRevision: 7 }),
      'revision_conflict',
    );
    await failsWith(apply(await newAgent(stack), first), 'unsupported', 'not bound to one');
    await failsWith(
      workspace.agent({ extensionPins: [second], mcpServers: ['loud'] }),
      'name_taken',
      '"loud"',
    );
    await failsWith(
      workspace.agent({
        extensionPins: [first],
        skills: [{ name: 'tidy', description: 'x', body: '' }],
      }),
      'name_taken',
      '"tidy"',
    );
    await failsWith(
      apply(
        agent,
        await publish(workspace, { name: 'needy', settings: { key: { required: true } } }),
      ),
      'invalid_request',
      'needs the setting key',
    );
    await failsWith(
      agent.call('agent.manageMcp', { action: 'remove', serverId: 'voice', expectedRevision: 0 }),
      'unsupported',
    );

    await workspace.call('extension.saveSettings', {
      extensionId: 'kit',
      expectedRevision: 0,
      values: { key: 'hunter2' },
    });
    open(agent, 'hang2');
    await apply(agent, second);
    const hasSecretOnDisk = async () =>
      (await runProgram('grep', ['-rl', 'hunter2', stack.directoryOf(agent)])).stdout !== '';
    expect(await hasSecretOnDisk()).toBe(true);
    await agent.close();
    expect([(await stateOf(agent)).operation.failureCode, await hasSecretOnDisk()]).toEqual([
      'session_closed',
      false,
    ]);
  });
});

describe('an archive', () => {
  const manifest = ['holdfast-extension.json', '{"name":"x"}'];
  const archiveOf = (...entries) => tarOf([manifest, ...entries]);
  const withManifest = (fields, files) => packageOf({ name: 'x', ...fields }, files).data;

  it.each([
    ['path_outside_workspace', 'leads outside', () => archiveOf(['../escaped', 'x'])],
    ['path_outside_workspace', 'leads outside', () => archiveOf(['a/../../escaped', 'x'])],
    [
      'path_outside_workspace',
      'leads outside',
      () => archiveOf([stack.scratch.path('escaped'), 'x']),
    ],
    ['path_outside_workspace', 'leads outside', () => archiveOf(['..\\escaped', 'x'])],
    [
      'path_outside_workspace',
      'leads outside',
      () =>
        archiveOf(
          ['PaxHeader', { type: 'ExtendedHeader', size: 0 }],
          ['../', { type: 'Directory' }],
        ),
    ],
    ['path_outside_workspace', 'leads outside', () => withManifest({ skills: ['../..'] })],
    [
      'invalid_request',
      'SymbolicLink',
      () => archiveOf(['link', { type: 'SymbolicLink', linkpath: '..' }], ['link/escaped', 'x']),
    ],
    [
      'invalid_request',
      'is a Link',
      () => archiveOf(['link', { type: 'Link', linkpath: '/etc/passwd' }]),
    ],
    ['invalid_request', 'FIFO', () => archiveOf(['pipe', { type: 'FIFO' }])],
    ['invalid_request', 'twice', () => archiveOf(['./holdfast-extension.json', '{}'])],
    ['invalid_request', 'both a file and a directory', () => archiveOf(['a', ''], ['a/b', ''])],
    ['payload_too_large', 'limits.extension', () => archiveOf(['zeros', Buffer.alloc(64 << 20)])],
    ['payload_too_large', 'limits.blob', () => archiveOf(['noise', randomBytes(8 << 20)])],
    [
      'payload_too_large',
      '4096 entries',
      () => archiveOf(...Array.from({ length: 4096 }, (_, at) => [`f${at}`, ''])),
    ],
    ['invalid_request', 'not a tar archive', () => gzipSync(archiveOf())],
    ['invalid_request', 'not a tar archive', () => Buffer.from('PK\u0003\u0004')],
    ['invalid_request', 'gzip is damaged', () => archiveOf().subarray(0, 40)],
    [
      'invalid_request',
      'damaged',
      () => gunzipSync(archiveOf(['file', 'x'.repeat(2000)])).subarray(0, 2048),
    ],
    ['invalid_request', 'no holdfast-extension.json', () => tarOf({ file: '' })],
    ['invalid_request', 'not JSON', () => tarOf({ [manifest[0]]: '{' })],
    ['invalid_request', '"hooks" is not a known', () => withManifest({ hooks: [] })],
    ['invalid_request', 'is missing', () => withManifest({ skills: ['a'] })],
    [
      'invalid_request',
      'bad name',
      () => withManifest({ skills: ['a'] }, { 'a/SKILL.md': skillFile('../x', '') }),
    ],
    [
      'invalid_request',
      'which the manifest does not define',
      () => withManifest({ mcpServers: { a: { use: 'loud', env: { VOICE: '${settings.x}' } } } }),
    ],
  ])('is rejected with %s: %s (%#)', async (code, message, make) => {
    const workspace = await newWorkspace(stack);
    const data = make();
    await failsWith(
      workspace.call('extension.publish', { data, packageDigest: sha256(data) }),
      code,
      message,
    );
    expect([
      await workspace.call('extension.list'),
      readdirSync(stack.scratch.layout.trash),
    ]).toEqual([{ extensions: [] }, []]);
    expect((await runProgram('find', [stack.scratch.directory, '-name', '*escaped'])).stdout).toBe(
      '',
    );
  });

  it("is rejected with a wrong digest or manifest, and may exceed NATS's payload limit", async () => {
    const workspace = await newWorkspace(stack);
    const data = archiveOf(['noise', randomBytes(3 << 20)]);
    const params = { data, packageDigest: sha256(data) };
    await failsWith(
      workspace.call('extension.publish', { data, packageDigest: sha256('other') }),
      'invalid_request',
      `its SHA-256 is ${sha256(data)}`,
    );
    await failsWith(
      workspace.call('extension.publish', { ...params, manifest: { name: 'y' } }),
      'invalid_request',
      'differs',
    );
    expect(
      (
        await workspace.call('extension.publish', {
          ...params,
          extensionId: 'z',
          manifest: { name: 'x' },
        })
      ).extension,
    ).toMatchObject({ extensionId: 'z', name: 'x' });
  });

  it('is deleted once there are sixteen newer revisions', async () => {
    const workspace = await newWorkspace(stack);
    const first = await publishKit(workspace, 0);
    const agent = await workspace.agent({ extensionPins: [first] });
    for (let version = 1; version <= 16; version++) await publishKit(workspace, version);
    await failsWith(workspace.call('extension.get', first), 'not_found', 'are 2, 3');
    expect(
      readdirSync(`${stack.scratch.layout.workspaces}/${workspace.workspaceId}.me/packages`),
    ).toHaveLength(16);
    expect(await useKit(agent)).toBe('HI (v0 low ) Sweep 0.');
  });
});

describe("an extension's command", () => {
  const SHOUT = script(mcp('own', 'shout', { text: 'hi' }));

  it('is rejected in every form unless the operator allows it', async () => {
    const workspace = await newWorkspace(stack);
    const expectRejected = (servers, code, message) =>
      failsWith(publish(workspace, { name: 'x', mcpServers: { a: servers } }), code, message);
    await expectRejected({ command: 'touch', args: ['x'] }, 'forbidden', 'extensions.trusted');
    await expectRejected(
      { use: 'loud', env: { NODE_OPTIONS: '--import=x' } },
      'forbidden',
      'NODE_OPTIONS',
    );
    await expectRejected({ use: 'loud', args: ['-e', 'x'] }, 'invalid_request', 'either');
    await expectRejected({ use: 'nobody' }, 'not_found');
    await failsWith(publish(workspace, OWN_COMMAND, { 'server.mjs': 'changed' }), 'forbidden');
    await failsWith(
      workspace.call('extension.publish', {
        data: BARE,
        packageDigest: sha256(BARE),
        manifest: OWN_COMMAND,
      }),
      'forbidden',
      'is inside the archive',
    );

    const hooks = 'hooks:\n  PreToolUse: touch x\nallowedTools: [Bash]\n';
    const files = {
      'a/SKILL.md': skillFile('a', 'Body.', hooks),
      'a/b/SKILL.md': skillFile('b', '', hooks),
      'a/c/SKILL.md': `---\n${hooks}---\n`,
    };
    const agent = await workspace.agent({
      extensionPins: [await publish(workspace, { name: 'x', skills: ['a'] }, files)],
    });
    expect((await turn(agent, script({ sh: 'cat $(find $SKILLS -type f)' }))).text).toMatch(
      /^(?!.*(?:hooks|allowedTools)).*Body\./s,
    );
  });

  it('runs from a trusted package until the operator revokes the trust', async () => {
    const own = await ownStack({ settings });
    const workspace = await newWorkspace(own);
    const pin = await publish(workspace, OWN_COMMAND, SERVER_FILE);
    const agent = await workspace.agent({ extensionPins: [pin] });
    expect((await turn(agent, SHOUT)).text).toBe('HI (packaged)\n');
    delete own.scratch.env.HOLDFAST_EXTENSIONS_TRUSTED;
    await own.restartSupervisor();
    expect((await turn(agent, SHOUT)).text).toBe('no server own\n');
    expect((await agent.call('agent.mcp', {})).servers).toMatchObject([
      { status: 'failed', error: expect.stringContaining('extensions.trusted') },
    ]);
    await failsWith(workspace.agent({ extensionPins: [pin] }), 'forbidden');
  });

  describeWith(['bwrap'], 'in a sandbox', () => {
    it("runs from the session's read-only copy", async () => {
      const workspace = await newWorkspace(stack);
      const agent = await workspace.agent({ sandbox: 'agents' });
      await apply(
        agent,
        await publish(workspace, OWN_COMMAND, SERVER_FILE),
        await publishKit(workspace, 1),
      );
      expect((await turn(agent, SHOUT)).text).toBe('HI (packaged)\n');
      expect(await useKit(agent)).toBe('HI (v1 low ) Sweep 1.');
      expect((await turn(agent, script({ sh: 'chmod u+w $SKILLS/tidy/SKILL.md' }))).text).toContain(
        'Read-only',
      );
      await agent.close();
    });
  });
});
