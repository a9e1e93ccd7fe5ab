// A node's supervisor: puts the main thread's parts together, and runs the shards under them.
import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { Piscina } from 'piscina';
import { sharedSlots } from '../agent/process/slots.js';
import { CommandBus } from '../bus/commands.js';
import { respondsToPing, watchConnection, type NatsConnection } from '../bus/connection.js';
import { SessionRegistry } from '../bus/session-registry.js';
import { serveDiscovery } from '../bus/discovery.js';
import { JetStream } from '../bus/jetstream.js';
import { serveMetrics } from '../bus/node-metrics.js';
import { NodeRegistry } from '../bus/node-registry.js';
import { Peers } from '../bus/peers.js';
import type { Epoch } from '../bus/prepare-streams.js';
import type { Settings } from '../config/settings.js';
import { JobPool } from '../jobs/job-pool.js';
import { JobThreads } from '../jobs/job-threads.js';
import type { HoldfastError } from '../protocol/errors.js';
import { ANY, subjects } from '../protocol/subjects.js';
import { syncNow } from '../store/append-file.js';
import { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { NodeFile } from '../store/node-file.js';
import { entryPoint } from '../system/installation.js';
import type { Logger } from '../system/logger.js';
import { SupervisionTree } from '../system/supervision-tree.js';
import { waitAtMost } from '../system/timers.js';
import { Workspaces } from '../workspace/workspaces.js';
import { Admission } from './routing/admission.js';
import { toProtocolError } from './routing/protocol-error.js';
import { Chores } from './index/disk-maintenance.js';
import { ClaimRegistry } from './cluster/claim-registry.js';
import { Forgetter } from './cluster/node-forgetter.js';
import { WorkspaceLocator } from './cluster/workspace-locator.js';
import { SessionLocator } from './cluster/session-locator.js';
import { Membership } from './cluster/membership.js';
import { peerHandler } from './handlers/peer-handlers.js';
import { PeerCalls } from './cluster/peer-calls.js';
import { Presence } from './cluster/presence.js';
import { Roster } from './cluster/roster.js';
import { StrandedIndex } from './cluster/replica-index.js';
import { Tombstones } from './index/tombstones.js';
import { serveHealth } from './handlers/health.js';
import { KeyBindings } from './routing/key-bindings.js';
import { SupervisorMetrics } from './handlers/metrics.js';
import type { NodeParts } from './node-parts.js';
import { Router } from './routing/router.js';
import { SessionIndex } from './index/session-index.js';
import { shardOf, type IndexEntry, type MainThreadProcedures } from './shard/shard-contract.js';
import { ShardHandle } from './shard/shard-handle.js';
import { AbortableCalls } from './routing/abortable-calls.js';
import { workspaceHost, workspaceProcedures } from './handlers/workspace-host.js';

/**
 * V8 counts a flood's buffers against a small heap, and collects all of it ten times a second.
 * A higher first limit halves a shard's CPU time in a flood.
 */
const SHARD_HEAP_FLAG = '--initial-old-space-size=64';

/** With V8's default, twice this, a flood's dead buffers pile up until they force a full collection. */
const SHARD_YOUNG_MB = 24;

/** Each step of a stop that needs NATS is given so long. */
const PARTING_MS = 1000;

export interface SupervisorSetup {
  nodeFile: NodeFile;
  settings: Settings;
  layout: Layout;
  natsUrl: string;
  log: Logger;
  commands: NatsConnection;
  /** A JetStream that hangs stops the connection that wrote to it, so it has its own. */
  copies: NatsConnection;
}

export class Supervisor implements NodeParts {
  readonly node: string;
  readonly nodeId: string;
  readonly nodeFile: NodeFile;
  readonly settings: Settings;
  readonly layout: Layout;
  readonly log: Logger;
  readonly bus: CommandBus;
  readonly disk: DiskReserve;
  readonly index = new SessionIndex();
  readonly unsent = new Set<string>();
  readonly graveyard: Tombstones;
  readonly bindings: KeyBindings;
  readonly workspaces: Workspaces;
  readonly #jobThreads = new JobThreads((error) =>
    this.log.error({ err: error }, 'an idle job thread failed'),
  );
  readonly jobs = new JobPool((job, signal) => this.#jobThreads.run(job, signal));
  readonly #shardJobs = new AbortableCalls();
  readonly shards: ShardHandle[];
  readonly jetStream: JetStream;
  readonly sessionRegistry: SessionRegistry;
  readonly registry: NodeRegistry;
  readonly peers: Peers;
  readonly calls: PeerCalls;
  readonly roster: Roster;
  readonly presence: Presence;
  readonly locator: SessionLocator = new SessionLocator(this);
  readonly workspaceLocator: WorkspaceLocator = new WorkspaceLocator(this);
  readonly claims: ClaimRegistry;
  readonly stranded: StrandedIndex = new StrandedIndex(this);
  readonly forgetter: Forgetter = new Forgetter(this);
  readonly #membership: Membership;
  readonly #admission: Admission;
  readonly #router: Router;
  readonly #chores = new Chores(this);
  readonly #metrics = new SupervisorMetrics(this);
  readonly #pool: Piscina;
  /** Aborted with an error if this run can't go on. */
  readonly #ending = new AbortController();
  #leave?: () => Promise<unknown>;

  constructor(private readonly setup: SupervisorSetup) {
    const { nodeFile, settings, layout, log, natsUrl, commands, copies } = setup;
    const { name: node, forgottenAt = 0 } = nodeFile.state;
    const nodeId = nodeFile.idFor(node);
    [this.node, this.nodeId, this.nodeFile] = [node, nodeId, nodeFile];
    [this.settings, this.layout, this.log] = [settings, layout, log];
    this.disk = new DiskReserve(layout);
    this.graveyard = new Tombstones(this);
    this.bindings = new KeyBindings(this);
    this.workspaces = new Workspaces(workspaceHost(this));
    this.jetStream = new JetStream(copies);
    this.sessionRegistry = new SessionRegistry(this.jetStream);
    this.registry = new NodeRegistry(this.jetStream);
    this.peers = new Peers(commands);
    this.roster = new Roster(node, settings['fleet.unreachableAfter'], nodeFile.state.peers);
    this.calls = new PeerCalls(this.peers, this.roster);
    this.claims = new ClaimRegistry(this);
    this.#membership = new Membership(this, (reason) => this.#ending.abort(reason));
    this.presence = new Presence(this, this.#membership);
    const { instance } = this.presence;
    this.bus = new CommandBus(instance, commands);
    this.#admission = new Admission(this);
    this.#router = new Router(this, this.#admission);
    const count =
      settings['supervisor.shards'] ?? Math.min(Math.ceil(availableParallelism() / 2), 8);
    setFlagsFromString(SHARD_HEAP_FLAG);
    const pool = (this.#pool = new Piscina({
      filename: entryPoint('shard'),
      minThreads: count,
      maxThreads: count,
      // A task that lasts must leave the thread's event loop running.
      atomics: 'disabled',
      resourceLimits: {
        maxYoungGenerationSizeMb: SHARD_YOUNG_MB,
        maxOldGenerationSizeMb: settings['supervisor.shardMemory'] / 2 ** 20,
      },
    }));
    pool
      .setMaxListeners(count + 1)
      .on('error', (error) => log.error({ err: error }, 'an idle thread failed'));
    const shared = {
      count,
      node,
      nodeId,
      instance,
      forgottenAt,
      natsUrl,
      settings,
      diskFlag: this.disk.shared,
      agentSlots: sharedSlots(count),
    };
    const toError = (error: unknown): HoldfastError => this.toError(error);
    this.shards = Array.from({ length: count }, (_, index) => {
      const task = { ...shared, index };
      return new ShardHandle({ pool, task, procedures: this.#procedures(index), toError, log });
    });
  }

  get epoch(): Epoch | undefined {
    return this.#membership.upkeep.epoch;
  }

  shardFor(sessionId: string): ShardHandle {
    // The remainder is below the count.
    return this.shards[shardOf(sessionId, this.shards.length)] as ShardHandle;
  }

  doubtJetStream(cause?: unknown): void {
    this.#membership.upkeep.doubt(cause);
  }

  toError(error: unknown): HoldfastError {
    return toProtocolError(error, this.log, this.disk);
  }

  async run(signal: AbortSignal, onReady: () => void): Promise<void> {
    const healthPort = this.settings['supervisor.healthPort'];
    let health: Awaited<ReturnType<typeof serveHealth>> | undefined;
    try {
      if (healthPort) health = await serveHealth(healthPort, () => this.#problem());
      await this.#join();
      await this.#runShards(signal, onReady);
    } finally {
      this.#ending.abort();
      this.#chores.stop();
      health?.close().closeAllConnections();
      await Promise.all([this.#pool.destroy(), this.#jobThreads.close(), syncNow()]);
    }
  }

  async #join(): Promise<void> {
    const { peers, presence, node } = this;
    const handler = peerHandler(this, this.#router);
    const toError = (error: unknown): HoldfastError => this.toError(error);
    await this.#membership.registration.refuseNamesake();
    for (const address of [presence.instance, node]) peers.serve(address, handler, toError);
    presence.listen();
    // Its run must be known to answer before the registry names it.
    await this.bus.flush();
  }

  async #runShards(signal: AbortSignal, onReady: () => void): Promise<void> {
    const ending = this.#ending.signal;
    const tree = new SupervisionTree([this.shards], this.log);
    let parting: Promise<void> | undefined;
    const stop = (): void => void (parting ??= this.#part().then(() => tree.stop()));
    for (const each of [signal, ending]) {
      each.addEventListener('abort', stop);
      if (each.aborted) stop();
    }
    this.#chores.start();
    const [started] = await Promise.all([tree.started, this.#membership.upkeep.start(ending)]);
    if (started && !parting) await this.#serve();
    if (started && !parting) onReady();
    const failure = await tree.stopped;
    signal.removeEventListener('abort', stop);
    stop();
    await parting;
    if (ending.aborted) throw ending.reason;
    if (failure) throw new Error(failure);
  }

  async #serve(): Promise<void> {
    const { presence, log, node } = this;
    const { commands } = this.setup;
    this.workspaces.recover();
    presence.start();
    this.#membership.useEpoch();
    this.#leave = this.bus.listenAsNode((request) => void this.#router.take(request));
    serveMetrics(commands, () => this.#metrics.snapshot());
    this.#describe();
    this.#announceResumed();
    watchConnection(commands, (connected) => {
      presence.connectionChanged(connected);
      if (!connected) return log.warn('NATS is away');
      log.info('NATS is back');
      this.#announceResumed();
    });
    await this.bus.flush();
    if (commands.info?.cluster && this.settings['nats.replicas'] === 1)
      log.warn(
        'NATS is a cluster, but nats.replicas is 1, so the loss of one server can stop new sessions',
      );
    log.info({ node, sessions: this.index.live }, 'the supervisor is ready');
  }

  #describe(): void {
    const { node, version, instance, labels } = this.presence.report();
    const { commands, admin } = this.#router.stats;
    const queue = 'holdfast';
    serveDiscovery(this.setup.commands, {
      ...{ name: 'holdfast', id: instance, version, description: `The supervisor of ${node}` },
      metadata: { node, labels: JSON.stringify(labels) },
      endpoints: [
        { name: 'commands', subject: subjects.command('*', ANY, '>'), queue, stats: commands },
        { name: 'admin', subject: subjects.admin('*.*'), queue, stats: admin },
      ],
    });
  }

  /** Leaves new work to the others, and JetStream's copies level, in case this node never returns. */
  async #part(): Promise<void> {
    if (!this.presence.serving) return;
    const inOrder = !this.#ending.signal.aborted;
    if (!inOrder) this.presence.stop();
    await waitAtMost(PARTING_MS, this.#leave?.() ?? Promise.resolve());
    const flushes = inOrder ? this.shards.map((shard) => shard.calls?.ask('flush')) : [];
    await waitAtMost(PARTING_MS, Promise.allSettled(flushes));
    this.presence.stop();
    this.#router.turnAway();
    await waitAtMost(PARTING_MS, this.bus.flush());
  }

  async #problem(): Promise<string | undefined> {
    if (!(await respondsToPing(this.setup.commands))) return 'NATS is away';
    return this.presence.serving && this.shards.every(({ calls }) => calls)
      ? undefined
      : 'a shard is starting';
  }

  #announceResumed(): void {
    for (const owner of this.index.owners) this.bus.publishResumed(owner);
  }

  #procedures(shardIndex: number): MainThreadProcedures {
    return {
      ready: (entries) => this.#shardReady(shardIndex, entries),
      changed: (entry) => {
        this.index.put(entry);
        this.presence.changed();
        this.#chores.watchOutput();
      },
      erased: async (sessionId, tombstone) => {
        this.index.remove(sessionId);
        if (tombstone) await this.graveyard.add(tombstone);
      },
      replicationFailed: (cause) => this.doubtJetStream(cause),
      runJob: (id, job) =>
        this.#shardJobs.run('', id, undefined, (signal) => this.#jobThreads.run(job, signal)),
      abortJob: (id) => void this.#shardJobs.abort('', id),
      createChild: (...args) => this.#admission.admitChild(...args),
      ...workspaceProcedures(this),
    };
  }

  #shardReady(shardIndex: number, entries: IndexEntry[]): void {
    const shard = this.shards[shardIndex];
    this.#metrics.shardStarts.inc();
    const kept = new Set([...entries.map(({ sessionId }) => sessionId), ...this.unsent]);
    for (const sessionId of this.index.byId.keys()) {
      if (this.shardFor(sessionId) === shard && !kept.has(sessionId)) this.index.remove(sessionId);
    }
    for (const entry of entries.sort((a, b) => a.createdAt - b.createdAt)) this.index.put(entry);
    if (this.epoch) shard?.calls?.tell('setEpoch', this.epoch);
    shard?.calls?.tell('setPublishLease', this.presence.vouchedUntil);
    this.#chores.watchOutput();
    if (!this.presence.serving) return;
    this.graveyard.load();
    this.#announceResumed();
  }
}
