// What a session needs from the shard that hosts it.
import type { LimitFunction } from 'p-limit';
import type { SessionRegistry } from '../bus/session-registry.js';
import type { JetStream } from '../bus/jetstream.js';
import type { LiveOutput } from '../bus/live-output.js';
import type { Epoch } from '../bus/prepare-streams.js';
import type { Settings } from '../config/settings.js';
import type { JobPool } from '../jobs/job-pool.js';
import type { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { Logger } from '../system/logger.js';
import type { KeeperPool } from '../keeper/client/pool.js';
import type { Session } from './session.js';

export interface SessionHost {
  node: string;
  nodeId: string;
  /** When the node last found that it had been forgotten; 0 if never. */
  forgottenAt: number;
  settings: Settings;
  layout: Layout;
  log: Logger;
  disk: DiskReserve;
  keepers: KeeperPool;
  jobs: JobPool;
  live: LiveOutput;
  jetStream: JetStream;
  sessionRegistry: SessionRegistry;
  /** JetStream's epoch; absent while it is away. */
  epoch?: Epoch;
  /** False while the cluster may have forgotten this node, and have had the last word on its sessions. */
  readonly holdsPublishLease: boolean;
  outputReplicaBytes: number;
  outputReplicationLimit: LimitFunction;
  onReplicationError(error: unknown): void;
  /** Runs a session's work. If the thread dies in it, that session is to blame. */
  runAs<T>(sessionId: string, work: () => T): T;
  /** Something that the node's index holds has changed. */
  onSessionChanged(session: Session): void;
  /** Resolves once the files and copies of a session that the chart has erased are gone. */
  erase(session: Session): Promise<void>;
}
