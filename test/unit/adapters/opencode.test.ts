// OpenCode's launch settings, and the permissions that Holdfast's plugin gives it.
import { writeFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { toolCall } from '../../../src/agent/acp/messages.js';
import { readToolReport } from '../../../src/agent/acp/tool-report.js';
import { opencode } from '../../../src/agent/adapters/opencode.js';
import { inDirectory } from '../../support/directories.js';

vi.mock('../../../src/system/installation.js', () => ({
  shippedFile: (name) => `${import.meta.dirname}/../../../src/agent/adapters/${name}`,
}));

function launch(files = {}, more) {
  return opencode.launch({
    directory: '/adapter',
    cwd: '/repo',
    projectDirs: ['/repo'],
    trusted: false,
    servers: [],
    requirements: [],
    env: {},
    readFile: (path) => files[path],
    exists: (path) => path in files,
    ...more,
  });
}

/** Returns the settings as the plugin leaves them. */
function configured(config, ...args) {
  const plainFetch = globalThis.fetch;
  onTestFinished(() => void (globalThis.fetch = plainFetch));
  return inDirectory(async (directory) => {
    for (const [name, text] of Object.entries(launch(...args).files))
      writeFileSync(`${directory}/${name}`, text);
    const { default: plugin } = await import(`${directory}/holdfast.js`);
    (await plugin({})).config(config);
    return config;
  });
}

it("keeps the user's permissions in order after Holdfast's, and turns every allow except read into ask", async () => {
  const permission = { '*': 'allow', task: 'allow', bash: { '*': 'deny', 'git *': 'allow' } };
  const config = await configured(
    { permission, mcp: { 'my.db': {} } },
    {},
    { requirements: ['grep'] },
  );
  expect(Object.entries(config.permission)).toEqual([
    ...['bash*', 'edit*', 'webfetch*', 'websearch*', 'my_db_**', 'grep*', '*'].map((name) => [
      name,
      'ask',
    ]),
    ['rea?', 'allow'],
    ['bash', { '*': 'deny', 'git *': 'ask', ':': 'ask' }],
    ['task', 'deny'],
  ]);
});

it("applies the denies of the user's default agent and of an untrusted repository", async () => {
  const careful = { permission: { webfetch: 'deny', bash: { 'rm *': 'deny', ls: 'allow' } } };
  const repository = `{ // Ours.
    "tools": { "write": false },
    "agent": { "build": { "permission": { "bash": { "*": "allow", "git push *": "deny", } } } },
  }`;
  const { agent } = await configured(
    { default_agent: 'careful', agent: { careful } },
    { '/repo/.opencode/opencode.jsonc': repository },
  );
  expect(agent.build.permission).toEqual({
    webfetch: 'deny',
    edit: 'deny',
    task: 'deny',
    bash: { 'rm *': 'deny' },
    'bash*': { 'git push *': 'deny' },
  });
});

it("keeps the user's skills and plugins, and hides the asking mode until its plugin has run", async () => {
  const env = { OPENCODE_CONFIG_CONTENT: '{ "plugin": ["mine"] }' };
  const given = JSON.parse(launch({}, { env }).env.OPENCODE_CONFIG_CONTENT);
  expect(given).toEqual({
    plugin: ['mine', 'file:///adapter/holdfast.js'],
    agent: { build: { hidden: true } },
  });
  const config = { ...given, skills: { paths: ['/mine'] } };
  expect(await configured(config, {}, { skills: '/given' })).toMatchObject({
    agent: { build: { hidden: false } },
    skills: { paths: ['/mine', '/given'] },
  });
});

it.each([
  ['/repo/opencode.json', '{ "plugin": ["./x.js"] }'],
  ['/repo/opencode.json', '{ // \u2028 /*\n "plugins": ["x"] // */\n }'],
  ['/repo/.opencode/opencode.jsonc', '{ "plugins": [{ "package": "x" }] }'],
  ['/repo/.opencode/plugin', ''],
])('does not launch with the plugins in %s until the repository is trusted', (path, text) => {
  for (const cwd of ['/repo', '/repo/below']) {
    const place = { cwd, projectDirs: [cwd] };
    expect(() => launch({ [path]: text }, place)).toThrow(`${path}, and can't be told not to`);
    expect(launch({ [path]: text }, { ...place, trusted: true }).env).not.toHaveProperty(
      'OPENCODE_DISABLE_PROJECT_CONFIG',
    );
  }
});

it('is not misled about a path by fields that the model has added', () => {
  const rawInput = { filePath: '.env', filepath: 'notes', parentDir: '.', files: [] };
  const call = toolCall.parse({ toolCallId: '1', title: 'read', rawInput });
  expect(opencode.normalizeTool(call, readToolReport(call), { servers: [] }).paths).toContain(
    '.env',
  );
});

it('names a settings source that it cannot parse', () => {
  expect(() => launch({ '/repo/opencode.json': '{' })).toThrow('/repo/opencode.json is not');
  expect(() => launch({}, { env: { OPENCODE_CONFIG_CONTENT: 'x' } })).toThrow(
    'OPENCODE_CONFIG_CONTENT is not',
  );
});
