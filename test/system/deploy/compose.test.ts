// Tests compose.yaml without a container engine. Each service's command, environment and health check run
// as plain processes in the replayed image. Only paths, hosts and ports are changed, to local scratch ones.
import { spawn } from 'node:child_process';
import { chmodSync, chownSync, existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { connect } from 'holdfast';
import { expect, it, onTestFinished } from 'vitest';
import { freePort } from '../../../src/local/private-nats.js';
import { findProgram } from '../../../src/system/find-program.js';
import { ownScratch, runProgram } from '../../support/fixtures.js';
import { IMAGE_USER, replayDockerfile, under } from '../../support/image.js';
import { endProcess } from '../../support/nats-server.js';
import { describeIf, describeWith } from '../../support/needs.js';
import { npmEnv } from '../../support/npm.js';
import { eventually, isRunning, keepersOf, kill } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { EXIT, match, textOf } from '../../support/sessions.js';

async function composeConfig(env) {
  const options = { cwd: ROOT, env: { PATH: process.env.PATH, ...env } };
  const { status, stdout, stderr } = await runProgram(
    'docker-compose',
    ['config', '--format', 'json'],
    options,
  );
  expect([status, stderr]).toEqual([0, '']);
  return JSON.parse(stdout);
}

describeWith(['docker-compose'], 'compose.yaml', () => {
  it('is valid, has an init and a health check for each service, and opens only loopback', async () => {
    const { credentials, ...services } = (await composeConfig()).services;
    expect(Object.keys(services)).toEqual(['gateway', 'nats', 'node-1', 'node-2']);
    for (const service of Object.values(services))
      expect(service).toMatchObject({
        init: true,
        restart: 'unless-stopped',
        healthcheck: { test: expect.any(Array) },
      });
    expect(
      [credentials, ...Object.values(services)].flatMap(({ ports = [] }) => ports),
    ).toMatchObject([{ host_ip: '127.0.0.1', published: '7433', target: 7433 }]);
  });
});

class Project {
  log = {};
  children = {};
  #started = {};

  constructor(scratch, image, services, shared) {
    Object.assign(this, { scratch, image, services, shared });
  }

  /** A path that is not on a volume is private to the container, and starts as it is in the image. */
  #directoryFor(name, path) {
    const source = this.services[name].volumes.find(({ target }) => target === path)?.source;
    const directory = this.scratch.path(source ?? `${name}-own`);
    if (!existsSync(directory)) {
      const { uid, gid, mode } = statSync(this.image.root + path);
      mkdirSync(directory, { mode });
      chownSync(directory, uid, gid);
    }
    return directory;
  }

  home(name) {
    return `${this.#directoryFor(name, '/home/node')}/.local/state/holdfast`;
  }

  async #setUp(name) {
    const { image } = this;
    const service = this.services[name];
    const ports = (service.localPorts ??= {
      ...this.shared,
      7434: await freePort(),
      8222: await freePort(),
    });
    const local = (text) =>
      text.startsWith('/etc/holdfast')
        ? text.replace('/etc/holdfast', this.#directoryFor(name, '/etc/holdfast'))
        : under(image.root, text)
            .replace(/^nats(?=:\d)|0\.0\.0\.0/, '127.0.0.1')
            .replace(/(?<=^|:)\d{4}\b/, (port) => ports[port]);
    const own = Object.entries(service.environment ?? {}).map(([key, value]) => [
      key,
      local(value),
    ]);
    const cwd = this.#directoryFor(name, image.workdir);
    const PATH = `${image.root}/usr/local/bin:${image.root}/usr/sbin:/usr/bin:/bin`;
    const [uid, gid] = image.user.split(':').map(Number);
    return {
      local,
      options: {
        cwd,
        uid,
        gid,
        env: { PATH, HOME: cwd, ...image.env, ...Object.fromEntries(own) },
      },
    };
  }

  async exec(name, command) {
    const { local, options } = await this.#setUp(name);
    const [file, ...args] = command.map(local);
    return runProgram(file, args, options);
  }

  async healthy(name) {
    return (await this.exec(name, this.services[name].healthcheck.test.slice(1))).status === 0;
  }

  up(name) {
    return (this.#started[name] ??= this.#start(name));
  }

  async #start(name) {
    const { command, depends_on = {}, healthcheck } = this.services[name];
    await Promise.all(Object.keys(depends_on).map((each) => this.up(each)));
    if (!healthcheck) return expect(await this.exec(name, command)).toMatchObject({ status: 0 });
    expect(await this.healthy(name)).toBe(false);
    const { local, options } = await this.#setUp(name);
    const [file, ...args] = command.map(local);
    const child = (this.children[name] = spawn(file, args, {
      ...options,
      stdio: ['ignore', 'pipe', 'pipe'],
    }));
    this.log[name] = '';
    for (const pipe of [child.stdout, child.stderr])
      pipe.on('data', (text) => (this.log[name] += text));
    await eventually(
      name,
      () => (child.exitCode === null ? this.healthy(name) : expect.fail(this.log[name])),
      60_000,
    );
  }

  /** Also kills the keepers, as a container engine would. */
  async down() {
    for (const name of Object.keys(this.children).reverse()) {
      await endProcess(this.children[name], 'SIGTERM');
      await Promise.all(keepersOf(this.home(name)).map(kill));
    }
    this.#started = {};
  }
}

const able =
  process.getuid() === 0 &&
  ['docker-compose', 'apt-get', 'curl'].every((each) => findProgram(each, process.env.PATH));

describeIf(able, 'root, docker-compose, apt-get and curl', 'the image and its services', () => {
  it('start with no extra steps, print login instructions, and survive a crash and a container replacement', async () => {
    const scratch = ownScratch();
    chmodSync(scratch.directory, 0o755);
    const image = await replayDockerfile(scratch.path('build'), npmEnv);
    expect(image.user).toBe(`${IMAGE_USER}:${IMAGE_USER}`);
    const shared = { 4222: await freePort(), 7433: await freePort() };
    const project = new Project(scratch, image, (await composeConfig()).services, shared);
    onTestFinished(() => project.down());
    await project.up('gateway');

    const [, url] = /HOLDFAST_URL=(\S+)/.exec(project.log.gateway);
    const [, service, command] = /docker compose exec -T (\S+) (.*)\)/.exec(project.log.gateway);
    const token = (await project.exec(service, command.split(' '))).stdout.trim();
    const client = await connect({ url, token, config: '/dev/null' });
    onTestFinished(() => client.close());
    const opening = /docker compose exec gateway (.*)/.exec(project.log.gateway)[1].split(' ');
    const [, code] = (await project.exec('gateway', opening)).stdout.trim().split('/#code=');
    expect(
      (await fetch(`${url}/login`, { method: 'POST', body: JSON.stringify({ code }) })).status,
    ).toBe(200);
    const { nodes } = await client.call('node.list');
    expect(nodes).toMatchObject(['node-1', 'node-2'].map((node) => ({ node, state: 'up' })));
    const password = readFileSync(scratch.path('credentials/password'), 'utf8').trim();
    expect(password).toMatch(/^[0-9a-f]{48}$/);
    expect(Object.values(project.log).join()).not.toContain(password);

    const session = await client.start({
      node: 'node-1',
      command: 'id -u; cat',
      until: match('\n'),
    });
    const supervisorPid = () =>
      Number([...project.log['node-1'].matchAll(/"pid":(\d+)/g)].at(-1)[1]);
    await kill(supervisorPid());
    expect((await session.write({ text: 'alive\n', until: match('alive') })).outcome.kind).toBe(
      'condition_met',
    );
    expect(project.children['node-1'].exitCode).toBe(null);

    const last = supervisorPid();
    await project.down();
    expect(isRunning(last)).toBe(false);
    await project.up('gateway');
    expect(await session.wait(EXIT)).toEqual({ kind: 'lost' });
    expect(await textOf(session)).toBe(`${IMAGE_USER}\nalive\nalive\n`);
  }, 400_000);
});
