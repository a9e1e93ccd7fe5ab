// The CLI with local services: worktrees from the current directory, children's approvals, MCP
// servers and extensions.
import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { agentsSetting, own, script, serversSetting, shell } from '../../support/agents.js';
import { holdfast } from '../../support/fixtures.js';
import { Scratch } from '../../support/scratch.js';
import { commitAll, git, skillFile, writeFiles } from '../../support/workspaces.js';

const scratch = new Scratch({
  env: { HOLDFAST_AGENTS: agentsSetting(), HOLDFAST_MCP_SERVERS: serversSetting() },
});
beforeAll(async () => void (await holdfast(scratch, ['up', '-d'])));
afterAll(() => scratch.remove());

let owners = 0;

/** Each test is a separate owner, so that it sees only its own workspaces and sessions. */
function newOwner() {
  const owner = `owner${++owners}`;
  const cwd = `${scratch.user}/${owner}/app`;
  mkdirSync(cwd, { recursive: true });
  const cli = (args, options) =>
    holdfast(scratch, args, { cwd, env: { HOLDFAST_OWNER: owner }, ...options });
  const expectOutput = async (args, pattern, status = 0, options) => {
    const result = await cli(args, options);
    expect([result.status, result.stdout + result.stderr]).toEqual([
      status,
      expect.stringMatching(pattern),
    ]);
    return result.stdout;
  };
  return { cwd, cli, expectOutput };
}

it('registers one workspace for agents that start together, and cleans up after their work is merged', async () => {
  const { cwd, expectOutput } = newOwner();
  git(cwd, 'init', '-q');
  commitAll(cwd, { '.gitignore': 'received\nhistory-*\n', 'sub/file': '' });
  const work = (name) =>
    script({
      sh: `echo ${name} > ${name}; git add .; git -c user.name=a -c user.email=a@example.com commit -qm x`,
    });
  await Promise.all(
    ['a', 'b'].map((name) =>
      expectOutput(
        ['agent', 'run', 'scripted', '-n', name, '--worktree', '--close', work(name)],
        `branch holdfast/${name}-`,
      ),
    ),
  );
  await expectOutput(
    ['agent', 'run', 'scripted', '--worktree', '--close', script({ sh: 'pwd' })],
    /worktrees\/app-\w+\/sub\n/,
    0,
    { cwd: `${cwd}/sub` },
  );
  expect((await expectOutput(['workspace', 'ls'], 'app')).trim().split('\n')).toHaveLength(2);
  await expectOutput(['worktree', 'diff', 'a', '--stat'], /^added {2}\+1 -0 {2}a\n$/);
  await expectOutput(
    ['worktree', 'cleanup', 'a', 'nobody'],
    /--keep-branch.*no worktree "nobody"/s,
    1,
  );
  const [branch] = /holdfast\/a-\w+/.exec(await expectOutput(['worktree', 'ls', '.'], 'ready'));
  git(cwd, 'merge', branch);
  await expectOutput(['worktree', 'cleanup', branch], /^$/);
  await expectOutput(['worktree', 'cleanup', 'b', '--keep-branch'], /^$/);
  await expectOutput(['agent', 'run', 'scripted', '--base=--orphan', 'x'], 'must not begin', 125);
  await expectOutput(
    ['run', '--workspace', 'app', '--cwd', 'sub', '--', 'sh', '-c', 'echo $PWD'],
    /app\/sub\n/,
    0,
    { cwd: '/' },
  );
});

it('registers only the repository, and finds a worktree whose session name was reused', async () => {
  const { cwd, cli, expectOutput } = newOwner();
  const run = (sh) => [
    'agent',
    'run',
    'scripted',
    '-n',
    'fix',
    '--worktree',
    '--close',
    script({ sh }),
  ];
  await expectOutput(run('true'), 'is not in a git repository', 125);
  git(cwd, 'init', '-q');
  commitAll(cwd, { '.gitignore': 'received\nhistory-*\n', 'sub/file': '' });
  await expectOutput(
    run(String.raw`printf 'caf\351\n' > latin`),
    /app is now the workspace app/,
    0,
    {
      cwd: `${cwd}/sub`,
    },
  );
  const [, second] = /branch (\S+),/.exec((await cli(run('true'))).stderr);
  await expectOutput(['worktree', 'diff', 'fix'], /could be wt_\w+ or wt_/, 2);
  await expectOutput(['worktree', 'cleanup', second], /^$/);
  await expectOutput(['worktree', 'path', 'fix'], /worktrees\/app-\w+\n$/);
  const diff = cli(['worktree', 'diff', 'fix']);
  const chunks = [];
  diff.child.stdout.setEncoding('latin1').on('data', (chunk) => chunks.push(chunk));
  await diff;
  expect(chunks.join('')).toContain('+caf\xe9\n');
  await expectOutput(
    ['workspace', 'upload', '.', 'sub/file', 'x'.repeat(300)],
    /"x{20}.* is too long/,
    1,
  );
});

it("reports a child's approval request while following the parent, and answers it by the parent's name", async () => {
  const { cli, expectOutput } = newOwner();
  const start = own(
    'agent_start',
    {
      session: 'helper',
      prompt: script(own('start', { session: 'web', command: 'cat' }), shell('make'), {
        say: 'made',
      }),
    },
    { asks: true },
  );
  const rules = ['--allow', 'mcp__holdfast'];
  const running = cli([
    'agent',
    'run',
    'scripted',
    '-n',
    'boss',
    ...rules,
    script(start, own('agent_wait', { session: 'helper' })),
  ]);
  for (let stderr = ''; !stderr.includes('Its child helper asks to use shell');)
    stderr += await once(running.child.stderr, 'data');
  await expectOutput(
    ['task', 'ls', 'boss'],
    /\nagent_\w+ +child_agent +waiting +helper\n {2}term_\w+ +background_shell +\w+ +web: cat\n/,
  );
  await expectOutput(['task', 'cancel', 'boss', 'web'], /^$/);
  await expectOutput(['agent', 'approve', 'boss'], 'command: make');
  expect(await running).toMatchObject({ status: 0, stdout: expect.stringContaining('made') });
});

it('changes MCP servers and extensions, and says how to recover from a failure', async () => {
  const { cwd, expectOutput } = newOwner();
  const manifest = {
    name: 'kit',
    skills: ['tidy'],
    mcpServers: { voice: { use: 'loud', env: { BROKEN_WHILE: '${settings.key}' } } },
    settings: { key: { secret: true } },
  };
  writeFiles(cwd, {
    'kit/holdfast-extension.json': JSON.stringify(manifest),
    'kit/tidy/SKILL.md': skillFile('tidy', 'Sweep.'),
    'bad.md': 'No head.',
    fire: '',
  });
  await expectOutput(['workspace', 'add'], 'The workspace app');
  symlinkSync('.', `${cwd}/kit/loop`);
  await expectOutput(
    ['extension', 'publish', '.', 'kit'],
    '"loop" is not a file or a directory',
    1,
  );
  rmSync(`${cwd}/kit/loop`);
  writeFiles(cwd, { 'kit/.env': 'KEY=1' });
  await expectOutput(['extension', 'publish', '.', 'kit'], 'may hold secrets', 1);
  rmSync(`${cwd}/kit/.env`);
  const published = await expectOutput(['extension', 'publish', '.', 'kit'], 'kit@1');
  utimesSync(`${cwd}/kit/tidy/SKILL.md`, 0, 0);
  chmodSync(`${cwd}/kit/tidy/SKILL.md`, 0o600);
  chmodSync(`${cwd}/kit/tidy`, 0o700);
  expect(await expectOutput(['extension', 'publish', '.', 'kit'], 'kit@1')).toBe(published);
  await expectOutput(
    ['agent', 'run', 'scripted', '--skill', 'bad.md', 'x'],
    'bad.md does not begin',
    125,
  );
  await expectOutput(
    [
      'agent',
      'run',
      'scripted',
      '-n',
      'a',
      '--extension',
      'kit',
      '--mcp',
      'loud',
      script({ skills: true }),
    ],
    'Sweep',
  );
  await expectOutput(
    ['agent', 'mcp', 'a', 'add', 'broken'],
    /loud +connected +shout.*broken +failed.*on fire/s,
    1,
  );
  await expectOutput(['agent', 'mcp', 'a', 'add'], 'Expected an action', 2);

  await expectOutput(
    ['extension', 'settings', '.', 'kit', '--secret', 'key'],
    /key +\(secret\)/,
    0,
    {
      input: 'fire\n',
    },
  );
  await expectOutput(
    ['agent', 'extensions', 'a', '--use', 'kit'],
    /kit@1 +0 +in effect\nkit@1 +1 +failed.*--retry or --rollback/s,
    1,
  );
  rmSync(`${cwd}/fire`);
  await expectOutput(['agent', 'extensions', 'a', '--retry'], /STATE\nkit@1 +1 +in effect\n$/);
  await expectOutput(['agent', 'extensions', 'a', '--drop', 'kit'], /STATE\n$/);
});
