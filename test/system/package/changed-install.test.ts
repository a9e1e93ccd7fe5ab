// Tests replacing or removing the package, or Node itself, while the services run.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ended, installation, newUser } from '../../support/installations.js';
import { kill } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { own, script } from '../../support/scripted.js';

const OLDER = 'The services are older than this program';

/** Installs a separate copy of the package and its dependencies, with the given build time. */
function install(scratch, name, builtAt) {
  const directory = scratch.path(name);
  const parts = ['dist', 'package.json', 'node_modules/node-pty', 'node_modules/piscina'];
  const filter = (path) => !/\/(?:win32-|types$)/.test(path);
  for (const part of parts)
    cpSync(ROOT + part, `${directory}/${part}`, { recursive: true, filter });
  writeFileSync(`${directory}/dist/built-at`, String(builtAt));
  return { directory, ...installation(scratch, { program: `${directory}/dist/holdfast.cjs` }) };
}

it('services keep running after their package and Node are removed, until one command upgrades them', async () => {
  const scratch = newUser();
  const [old, next] = [install(scratch, 'v1', 1), install(scratch, 'v2', 2)];
  cpSync(process.execPath, `${old.directory}/node`);
  execFileSync(`${old.directory}/node`, [`${old.directory}/dist/holdfast.cjs`, 'up', '-d'], {
    env: scratch.env,
  });
  rmSync(old.directory, { recursive: true });

  // Each of these commands loads a file that has not been loaded yet.
  await next.start('shell', '--prompt');
  expect(await next.run('exec', 'shell', 'echo needle')).toMatchObject({
    stdout: 'needle\n',
    stderr: expect.stringContaining(OLDER),
  });
  expect(await next.ok('search', 'shell', 'needle')).toContain('needle');
  const prompt = script(own('exec', { command: 'echo from-a-$((1+1))-tool' }));
  expect(await next.ok('agent', 'run', 'scripted', '--mode', 'yolo', prompt)).toContain(
    'from-a-2-tool',
  );
  for (const service of ['supervisor', 'gateway']) {
    const pid = next.pids()[service];
    await kill(pid);
    await expect.poll(() => next.pids()[service] ?? pid).not.toBe(pid);
  }
  await next.ok('exec', 'shell', 'kept=yes');
  expect((await next.run('doctor')).stdout).toContain(OLDER);

  const [services, { natsUrl, gatewayUrl }] = [next.pids(), next.local.status()];
  await next.ok('up', '--restart');
  await ended(Object.values(services));
  expect(next.local.status()).toMatchObject({ natsUrl, gatewayUrl });
  expect(await next.run('exec', 'shell', 'echo $kept')).toMatchObject({
    stdout: 'yes\n',
    stderr: '',
  });
  expect((await install(scratch, 'v0', 0).run('ls')).stderr).toBe('');
});

it('keeps the copies of the build that are in use, and two others', async () => {
  const scratch = newUser();
  const builds = `${scratch.user}/.local/share/holdfast/.builds`;
  await installation(scratch).ok('up', '-d');
  const [used] = readdirSync(builds);
  for (const age of [1, 2, 3, 4]) {
    mkdirSync(`${builds}/unused-${age}`);
    utimesSync(`${builds}/unused-${age}`, 1000 - age, 1000 - age);
  }
  utimesSync(`${builds}/${used}`, 1, 1);
  await install(scratch, 'v2', 2).ok('up', '--help');
  const left = readdirSync(builds);
  expect(left).toEqual(expect.arrayContaining([used, 'unused-1', 'unused-2']));
  expect(left).toHaveLength(4);
});

it('warns if the build cannot be copied, and runs from the package', async () => {
  const scratch = newUser({ XDG_DATA_HOME: '/dev/null' });
  const here = installation(scratch);
  expect((await here.run('up', '-d')).stderr).toContain(
    'Could not make a private copy of this build',
  );
  expect(await here.ok('run', 'echo', 'fine')).toBe('fine\n');
});
