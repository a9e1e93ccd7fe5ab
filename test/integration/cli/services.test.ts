import { once } from 'node:events';
import { existsSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { connect } from 'nats';
import { describe, expect, it } from 'vitest';
import { LocalServices } from '../../../src/local/local-services.js';
import { readServices } from '../../../src/local/services-record.js';
import { holdfast } from '../../support/fixtures.js';
import { endProcess, NatsServer } from '../../support/nats-server.js';
import { describeWith } from '../../support/needs.js';
import { eventually, isRunning, keepersOf, kill } from '../../support/processes.js';
import { Scratch } from '../../support/scratch.js';
import { expectSameBytes, numbers } from '../../support/sessions.js';

/** Takes the test's own `onTestFinished`, because the global one is not safe in concurrent tests. */
function setUp(onTestFinished) {
  const scratch = new Scratch();
  onTestFinished(() => scratch.remove());
  const cli = (line, more) => holdfast(scratch, line.split(' '), more);
  const local = new LocalServices({ home: scratch.home });
  const pids = () =>
    Object.fromEntries(local.status().services.map(({ service, pid }) => [service, pid]));
  const inForeground = async (running) => {
    onTestFinished(() => endProcess(running.child));
    await once(running.child.stdout, 'data');
  };
  return { scratch, cli, pids, inForeground };
}

describe('up', () => {
  it('runs a password-protected NATS server, restarts crashed services, and leaves sessions running on Ctrl-C', async ({
    onTestFinished,
  }) => {
    const { scratch, cli, pids, inForeground } = setUp(onTestFinished);
    const up = cli('up');
    await inForeground(up);
    expect(statSync(scratch.home).mode & 0o777).toBe(0o700);
    const { natsUrl, services: listed } = JSON.parse((await cli('status --json')).stdout);
    expect(listed.map(({ service }) => service)).toEqual(['up', 'nats', 'supervisor', 'gateway']);
    expect(natsUrl).toMatch(/^nats:\/\/127\.0\.0\.1:\d+$/);
    await expect(connect({ servers: natsUrl })).rejects.toMatchObject({
      code: 'AUTHORIZATION_VIOLATION',
    });
    expect(await cli(`ls --nats ${natsUrl}`)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('refused the credentials'),
    });
    expect(await cli('up')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('already running'),
    });
    const { session } = JSON.parse((await cli('start --json -n cat cat')).stdout);
    for (const service of ['supervisor', 'nats']) {
      const before = pids();
      await kill(before[service]);
      expect((await cli(`send cat ${service} --match ${service}`)).status).toBe(0);
      const after = pids();
      expect([after, isRunning(after[service])]).toEqual([
        { ...before, [service]: after[service] },
        true,
      ]);
    }
    const services = Object.values(pids());
    up.child.kill('SIGINT');
    // A stdout that is not a terminal may be a log, so no login URL is printed.
    expect(await up).toMatchObject({ status: 0, stdout: expect.not.stringContaining('#code=') });
    expect([
      services.filter(isRunning),
      isRunning(session.pid),
      (await cli('status')).status,
    ]).toEqual([[], true, 3]);
  });

  it('starts only once when many commands run at the same time', async ({ onTestFinished }) => {
    const { cli, pids } = setUp(onTestFinished);
    const results = await Promise.all([1, 2, 3, 4, 5].map((number) => cli(`run echo ${number}`)));
    expect(results.map(({ stdout }) => stdout).join('')).toBe(numbers(5));
    const before = pids();
    expect(await cli('up -d')).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('already running'),
    });
    expect(pids()).toEqual(before);
  });

  it('replaces the services of an up that was killed, on another port if its own is taken', async ({
    onTestFinished,
  }) => {
    const { cli, pids } = setUp(onTestFinished);
    await cli('start -n cat cat');
    const [orphans, url] = [pids(), new URL((await cli('status --nats-url')).stdout)];
    await Promise.all([kill(orphans.up), kill(orphans.nats)]);
    expect((await cli('doctor')).stdout).toContain('Nothing would restart supervisor');
    const squatter = createServer((socket) => socket.destroy()).listen(
      Number(url.port),
      '127.0.0.1',
    );
    onTestFinished(() => void squatter.close());
    expect((await cli('send cat hi --match hi')).status).toBe(0);
    expect(isRunning(orphans.supervisor)).toBe(false);
    expect(await cli('doctor')).toMatchObject({
      status: 0,
      stdout: expect.not.stringMatching(/warning|problem/),
    });
  });

  it('restarts with its previous settings, even if killed again while starting', async ({
    onTestFinished,
  }) => {
    const { scratch, cli, pids, inForeground } = setUp(onTestFinished);
    await cli('up -d', { env: { HOLDFAST_LIMITS_SESSIONS: '7' } });
    const follower = holdfast(scratch, [
      'run',
      '-c',
      'echo ready; until [ -e go ]; do sleep 0.05; done; exit 7',
    ]);
    await inForeground(follower);
    const first = pids();
    await Promise.all(Object.values(first).map(kill));
    const restarted = await eventually('a new supervisor', () => {
      const record = readServices(scratch.layout);
      return record?.up.pid !== first.up && record?.processes.supervisor?.pid;
    });
    await kill(restarted);
    writeFileSync(`${scratch.user}/go`, '');
    expect((await follower).status).toBe(7);
    expect(JSON.parse((await cli('call node.list')).stdout).result.nodes[0].capacity).toBe(7);
  });

  it('explains why it cannot start', async ({ onTestFinished }) => {
    const { scratch, cli } = setUp(onTestFinished);
    const squatter = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void squatter.close());
    await once(squatter, 'listening');
    expect(await cli('ls', { env: { HOLDFAST_NATS_PORT: squatter.address().port } })).toMatchObject(
      { status: 1, stderr: expect.stringContaining('(nats.port) is taken') },
    );
    writeFileSync(scratch.path('broken'), '#!/bin/sh\nexit 7\n', { mode: 0o755 });
    expect(
      await cli('up -d', { env: { HOLDFAST_NATS_SERVER: scratch.path('broken') } }),
    ).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('it exited with code 7'),
    });
  });
});

describe('down', () => {
  it('leaves sessions running, and no follower starts the services again; --close ends them all', async ({
    onTestFinished,
  }) => {
    const { scratch, cli, pids, inForeground } = setUp(onTestFinished);
    await Promise.all([
      holdfast(scratch, ['start', '-n', 'mine', '-c', 'echo ready; cat']),
      cli('start --owner other cat'),
    ]);
    const follower = cli('logs -f mine');
    await inForeground(follower);
    const notice = once(follower.child.stderr, 'data');
    await cli('down');
    await notice;
    expect([pids(), keepersOf(scratch.home).length > 0]).toEqual([{}, true]);
    expect(JSON.parse((await cli('down --close --json')).stdout)).toEqual({
      stopped: true,
      closed: 2,
    });
    await eventually('the keepers to end', () => keepersOf(scratch.home).length === 0);
    expect(existsSync(scratch.layout.services)).toBe(false);
  });
});

// These tests spend most of their time waiting for timeouts.
describe.concurrent('the services', () => {
  it('replace a NATS server that has stopped responding', async ({ onTestFinished }) => {
    const { cli, pids } = setUp(onTestFinished);
    await cli('up -d');
    const { nats } = pids();
    process.kill(nats, 'SIGSTOP');
    await eventually('it to be killed', () => !isRunning(nats), 60_000);
    expect((await cli('run echo back')).stdout).toBe('back\n');
  });

  it('run one at a time with --only, beside a supervisor or a server run by hand', async ({
    onTestFinished,
  }) => {
    const { scratch, cli, pids } = setUp(onTestFinished);
    await cli('up -d --only nats');
    expect(await cli('doctor')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('The supervisor is not responding'),
    });
    const supervisor = cli('supervisor --node n7 --label a=b');
    onTestFinished(() => endProcess(supervisor.child));
    expect(JSON.parse((await cli('call node.list')).stdout).result.nodes).toMatchObject([
      { node: 'n7', labels: { a: 'b' } },
    ]);
    await cli('down');
    expect((await supervisor).status).toBe(0);
    const outside = await new NatsServer(scratch.path('outside')).start();
    onTestFinished(() => outside.kill());
    await cli(`up -d --only supervisor --nats ${outside.url}`);
    expect([Object.keys(pids()), (await cli('run echo outside')).stdout]).toEqual([
      ['up', 'supervisor'],
      'outside\n',
    ]);
  });

  it('do not keep a command waiting past its --timeout when they are stopped', async ({
    onTestFinished,
  }) => {
    const { scratch, cli, inForeground } = setUp(onTestFinished);
    await cli('up -d');
    const running = holdfast(scratch, [
      'run',
      '-n',
      'job',
      '--timeout',
      '8s',
      '-c',
      'echo ready; sleep 600',
    ]);
    await inForeground(running);
    await cli('down');
    expect(await running).toMatchObject({
      status: 124,
      stderr: expect.stringContaining('were stopped'),
    });
    await cli('up -d --only nats');
    expect((await cli('wait job --timeout 100ms')).status).toBe(124);
  });
});

describeWith(['make'], 'a real build, with every service killed in the middle', () => {
  it('still delivers every byte and the exit code', async ({ onTestFinished }) => {
    const { scratch, cli, pids, inForeground } = setUp(onTestFinished);
    const makefile =
      'all:\n\t@seq 100000\n\t@until [ -e go ]; do sleep 0.02; done\n\t@seq 100001 300000\n\t@false\n';
    writeFileSync(`${scratch.user}/Makefile`, makefile);
    const build = cli('run -- make');
    await inForeground(build);
    // Stop them all first, so that none restarts another between the kills.
    const services = Object.values(pids());
    for (const pid of [build.child.pid, ...services]) process.kill(pid, 'SIGSTOP');
    await Promise.all(services.map(kill));
    writeFileSync(`${scratch.user}/go`, '');
    await eventually(
      'the build to end, with no service up',
      () => keepersOf(scratch.home).length === 0,
    );
    build.child.kill('SIGCONT');
    const { status, bytes, stderr } = await build;
    expect([services.length, status, stderr]).toEqual([4, 2, expect.stringContaining('Error 1')]);
    expectSameBytes(bytes, numbers(300_000));
  });
});
