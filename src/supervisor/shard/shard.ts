// Assembles a shard: the worker thread that runs a share of the node's sessions.
import pLimit from 'p-limit';
import type { AgentHost } from '../../agent/agent-host.js';
import { AGENT_KIND } from '../../agent/open-agent.js';
import { ProcessSlots } from '../../agent/process/slots.js';
import { CommandBus } from '../../bus/commands.js';
import type { NatsConnection } from '../../bus/connection.js';
import { JetStream } from '../../bus/jetstream.js';
import { LiveOutput } from '../../bus/live-output.js';
import { SessionRegistry } from '../../bus/session-registry.js';
import { outputCopyBytes } from '../../config/settings.js';
import { JobPool } from '../../jobs/job-pool.js';
import { KeeperPool } from '../../keeper/client/pool.js';
import type { HoldfastError } from '../../protocol/errors.js';
import { loadSession } from '../../session/load-session.js';
import { DiskReserve } from '../../store/disk-reserve.js';
import { Layout } from '../../store/layout.js';
import { createLogger } from '../../system/logger.js';
import { TERMINAL_KIND } from '../../terminal/open-terminal.js';
import { toProtocolError } from '../routing/protocol-error.js';
import { PortCalls } from './port-calls.js';
import { ResidentSessions } from './resident-sessions.js';
import { SessionTracker } from './session-tracker.js';
import { shardOf, type MainThreadProcedures, type ShardTask } from './shard-contract.js';
import { ShardFamily } from './shard-family.js';
import { runJobViaMainThread } from './shard-jobs.js';
import { createShardProcedures } from './shard-procedures.js';
import { ShardReplication } from './shard-replication.js';
import { ShardRequests } from './shard-requests.js';
import type { ShardVitals } from './shard-vitals.js';

/** How many sessions may replicate their output at once. */
const CONCURRENT_OUTPUT_REPLICATIONS = 4;

/**
 * Requests and small replies, large replies, live output, and JetStream. They are separate so that
 * neither a slow subscriber nor a hung JetStream can delay a request.
 */
type ShardConnections = Record<'commands' | 'bulk' | 'output' | 'jetStream', NatsConnection>;

/**
 * Resolves once the shard has recovered its sessions. `stop` is called when the main thread stops
 * it.
 */
export async function startShard(
  task: ShardTask,
  connections: ShardConnections,
  vitals: ShardVitals,
  stop: () => void,
): Promise<void> {
  const { node, nodeId, instance, forgottenAt, settings } = task;
  const layout = new Layout(settings.home);
  const log = createLogger(`shard-${task.index}`, settings.logLevel);
  const disk = new DiskReserve(layout, task.diskFlag);
  const toError = (error: unknown): HoldfastError => toProtocolError(error, log, disk);
  const main = new PortCalls<MainThreadProcedures>(task.port);
  const bus = new CommandBus(instance, connections.commands, connections.bulk);
  const jetStream = new JetStream(connections.jetStream);

  const sessions: ResidentSessions = new ResidentSessions({
    nodeId,
    layout,
    load: (key) =>
      vitals.onBehalfOf(key.sessionId, () =>
        loadSession(host, key, {
          kinds: { terminal: TERMINAL_KIND, agent: AGENT_KIND },
          quarantined: task.quarantined.includes(key.sessionId),
        }),
      ),
  });
  const replication = new ShardReplication(sessions, (cause) =>
    main.tell('replicationFailed', cause),
  );
  const requests = new ShardRequests({ identity: task, settings, bus, sessions, toError });
  const family = new ShardFamily(sessions, main, settings);
  const tracker = new SessionTracker({
    layout,
    disk,
    log,
    toError,
    sessions,
    requests,
    family,
    main,
  });

  const host: AgentHost = {
    node,
    nodeId,
    forgottenAt,
    settings,
    layout,
    log,
    disk,
    jetStream,
    family,
    toError,
    keepers: new KeeperPool(layout, settings['supervisor.keeperSessions'], () => disk.release()),
    jobs: new JobPool((job, signal) => runJobViaMainThread(main, job, signal)),
    live: new LiveOutput(connections.output),
    sessionRegistry: new SessionRegistry(jetStream),
    outputReplicaBytes: outputCopyBytes(settings),
    outputReplicationLimit: pLimit(CONCURRENT_OUTPUT_REPLICATIONS),
    slots: new ProcessSlots(task.agentSlots, task.index, settings),
    workspaces: main,
    names: {
      reserveName: (sessionId, name) => main.ask('reserveName', sessionId, name),
      settleName: (sessionId) => main.ask('settleName', sessionId),
    },
    get epoch() {
      return replication.epoch;
    },
    get holdsPublishLease() {
      return replication.holdsPublishLease;
    },
    onReplicationError: (error) => replication.onError(error),
    runAs: (sessionId, work) => vitals.onBehalfOf(sessionId, work),
    onSessionChanged: (session) => tracker.onSessionChanged(session),
    erase: (session) => tracker.erase(session),
  };
  main.serve(createShardProcedures({ host, sessions, requests, replication, stop }), toError);

  await tracker.recover(
    layout
      .storedSessions()
      .filter(({ sessionId }) => shardOf(sessionId, task.count) === task.index),
  );
  // The server must have the sessions' subscriptions before clients are told to resend their
  // requests.
  await bus.flush();
  host.slots.start();
  tracker.reportReady();
  family.onRecovered();
}
