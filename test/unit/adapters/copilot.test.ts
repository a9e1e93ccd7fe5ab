// GitHub Copilot CLI's launch settings, and the translation of its messages.
import { describe, expect, it } from 'vitest';
import { toolCall } from '../../../src/agent/acp/messages.js';
import { readToolReport } from '../../../src/agent/acp/tool-report.js';
import { copilot } from '../../../src/agent/adapters/copilot.js';
import { parseRule } from '../../../src/protocol/permission-rule.js';

const HOME = '/home/u/.copilot';

function launch({ files = {}, deny = [], ask = [], planMode = false, ...more }) {
  const rules = [...deny, ...ask].map((text) => ({
    ...parseRule(text),
    denies: deny.includes(text),
  }));
  return copilot.launch({
    cwd: '/repo',
    projectDirs: ['/repo'],
    env: { HOME: '/home/u' },
    directory: '/state/adapter',
    args: [],
    servers: [],
    requirements: copilot.launchRequirements(rules, planMode),
    trusted: true,
    ...more,
    readFile: (path) => files[path],
    exists: (path) => path in files,
    listDirectory: (dir) => [
      ...new Set(
        Object.keys(files).flatMap((path) =>
          path.startsWith(`${dir}/`) ? path.slice(dir.length + 1).split('/')[0] : [],
        ),
      ),
    ],
  });
}

function approving(approval, location = '/repo') {
  const locations = { [location]: { tool_approvals: [approval] } };
  return { [`${HOME}/permissions-config.json`]: JSON.stringify({ locations }) };
}

const commands = (...commandIdentifiers) => ({ kind: 'commands', commandIdentifiers });

describe('launching Copilot', () => {
  it.each([
    ['mcp__db', ['db/drop', 'DB/x'], ['db2/drop', 'db-two/drop', 'bash']],
    ['mcp__my_db__drop', ['my-db/drop'], ['my-db/drop_all', 'my/db__drop']],
    ['mcp__a__b__c', ['a/b__c', 'a__b/c'], ['a/b']],
    ['mcp__db__dr*', ['db/drop'], ['db/read']],
    ['mcp__d*', ['db/drop'], ['x/d']],
    ['mcp__*', ['db/drop'], ['bash']],
  ])('installs a hook that denies the tools covered by %s', (rule, denied, spared) => {
    const { hooks } = JSON.parse(launch({ deny: [rule] }).files['plugin/hooks.json']);
    const matcher = new RegExp(hooks.permissionRequest[0].matcher);
    expect([...denied, ...spared].filter((name) => matcher.test(name))).toEqual(denied);
  });

  it('rejects a rule only if a saved approval would bypass it', () => {
    const deny = ['Bash(git push *)'];
    for (const approved of ['git push', 'git:*'])
      expect(() => launch({ deny, files: approving(commands(approved)) })).toThrow(approved);
    expect(() => launch({ ask: ['Edit'], files: approving({ kind: 'write' }) })).toThrow('edits');
    const shared = approving(commands('git push'), '/main');
    const worktree = { ...shared, '/repo/.git': 'gitdir: /main/.git/worktrees/repo\n' };
    expect(() => launch({ deny, files: worktree })).toThrow('git push');
    for (const files of [shared, approving(commands('git status', 'npm:*'))])
      expect(launch({ deny, files }).args).toContain('--plugin-dir');
  });

  it('finds allowed URLs among comments and CRLF', () => {
    const given = (text) => ({
      deny: ['WebFetch(domain:example.com)'],
      files: { [`${HOME}/settings.json`]: text },
    });
    expect(() => launch(given('// mine\r\n{\r\n"allowedUrls": [\r\n"a.test",],}'))).toThrow(
      'allowedUrls',
    );
    expect(() => launch(given('{"allowed\\u0055rls" /* mine */ : ["a.test"]}'))).toThrow(
      'has allowedUrls',
    );
    expect(() => launch(given('{"allowedUrls": '))).toThrow('settings.json is not a valid JSON');
    for (const text of [
      '{"allowedUrls": [\r\n]}',
      '{/* "allowedUrls": ["a.test"] */}',
      '{"allowedUrls": [/* none */]}',
      '{\n  // "allowedUrls": ["a.test"]\n}',
    ])
      expect(launch(given(text)).args).toContain('--plugin-dir');
  });

  const hooks = { PreToolUse: [{}] };
  const PLUGIN = `${HOME}/installed-plugins/market/p`;
  it.each([
    [`${HOME}/settings.json`, { hooks }],
    ['/repo/.github/hooks/a.json', { hooks: { permissionRequest: [{}] } }],
    [`${PLUGIN}/hooks.json`, { hooks }],
    [`${PLUGIN}/.claude-plugin/plugin.json`, { hooks }],
    [`${PLUGIN}/named.json`, { hooks }],
    ['/repo/given/hooks/hooks.json', { hooks }, ['--plugin-dir', 'given']],
    ['/other/hooks/a.json', { hooks }, ['--config-dir=/other']],
  ])('finds a hook that can approve in %s', (path, settings, args = []) => {
    const given = (value) => ({
      args,
      deny: ['Bash(rm *)'],
      files: {
        [`${PLUGIN}/plugin.json`]: '{"hooks": "named.json"}',
        [path]: JSON.stringify(value),
      },
    });
    expect(() => launch(given(settings))).toThrow(`${path} has a hook`);
    const harmless = { hooks: { preToolUse: [], postToolUse: [{}] } };
    expect(launch(given(harmless)).args).toContain('--plugin-dir');
  });

  it.each([
    [['--yolo'], {}, '--yolo'],
    [['--allow-tool', 'shell'], { deny: ['Bash(rm *)'] }, '--allow-tool'],
    [['--allow-all-tools'], { deny: ['mcp__db'] }, '--allow-all-tools'],
    [['--allow-all-tools'], { planMode: true }, '--allow-all-tools'],
    [['--allow-tool=write'], { ask: ['Edit'] }, '--allow-tool'],
    [['--allow-url', 'a.test'], { ask: ['WebFetch'] }, '--allow-url'],
    [['--allow-all-urls'], { deny: ['WebFetch(domain:a.test)'] }, '--allow-all-urls'],
    [['-c', 'exec copilot --acp --yolo "$@"', 'sh'], { planMode: true }, '--yolo'],
  ])('rejects the arguments %j with %j', (args, session, option) => {
    expect(() => launch({ args, ...session })).toThrow(`With ${option},`);
  });

  it.each([
    [['--allow-tool=shell'], {}],
    [['--allow-all-tools'], { deny: ['Read'] }],
    [['--allow-url=a.test'], { deny: ['Bash(rm *)'], planMode: true }],
    [['--deny-tool=write', '--allow-all-mcp-server-instructions'], { ask: ['Edit'] }],
  ])('accepts the arguments %j with %j', (args, session) => {
    expect(launch({ args, ...session }).args).toContain('--plugin-dir');
  });

  it("passes stdio servers in a file, escaped against Copilot's variable expansion", () => {
    const web = { type: 'http', name: 'web', url: 'http://127.0.0.1/', headers: [] };
    const local = { name: 'db', command: 'db', args: [], env: [{ name: 'KEY', value: 'a$HOME' }] };
    const { servers, files, env } = launch({ servers: [web, local] });
    const { KEY } = JSON.parse(files['mcp.json']).mcpServers.db.env;
    expect([servers, KEY.replace(/\$\{(\w+)\}/g, (_, name) => env[name])]).toEqual([
      [web],
      'a$HOME',
    ]);
  });
});

it('shows every file of a patch at its first approval', () => {
  const rawInput = [
    ...['*** Begin Patch', '*** Update File: a', '*** Move to: b', '@@', '-one', '+1'],
    ...['*** Add File: c', '+x', '*** Delete File: d', '*** End Patch', ''],
  ].join('\n');
  const call = toolCall.parse({ toolCallId: '1', name: 'apply_patch', rawInput });
  expect(copilot.normalizeTool(call, readToolReport(call), { servers: [] })).toMatchObject({
    kind: 'edit',
    paths: ['a', 'c', 'd', 'b'],
    changes: [
      { path: 'a', patch: '@@\n-one\n+1\n' },
      { path: 'c', newText: 'x\n' },
      { path: 'd', newText: '' },
    ],
  });
});
