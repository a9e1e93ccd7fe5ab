// Tests copying, moving, deleting and restoring a state directory while its services and keepers run.
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { describe, expect, it } from 'vitest';
import { readProcessRecord } from '../../../src/store/process-record.js';
import { ended, installation, newUser } from '../../support/installations.js';
import { eventually, isRunning, kill } from '../../support/processes.js';
import { collect, numbers } from '../../support/sessions.js';

const sh = (script, ...args) => execFileSync('sh', ['-c', script, 'sh', ...args]);

/** These retry, because the services create and remove files during the copy or removal. */
const copy = (from, to) => sh('until cp -a "$1" "$2" 2>/dev/null; do rm -rf "$2"; done', from, to);
const erase = (path) => sh('until rm -rf "$1" 2>/dev/null; do :; done', path);

/** Ignores SIGHUP and SIGTERM, and starts a daemon that is not its descendant. */
const STUBBORN = `trap '' HUP TERM; (setsid sleep 600 & echo $! >daemon); echo ready; while :; do sleep 1; done`;

async function stubborn(scratch, { start }) {
  const { pid, keeper, directory } = await start('job', '--match', 'ready', '-c', STUBBORN);
  return { pid, keeper, directory, daemon: Number(readFileSync(`${scratch.user}/daemon`, 'utf8')) };
}

function agentPid({ local }, facts) {
  const runs = `${local.layout.session(facts)}/runs`;
  const last = Math.max(...readdirSync(runs).map(Number));
  return readProcessRecord(`${runs}/${last}`).child.pid;
}

describe('a copy', () => {
  it('has its own services, and never affects the original', async () => {
    const scratch = newUser();
    const original = installation(scratch);
    const job = await stubborn(scratch, original);
    await original.ok('run', '--name', 'done', '-c', 'echo precious');
    await original.ok('agent', 'run', 'scripted', '--name', 'helper', 'one');
    const agent = agentPid(original, await original.facts('helper'));
    const services = original.pids();
    copy(scratch.home, scratch.path('backup'));
    const backup = installation(scratch, { home: scratch.path('backup') });

    expect((await backup.run('status')).status).toBe(3);
    expect((await backup.run('doctor')).stdout).toContain(`is a copy of ${scratch.home}`);
    expect((await backup.run('down')).stderr).toContain('were not running');
    expect(await backup.facts('job')).toMatchObject({
      lifecycle: 'lost',
      lostReason: 'state_copied',
    });
    expect(await backup.ok('logs', 'done')).toBe('precious\n');
    expect(await backup.ok('agent', 'prompt', 'helper', 'two')).toContain('two');
    const twin = agentPid(backup, await backup.facts('helper'));
    const urls = [original, backup].map(({ local }) => new URL(local.status().natsUrl));
    expect(urls[1].password).not.toBe(urls[0].password);

    await backup.ok('rm', 'job', 'done', 'helper');
    await ended([twin]);
    await backup.ok('down', '--close');
    expect(original.pids()).toEqual(services);
    expect([job.pid, job.daemon, agent].map(isRunning)).toEqual([true, true, true]);
    expect(await original.ok('logs', 'done')).toBe('precious\n');
    expect(await original.ok('agent', 'prompt', 'helper', 'three')).toContain('three');
    expect(agentPid(original, await original.facts('helper'))).toBe(agent);
  });

  it('made of hard links writes nothing to the original', async () => {
    const scratch = newUser();
    const original = installation(scratch);
    const { pid } = await original.start('job', 'sleep', '600');
    await original.ok('down');
    sh('cp -al "$1" "$2"', scratch.home, scratch.path('backup'));
    await installation(scratch, { home: scratch.path('backup') }).ok('rm', 'job');
    expect([(await original.facts('job')).lifecycle, isRunning(pid)]).toEqual(['running', true]);
  });

  it("removes none of the original's worktrees, even a half-created one", async () => {
    const scratch = newUser();
    const original = installation(scratch);
    const [app, during] = [`${scratch.user}/app`, scratch.path('during')];
    sh(
      `git init -q "$1" && cd "$1" && printf 'received\nhistory-*\n' >.gitignore && git add . && git -c user.name=Me -c user.email=me@example.com commit -qm Begin
       echo "cp -a '$2' '$3'; :" >.git/hooks/post-checkout; chmod +x .git/hooks/post-checkout`,
      ...[app, scratch.home, during],
    );
    await original.ok('workspace', 'add', app);
    await original.ok(
      'agent',
      'run',
      'scripted',
      '--name',
      'helper',
      '--workspace',
      'app',
      '--worktree',
      'hi',
    );
    const { id, path } = (await original.facts('helper')).worktree;
    const backup = installation(scratch, { home: during });
    copy(during, scratch.path('kept'));
    expect((await backup.run('worktree', 'cleanup', id)).stderr).toContain('is a copy');
    await backup.ok('down');
    expect(existsSync(`${path}/.gitignore`)).toBe(true);

    // Restoring that backup also keeps the worktree.
    await original.ok('down', '--close');
    erase(scratch.home);
    copy(scratch.path('kept'), scratch.home);
    await original.ok('worktree', 'ls', 'app');
    expect(existsSync(`${path}/.gitignore`)).toBe(true);
  });

  it("of a stopped directory does not serve the original's clients", async () => {
    const scratch = newUser();
    const original = installation(scratch);
    await original.ok('up', '-d');
    const { natsUrl } = original.local.status();
    await original.ok('down');
    copy(scratch.home, scratch.path('backup'));
    const backup = installation(scratch, { home: scratch.path('backup') });
    await backup.ok('up', '-d');
    expect((await backup.run('ls', '--nats', natsUrl)).status).toBe(1);
    await original.ok('up', '-d');
    expect(original.local.status().natsUrl).toBe(natsUrl);
  });
});

describe('a move', () => {
  it('keeps the sessions, loses no output, and leaves nothing at the old path', async () => {
    const scratch = newUser({ HOLDFAST_LIMITS_SESSION_OUTPUT: '4MiB' });
    const before = installation(scratch);
    await before.start('shell', '--prompt');
    await before.ok('exec', 'shell', 'kept=yes');
    await before.start(
      'build',
      '--no-pty',
      '-c',
      'until [ -e go ]; do sleep 0.05; done; seq 300000',
    );
    const [services, { natsUrl }] = [Object.values(before.pids()), before.local.status()];
    renameSync(scratch.home, scratch.path('moved'));
    writeFileSync(`${scratch.user}/go`, '');
    const after = installation(scratch, { home: scratch.path('moved') });
    await after.ok('wait', 'build');
    expect((await after.ok('logs', 'build')) === numbers(300_000)).toBe(true);
    for (const word of ['once', 'twice'])
      expect(await after.ok('exec', 'shell', `echo ${word} $kept`)).toBe(`${word} yes\n`);
    await ended(services);
    expect([existsSync(scratch.home), after.local.status().natsUrl]).toEqual([false, natsUrl]);
    expect(JSON.parse(await before.ok('ls', '--json')).sessions).toEqual([]);
  });
});

describe('a deletion', () => {
  it.each([
    ['the directory', (home) => erase(home)],
    ['all that is in it', (home) => readdirSync(home).forEach((name) => erase(`${home}/${name}`))],
    ['the directory, after "up" was killed', (home, { up }) => kill(up).then(() => erase(home))],
  ])('of %s ends the services, the keepers and their programs', async (_, remove) => {
    const scratch = newUser();
    const old = installation(scratch);
    const { pid, keeper, daemon } = await stubborn(scratch, old);
    const services = old.pids();
    await remove(scratch.home, services);
    expect(await old.ok('run', 'echo', 'anew')).toBe('anew\n');
    const successors = old.pids();
    await ended([...Object.values(services), pid, keeper, daemon]);
    expect(old.pids()).toEqual(successors);
    expect((await old.run('logs', 'job')).status).not.toBe(0);
  });

  it("of one session's directory marks that session lost, kills its programs, and spares the others", async () => {
    const scratch = newUser();
    const here = installation(scratch);
    const { pid, daemon, directory } = await stubborn(scratch, here);
    await here.ok('agent', 'run', 'scripted', '--name', 'helper', 'one');
    const helper = await here.facts('helper');
    const agent = agentPid(here, helper);
    await here.start('other', 'cat');
    const done = await here.start('done', '--exit', 'true');
    await eventually('the session to be unloaded', () =>
      existsSync(`${done.directory}/summary.json`),
    );
    for (const each of [directory, done.directory, here.local.layout.session(helper)]) erase(each);
    const client = await here.client();
    for (const sessionId of ['job', 'helper'])
      await expect
        .poll(async () => (await client.call('session.get', { sessionId })).session.lostReason)
        .toBe('state_deleted');
    await ended([pid, daemon, agent]);
    expect((await here.run('logs', '-f', 'job')).stderr).toContain('state_deleted');
    await here.ok('rm', 'job', 'helper', done.sessionId);
    await here.start('done', 'true');
    await here.ok('send', 'other', 'fine', '--match', 'fine');
  });

  it.each([
    ["the keepers' sockets", ({ keepers }) => erase(keepers)],
    ['the locks', ({ home }) => erase(`${home}/locks`)],
  ])('of %s loses nothing', async (_, remove) => {
    const scratch = newUser();
    const here = installation(scratch);
    await here.start('shell', '--prompt');
    remove(scratch.layout);
    const services = Object.values(here.pids());
    await here.ok('up', '--restart');
    await ended(services);
    expect(await here.ok('exec', 'shell', 'echo fine')).toBe('fine\n');
    expect(await here.run('doctor')).toMatchObject({ status: 0 });
  });

  it.each([
    ["the NATS server's directory", ({ layout }) => layout.nats],
    ["the services' copy of the build", ({ user }) => `${user}/.local/share/holdfast/.builds`],
  ])('of %s makes the next command start new services', async (_, pathIn) => {
    const scratch = newUser();
    const here = installation(scratch);
    await here.start('shell', '--prompt');
    const services = Object.values(here.pids());
    erase(pathIn(scratch));
    await ended(services);
    expect(await here.ok('exec', 'shell', 'echo fine')).toBe('fine\n');
    expect(await here.ok('run', 'echo', 'new')).toBe('new\n');
  });

  it("of the services' record, or its replacement by a stale one, is repaired", async () => {
    const scratch = newUser();
    const here = installation(scratch);
    await here.ok('up', '-d');
    const older = readFileSync(scratch.layout.services);
    await here.ok('up', '--restart');
    const services = here.pids();
    for (const damage of [rmSync, (path) => writeFileSync(path, older)]) {
      damage(scratch.layout.services);
      expect(await here.ok('run', 'echo', 'fine')).toBe('fine\n');
      expect(here.pids()).toEqual(services);
    }
  });

  it.each([
    ['deleted', (path) => rmSync(path)],
    ['emptied', (path) => truncateSync(path)],
  ])(
    "leaves a gap if a running session's output and journal are %s, and the session keeps working",
    async (_, damage) => {
      const scratch = newUser();
      const here = installation(scratch);
      const { directory, sessionId, keeper } = await here.start(
        'job',
        '--no-pty',
        '--match',
        'early',
        '-c',
        'echo early; cat',
      );
      const [supervisor] = [here.pids().supervisor];
      const holdsFiles = (pid) =>
        String(sh('ls -l /proc/$1/fd 2>/dev/null; :', pid)).includes(directory);
      await eventually('the files to be synced', () => ![keeper, supervisor].some(holdsFiles));
      for (const name of readdirSync(directory).filter((each) =>
        /^(stdout\.0|journal\..*)$/.test(each),
      ))
        damage(`${directory}/${name}`);
      await here.ok('send', 'job', 'later', '--match', 'later');
      await here.ok('up', '--restart');
      const job = await (await here.client()).session(sessionId);
      await job.write({ eof: true });
      const chunks = await collect(job.output());
      expect(chunks[0].gap).toMatchObject({ start: 0, end: 6 });
      expect(String(Buffer.concat(chunks.map(({ data }) => data)))).toBe('later\n');
    },
  );
});

describe('a restore in place', () => {
  it.each(['up', 'down'])(
    'with the services %s kills the programs and reports why',
    async (state) => {
      const scratch = newUser();
      const here = installation(scratch);
      const { pid, keeper, daemon } = await stubborn(scratch, here);
      const services = Object.values(here.pids());
      if (state === 'down') await here.ok('down');
      copy(scratch.home, scratch.path('saved'));
      erase(scratch.home);
      renameSync(scratch.path('saved'), scratch.home);
      expect(await here.run('send', 'job', 'x')).toMatchObject({
        stderr: expect.stringContaining('lost'),
      });
      expect((await here.facts('job')).lostReason).toBe('state_copied');
      expect(await here.ok('logs', 'job')).toContain('ready');
      expect((await here.run('doctor')).stdout).toContain('restored');
      await ended([...services, pid, keeper, daemon]);
    },
  );
});

it('a keeper that cannot recreate its socket loses its terminals, but a close still kills them', async () => {
  const scratch = newUser();
  const here = installation(scratch);
  const { pid, keeper } = await here.start('job', 'sleep', '600');
  await here.ok('down');
  process.kill(keeper, 'SIGSTOP');
  try {
    erase(scratch.layout.keepers);
    expect(await here.run('doctor')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(`socket of a keeper (pid ${keeper})`),
    });
    expect((await here.run('wait', 'job')).stderr).toContain('keeper_unreachable');
    await here.ok('close', 'job');
    await ended([pid]);
  } finally {
    process.kill(keeper, 'SIGCONT');
  }
});
