// The commands that find, list and act on sessions by name or by label. They run through a gateway,
// which is the longer path.
import { mkdirSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { agentsSetting, newAgent, own, script, turn } from '../../support/agents.js';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { mcpClient } from '../../support/mcp-client.js';
import { CLI } from '../../support/scratch.js';
import { EXIT, PROMPT, seen } from '../../support/sessions.js';
import { commitAll, git } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

const login = () => ({ HOLDFAST_URL: gateway.url, HOLDFAST_TOKEN: gateway.token });
const cli = (line, options) =>
  holdfast(stack.scratch, line.split(' '), { env: login(), ...options });
const failure = (status, text) => ({ status, stderr: expect.stringContaining(text) });
const finished = (command, params) => stack.sh(command, { until: EXIT, ...params });
const lifecycleOf = (session) =>
  session.refresh().then(
    ({ lifecycle }) => lifecycle,
    ({ code }) => code,
  );

/** Types a command line into an interactive shell, as a person would. */
async function typed(line, params) {
  const env = { ...stack.scratch.env, ...login(), TERM: 'xterm-256color' };
  const shell = await stack.shell('bash', { env, until: PROMPT, ...params });
  const command = line.replaceAll('holdfast', `${process.execPath} ${CLI}`);
  const { exitCode, range } = await shell.exec({ command, timeoutMs: 60_000 });
  const { data } = await shell.read({ cursor: range.start, end: range.end, format: 'raw' });
  await shell.delete();
  return { exitCode, printed: Buffer.from(data).toString().replaceAll('\r', '') };
}

/** Starts `logs -f`, and returns its output so far and a function that waits for more. */
function follow(line) {
  const running = cli(line, { input: null });
  const sofar = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    running.child[name].on('data', (data) => (sofar[name] += data));
  const shows = (text, name = 'stdout') => expect.poll(() => sofar[name]).toMatch(text);
  return { running, shows };
}

describe('names', () => {
  it('take a prefix, prefer an exact name, list candidates and suggest', async () => {
    for (const name of ['web', 'web-server', 'web-socket'])
      await finished(`echo ${name}`, { name });
    expect(await cli('logs web')).toMatchObject({ stdout: 'web\n', stderr: '' });
    expect(await cli('logs web-se')).toMatchObject({
      stdout: 'web-server\n',
      stderr: 'holdfast: Using web-server.\n',
    });
    expect(await cli('logs web-s')).toMatchObject(failure(1, 'matches web-socket, web-server.'));
    expect(await cli('logs web-sevrer')).toMatchObject(failure(1, 'Did you mean "web-server"?'));
  });

  it('never let a similar session stand in for one that is gone, except for a person who reads or types', async () => {
    const other = await stack.sh('echo ready; cat', { name: 'build-2' });
    expect(await cli('wait build')).toMatchObject(failure(125, 'Did you mean "build-2"?'));
    expect(await cli('send bui x')).toMatchObject(failure(1, 'In a script, give the whole name.'));
    const { printed } = await typed(
      'sh -c "holdfast send build from-script; true"; holdfast send build by-hand; holdfast rm build',
    );
    expect(printed).toMatch(
      /In a script.*\n.*Using build-2.*\n.*This command needs the whole name/,
    );
    await seen(other, 'by-hand');
    expect((await other.read()).text).not.toContain('from-script');
    expect(await lifecycleOf(other)).toBe('running');
  });

  it("find an agent's main, and prefer the project of the current directory", async () => {
    const projects = ['one', 'two'].map((name) => `${stack.scratch.user}/${name}`);
    for (const cwd of projects) {
      mkdirSync(`${cwd}/sub`, { recursive: true });
      const mcp = await mcpClient(stack.scratch, { cwd, args: ['--nats', stack.nats.url] });
      await mcp.printed(`cd ${cwd}`);
      await mcp.client.close();
    }
    expect(await cli('exec main pwd', { cwd: `${projects[0]}/sub` })).toMatchObject({
      stdout: `${projects[0]}\n`,
    });
    expect((await cli('screen main')).stderr).toMatch(
      /ambiguous: .*main-\w{10} \(.*two\), main-\w{10} \(.*one\)/,
    );
  });

  it('change with rename', async () => {
    const { id } = await stack.sh('sleep 600');
    await stack.sh('sleep 600', { name: 'taken' });
    expect(await cli(`rename ${id.slice(0, 13)} fresh`)).toMatchObject({ status: 0, stdout: '' });
    expect((await stack.client.session('fresh')).id).toBe(id);
    expect(await cli('rename fresh taken')).toMatchObject(failure(1, 'has the name "taken"'));
    expect(await cli('rename fresh a.b')).toMatchObject(failure(2, 'use --title'));
  });
});

describe('ls', () => {
  it('shows the directory and the command, and only ids with -q', async () => {
    const labels = { list: 'plain' };
    const shell = await stack.shell('bash', { name: 'lister', labels });
    await shell.exec('cd /usr');
    await shell.exec({ command: 'sleep 600 # \u202e', timeoutMs: 0 });
    await expect.poll(async () => (await shell.refresh()).currentCommand).toBeDefined();
    expect((await cli('ls -l list=plain')).stdout).toMatch(
      /^ID +NAME +NODE +STATE +AGE +DIRECTORY +COMMAND\n\S+ +lister +\S+ +running +\d+s +\/usr +sleep 600 # \\u202e\n$/,
    );
    expect((await cli('ls -q -l list=plain')).stdout).toBe(`${shell.id}\n`);
    expect((await cli('ls -q -l list=none')).stdout).toBe('');
  });

  it('fits a terminal, in colour unless NO_COLOR is set', async () => {
    await finished(`exit 3 # ${'x'.repeat(200)}`, { labels: { list: 'wide' } });
    const line = 'holdfast ls -l list=wide; NO_COLOR=1 holdfast ls -l list=wide';
    const [, coloured, , plain] = (await typed(line, { cols: 90 })).printed.split('\n');
    expect(coloured).toContain('\x1b[31mexited (3)\x1b[39m');
    expect(plain).toMatch(/^term_[ -~…]*exit 3 # x*…$/);
    expect(plain).toHaveLength(90);
  });
});

describe('selectors', () => {
  it('close and delete what matches all the labels, and say when nothing does', async () => {
    const start = (name, tier) => stack.sh('sleep 600', { name, labels: { app: 'shop', tier } });
    const sessions = [await start('s1', 'a'), await start('s2', 'a'), await start('s3', 'b')];
    const states = () => Promise.all(sessions.map(lifecycleOf));
    expect(await cli('close -l app=shop -l tier=a')).toMatchObject({
      status: 0,
      stdout: 'Closed s1\nClosed s2\n',
    });
    expect(await cli('rm -l __proto__=x')).toMatchObject({ status: 1, stdout: '' });
    expect(await cli('rm -l tier=a -l tier=b')).toMatchObject(failure(2, 'each key once'));
    expect(await cli('rm s1 -l tier=b')).toMatchObject(failure(2, 'not both'));
    expect(await cli('rm')).toMatchObject(failure(2, 'Give a session'));
    expect(await states()).toEqual(['closed', 'closed', 'running']);
    expect((await cli('rm -l app=shop')).stdout).toBe('Deleted s1\nDeleted s2\nDeleted s3\n');
    expect(await states()).toEqual(Array(3).fill('session_not_found'));
    expect(await cli('rm -l app=shop')).toMatchObject(
      failure(1, 'No session has the label app=shop.'),
    );
  });

  it('wait for every session, and combine the exit codes', async () => {
    const labels = { batch: '1' };
    await finished('true', { name: 'w1', labels });
    await finished('exit 7', { name: 'w2', labels });
    const slow = await stack.sh('read line', { name: 'w3', labels });
    await newAgent(stack, { labels });
    expect(await cli('wait -l batch=1 --timeout 50ms')).toMatchObject(
      failure(124, 'w3 is still running'),
    );
    const { running, shows } = follow('wait -l batch=1');
    await shows('w2: exited (7)\n');
    await slow.write('\n');
    expect(await running).toMatchObject({
      ...failure(7, 'Leaving out 1 agent'),
      stdout: expect.stringMatching(/w3: exited \(0\)\n$/),
    });
    expect(await cli('wait absent w1')).toMatchObject({ status: 125, stdout: 'w1: exited (0)\n' });
    expect(await cli('wait -l batch=2')).toMatchObject(failure(125, 'No session has'));
  });
});

describe('prune', () => {
  it('deletes only finished sessions, by label and age, after a dry run', async () => {
    const labels = { prune: 'plain' };
    const start = (name, command) => stack.sh(command, { name, labels });
    const [running, late, archived] = await Promise.all(
      ['p1', 'p2', 'p3'].map((name) => start(name, 'sleep 600')),
    );
    const exited = await finished('true', { name: 'p4', labels });
    await archived.close();
    await archived.call('session.archive', {});
    const other = await finished('true');
    expect(await cli('prune -l prune=plain --dry-run')).toMatchObject({
      stdout: 'Would delete p4\n',
      stderr: 'holdfast: Would delete 1 session.\n',
    });
    expect(await cli('prune -l prune=plain --older-than 1h')).toMatchObject(
      failure(0, 'nothing to prune'),
    );
    await late.close();
    expect((await cli('prune -l prune=plain --json')).stdout.trim().split('\n')).toHaveLength(2);
    expect(await Promise.all([running, late, archived, exited, other].map(lifecycleOf))).toEqual([
      'running',
      'session_not_found',
      'closed',
      'session_not_found',
      'exited',
    ]);
  });

  it("keeps an agent that has unmerged work, and a running agent's tasks", async () => {
    const path = `${stack.scratch.user}/repository`;
    mkdirSync(path);
    git(path, 'init', '-q');
    commitAll(path, { '.gitignore': 'received\nran\nhistory-*\n' });
    const { workspace } = await stack.client.call('workspace.create', {
      displayName: 'repository',
      path,
    });
    const inWorktree = async (name, step) => {
      const place = { cwd: undefined, workspaceId: workspace.workspaceId, worktree: {} };
      const agent = await newAgent(stack, { name, ...place });
      await turn(agent, script(step));
      await agent.close();
      return agent;
    };
    const dirty = await inWorktree('dirty', { sh: 'echo work > new' });
    const clean = await inWorktree('clean', { say: 'nothing' });
    const boss = await newAgent(stack, { name: 'boss', approvalMode: 'yolo' });
    await turn(boss, script(own('start', { session: 'job', command: 'true' })));
    const [{ sessionId }] = (await stack.client.call('session.list', { parentId: boss.id }))
      .sessions;
    const task = await stack.client.session(sessionId);
    await task.wait(EXIT);

    const { stderr } = await cli('prune');
    expect(stderr).toMatch(/Keeping dirty: its worktree holdfast\/dirty-\w+ may hold work/);
    expect(stderr).toMatch(/Keeping job-\w+: it is a task of boss/);
    expect(await Promise.all([dirty, clean, task].map(lifecycleOf))).toEqual([
      'closed',
      'session_not_found',
      'exited',
    ]);
    expect(readdirSync(dirty.facts.worktree.path)).toContain('new');
    expect(readdirSync(clean.facts.worktree.path)).toContain('.gitignore');
  });
});

describe('logs', () => {
  it('puts a name before whole lines, and keeps colours within their session', async () => {
    const labels = { logs: 'stored' };
    await finished(String.raw`printf '\033[31mred\nstill'`, { name: 'first', labels, pty: false });
    await finished('echo plain', { name: 'two', labels });
    expect(await cli('logs first absent two')).toMatchObject({
      ...failure(1, 'no session "absent"'),
      stdout: 'first | red\nfirst | still\ntwo   | plain\n',
    });
    expect((await cli('logs --raw -l logs=stored')).stdout).toBe(
      'first | \x1b[31mred\x1b[0m\nfirst | \x1b[31mstill\x1b[0m\ntwo   | plain\r\n',
    );
    const { printed } = await typed('holdfast logs -f first two');
    expect(printed).toContain('\x1b[36mfirst |\x1b[39m still\n');
    expect(printed).toContain('\x1b[33mtwo   |\x1b[39m plain\n');
    const { stdout } = await cli('logs --json two first');
    expect(JSON.parse(stdout.split('\n')[0])).toMatchObject({ name: 'two', text: 'plain\n' });
  });

  it.each([true, false])('starts at a time, and prints times (pty: %s)', async (pty) => {
    const session = await stack.sh(
      'echo old; echo ready; read line; echo new >&2; printf open; read line',
      { pty },
    );
    // Output within 5 ms shares one time.
    const { lastActive } = await session.refresh();
    await expect.poll(() => Date.now() - lastActive).toBeGreaterThan(20);
    const since = new Date().toISOString();
    await session.write('\n');
    await seen(session, 'open');
    const logs = async (options) =>
      (await cli(`logs ${session.id} --stream both ${options}`)).stdout;
    const lines = (await logs('-t --since 1h')).trimEnd().split('\n');
    const isRecent = Object.fromEntries(
      lines.map((line) => [line.slice(25), line.slice(0, 24) >= since]),
    );
    expect(isRecent).toMatchObject({ old: false, ready: false, new: true, open: true });
    expect(lines[0]).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z old$/);
    expect((await logs(`--since ${since}`)).trim().split('\n').sort()).toEqual(['new', 'open']);
  });

  it('follows sessions that start later, through outages, with no line lost, repeated or mixed', async () => {
    const { running, shows } = follow('logs -f -t -l logs=live');
    await shows('Waiting', 'stderr');
    const COUNT = 300;
    const half = `for n in $(seq ${COUNT}); do printf "$r-"; printf "$n\\n"; done`;
    const command = `stty -echo 2>/dev/null; for r in a b c; do ${half}; read line; done`;
    const start = (name, pty) => stack.sh(command, { name, pty, labels: { logs: 'live' } });
    const sessions = [await start('f1', true), await start('f2', false)];
    await stack.sh('echo stranger');
    await shows(`a-${COUNT}`);
    await Promise.all(sessions.map((each) => each.write('\n')));
    await stack.restartSupervisor();
    await gateway.kill();
    sessions.push(await start('f3', false));
    for (const each of [...sessions, sessions[2]]) await each.write('\n');
    await gateway.start(stack, { HOLDFAST_GATEWAY_PORT: new URL(gateway.url).port });
    const names = ['f1', 'f2', 'f3'];
    for (const name of names) await shows(new RegExp(`^${name} \\| \\S+ c-${COUNT}\n`, 'm'));
    running.child.kill();
    const lines = (await running).stdout.trimEnd().split('\n');
    const expected = ['a', 'b', 'c'].flatMap((round) =>
      Array.from({ length: COUNT }, (_, at) => `${round}-${at + 1}`),
    );
    for (const name of names)
      expect(lines.filter((line) => line.startsWith(name)).map((line) => line.slice(30))).toEqual(
        expected,
      );
    expect(lines).toHaveLength(3 * expected.length);
  });
});
