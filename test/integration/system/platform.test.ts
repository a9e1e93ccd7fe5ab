import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { platform } from '../../../src/system/platform/index.js';
import { linux } from '../../../src/system/platform/linux.js';
import { portable } from '../../../src/system/platform/portable.js';
import { completeIdentity, isAlive, sendSignal } from '../../../src/system/process-identity.js';
import { inDirectory } from '../../support/directories.js';
import { endProcess } from '../../support/nats-server.js';
import { eventually, kill } from '../../support/processes.js';

vi.mock('node:child_process', async (original) => {
  const real = await original();
  return { ...real, spawnSync: vi.fn(real.spawnSync) };
});

/** Starts Node, because macOS hides the environment of its own programs. */
async function started({ title, ...options } = {}) {
  const script = `${title ? `process.title = '${title}';` : ''}console.log(); setTimeout(() => {}, 6e5)`;
  const child = spawn(process.execPath, ['-e', script], options);
  onTestFinished(() => endProcess(child));
  await once(child.stdout, 'data');
  return child;
}

const identityOn = (system, pid) => ({
  pid,
  boot: system.bootId(),
  startTicks: system.stat(pid, { fresh: true }).startTicks,
});

const PLATFORMS = process.platform === 'linux' ? { linux, portable } : { portable };

describe.each(Object.entries(PLATFORMS))('the %s platform', (_, system) => {
  it("reports a process's parent, group, session, start, arguments, mark and directory", () =>
    inDirectory(async (directory) => {
      const cwd = `${directory}/a b\\é\n中`;
      mkdirSync(cwd);
      const before = system.nowTicks();
      const { pid } = await started({
        cwd,
        detached: true,
        env: {
          HOLDFAST_SESSION: 'term_x',
          HOLDFAST_INSTALLATION: '{"home":"/a b","directory":"1:2"}',
        },
      });
      const stat = system.stat(pid);
      expect(stat).toMatchObject({ pid, parent: process.pid, group: pid, zombie: false });
      expect(stat.startTicks).toBeGreaterThanOrEqual(before - system.tickError - 1);
      expect(stat.startTicks).toBeLessThanOrEqual(system.nowTicks() + 1);
      expect(system.arguments(pid).slice(0, 2)).toEqual([process.execPath, '-e']);
      expect([system.directory(pid), system.sessionOf(pid), system.sessionMarkerOf(pid)]).toEqual([
        cwd,
        pid,
        'term_x',
      ]);
      expect((await system.list()).find((row) => row.pid === pid)).toMatchObject({
        ...{ parent: process.pid, session: pid, startTicks: stat.startTicks, mark: 'term_x' },
        directory: '1:2',
      });
      expect((await system.sessionMembers(pid)).map((each) => each.pid)).toEqual([pid]);
    }));

  it('finds which process listens on a port', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address();
    const ask = (pid) => system.listensOn(pid, port);
    expect([await ask(process.pid), await ask(process.ppid)]).toEqual([true, false]);
    await once(server.close(), 'close');
    expect(await ask(process.pid)).toBe(false);
  });

  it('finds the session of a job that has outlived its shell', async () => {
    const shell = spawn('bash', ['--norc', '-c', 'set -m; env -i sleep 600 >&- & echo $!'], {
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    const [[line]] = await Promise.all([once(shell.stdout, 'data'), once(shell, 'exit')]);
    const job = Number(line);
    onTestFinished(() => kill(job));
    expect(system.stat(job).group).toBe(job);
    expect((await system.list()).find(({ pid }) => pid === job).session).toBe(shell.pid);
  });

  it('reports only the recorded process as alive, and never a zombie', async () => {
    const parent = spawn('sh', ['-c', 'sleep 600 & echo $!; exec sleep 600']);
    onTestFinished(() => endProcess(parent));
    const identity = identityOn(system, Number(await once(parent.stdout, 'data')));
    onTestFinished(() => void sendSignal(identity.pid, 'SIGKILL'));
    expect([
      isAlive(identity),
      isAlive({ ...identity, startTicks: identity.startTicks - 100 }),
      isAlive({ ...identity, startTicks: identity.startTicks + 100 }),
      isAlive({ ...identity, startTicks: undefined }),
      isAlive({ ...identity, boot: `${identity.boot}0` }),
    ]).toEqual([true, false, false, false, false]);
    await eventually('the exec', () => system.stat(parent.pid, { fresh: true }).name === 'sleep');
    process.kill(identity.pid, 'SIGKILL');
    await eventually('the zombie to count as dead', () => !isAlive(identity));
    expect(system.stat(identity.pid).zombie).toBe(true);
  });
});

describe('the portable platform', () => {
  it('runs ps once for repeated lookups of a process, and never for one that has exited', async () => {
    const child = await started();
    const identity = identityOn(portable, child.pid);
    const now = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 60_000);
    onTestFinished(() => now.mockRestore());
    spawnSync.mockClear();
    for (let count = 0; count < 1000; count++) expect(isAlive(identity)).toBe(true);
    expect(spawnSync).toHaveBeenCalledTimes(1);
    await endProcess(child);
    for (let count = 0; count < 1000; count++) expect(isAlive(identity)).toBe(false);
    expect(spawnSync).toHaveBeenCalledTimes(1);
  });

  it('returns the same identity in any time zone and locale, and with any PATH', () => {
    const script = `import('./src/system/process-identity.ts').then(({ identify }) => console.log(JSON.stringify(identify(${process.pid}))))`;
    const env = { HOLDFAST_PLATFORM: 'portable', TZ: 'Asia/Kathmandu', LC_ALL: 'ja_JP.UTF-8' };
    const printed = execFileSync(process.execPath, ['--import', 'tsx', '-e', script], {
      env: { ...env, PATH: '/nowhere', PS_PERSONALITY: 'sun', COLUMNS: '20' },
    });
    expect(JSON.parse(printed)).toEqual(identityOn(portable, process.pid));
  });

  it('throws when ps fails, instead of reporting the process as gone', async () => {
    const { pid } = await started();
    spawnSync.mockReturnValueOnce({ status: 1, stdout: '', stderr: 'ps: out of memory' });
    expect(() => portable.stat(pid, { fresh: true })).toThrow('out of memory');
  });
});

describe('an identity that is only a pid', () => {
  it("is alive only if the pid belongs to one of Holdfast's processes", async () => {
    const titles = [
      'hf-keeper',
      'holdfast up',
      'holdfast supervisor',
      'vim holdfast up',
      undefined,
    ];
    const children = await Promise.all(titles.map((title) => started({ title })));
    expect(children.map(({ pid }) => isAlive({ pid }))).toEqual([true, true, true, false, false]);
  });

  it('does not match a service that started after it was recorded', () =>
    inDirectory(async (directory) => {
      const { pid } = await started({ title: 'holdfast up' });
      const file = `${directory}/record`;
      writeFileSync(file, '');
      expect(completeIdentity({ pid }, file)).toEqual(identityOn(platform, pid));
      const earlier = new Date(Date.now() - 600_000);
      utimesSync(file, earlier, earlier);
      expect(isAlive(completeIdentity({ pid }, file))).toBe(false);
    }));
});
