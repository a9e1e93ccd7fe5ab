// What a session needs from the shard that hosts it.
import type { Directory } from '../bus/directory.js';
import type { JetStream } from '../bus/jetstream.js';
import type { LiveOutput } from '../bus/live-output.js';
import type { Settings } from '../config/settings.js';
import type { JobPool } from '../jobs/job-pool.js';
import type { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { Logger } from '../system/logger.js';
import type { KeeperPool } from './keeper-pool.js';
import type { Session } from './session.js';

export interface SessionHost {
  node: string;
  settings: Settings;
  layout: Layout;
  log: Logger;
  disk: DiskReserve;
  keepers: KeeperPool;
  jobs: JobPool;
  live: LiveOutput;
  jetStream: JetStream;
  directory: Directory;
  /** JetStream's epoch; absent while it is away. */
  epoch?: string;
  copyFailed(error: unknown): void;
  /** Runs a session's work. If the thread dies in it, that session is to blame. */
  onBehalfOf<T>(sessionId: string, work: () => T): T;
  /** Something that the node's index holds has changed. */
  changed(session: Session): void;
  /** Resolves once the files and copies of a session that the chart has erased are gone. */
  erase(session: Session): Promise<void>;
}
