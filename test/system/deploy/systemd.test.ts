// Tests the units in deploy/ without running systemd: verifies them, and runs their commands directly.
import { spawn } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { runProgram } from '../../support/fixtures.js';
import { ownFleet } from '../../support/fleet.js';
import { under } from '../../support/image.js';
import { endProcess } from '../../support/nats-server.js';
import { describeWith } from '../../support/needs.js';
import { CLI, ROOT, Scratch } from '../../support/scratch.js';
import { EXIT } from '../../support/sessions.js';

const pathOf = (service) => `${ROOT}deploy/holdfast-${service}.service`;
const valuesOf = (service, key) =>
  [...readFileSync(pathOf(service), 'utf8').matchAll(new RegExp(`^${key}=(.*)`, 'gm'))].map(
    ([, value]) => value,
  );

describeWith(['systemd-analyze'], 'the systemd units', () => {
  it.each(['supervisor', 'gateway'])('pass systemd-analyze verify: %s', async (service) => {
    const { status, stderr } = await runProgram('systemd-analyze', ['verify', pathOf(service)]);
    expect([status, stderr.split('\n').filter((line) => line.includes('holdfast-'))]).toEqual([
      0,
      [],
    ]);
  });
});

it('keep sessions running across a restart that signals only the main process', async () => {
  expect(valuesOf('supervisor', 'KillMode')).toEqual(['process']);
  const fleet = await ownFleet({ other: {} });
  const scratch = new Scratch({ homeName: 'var/lib/holdfast' });
  for (const directory of ['bin', 'etc/holdfast'])
    mkdirSync(scratch.path(directory), { recursive: true });
  symlinkSync(CLI, scratch.path('bin/holdfast'));
  writeFileSync(
    scratch.path('etc/holdfast/config.yaml'),
    `node: unit\nnats:\n  url: ${fleet.url}\n`,
  );
  const own = valuesOf('supervisor', 'Environment').map((pair) =>
    under(scratch.directory, pair).split('='),
  );
  const env = {
    HOME: scratch.user,
    PATH: `${scratch.path('bin')}:${process.env.PATH}`,
    ...Object.fromEntries(own),
  };
  const [file, ...args] = valuesOf('supervisor', 'ExecStart')[0].split(' ');
  const start = () => spawn(file, args, { env, cwd: '/', stdio: 'ignore' });
  let main = start();
  onTestFinished(() => endProcess(main).then(() => scratch.remove()));
  await fleet.until('unit', 'up');
  const session = await fleet.sh('read x; exit $x', { node: 'unit' });
  await endProcess(main, 'SIGTERM');
  expect(main.exitCode).toBe(0);
  main = start();
  expect((await session.write({ text: '5\n', until: EXIT })).outcome).toEqual({
    kind: 'exited',
    exitCode: 5,
  });
});
