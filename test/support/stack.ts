// A test stack: real NATS server and supervisor processes, which only the test restarts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { connect as connectSocket } from 'node:net';
import { connect } from 'holdfast';
import { connect as connectNats } from 'nats';
import { readProcessRecord } from '../../src/store/process-record.js';
import { endProcess, NatsServer } from './nats-server.js';
import { eventually } from './processes.js';
import { ROOT, Scratch, SERVICE_CLI } from './scratch.js';

export const OWNER = 'me';

/**
 * For tests of what shards share, and of calls that span sessions. Other stacks have one shard,
 * which takes two thirds of the CPU time.
 */
export const TWO_SHARDS = { SUPERVISOR_SHARDS: 2 };

export class Stack {
  log = '';
  #closers = [];

  /** `settings` are `HOLDFAST_*` variables without that prefix. `nats` is a server to share. */
  constructor({ settings = {}, env = {}, natsConfig, nats, homeName } = {}) {
    const allSettings = { SUPERVISOR_SHARDS: 1, OWNER, ...settings };
    const prefixed = Object.entries(allSettings).map(([name, value]) => [
      `HOLDFAST_${name}`,
      String(value),
    ]);
    this.scratch = new Scratch({ homeName, env: { ...Object.fromEntries(prefixed), ...env } });
    this.nats = nats ?? new NatsServer(this.scratch.path('nats'), natsConfig);
    this.ownsNats = !nats;
    this.faults = this.scratch.path('faults');
    mkdirSync(this.faults);
  }

  async start() {
    if (this.ownsNats) await this.nats.start();
    await this.startSupervisor();
    this.client = await this.connect();
    await this.#openRaw();
    this.#closers.push(() => this.raw.close());
    return this;
  }

  /** Also reopens `raw`, because a client that is still reconnecting drops messages. */
  async startNats(options) {
    await this.nats.start(options);
    await this.#openRaw();
  }

  async #openRaw() {
    await this.raw?.close();
    this.raw = await connectNats({ servers: this.nats.url, reconnect: false });
  }

  async connect(options = {}) {
    const client = await connect({
      nats: this.nats.url,
      owner: OWNER,
      config: '/dev/null',
      ...options,
    });
    this.#closers.push(() => client.close());
    return client;
  }

  async startSupervisor({ cli = SERVICE_CLI } = {}) {
    const preload = `${ROOT}test/support/shard-faults.cjs`;
    const child = spawn(
      process.execPath,
      ['--require', preload, cli, 'supervisor', '--nats', this.nats.url],
      {
        env: { ...this.scratch.env, SHARD_FAULTS: this.faults },
        // The last entry simulates a descriptor leaked by the parent. No session may inherit it.
        stdio: ['ignore', 'ignore', 'pipe', ...Array(40).fill('ignore'), 0],
      },
    );
    this.supervisor = child;
    const from = this.log.length;
    child.stderr.on('data', (text) => (this.log += text));
    await eventually(
      'the supervisor',
      () => {
        if (child.exitCode !== null)
          throw new Error(`The supervisor exited: ${this.log.slice(from)}`);
        return this.log.includes('the supervisor is ready', from);
      },
      60_000,
    );
  }

  killSupervisor(signal) {
    return endProcess(this.supervisor, signal);
  }

  async restartSupervisor() {
    await this.killSupervisor();
    await this.startSupervisor();
  }

  /** Injects `throw`, `hang`, `exhaust` or `pause` into the shards, and resolves when the fault is over. */
  async breakShards(fault = 'throw', { only } = {}) {
    const { HOLDFAST_SUPERVISOR_SHARDS: count } = this.scratch.env;
    const sockets = new Map();
    await eventually('the shards', async () => {
      for (const name of readdirSync(this.faults)) {
        if (!name.startsWith(`${this.supervisor.pid}-`) || sockets.has(name)) continue;
        const socket = connectSocket(`${this.faults}/${name}`).on('error', () => {});
        // A dead thread leaves its socket file behind.
        await once(socket, 'connect').then(
          () => sockets.set(name, socket),
          () => {},
        );
      }
      return sockets.size === Number(count);
    });
    const inject = (socket, index) =>
      new Promise((resolve) => {
        socket.on('close', resolve).resume();
        if (index === (only ?? index)) socket.write(fault);
        else socket.destroy();
      });
    await Promise.all([...sockets.values()].filter(({ destroyed }) => !destroyed).map(inject));
  }

  poison(sessionId) {
    writeFileSync(`${this.faults}/poison`, sessionId);
  }

  directoryOf({ id }) {
    return this.scratch.layout.session({ sessionId: id, owner: OWNER });
  }

  keeperOf(session) {
    return readProcessRecord(this.directoryOf(session)).keeper.pid;
  }

  /** Sends a JSON request over plain NATS, without the SDK. Returns the whole reply. */
  async request(method, params = {}, { target = 'any', owner = OWNER } = {}) {
    const body =
      params instanceof Uint8Array || typeof params === 'string' ? params : JSON.stringify(params);
    return (
      await this.raw.request(`holdfast.cmd.${owner}.${target}.${method}`, body, { timeout: 60_000 })
    ).json();
  }

  /** Runs a script in `sh`. If the script contains `echo ready`, waits for that output. */
  sh(command, params = {}) {
    const until = command.includes('echo ready')
      ? { kind: 'match', pattern: 'ready\n' }
      : undefined;
    return this.client.start({
      command,
      shell: 'sh',
      profile: 'clean',
      cwd: this.scratch.user,
      until,
      ...params,
    });
  }

  /** An interactive shell that reads no start-up file. */
  shell(shell = 'bash', params = {}) {
    return this.client.start({ shell, profile: 'clean', cwd: this.scratch.user, ...params });
  }

  async stop(beforeErasing) {
    await Promise.all(this.#closers.map((close) => close()));
    await this.killSupervisor();
    if (this.ownsNats) await this.nats.kill();
    await this.scratch.remove(beforeErasing);
  }
}
