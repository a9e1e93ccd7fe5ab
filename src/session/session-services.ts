// The services that a shard provides to its sessions. Each component picks the few that it uses.
import type { LimitFunction } from 'p-limit';
import type { JetStream } from '../bus/jetstream.js';
import type { LiveOutput } from '../bus/live-output.js';
import type { Epoch } from '../bus/prepare-streams.js';
import type { SessionRegistry } from '../bus/session-registry.js';
import type { Settings } from '../config/settings.js';
import type { JobPool } from '../jobs/job-pool.js';
import type { KeeperPool } from '../keeper/client/pool.js';
import type { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { Logger } from '../system/logger.js';

/** The main thread's part in a rename. See `supervisor/routing/session-renamer.ts`. */
export interface NameProcedures {
  /** Throws `name_taken`, or returns the time to store with the name. Follow it with `settleName`. */
  reserveName(sessionId: string, name: string): Promise<number>;
  /** Releases whichever of the old and the new name the session does not have. */
  settleName(sessionId: string): Promise<void>;
}

export interface SessionServices {
  /** The node's name. */
  node: string;
  nodeId: string;
  /** When the node last found that the cluster had forgotten it; 0 if never. */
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
  names: NameProcedures;
  /** Identifies JetStream's current streams, and changes if they are recreated. Absent during an outage. */
  epoch?: Epoch;
  /** Fencing: false while the cluster may have forgotten this node and declared its sessions lost. */
  readonly holdsPublishLease: boolean;
  /** How much of each output stream is replicated. */
  outputReplicaBytes: number;
  /** Limits how many sessions replicate output at once. */
  outputReplicationLimit: LimitFunction;
  onReplicationError(error: unknown): void;
  /** Runs a session's work. If the shard crashes or hangs in it, the crash counts against that session. */
  runAs<T>(sessionId: string, work: () => T): T;
}
