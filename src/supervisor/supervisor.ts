// One run of a node's supervisor: starts the assembled components in order, and stops them again.
import type { Server } from 'node:http';
import { respondsToPing, watchConnection } from '../bus/connection.js';
import { serveDiscovery } from '../bus/discovery.js';
import { serveMetrics } from '../bus/node-metrics.js';
import { ANY, subjects } from '../protocol/subjects.js';
import { syncNow } from '../store/append-file.js';
import { SupervisionTree } from '../system/supervision-tree.js';
import { waitAtMost } from '../system/timers.js';
import { assembleNode, type AssembledNode, type NodeSetup } from './assemble-node.js';
import { serveHealth } from './handlers/health.js';

/** The timeout for each step of a shutdown that needs NATS. */
const SHUTDOWN_STEP_MS = 1000;

export class Supervisor {
  readonly #node: AssembledNode;
  /** Aborted with an error if this run cannot continue, and without one when the run has ended. */
  readonly #lifetime = new AbortController();
  #stopListening?: () => Promise<unknown>;

  constructor(private readonly setup: NodeSetup) {
    this.#node = assembleNode(setup, (reason) => this.#lifetime.abort(reason));
  }

  /** Runs until `signal` is aborted. Throws if the supervisor cannot continue. */
  async run(signal: AbortSignal, onReady: () => void): Promise<void> {
    const { maintenance, shards, jobThreads } = this.#node;
    const healthPort = this.setup.settings['supervisor.healthPort'];
    let healthServer: Server | undefined;
    try {
      if (healthPort) healthServer = await serveHealth(healthPort, () => this.#healthProblem());
      await this.#joinCluster();
      await this.#runShards(signal, onReady);
    } finally {
      this.#lifetime.abort();
      maintenance.stop();
      healthServer?.close().closeAllConnections();
      await Promise.all([shards.destroy(), jobThreads.close(), syncNow()]);
    }
  }

  async #joinCluster(): Promise<void> {
    const { identity, registration, peers, peerHandler, presence, membership, bus } = this.#node;
    await registration.requireNameFree();
    for (const address of [identity.instance, identity.node])
      peers.serve(address, peerHandler, this.#node.toError);
    presence.listen(membership);
    // Other nodes probe the instance that the registry names, so it must be reachable before it
    // registers.
    await bus.flush();
  }

  async #runShards(signal: AbortSignal, onReady: () => void): Promise<void> {
    const { shards, maintenance, jetStreamMonitor, membership } = this.#node;
    const lifetime = this.#lifetime.signal;
    const tree = new SupervisionTree([shards.all], this.setup.log);
    let stopping: Promise<void> | undefined;
    const stop = (): void => void (stopping ??= this.#leaveCluster().then(() => tree.stop()));
    for (const stopSignal of [signal, lifetime]) {
      stopSignal.addEventListener('abort', stop);
      if (stopSignal.aborted) stop();
    }
    maintenance.start();
    const [started] = await Promise.all([
      tree.started,
      jetStreamMonitor.start(membership, lifetime),
    ]);
    if (started && !stopping) await this.#startServing();
    if (started && !stopping) onReady();
    const failure = await tree.stopped;
    signal.removeEventListener('abort', stop);
    stop();
    await stopping;
    if (lifetime.aborted) throw lifetime.reason;
    if (failure) throw new Error(failure);
  }

  async #startServing(): Promise<void> {
    const { identity, workspaces, presence, membership, bus, router, metrics, index } = this.#node;
    const { connections, settings, log } = this.setup;
    const { commands } = connections;
    workspaces.recover();
    presence.start();
    membership.applyEpoch();
    await this.#node.notifications.start(this.#lifetime.signal);
    this.#stopListening = bus.listenAsNode((request) => void router.receive(request));
    serveMetrics(commands, () => metrics.snapshot());
    this.#serveDiscovery();
    this.#askClientsToResend();
    watchConnection(commands, (connected) => {
      presence.onConnectionChanged(connected);
      if (!connected) return log.warn('disconnected from NATS');
      log.info('reconnected to NATS');
      this.#askClientsToResend();
    });
    await bus.flush();
    if (commands.info?.cluster && settings['nats.replicas'] === 1)
      log.warn(
        'NATS is a cluster, but nats.replicas is 1, so the loss of one server can stop new sessions',
      );
    log.info({ node: identity.node, sessions: index.live }, 'the supervisor is ready');
  }

  #serveDiscovery(): void {
    const { node, version, instance, labels } = this.#node.presence.report();
    const { commands, admin } = this.#node.router.stats;
    const queue = 'holdfast';
    serveDiscovery(this.setup.connections.commands, {
      name: 'holdfast',
      id: instance,
      version,
      description: `The supervisor of ${node}`,
      metadata: { node, labels: JSON.stringify(labels) },
      endpoints: [
        { name: 'commands', subject: subjects.command('*', ANY, '>'), queue, stats: commands },
        { name: 'admin', subject: subjects.admin('*.*'), queue, stats: admin },
      ],
    });
  }

  /** Stops accepting requests, and lets replication catch up in case this node never returns. */
  async #leaveCluster(): Promise<void> {
    const { presence, shards, router, bus, notifications } = this.#node;
    // An attempt that ends in time is recorded, so the next run does not repeat it.
    const notificationsStopped = waitAtMost(SHUTDOWN_STEP_MS, notifications.stop());
    if (!presence.serving) return;
    // A node that was forgotten or lost its name must stop publishing at once.
    const graceful = !this.#lifetime.signal.aborted;
    if (!graceful) presence.stop();
    await waitAtMost(SHUTDOWN_STEP_MS, this.#stopListening?.() ?? Promise.resolve());
    if (graceful) await waitAtMost(SHUTDOWN_STEP_MS, shards.flush());
    await notificationsStopped;
    presence.stop();
    router.failOpenRequests();
    await waitAtMost(SHUTDOWN_STEP_MS, bus.flush());
  }

  async #healthProblem(): Promise<string | undefined> {
    const { presence, shards } = this.#node;
    if (!(await respondsToPing(this.setup.connections.commands))) return 'NATS is unreachable';
    const ready = presence.serving && shards.readyCount === shards.all.length;
    return ready ? undefined : 'a shard is starting';
  }

  #askClientsToResend(): void {
    const { index, bus } = this.#node;
    for (const owner of index.owners) bus.publishResumed(owner);
  }
}
