// Claude's launch settings, and the translation of its messages.
import { describe, expect, it } from 'vitest';
import { toolCall } from '../../../src/agent/acp/messages.js';
import { readToolReport } from '../../../src/agent/acp/tool-report.js';
import { claude } from '../../../src/agent/adapters/claude.js';
import { isReadable } from '../../../src/agent/policy/paths.js';
import { parseRule } from '../../../src/protocol/permission-rule.js';

const USER = '/home/u/.claude/settings.json';
const PROJECT = '/repo/.claude/settings.json';

function launch(files, more) {
  const textOf = (given) => (typeof given === 'object' ? JSON.stringify(given) : given);
  return claude.launch({
    cwd: '/repo/app',
    projectDirs: ['/repo/app', '/repo'],
    env: { HOME: '/home/u' },
    directory: '/state/adapter',
    servers: [],
    requirements: [],
    trusted: false,
    ...more,
    readFile: (path) => textOf(files[path]),
    exists: (path) => path in files,
    listDirectory: (dir) => (dir.endsWith('/skills') ? ['p'] : []),
  }).sessionMeta;
}

const settingsOf = (...given) => launch(...given).claudeCode.options.settings;

function read(message, known) {
  const call = toolCall.parse({ toolCallId: '1', ...message });
  const report = readToolReport(call, known);
  return { ...report, ...claude.normalizeTool(call, report, { known, servers: [] }) };
}

describe('launching Claude', () => {
  it.each([
    ['Bash(rm *)', 'Monitor'],
    ['write', 'NotebookEdit'],
    ['READ', 'Grep'],
    ['websearch', 'WebSearch'],
    ['agent', 'Agent'],
    ['NewTool', 'NewTool'],
    ['mcp__db__drop', 'mcp__*'],
  ])('a rule for %s makes Claude ask about %s', (rule, tool) => {
    expect(claude.launchRequirements([parseRule(rule)])).toContain(tool);
  });

  it("keeps an untrusted repository's restrictions, but not its exceptions", () => {
    const deny = ['Read(/key)', 'Read(//etc/key)', 'Read(!.env)', 'Bash(/bin/rm *)', 7];
    const files = { [PROJECT]: { permissions: { allow: ['Bash'], ask: ['WebFetch'], deny } } };
    expect(settingsOf(files).permissions).toEqual({
      ask: expect.arrayContaining(['WebFetch']),
      deny: ['Read(//repo/key)', 'Read(//etc/key)', 'Bash(/bin/rm *)'],
    });
    expect(settingsOf(files, { trusted: true }).permissions.deny).toEqual([]);
  });

  it('names the instruction files that Claude would not load', () => {
    const files = { '/repo/CLAUDE.md': '', '/repo/AGENTS.md': '', '/repo/app/AGENTS.md': '' };
    expect(launch(files).systemPrompt.append).toContain(
      '["/repo/app/AGENTS.md","/repo/CLAUDE.md"]',
    );
    expect(launch(files, { trusted: true }).systemPrompt).toBeUndefined();
  });

  it('asks about every command if hooks are off and the user allows some', () => {
    const permissions = { allow: ['Bash(npm test)'] };
    expect(settingsOf({ [USER]: { permissions } }).permissions.ask).not.toContain('Bash');
    expect(
      settingsOf({ [USER]: { permissions, disableAllHooks: true } }).permissions.ask,
    ).toContain('Bash');
  });

  it('rejects a PermissionRequest hook together with rules, unless it is async', () => {
    const hooked = (async) => ({
      [USER]: { hooks: { PermissionRequest: [{ hooks: [{ async }] }] } },
    });
    expect(() => launch(hooked(false), { requirements: ['Bash'] })).toThrow(USER);
    expect(settingsOf(hooked(true), { requirements: ['Bash'] }).permissions.ask).toContain('Bash');
  });

  it('finds a PermissionRequest hook only in enabled plugins', () => {
    const files = (enabled) => ({
      [USER]: { enabledPlugins: { 'p@market': enabled } },
      '/home/u/.claude/plugins/installed_plugins.json': {
        plugins: { 'p@market': [{ installPath: '/p' }] },
      },
      '/p/hooks/hooks.json': { hooks: { PermissionRequest: [{ hooks: [{}] }] } },
    });
    expect(() => launch(files(true), { requirements: ['Bash'] })).toThrow('/p/hooks/hooks.json');
    expect(settingsOf(files(false), { requirements: ['Bash'] }).permissions.ask).toContain('Bash');
  });

  const hooks = { PermissionRequest: [{ hooks: [{}] }] };
  const MARKET = '/market/.claude-plugin/marketplace.json';
  it.each([
    ['/p/.claude-plugin/plugin.json', { hooks }],
    ['/p/.claude-plugin/plugin.json', { hooks: ['./absent.json', { hooks }] }],
    ['/p/named.json', { hooks }],
    [MARKET, { plugins: [{ name: 'p', hooks }] }],
    ['/market/p/hooks/hooks.json', { hooks }],
    ['/home/u/.claude/skills/p/.claude-plugin/plugin.json', { hooks }],
    ['/home/u/extra/hooks/hooks.json', { hooks }],
  ])("finds a plugin's hook in %s", (path, settings) => {
    const files = {
      [USER]: {
        enabledPlugins: { 'p@market': true },
        env: { CLAUDE_CODE_PLUGIN_DIRS: '/none:~/extra' },
      },
      '/home/u/.claude/plugins/installed_plugins.json': {
        plugins: { 'p@market': [{ installPath: '/p' }] },
      },
      '/home/u/.claude/plugins/known_marketplaces.json': { market: { installLocation: '/market' } },
      [MARKET]: {
        plugins: [
          { name: 'p', source: './p' },
          { name: 'unused', hooks },
        ],
      },
      '/p/.claude-plugin/plugin.json': { hooks: './named.json' },
      '/repo/.claude/skills/p/.claude-plugin/plugin.json': { hooks },
    };
    expect(settingsOf(files, { requirements: ['Bash'] }).permissions.ask).toContain('Bash');
    expect(() => launch({ ...files, [path]: settings }, { requirements: ['Bash'] })).toThrow(
      `hook in ${path}`,
    );
  });

  it('reads an empty file and CRLF, and names a file that is not JSON', () => {
    const files = { [USER]: '\r\n', [PROJECT]: '{\r\n"permissions": {"deny": ["Edit"]}\r\n}\r\n' };
    expect(settingsOf(files).permissions.deny).toEqual(['Edit']);
    for (const text of ['// mine\n{}', '{"a": 1,}'])
      expect(() => launch({ [PROJECT]: text })).toThrow(`${PROJECT} is not plain JSON`);
  });
});

it.each([
  [{ result: 'API Error: 400' }, ['API Error: 400']],
  [{ errors: ['One', 'Two'] }, ['One\nTwo']],
  [{ result: "API Error: Claude's response exceeded the 9 output token maximum" }, []],
  [{ result: 'API Error: 400', origin: { kind: 'human' } }, []],
])('translates the result %j of an unprompted turn to the failures %j', (result, failures) => {
  const message = { type: 'result', is_error: true, origin: { kind: 'peer' }, ...result };
  const updates = claude.translate({ method: '_claude/sdkMessage', params: { message } });
  expect(updates.flatMap((update) => update.message ?? [])).toEqual(failures);
});

describe("Claude's tool calls", () => {
  it.each([
    ['Glob', { pattern: 'src/**/*.ts' }, true],
    ['Glob', { pattern: '/etc/*' }, false],
    ['Glob', { pattern: '{src,../other}/*', path: '/repo' }, false],
    ['Grep', { pattern: '../', glob: '*.ts' }, true],
    ['Grep', { pattern: 'KEY', glob: '.env*' }, false],
    ['Grep', { pattern: 'KEY', path: '/etc' }, false],
  ])('%s with %j is readable without approval: %s', (name, rawInput, inside) => {
    const { paths } = read({ name, kind: 'search', rawInput });
    expect(paths.every((path) => isReadable(path, '/repo'))).toBe(inside);
  });

  it("strips the outer code fence from a command's output, but not from an MCP server's", () => {
    const result = (text) => ({ status: 'completed', content: [{ content: { text } }] });
    const fenced = '```js\n1\n```';
    expect(
      read(result(`\`\`\`\`console\n${fenced}\n\`\`\`\``), { name: 'Bash', kind: 'execute' })
        .output,
    ).toBe(fenced);
    expect(read(result(fenced), { name: 'mcp__a__b', kind: 'other' }).output).toBe(fenced);
  });
});
