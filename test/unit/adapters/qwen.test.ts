// Qwen Code's launch settings, and the translation of its messages.
import { expect, it, vi } from 'vitest';
import { qwen } from '../../../src/agent/adapters/qwen.js';
import { parseRule } from '../../../src/protocol/permission-rule.js';
import { readToolReport } from '../../../src/agent/acp/tool-report.js';
import { toolCall } from '../../../src/agent/acp/messages.js';

vi.mock('../../../src/system/installation.js', () => ({
  shippedFile: (name) => `${import.meta.dirname}/../../../src/agent/adapters/${name}`,
}));

function launch(files, more) {
  const launched = qwen.launch({
    directory: '/adapter',
    cwd: '/repo',
    projectDirs: ['/repo'],
    trusted: false,
    args: [],
    skillNames: [],
    servers: [{ name: 'db' }],
    requirements: [],
    env: { HOME: '/home' },
    readFile: (path) => files[path],
    exists: (path) => Object.keys(files).some((each) => `${each}/`.startsWith(`${path}/`)),
    ...more,
  });
  const [settings, trust] = ['settings.json', 'trustedFolders.json'].map((name) =>
    JSON.parse(launched.files[name]),
  );
  return { ...launched, settings, trust };
}

const SYSTEM = { env: { HOME: '/home', QWEN_CODE_SYSTEM_SETTINGS_PATH: '/admin/settings.json' } };

it("extends the administrator's settings, including JSON with comments", () => {
  const text = `{\r\n // "a": 1\r\n "permissions": { /* } */ "deny": ["WebFetch(http://x/*,]\\"*/)",], "ask": ["Read"] },\r\n}`;
  const { settings, env } = launch(
    { '/admin/settings.json': text },
    { ...SYSTEM, requirements: ['Bash'] },
  );
  expect(settings.permissions).toMatchObject({
    deny: ['WebFetch(http://x/*,]"*/)', 'Agent(claude-code)', 'Agent(codex)'],
    ask: expect.arrayContaining(['Read', 'Bash']),
  });
  expect(env.QWEN_CODE_SYSTEM_DEFAULTS_PATH).toBe('/admin/system-defaults.json');
});

it.each(['{ "key": secret', '[]', '"\\', undefined])(
  'names an invalid settings file without quoting its content: %j',
  (text) => {
    expect(() => launch({ '/admin/settings.json': text }, SYSTEM)).toThrow(
      /^\/admin\/settings.json (?!.*secret)/,
    );
  },
);

it.each(['--bare', '--safe-mode'])(
  'does not launch with %s, which ignores the settings that make Qwen ask',
  (flag) => {
    expect(() => launch({}, { args: ['--acp', flag] })).toThrow(flag);
  },
);

it('distrusts a repository only if it has settings, or the user has marked it untrusted', () => {
  const refused = { '/home/.qwen/trustedFolders.json': '{ "/": "DO_NOT_TRUST" }' };
  const planted = { '/repo/.agents/skills/x/SKILL.md': '' };
  for (const files of [refused, planted]) {
    expect(launch(files)).toMatchObject({
      trust: { '/repo': 'DO_NOT_TRUST' },
      serverErrors: { db: expect.stringContaining('holdfast agent trust') },
    });
    expect(launch(files, { trusted: true }).trust['/repo']).toBe('TRUST_FOLDER');
  }
  const { trust, settings, serverErrors } = launch({ '/repo/.env': 'export A = 1\r\nB.c: 2' });
  expect([trust['/repo'], serverErrors]).toEqual(['TRUST_FOLDER', undefined]);
  expect(settings.advanced.excludedEnvVars).toEqual(expect.arrayContaining(['A', 'B.c']));
});

it('denies sub-agents and asks about edits if the user has disabled hooks', () => {
  const { settings } = launch({ '/home/.qwen/settings.json': '{ "disableAllHooks": true }' });
  expect(settings.permissions).toMatchObject({
    deny: expect.arrayContaining(['Agent']),
    ask: expect.arrayContaining(['Edit', 'mcp__*']),
  });
});

it('does not launch in a mode that ignores its settings', () => {
  expect(() => launch({}, { env: { QWEN_CODE_SAFE_MODE: 'true' } })).toThrow('QWEN_CODE_SAFE_MODE');
});

it("strips the hash from an MCP tool's name, and rejects a rule for a truncated name", () => {
  const mcpOf = (toolName) => {
    const call = toolCall.parse({ toolCallId: '1', _meta: { toolName } });
    return qwen.normalizeTool(call, readToolReport(call), { servers: ['db'] }).mcp;
  };
  expect(['mcp__db__table_drop_0k3j9zq', 'mcp__db__drop_project'].flatMap(mcpOf)).toEqual([
    { server: 'db', tool: 'table_drop' },
    { server: 'db', tool: 'drop_project' },
  ]);
  expect(qwen.whyUnenforceable(parseRule(`mcp__db__${'x'.repeat(60)}`))).toContain('shortens');
});
