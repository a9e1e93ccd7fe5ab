// Builds the components of a supervisor's main thread and wires them together, in dependency order.
// Nothing here starts any work; supervisor.ts does that.
import { installedAgents, listAgents } from '../agent/process/catalog.js';
import { ClaimStore } from '../bus/claims.js';
import { CommandBus } from '../bus/commands.js';
import { watchConnection, type NatsConnection } from '../bus/connection.js';
import { JetStream } from '../bus/jetstream.js';
import { NodeRegistry } from '../bus/node-registry.js';
import { Peers, type PeerHandler } from '../bus/peers.js';
import { SessionRegistry } from '../bus/session-registry.js';
import { TokenStore } from '../bus/token-store.js';
import type { Settings } from '../config/settings.js';
import { JobPool } from '../jobs/job-pool.js';
import { JobThreads } from '../jobs/job-threads.js';
import type { HoldfastError } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { NodeFile } from '../store/node-file.js';
import type { Logger } from '../system/logger.js';
import { newId } from '../system/new-id.js';
import { Workspaces } from '../workspace/workspaces.js';
import { ClaimRegistry } from './cluster/claim-registry.js';
import { ForgottenSessions } from './cluster/forgotten-sessions.js';
import { JetStreamMonitor } from './cluster/jetstream-monitor.js';
import { Membership } from './cluster/membership.js';
import { NodeForgetter } from './cluster/node-forgetter.js';
import type { NodeIdentity } from './cluster/node-identity.js';
import { PeerCalls } from './cluster/peer-calls.js';
import { Placement } from './cluster/placement.js';
import { Presence } from './cluster/presence.js';
import { Registration } from './cluster/registration.js';
import { ReplicaIndex } from './cluster/replica-index.js';
import { ReplicaReader } from './cluster/replica-reader.js';
import { Roster } from './cluster/roster.js';
import { SessionLocator } from './cluster/session-locator.js';
import { WorkspaceLocator } from './cluster/workspace-locator.js';
import { AbortHandler } from './handlers/abort-handler.js';
import { AgentListings } from './handlers/agent-listings.js';
import { BlobHandler } from './handlers/blob-handler.js';
import { FeedHandler } from './handlers/feed-handler.js';
import { LinkHandlers } from './handlers/link-handlers.js';
import { InboxLister } from './handlers/list-inbox.js';
import { localSessions } from './handlers/local-sessions.js';
import { SessionLister } from './handlers/list-sessions.js';
import { createMainThreadHandlers } from './handlers/main-thread-handlers.js';
import { SupervisorMetrics } from './handlers/metrics.js';
import { NodeAdmin } from './handlers/node-handlers.js';
import { Notifications } from './handlers/notifications.js';
import { createPeerHandler } from './handlers/peer-handlers.js';
import { ShardReports } from './handlers/shard-reports.js';
import { TokenHandlers } from './handlers/token-handlers.js';
import { WorkspaceHandlers } from './handlers/workspace-handlers.js';
import { createWorkspaceHost, workspaceProcedures } from './handlers/workspace-host.js';
import { WorkspaceLookup } from './handlers/workspace-lookup.js';
import { DiskMaintenance } from './index/disk-maintenance.js';
import { KeyBindings } from './index/key-bindings.js';
import { SessionIndex } from './index/session-index.js';
import { Tombstones } from './index/tombstones.js';
import { AbortableCalls } from './routing/abortable-calls.js';
import { Admission } from './routing/admission.js';
import { BindingResolver } from './routing/binding-resolver.js';
import { Forwarder } from './routing/forwarder.js';
import { toProtocolError } from './routing/protocol-error.js';
import { Router } from './routing/router.js';
import { SessionCreator } from './routing/session-creator.js';
import { SessionRenamer } from './routing/session-renamer.js';
import { SessionRouter } from './routing/session-router.js';
import { StartRouter } from './routing/start-router.js';
import { jobProcedures } from './shard/shard-jobs.js';
import { ShardPool } from './shard/shard-pool.js';

export interface NodeSetup {
  nodeFile: NodeFile;
  settings: Settings;
  layout: Layout;
  natsUrl: string;
  log: Logger;
  /** A hung JetStream blocks the connection that writes to it, so JetStream has one of its own. */
  connections: Record<'commands' | 'jetStream', NatsConnection>;
}

/** The components that the supervisor must start or stop. */
export interface AssembledNode {
  identity: NodeIdentity;
  bus: CommandBus;
  peers: Peers;
  index: SessionIndex;
  shards: ShardPool;
  jobThreads: JobThreads;
  workspaces: Workspaces;
  maintenance: DiskMaintenance;
  jetStreamMonitor: JetStreamMonitor;
  presence: Presence;
  registration: Registration;
  membership: Membership;
  router: Router;
  peerHandler: PeerHandler;
  metrics: SupervisorMetrics;
  notifications: Notifications;
  toError(error: unknown): HoldfastError;
}

/**
 * `onFatal` is called if this run cannot continue, because the node was forgotten or lost its name.
 */
export function assembleNode(setup: NodeSetup, onFatal: (reason: Error) => void): AssembledNode {
  const { nodeFile, settings, layout, natsUrl, log, connections } = setup;
  const { name: node, forgottenAt = 0 } = nodeFile.state;
  const identity = { node, nodeId: nodeFile.idFor(node), instance: newId('run') };
  const disk = new DiskReserve(layout);
  const toError = (error: unknown): HoldfastError => toProtocolError(error, log, disk);

  // NATS and JetStream.
  const bus = new CommandBus(identity.instance, connections.commands);
  const peers = new Peers(connections.commands);
  const jetStream = new JetStream(connections.jetStream);
  // Components see only its `JetStreamStatus` side. The supervisor starts it as `jetStreamMonitor`.
  const jetStreamStatus = new JetStreamMonitor(log);
  const sessionRegistry = new SessionRegistry(jetStream);
  const nodeRegistry = new NodeRegistry(jetStream);
  const claimStore = new ClaimStore(jetStream);
  const tokenStore = new TokenStore(jetStream);
  const roster = new Roster(node, settings['fleet.unreachableAfter'], nodeFile.state.peers);
  const peerCalls = new PeerCalls(peers, roster);

  // This node's state.
  const index = new SessionIndex();
  const tombstones = new Tombstones({ layout, claimStore, sessionRegistry, jetStreamStatus });
  const keyBindings = new KeyBindings({
    layout,
    disk,
    tombstones,
    jetStream,
    jetStreamStatus,
    roster,
  });
  const sessions = localSessions({ shards: () => shards, admission: () => admission });
  const workspaces: Workspaces = new Workspaces(
    createWorkspaceHost({ node, settings, layout, log, disk, sessions }, index, () => workspaces),
  );

  // Worker threads. A shard calls back into components below, but only once it is launched.
  const jobThreads = new JobThreads((error) =>
    log.error({ err: error }, 'an idle job thread failed'),
  );
  const jobs = new JobPool((job, signal) => jobThreads.run(job, signal));
  const shards: ShardPool = new ShardPool({
    task: { ...identity, forgottenAt, natsUrl, settings, diskFlag: disk.shared },
    proceduresFor: (shard) => ({
      ready(entries) {
        metrics.shardStarts.inc();
        shardReports.onReady(shard, entries);
        renamer.onShardRestarted((sessionId) => shards.shardFor(sessionId) === shard);
      },
      changed: (entry) => shardReports.onChanged(entry),
      erased: (sessionId, tombstone) => shardReports.onErased(sessionId, tombstone),
      replicationFailed: (cause) => jetStreamStatus.recheck(cause),
      createChild: (...args) => admission.admitTask(...args),
      reserveName: (sessionId, name) => renamer.reserveName(sessionId, name),
      settleName: (sessionId) => renamer.settleName(sessionId),
      ...jobProcedures(jobThreads),
      ...workspaceProcedures(workspaces),
    }),
    toError,
    log,
  });
  const maintenance = new DiskMaintenance({ settings, layout, disk, index, shards, log });

  // The cluster.
  const presence = new Presence({
    identity,
    settings,
    nodeFile,
    index,
    peers,
    roster,
    jetStreamStatus,
    log,
    listInstalledAgents: () => installedAgents(settings),
    onLeaseChanged: (until) => shards.setPublishLease(until),
  });
  const locator = new SessionLocator({
    identity,
    index,
    tombstones,
    keyBindings,
    roster,
    peerCalls,
    sessionRegistry,
    claimStore,
    jetStreamStatus,
  });
  const claims = new ClaimRegistry({
    identity,
    nodeFile,
    index,
    tombstones,
    claimStore,
    sessionRegistry,
    jetStreamStatus,
    roster,
    peerCalls,
    presence,
    locator,
  });
  const workspaceLookup = new WorkspaceLookup({ settings, workspaces, peerCalls });
  const workspaceLocator = new WorkspaceLocator({
    identity,
    roster,
    peerCalls,
    presence,
    claims,
    isLocal: (owner, query) => workspaceLookup.isLocal(owner, query),
  });
  const placement = new Placement({ roster, peerCalls, presence });
  const forgottenSessions = new ForgottenSessions({
    jetStream,
    jetStreamStatus,
    sessionRegistry,
    claimStore,
  });
  const replicaReader = new ReplicaReader({
    settings,
    jetStream,
    jetStreamStatus,
    sessionRegistry,
    forgottenSessions,
    roster,
  });
  const replicaIndex = new ReplicaIndex({ sessionRegistry, jetStreamStatus, roster });
  const forgetter = new NodeForgetter({
    identity,
    settings,
    nodeRegistry,
    sessionRegistry,
    forgottenSessions,
    jetStreamStatus,
    roster,
    presence,
    bus,
    log,
  });
  const registration = new Registration({
    identity,
    settings,
    layout,
    nodeFile,
    nodeRegistry,
    sessionRegistry,
    roster,
    peerCalls,
    presence,
    forgetter,
  });
  const membership = new Membership({
    settings,
    jetStream,
    jetStreamStatus,
    registration,
    shards,
    log,
    onFatal,
    // Claims are restored from the index, which is complete only once the node is serving.
    catchUp: (epoch) => [
      tombstones.catchUp(),
      ...(presence.serving ? [claims.restore(epoch)] : []),
    ],
    onTick() {
      forgetter.reconcile();
      keyBindings.replicate();
    },
  });
  watchConnection(connections.jetStream, (connected) => {
    membership.onConnectionChanged(connected);
    if (connected) presence.sendHeartbeat();
  });

  // Handlers.
  const abortableCalls = new AbortableCalls();
  const localCatalog = (owner: string): Result<'agent.catalog'> =>
    listAgents({ settings, layout, node }, owner);
  const sessionLister = new SessionLister({
    index,
    shards,
    roster,
    peerCalls,
    replicaIndex,
    jetStreamStatus,
  });
  const inboxLister = new InboxLister({
    node,
    shards,
    roster,
    peerCalls,
    replicaIndex,
    jetStreamStatus,
  });
  const feedHandler = new FeedHandler({ index, jetStream, sessionRegistry, abortableCalls });
  const abortHandler = new AbortHandler({ index, abortableCalls, shards, peerCalls, locator });
  const agentListings = new AgentListings({ shards, peerCalls, localCatalog });
  const blobHandler = new BlobHandler({ settings, layout, disk, roster, peerCalls });
  const tokenHandlers = new TokenHandlers(tokenStore);
  const linkHandlers = new LinkHandlers({ tokenStore, tokenHandlers, index, sessionRegistry });
  const nodeAdmin = new NodeAdmin({ node, nodeFile, roster, peerCalls, presence, forgetter, log });
  const workspaceHandlers = new WorkspaceHandlers({
    node,
    settings,
    workspaces,
    jobs,
    workspaceLocator,
    blobHandler,
  });
  const notifications = new Notifications({
    identity,
    settings,
    jetStream,
    jetStreamStatus,
    nodeRegistry,
    registration,
    roster,
    peerCalls,
    inboxLister,
    log,
  });
  const mainThreadHandlers = createMainThreadHandlers({
    notifications,
    sessionLister,
    inboxLister,
    feedHandler,
    abortHandler,
    agentListings,
    blobHandler,
    workspaceLookup,
    tokenHandlers,
    linkHandlers,
    nodeAdmin,
    jetStreamStatus,
  });
  const shardReports = new ShardReports({
    index,
    tombstones,
    maintenance,
    shards,
    presence,
    jetStreamStatus,
    bus,
  });
  const metrics = new SupervisorMetrics({
    notifications,
    node,
    settings,
    disk,
    nodeFile,
    index,
    shards,
    roster,
    jetStreamStatus,
  });

  // Routing.
  const creator = new SessionCreator({
    index,
    claims,
    claimStore,
    presence,
    workspaces,
    shards,
    log,
  });
  const renamer = new SessionRenamer({ index, claims, claimStore, presence, jetStreamStatus });
  const admission: Admission = new Admission({
    node,
    settings,
    layout,
    disk,
    nodeFile,
    index,
    tombstones,
    creator,
  });
  const forwarder = new Forwarder({ index, shards, peerCalls, replicaReader, abortableCalls });
  const bindingResolver = new BindingResolver({ index, keyBindings, locator, jetStreamStatus });
  const sessionRouter = new SessionRouter({
    index,
    tombstones,
    keyBindings,
    bindingResolver,
    admission,
    roster,
    locator,
    forwarder,
  });
  const startRouter = new StartRouter({
    admission,
    placement,
    claims,
    roster,
    workspaceLocator,
    shards,
    forwarder,
    abortableCalls,
  });
  const router = new Router({
    identity,
    settings,
    bus,
    sessionRouter,
    startRouter,
    workspaceHandlers,
    mainThreadHandlers,
    forwarder,
    toError,
  });
  const peerHandler = createPeerHandler({
    identity,
    settings,
    peers,
    presence,
    router,
    locator,
    sessionLister,
    inboxLister,
    agentListings,
    abortHandler,
    blobHandler,
    workspaceLookup,
    nodeAdmin,
    notifications,
    localCatalog,
  });

  return {
    identity,
    bus,
    peers,
    index,
    shards,
    jobThreads,
    workspaces,
    maintenance,
    jetStreamMonitor: jetStreamStatus,
    presence,
    registration,
    membership,
    router,
    peerHandler,
    metrics,
    notifications,
    toError,
  };
}
