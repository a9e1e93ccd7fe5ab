// The CLI on a laptop: worktrees from the current directory, children's approvals, servers and extensions.
import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { expect, it } from 'vitest';
import { agentsSetting, own, script, serversSetting, shell } from '../../support/agents.js';
import { holdfast, ownScratch } from '../../support/fixtures.js';
import { commitAll, git, skillFile, writeFiles } from '../../support/workspaces.js';

function laptop() {
  const scratch = ownScratch({
    env: { HOLDFAST_AGENTS: agentsSetting(), HOLDFAST_MCP_SERVERS: serversSetting() },
  });
  const cwd = `${scratch.user}/app`;
  mkdirSync(cwd);
  const cli = (args, options) => holdfast(scratch, args, { cwd, ...options });
  const says = async (args, pattern, status = 0, options) => {
    const result = await cli(args, options);
    expect([result.status, result.stdout + result.stderr]).toEqual([
      status,
      expect.stringMatching(pattern),
    ]);
    return result.stdout;
  };
  return { cwd, cli, says };
}

it('gives agents that start at once one workspace, and cleans up after their work is merged', async () => {
  const { cwd, says } = laptop();
  git(cwd, 'init', '-q');
  commitAll(cwd, { '.gitignore': 'received\nhistory-*\n', 'sub/file': '' });
  const work = (name) =>
    script({
      sh: `echo ${name} > ${name}; git add .; git -c user.name=a -c user.email=a@example.com commit -qm x`,
    });
  await Promise.all(
    ['a', 'b'].map((name) =>
      says(
        ['agent', 'run', 'scripted', '-n', name, '--worktree', '--close', work(name)],
        `branch holdfast/${name}-`,
      ),
    ),
  );
  await says(
    ['agent', 'run', 'scripted', '--worktree', '--close', script({ sh: 'pwd' })],
    /worktrees\/app-\w+\/sub\n/,
    0,
    { cwd: `${cwd}/sub` },
  );
  expect((await says(['workspace', 'ls'], 'app')).trim().split('\n')).toHaveLength(2);
  await says(['worktree', 'diff', 'a', '--stat'], /^added {2}\+1 -0 {2}a\n$/);
  await says(['worktree', 'cleanup', 'a', 'nobody'], /--keep-branch.*no worktree "nobody"/s, 1);
  const [branch] = /holdfast\/a-\w+/.exec(await says(['worktree', 'ls', '.'], 'ready'));
  git(cwd, 'merge', branch);
  await says(['worktree', 'cleanup', branch], /^$/);
  await says(['worktree', 'cleanup', 'b', '--keep-branch'], /^$/);
  await says(['agent', 'run', 'scripted', '--base=--orphan', 'x'], 'must not begin', 125);
  await says(
    ['run', '--workspace', 'app', '--cwd', 'sub', '--', 'sh', '-c', 'echo $PWD'],
    /app\/sub\n/,
    0,
    { cwd: '/' },
  );
});

it('registers the repository and nothing else, and finds a worktree whose name was used again', async () => {
  const { cwd, cli, says } = laptop();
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
  await says(run('true'), 'is in no git repository', 125);
  git(cwd, 'init', '-q');
  commitAll(cwd, { '.gitignore': 'received\nhistory-*\n', 'sub/file': '' });
  await says(run(String.raw`printf 'caf\351\n' > latin`), /app is now the workspace app/, 0, {
    cwd: `${cwd}/sub`,
  });
  const [, second] = /branch (\S+),/.exec((await cli(run('true'))).stderr);
  await says(['worktree', 'diff', 'fix'], /could be wt_\w+ or wt_/, 2);
  await says(['worktree', 'cleanup', second], /^$/);
  await says(['worktree', 'path', 'fix'], /worktrees\/app-\w+\n$/);
  const diff = cli(['worktree', 'diff', 'fix']);
  const chunks = [];
  diff.child.stdout.setEncoding('latin1').on('data', (chunk) => chunks.push(chunk));
  await diff;
  expect(chunks.join('')).toContain('+caf\xe9\n');
  await says(['workspace', 'upload', '.', 'sub/file', 'x'.repeat(300)], /"x{20}.* is too long/, 1);
});

it("tells of a child's approval while it follows the parent, and answers it by the parent's name", async () => {
  const { cli, says } = laptop();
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
  for (let said = ''; !said.includes('Its child helper asks to use shell');)
    said += await once(running.child.stderr, 'data');
  await says(
    ['task', 'ls', 'boss'],
    /\nagent_\w+ +child_agent +waiting +helper\n {2}term_\w+ +background_shell +\w+ +web: cat\n/,
  );
  await says(['task', 'cancel', 'boss', 'web'], /^$/);
  await says(['agent', 'approve', 'boss'], 'command: make');
  expect(await running).toMatchObject({ status: 0, stdout: expect.stringContaining('made') });
});

it('changes servers and extensions, and says how to go on after a failure', async () => {
  const { cwd, says } = laptop();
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
  await says(['workspace', 'add'], 'The workspace app');
  symlinkSync('.', `${cwd}/kit/loop`);
  await says(['extension', 'publish', '.', 'kit'], '"loop" is not a file or a directory', 1);
  rmSync(`${cwd}/kit/loop`);
  writeFiles(cwd, { 'kit/.env': 'KEY=1' });
  await says(['extension', 'publish', '.', 'kit'], 'may hold secrets', 1);
  rmSync(`${cwd}/kit/.env`);
  const published = await says(['extension', 'publish', '.', 'kit'], 'kit@1');
  utimesSync(`${cwd}/kit/tidy/SKILL.md`, 0, 0);
  chmodSync(`${cwd}/kit/tidy/SKILL.md`, 0o600);
  chmodSync(`${cwd}/kit/tidy`, 0o700);
  expect(await says(['extension', 'publish', '.', 'kit'], 'kit@1')).toBe(published);
  await says(['agent', 'run', 'scripted', '--skill', 'bad.md', 'x'], 'bad.md does not begin', 125);
  await says(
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
  await says(
    ['agent', 'mcp', 'a', 'add', 'broken'],
    /loud +connected +shout.*broken +failed.*on fire/s,
    1,
  );
  await says(['agent', 'mcp', 'a', 'add'], 'Give one of', 2);

  await says(['extension', 'settings', '.', 'kit', '--secret', 'key'], /key +\(secret\)/, 0, {
    input: 'fire\n',
  });
  await says(
    ['agent', 'extensions', 'a', '--use', 'kit'],
    /kit@1 +0 +in effect\nkit@1 +1 +failed.*--retry or --rollback/s,
    1,
  );
  rmSync(`${cwd}/fire`);
  await says(['agent', 'extensions', 'a', '--retry'], /STATE\nkit@1 +1 +in effect\n$/);
  await says(['agent', 'extensions', 'a', '--drop', 'kit'], /STATE\n$/);
});
