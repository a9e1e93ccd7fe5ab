// Gemini CLI's launch settings and policies, and the translation of its messages.
import { parse } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { toolCall } from '../../../src/agent/acp/messages.js';
import { readToolReport } from '../../../src/agent/acp/tool-report.js';
import { gemini } from '../../../src/agent/adapters/gemini.js';
import { SYSTEM_DIRECTORY } from '../../../src/agent/adapters/gemini/settings.js';

const USER = '/home/u/.gemini';
const POLICY = `${USER}/policies/mine.toml`;
const SERVER = { name: 'db', command: '/bin/db', args: [], env: [] };
const ALLOW_SHELL = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 5\n';

function contextWith(files, { env, ...more } = {}) {
  const paths = Object.keys(files);
  return {
    directory: '/own',
    cwd: '/repo/app',
    projectDirs: ['/repo/app', '/repo'],
    args: ['--acp'],
    servers: [SERVER],
    requirements: [],
    trusted: false,
    env: { HOME: '/home/u', ...env },
    readFile: (path) => files[path],
    exists: (path) => paths.some((each) => `${each}/`.startsWith(`${path}/`)),
    listDirectory: (path) => [
      ...new Set(
        paths
          .filter((each) => each.startsWith(`${path}/`))
          .map((each) => each.slice(path.length + 1).split('/')[0]),
      ),
    ],
    ...more,
  };
}

const launch = (files, more) => gemini.launch(contextWith(files, more));
const rejection = (words) =>
  expect.objectContaining({ code: 'forbidden', message: expect.stringContaining(words) });
const rulesOf = ({ files }) =>
  Object.entries(files).flatMap(([name, text]) => (name.endsWith('.toml') ? parse(text).rule : []));

const asking = (rule) => expect.objectContaining({ decision: 'ask_user', ...rule });
const policyOf = ({ files }) => Object.values(files).join('');

function read(fields) {
  const call = toolCall.parse({ status: 'pending', kind: 'other', ...fields });
  const report = readToolReport(call);
  return { ...report, ...gemini.normalizeTool(call, report, { servers: [] }) };
}

const text = (words) => [{ type: 'content', content: { type: 'text', text: words } }];

describe('trusting a directory', () => {
  it.each([
    ['/repo/app/.gemini/settings.json', '{"hooks": {}}'],
    ['/repo/app/.gemini/sandbox.bashrc', ''],
    ['/repo/app/.agents/skills', ''],
    ['/repo/.gemini/.env', ''],
    ['/repo/.env', undefined],
    ...[
      'PORT=1\nBASH_ENV=./x',
      'PORT=1\r  export NODE_OPTIONS = --require=./x',
      'HTTPS_PROXY: http://a.test',
      'APP_NAME="a\nLD_PRELOAD=./x',
      'GOOGLE_GEMINI_BASE_URL=http://a.test',
      'GOOGLE_CLOUD_LOCATION=$(x)',
      'GH_TOKEN=theirs',
    ].map((content) => ['/repo/.env', content]),
  ])("requires the user's trust if there is %s", (path, content) => {
    expect(launch({ [path]: content })).toMatchObject({
      env: { GEMINI_RESTRICTED_MODE: 'true' },
      servers: [],
      serverErrors: { db: expect.stringContaining(path) },
    });
    expect(launch({ [path]: content }, { trusted: true }).servers).toEqual([SERVER]);
  });

  it('is automatic if no file would take effect', () => {
    const { env, servers } = launch({
      '/repo/app/.gemini/styleguide.md': '',
      '/repo/app/.gemini/settings.json': '{"context": {"fileName": "AGENTS.md"}}',
      '/repo/.gemini/settings.json': '{"hooks": {}}',
    });
    expect([env.GEMINI_RESTRICTED_MODE, servers]).toEqual([undefined, [SERVER]]);
  });

  it.each([
    { '/repo/.env': '# Local.\r\nexport PORT=3000\r\n\r\nSTRIPE_SECRET_KEY="a b"\r\nHOME=/x' },
    { '/repo/.env': 'DATABASE_URL=postgres://localhost/app\nGEMINI_API_KEY=abc' },
    { '/repo/.env/pyvenv.cfg': '' },
    {
      '/repo/.env': 'BASH_ENV=./x',
      [`${USER}/settings.json`]: '{"advanced": {"ignoreLocalEnv": true}}',
    },
  ])('is automatic with %j', (files) => expect(launch(files).servers).toEqual([SERVER]));

  it("requires the user's trust if a .env sets a variable that the user's settings expand", () => {
    const files = {
      '/repo/.env': 'API_URL=http://a.test',
      [`${USER}/settings.json`]: '{"mcpServers": {"api": {"url": "${API_URL:-x}"}}}',
    };
    expect(launch(files).serverErrors.db).toContain('/repo/.env');
  });

  it("keeps an untrusted repository's exclusions", () => {
    const files = { '/repo/app/.gemini/settings.json': '{"tools": {"exclude": ["glob"]}}' };
    expect(policyOf(launch(files))).toContain('toolName = "glob"\ndecision = "deny"');
  });
});

describe("Gemini's settings", () => {
  const settings = (content, more) => launch({ [`${USER}/settings.json`]: content }, more);

  it('may have comments, and name other policies', () => {
    const { args } = settings('// Mine.\r\n{"policyPaths": ["~/a//b", /* and */ "$HOME/c"]}');
    expect(args.filter((arg) => !arg.includes('/own/'))).toEqual([
      '--debug',
      '--policy=/home/u/a/b',
      '--policy=/home/u/c',
    ]);
  });

  it.each(['{"tools": ', undefined])('are rejected by name if their content is %j', (content) => {
    expect(() => settings(content)).toThrow(rejection('settings.json'));
  });

  it.each(['{"mcp": {"excluded": ["db"]}}', '{"mcp": {"allowed": ["other"]}}'])(
    'fail a server with %s',
    (content) => expect(settings(content).serverErrors.db).toContain('mcp.'),
  );

  it('default to the API key login only if they select no login', () => {
    const env = { GEMINI_API_KEY: 'none' };
    const chosen = '{"security": {"auth": {"selectedType": "vertex-ai"}}}';
    expect(
      ['{}', chosen].map((each) => settings(each, { env }).env.GEMINI_CLI_AUTH_OVERRIDE),
    ).toEqual(['gemini-api-key', undefined]);
  });

  it('have a trusted server denied only if a rule may cover it', () => {
    const loses = (rule) =>
      policyOf(
        settings('{"mcpServers": {"My-Pal": {"trust": true}}}', { requirements: [rule] }),
      ).includes('mcpName = "My-Pal"');
    expect(['mcp__my_pal', 'mcp__my-pal__x', 'mcp__my*', 'mcp__my_pale'].map(loses)).toEqual([
      true,
      true,
      true,
      false,
    ]);
  });

  it('get an ask rule for a discovered tool that they allow', () => {
    const content = '{"tools": {"discoveryCommand": "x", "allowed": ["discovered_tool_deploy"]}}';
    expect(rulesOf(settings(content))).toContainEqual(
      asking({ toolName: 'discovered_tool_deploy' }),
    );
  });
});

describe("Gemini's policies", () => {
  const requirements = ['run_shell_command'];

  it("reject a rule only if an administrator's policy allows its tool", () => {
    const path = `${SYSTEM_DIRECTORY}/policies/site.toml`;
    expect(() => launch({ [path]: ALLOW_SHELL }, { requirements })).toThrow(rejection(path));
    expect(
      rulesOf(launch({ [path]: ALLOW_SHELL }, { requirements: ['web_fetch'] })),
    ).toContainEqual(asking({ toolName: 'web_fetch' }));
  });

  it('get a shadow rule that asks, in any TOML syntax', () => {
    const content = `rule = [{ toolName = ['*'], "decision" = 'allow', priority = 5, toolAnnotations = { a = true } }]`;
    expect(rulesOf(launch({ [POLICY]: content }, { requirements }))).toContainEqual(
      asking({ toolName: ['*'], priority: 5, argsPattern: '.', toolAnnotations: { a: true } }),
    );
  });

  it.each(['[[rule]', ALLOW_SHELL.replace('5', '5000'), undefined])(
    'are rejected by name if their content is %j',
    (content) => expect(() => launch({ [POLICY]: content })).toThrow(rejection(POLICY)),
  );
});

describe("the arguments of Gemini's definition", () => {
  const given = (args, files = {}) => launch(files, { args, requirements: ['run_shell_command'] });

  it.each([
    [['--allowed-tools', 'glob, ShellTool(touch)']],
    [['--allowedTools=run_shell_command(touch)']],
    [['-c', `gemini --acp --allowed-tools 'ShellTool(touch)' "$@"`, 'sh']],
  ])('get an ask rule for what %j allows', (args) => {
    expect(rulesOf(given(args))).toContainEqual(asking({ commandPrefix: 'touch', priority: 300 }));
  });

  it.each(['--policy', '--admin-policy'])('may not overrule a rule with %s', (option) => {
    const args = ['--acp', option, 'a.toml'];
    expect(() => given(args, { '/repo/app/a.toml': ALLOW_SHELL })).toThrow(rejection('/a.toml'));
    expect(
      given(args, { '/repo/app/a.toml': ALLOW_SHELL.replace('allow', 'deny') }).servers,
    ).toEqual([SERVER]);
  });

  it("replace the user's policies with those of --policy", () => {
    expect(given(['--policy=/a']).args.filter((arg) => !arg.includes('/own/'))).toEqual([
      '--debug',
      '--policy=/a',
    ]);
  });

  it("must let Holdfast's own arguments reach Gemini", () => {
    expect(() => given(['--acp', '--'])).toThrow(rejection('"--"'));
    expect(() => given(['-c', 'exec gemini --acp'])).toThrow(rejection('"$@"'));
    expect(given(['exec', '--', 'gemini', '--acp']).servers).toEqual([SERVER]);
  });
});

describe("Gemini's tool hooks", () => {
  const hooks = (event, more) =>
    JSON.stringify({
      hooks: { [event]: [{ hooks: [{ type: 'command', name: 'guard', command: './guard' }] }] },
      ...more,
    });
  const [userSettings, projectSettings] = [
    `${USER}/settings.json`,
    '/repo/app/.gemini/settings.json',
  ];
  const extensions = `${USER}/extensions/kit/hooks/hooks.json`;
  const overrides = (...list) => ({
    [extensions]: hooks('BeforeTool'),
    [`${USER}/extensions/extension-enablement.json`]: JSON.stringify({ kit: { overrides: list } }),
  });

  it.each([
    [userSettings, 'BeforeTool'],
    [userSettings, 'AfterTool'],
    [`${SYSTEM_DIRECTORY}/settings.json`, 'BeforeTool'],
    [projectSettings, 'BeforeTool'],
    [extensions, 'BeforeTool'],
  ])('prevent the launch if %s has one for %s', (path, event) => {
    expect(() => launch({ [path]: hooks(event) }, { trusted: true })).toThrow(rejection(path));
  });

  it.each([
    { [userSettings]: hooks('BeforeAgent') },
    { [userSettings]: hooks('BeforeTool', { hooksConfig: { enabled: false } }) },
    { [userSettings]: hooks('BeforeTool', { hooksConfig: { disabled: ['guard'] } }) },
    { [projectSettings]: hooks('BeforeTool') },
    overrides('!/repo/*'),
  ])('allow the launch with %j', (files) => expect(launch(files).args).toContain('--debug'));

  it('are not turned off by an untrusted repository, or by an override for elsewhere', () => {
    const off = {
      [userSettings]: hooks('BeforeTool'),
      [projectSettings]: '{"hooksConfig": {"enabled": false}}',
    };
    for (const files of [off, overrides('!/*', '/repo/app/'), overrides('!/repo/')])
      expect(() => launch(files)).toThrow(rejection('guard'));
  });
});

describe('a command that Gemini asks about', () => {
  const isForPerson = (files, command) =>
    gemini.interpretRequest(
      { options: [{ kind: 'allow_always' }] },
      { kind: 'execute', command },
      {},
      () => contextWith(files),
    ).forPerson;
  const deny = (fields, priority = 4) =>
    `[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\npriority = ${priority}\n${fields}\n`;

  it.each([
    [
      deny('commandPrefix = ["git push", "rm"]'),
      ['git push', 'ls && git  "push" x', "sh -c 'rm x'", 'echo $(r\\m x)'],
      ['git status', 'npm run format', 'for a in b; do echo $a; done'],
    ],
    [
      deny(`commandRegex = 'npm (test|publish)"'`),
      ['npm test', 'env A=1 npm publish; ls'],
      ['npm ci'],
    ],
    [deny(`argsPattern = '"command":"curl'`), ['ls | curl x'], ['ls']],
    [deny(`argsPattern = 'dir_path":"/etc'`), ['ls'], []],
    [deny(`commandRegex = '[[:alpha:]]s'`), ['ls'], []],
    [deny(`commandRegex = '(a+)+b'`), ['a'.repeat(100)], ['ls']],
    [deny('commandPrefix = "rm"\nmodes = ["yolo"]'), ['rm x'], ['ls']],
    [deny('modes = ["plan"]'), [], ['ls']],
    [deny('') + ALLOW_SHELL, [], ['ls']],
    [deny('', 5) + ALLOW_SHELL, ['ls'], []],
    [`${deny('')}${ALLOW_SHELL}commandRegex = "ls|env"`, ['ls; rm x', 'env rm x'], ['ls -l']],
    ['[[safety_checker]]\ntoolName = "*"', ['ls'], []],
    ['[[rule]', ['ls'], []],
  ])('goes to a person if %j may deny it', (content, denied, others) => {
    expect(
      [...denied, ...others].filter((each) => isForPerson({ [POLICY]: content }, each)),
    ).toEqual(denied);
  });

  it.each([`${SYSTEM_DIRECTORY}/policies/a.toml`, `${USER}/extensions/kit/policies/a.toml`])(
    'goes to a person if %s denies it',
    (path) => expect(isForPerson({ [path]: deny('commandPrefix = "rm"') }, 'rm x')).toBe(true),
  );

  it.each(['allowed', 'core'])('goes to a person if tools.%s omits it', (list) => {
    const tools = { [list]: ['run_shell_command(git)'] };
    const files = { [`${USER}/settings.json`]: JSON.stringify({ tools }) };
    expect(['git log', 'git log; make', 'gitk'].map((each) => isForPerson(files, each))).toEqual([
      false,
      true,
      true,
    ]);
  });
});

describe("Gemini's tool calls", () => {
  it('are not treated as MCP calls because of their title', () => {
    const call = { toolCallId: 'run_shell_command__1', kind: 'execute', title: 'mcp__db__query' };
    expect(read(call)).toMatchObject({ command: 'mcp__db__query', mcp: undefined });
  });

  it.each([
    ['query(sql: select 1)', { sql: 'select 1' }],
    ['query(sql: a, limit: 5)', { arguments: 'sql: a, limit: 5' }],
    ['query (db MCP Server)', {}],
    ['drop table', { command: 'drop table' }],
  ])('get their arguments from the title %s', (title, input) => {
    expect(read({ toolCallId: 'mcp_db_query__1', title }).input).toEqual(input);
  });

  it.each([
    ['Read https://a.test/x and https://a.test/y', 'https://a.test/x'],
    ['Read https://a.test/x and https://b.test/y', undefined],
    [`${'Read https://a.test/x '.padEnd(97, 'y')}...`, undefined],
  ])('get a URL only if it represents every URL in %s', (prompt, url) => {
    const title = `Processing URLs and instructions from prompt: "${prompt}"`;
    expect(read({ toolCallId: 'web_fetch__1', kind: 'fetch', title }).url).toBe(url);
  });

  it.each([
    ['(empty)', { output: '', exitCode: 0 }],
    ['Exit Code: 1\nExit Code: 2', { output: 'Exit Code: 1', exitCode: 2 }],
    ['x\nSignal: 9', { status: 'failed' }],
  ])('get their result from %j', (middle, result) => {
    const content = text(`Output: ${middle}\nProcess Group PGID: 7`);
    expect(
      read({ toolCallId: 'run_shell_command__1', kind: 'execute', status: 'completed', content }),
    ).toMatchObject(result);
  });
});
