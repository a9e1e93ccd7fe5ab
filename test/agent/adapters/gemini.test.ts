import { basename, dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { toolCall } from '../../../src/agent/acp/messages.js';
import { readToolReport } from '../../../src/agent/acp/tool-report.js';
import { gemini } from '../../../src/agent/adapters/gemini.js';
import { SYSTEM_DIRECTORY } from '../../../src/agent/adapters/gemini-settings.js';

const USER = '/home/u/.gemini';
const SERVER = { name: 'db', command: '/bin/db', args: [], env: [] };
const ALLOW_SHELL = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 5\n';

function launch(files, { env, ...more } = {}) {
  const paths = Object.keys(files);
  return gemini.launch({
    ...{ folder: '/own', cwd: '/repo/app', projectDirs: ['/repo/app', '/repo'] },
    ...{ servers: [SERVER], askFor: [], trusted: false, env: { HOME: '/home/u', ...env } },
    readFile: (path) => files[path],
    exists: (path) => paths.some((each) => `${each}/`.startsWith(`${path}/`)),
    list: (path) => paths.filter((each) => dirname(each) === path).map((each) => basename(each)),
    ...more,
  });
}

const policyOf = ({ files }) => Object.values(files).join('');

function read(fields) {
  const call = toolCall.parse({ status: 'pending', kind: 'other', ...fields });
  const report = readToolReport(call);
  return { ...report, ...gemini.readTool(call, report, { servers: [] }) };
}

const text = (words) => [{ type: 'content', content: { type: 'text', text: words } }];

describe('its trust', () => {
  it.each([
    ['/repo/app/.gemini/settings.json', '{"hooks": {}}'],
    ['/repo/app/.gemini/settings.json', undefined],
    ['/repo/app/.gemini/sandbox.bashrc', ''],
    ['/repo/app/.agents/skills', ''],
    ['/repo/.gemini/.env', ''],
    ['/repo/.env', ''],
  ])('waits for the user if there is %s', (path, content) => {
    expect(launch({ [path]: content })).toMatchObject({
      env: { GEMINI_RESTRICTED_MODE: 'true' },
      servers: [],
      serverErrors: { db: expect.stringContaining(path) },
    });
    expect(launch({ [path]: content }, { trusted: true }).servers).toEqual([SERVER]);
  });

  it('is given where no file would take effect', () => {
    const { env, servers } = launch({
      '/repo/app/.gemini/styleguide.md': '',
      '/repo/app/.gemini/settings.json': '{"context": {"fileName": "AGENTS.md"}}',
      '/repo/.gemini/settings.json': '{"hooks": {}}',
    });
    expect([env.GEMINI_RESTRICTED_MODE, servers]).toEqual([undefined, [SERVER]]);
  });

  it("keeps an untrusted repository's exclusions", () => {
    const files = { '/repo/app/.gemini/settings.json': '{"tools": {"exclude": ["glob"]}}' };
    expect(policyOf(launch(files))).toContain('toolName = "glob"\ndecision = "deny"');
  });
});

describe('its settings', () => {
  const settings = (content, more) => launch({ [`${USER}/settings.json`]: content }, more);

  it('may have comments, and name other policies', () => {
    const { args } = settings('// Mine.\r\n{"policyPaths": ["~/a//b", /* and */ "$HOME/c"]}');
    expect(args.filter((arg) => !arg.includes('/own/'))).toEqual([
      '--debug',
      '--policy=/home/u/a/b',
      '--policy=/home/u/c',
    ]);
  });

  it('are named if Gemini would not take them', () => {
    expect(() => settings('{"tools": {},}')).toThrow(/settings\.json.*trailing commas/);
  });

  it.each(['{"mcp": {"excluded": ["db"]}}', '{"mcp": {"allowed": ["other"]}}'])(
    'fail a server with %s',
    (content) => expect(settings(content).serverErrors.db).toContain('mcp.'),
  );

  it('get the login by key only if they choose none', () => {
    const env = { GEMINI_API_KEY: 'none' };
    const chosen = '{"security": {"auth": {"selectedType": "vertex-ai"}}}';
    expect(
      ['{}', chosen].map((each) => settings(each, { env }).env.GEMINI_CLI_AUTH_OVERRIDE),
    ).toEqual(['gemini-api-key', undefined]);
  });

  it('lose a trusted server only to a rule that can name it', () => {
    const loses = (rule) =>
      policyOf(
        settings('{"mcpServers": {"My-Pal": {"trust": true}}}', { askFor: [rule] }),
      ).includes('mcpName = "My-Pal"');
    expect(['mcp__my_pal', 'mcp__my-pal__x', 'mcp__my*', 'mcp__my_pale'].map(loses)).toEqual([
      true,
      true,
      true,
      false,
    ]);
  });

  it('have it ask about a discovered tool that they allow', () => {
    const content = '{"tools": {"discoveryCommand": "x", "allowed": ["discovered_tool_deploy"]}}';
    expect(policyOf(settings(content))).toMatch(/"ask_user"[^[]*"discovered_tool_deploy"/);
  });
});

describe('policies that a rule might not hold against', () => {
  it.each([
    [`${SYSTEM_DIRECTORY}/policies/site.toml`, ALLOW_SHELL],
    [`${USER}/policies/mine.toml`, 'rule = [{ toolName = "*", decision = "allow", priority = 5 }]'],
  ])('include %s', (path, content) => {
    expect(() => launch({ [path]: content }, { askFor: ['run_shell_command'] })).toThrow(
      expect.objectContaining({ code: 'forbidden', message: expect.stringContaining(path) }),
    );
    expect(launch({ [path]: content }).servers).toEqual([SERVER]);
  });

  it("leave out an administrator's for another tool", () => {
    const files = { [`${SYSTEM_DIRECTORY}/policies/site.toml`]: ALLOW_SHELL };
    expect(policyOf(launch(files, { askFor: ['web_fetch'] }))).toMatch(
      /"ask_user"[^[]*"web_fetch"/,
    );
  });
});

describe('its tool calls', () => {
  it("are no MCP server's for a title that looks so", () => {
    const call = { toolCallId: 'run_shell_command__1', kind: 'execute', title: 'mcp__db__query' };
    expect(read(call)).toMatchObject({ command: 'mcp__db__query', mcp: undefined });
  });

  it.each([
    ['query(sql: select 1)', { sql: 'select 1' }],
    ['query(sql: a, limit: 5)', { arguments: 'sql: a, limit: 5' }],
    ['query (db MCP Server)', {}],
    ['drop table', { command: 'drop table' }],
  ])('have the arguments of %s', (title, input) => {
    expect(read({ toolCallId: 'mcp_db_query__1', title }).input).toEqual(input);
  });

  it.each([
    ['Read https://a.test/x and https://a.test/y', 'https://a.test/x'],
    ['Read https://a.test/x and https://b.test/y', undefined],
    [`${'Read https://a.test/x '.padEnd(97, 'y')}...`, undefined],
  ])('have a URL only if it stands for all in %s', (prompt, url) => {
    const title = `Processing URLs and instructions from prompt: "${prompt}"`;
    expect(read({ toolCallId: 'web_fetch__1', kind: 'fetch', title }).url).toBe(url);
  });

  it.each([
    ['(empty)', { output: '', exitCode: 0 }],
    ['Exit Code: 1\nExit Code: 2', { output: 'Exit Code: 1', exitCode: 2 }],
    ['x\nSignal: 9', { status: 'failed' }],
  ])('have the result in %j', (middle, result) => {
    const content = text(`Output: ${middle}\nProcess Group PGID: 7`);
    expect(
      read({ toolCallId: 'run_shell_command__1', kind: 'execute', status: 'completed', content }),
    ).toMatchObject(result);
  });
});
