// A test fleet: several supervisors on one NATS server, or on a cluster of three.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect as connectNats, ErrorCode } from 'nats';
import { expect, onTestFinished } from 'vitest';
import { freePort } from '../../src/local/private-nats.js';
import { unpack } from '../../src/protocol/msgpack.js';
import { subjects } from '../../src/protocol/subjects.js';
import { NatsServer } from './nats-server.js';
import { eventually, keepersOf, kill } from './processes.js';
import { Scratch } from './scratch.js';
import { OWNER, Stack } from './stack.js';
import { TcpProxy } from './tcp-proxy.js';

/** Short enough to wait for, and long enough for a machine that is busy with other tests. */
export const QUICK = { FLEET_UNREACHABLE_AFTER: '4s' };

const STREAMS = ['HOLDFAST_EVENTS', 'HOLDFAST_OUTPUT', 'KV_HOLDFAST_SESSIONS', 'KV_HOLDFAST_KEYS'];

function newNode(nats, name, settings) {
  return new Stack({ nats, settings: { NODE: name, ...settings } });
}

/** A supervisor with no clients of its own. */
export async function ownNode(nats, name, settings) {
  const node = newNode(nats, name, settings);
  onTestFinished(() => node.stop());
  await node.startSupervisor();
  return node;
}

async function planCluster(scratch, advertise) {
  const ports = new Set();
  while (ports.size < 9) ports.add(await freePort());
  const [clients, routes, monitors] = [0, 3, 6].map((at) => [...ports].slice(at, at + 3));
  const urls = routes.map((port) => `"nats://127.0.0.1:${port}"`).join(', ');
  return clients.map((port, index) => {
    const config = `server_name: n${index}
      http: "127.0.0.1:${monitors[index]}"
      cluster { name: test, listen: "127.0.0.1:${routes[index]}", routes: [${urls}], no_advertise: ${!advertise} }`;
    const server = new NatsServer(scratch.path(`nats${index}`), config);
    return Object.assign(server, { port, monitorPort: monitors[index] });
  });
}

export class Fleet {
  nodes = {};
  servers = [];
  scratch = new Scratch();
  #closers = [];

  /** `nodes` maps names to per-node settings. `proxied: true` lets a test partition that node. */
  async start(nodes, { settings, cluster = false } = {}) {
    this.settings = { ...settings, ...(cluster && { NATS_REPLICAS: 3 }) };
    await this.startServers({ cluster });
    await Promise.all(Object.entries(nodes).map(([name, own]) => this.add(name, own)));
    this.client = await this.connect();
    return this;
  }

  async startServers({ cluster, advertise = true }) {
    this.servers = cluster
      ? await planCluster(this.scratch, advertise)
      : [new NatsServer(this.scratch.path('nats'))];
    for (const server of this.servers) await server.start();
    [this.nats] = this.servers;
    this.url = this.servers.map(({ url }) => url).join(',');
    await this.reopen();
    await eventually(
      'JetStream',
      () => this.raw.jetstreamManager({ timeout: 500 }).catch(() => {}),
      60_000,
    );
  }

  /** Returns each stream's leader, once every replica is current. */
  leaders() {
    let seen;
    const poll = async () => {
      const { streams } = await this.raw.jetstreamManager({ timeout: 1000 });
      const clusters = await Promise.all(
        STREAMS.map(async (name) => (await streams.info(name)).cluster),
      );
      seen = clusters;
      const allCurrent = clusters.every(
        ({ leader, replicas }) => leader && replicas.filter(({ current }) => current).length === 2,
      );
      return allCurrent && clusters.map(({ leader }) => leader);
    };
    const recordError = (error) => ((seen = error.message), sleep(100));
    return eventually(
      'the stream replicas to be current',
      () => poll().catch(recordError),
      90_000,
    ).catch((error) => {
      throw new Error(`${error.message}: ${JSON.stringify(seen)}`);
    });
  }

  async reopen() {
    await this.raw?.close();
    this.raw = await connectNats({
      servers: this.url.split(','),
      reconnectTimeWait: 50,
      maxReconnectAttempts: -1,
    });
  }

  async add(name, { proxied, cli, ...own } = {}, key = name) {
    const proxy = proxied && (await new TcpProxy().start(this.nats.port));
    const node = newNode(proxy || { url: this.url }, name, { ...this.settings, ...own });
    this.nodes[key] = Object.assign(node, { proxy });
    if (proxy) this.#closers.push(() => proxy.stop());
    await node.startSupervisor({ cli });
    return node;
  }

  connect(options) {
    return Object.values(this.nodes)[0].connect({ nats: this.url, ...options });
  }

  request(method, params, options) {
    return Stack.prototype.request.call(this, method, params, options);
  }

  sh(command, params) {
    return Stack.prototype.sh.call(this, command, params);
  }

  async listed() {
    const { nodes } = await this.client.call('node.list');
    return Object.fromEntries(nodes.map((facts) => [facts.node, facts]));
  }

  /** Resolves once all responding nodes probably agree on the state, since any of them may get a request. */
  async until(name, state) {
    let agreed = 0;
    const poll = async () =>
      (agreed = (await this.listed())[name]?.state === state ? agreed + 1 : 0);
    await eventually(`${name} to be ${state}`, async () => (await poll()) >= 16, 60_000);
  }

  /** Resolves once NATS has noticed. Until then NATS may route a request to the dead node and lose it. */
  async killSupervisor(name) {
    const all = { strategy: 'count', maxMessages: Object.keys(this.nodes).length, maxWait: 20_000 };
    const entries = [];
    for await (const reply of await this.raw.requestMany(subjects.entries(OWNER), '{}', all))
      entries.push(subjects.command(OWNER, reply.json().result.target, 'node.list'));
    await this.nodes[name].killSupervisor();
    const isClosed = (entry) =>
      this.raw.request(entry, '{}').then(
        () => false,
        ({ code }) => code === ErrorCode.NoResponders,
      );
    await eventually(`NATS to drop ${name}`, async () =>
      (await Promise.all(entries.map(isClosed))).includes(true),
    );
  }

  /** Simulates a power cut. The sessions' programs exit when their terminals and pipes close. */
  async killMachine(name) {
    const node = this.nodes[name];
    await node.killSupervisor();
    await Promise.all(keepersOf(node.scratch.home).map(kill));
  }

  /** Resolves once all of the session's events and output so far are replicated to JetStream. */
  async copied(session) {
    const { lastSeq, cursor, stderrCursor } = await session.refresh();
    const { streams } = await this.raw.jetstreamManager();
    const last = (stream, subject) =>
      streams.getMessage(stream, { last_by_subj: subject }).catch(() => {});
    const sessionKey = `${OWNER}.${session.id}`;
    const reaches = async (stream, end) => {
      const stored =
        end > 0 && (await last('HOLDFAST_OUTPUT', `holdfast.copy.${sessionKey}.${stream}.*`));
      const { offset = 0, data = [] } = stored ? unpack(stored.data) : {};
      return offset + data.length >= (end ?? 0);
    };
    await eventually(
      'replication to catch up',
      async () =>
        (await last('KV_HOLDFAST_SESSIONS', `$KV.HOLDFAST_SESSIONS.${sessionKey}`)) &&
        (await last('HOLDFAST_EVENTS', `holdfast.evt.${sessionKey}.>`))?.json().seq >= lastSeq &&
        (await reaches('stdout', cursor)) &&
        reaches('stderr', stderrCursor),
    );
  }

  /** Returns an array that collects the messages published from now on. */
  async recordMessages(subject = `holdfast.evt.${OWNER}.>`) {
    const messages = [];
    this.raw.subscribe(subject, { callback: (_, message) => messages.push(message.json()) });
    await this.raw.flush();
    return messages;
  }

  async stop() {
    await this.raw?.close();
    const nodes = Object.values(this.nodes);
    await Promise.all(nodes.map((node) => node.stop()));
    for (const close of this.#closers) close();
    await Promise.all(this.servers.map((server) => server.kill()));
    await this.scratch.remove();
    for (const { log } of nodes) expect(log).not.toMatch(/"level":"error"|a child ended/);
  }
}

export function ownFleet(nodes, options) {
  const fleet = new Fleet();
  onTestFinished(() => fleet.stop());
  return fleet.start(nodes, options);
}
