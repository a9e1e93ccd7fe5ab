// What the main thread's parts share.
import type { CommandBus } from '../bus/commands.js';
import type { SessionRegistry } from '../bus/session-registry.js';
import { jetStreamUnavailable, type JetStream } from '../bus/jetstream.js';
import type { NodeRegistry } from '../bus/node-registry.js';
import type { Peers } from '../bus/peers.js';
import type { Epoch } from '../bus/prepare-streams.js';
import type { Settings } from '../config/settings.js';
import type { JobPool } from '../jobs/job-pool.js';
import { HoldfastError } from '../protocol/errors.js';
import type { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { NodeFile } from '../store/node-file.js';
import type { Logger } from '../system/logger.js';
import type { Workspaces } from '../workspace/workspaces.js';
import type { ClaimRegistry } from './cluster/claim-registry.js';
import type { Forgetter } from './cluster/node-forgetter.js';
import type { WorkspaceLocator } from './cluster/workspace-locator.js';
import type { SessionLocator } from './cluster/session-locator.js';
import type { PeerCalls } from './cluster/peer-calls.js';
import type { Presence } from './cluster/presence.js';
import type { Roster } from './cluster/roster.js';
import type { StrandedIndex } from './cluster/replica-index.js';
import type { Tombstones } from './index/tombstones.js';
import type { KeyBindings } from './routing/key-bindings.js';
import type { SessionIndex } from './index/session-index.js';
import type { ShardHandle } from './shard/shard-handle.js';

export interface NodeParts {
  node: string;
  nodeId: string;
  nodeFile: NodeFile;
  settings: Settings;
  layout: Layout;
  log: Logger;
  bus: CommandBus;
  disk: DiskReserve;
  index: SessionIndex;
  /** The entries of the index whose claims are not yet won, and that their shard has not been told of. */
  unsent: Set<string>;
  graveyard: Tombstones;
  bindings: KeyBindings;
  workspaces: Workspaces;
  jobs: JobPool;
  shards: ShardHandle[];
  shardFor(sessionId: string): ShardHandle;
  toError(error: unknown): HoldfastError;

  jetStream: JetStream;
  sessionRegistry: SessionRegistry;
  registry: NodeRegistry;
  /** Absent while JetStream is away. */
  readonly epoch: Epoch | undefined;
  /** Has JetStream's streams looked at again. */
  doubtJetStream(cause?: unknown): void;

  peers: Peers;
  calls: PeerCalls;
  roster: Roster;
  presence: Presence;
  locator: SessionLocator;
  workspaceLocator: WorkspaceLocator;
  claims: ClaimRegistry;
  stranded: StrandedIndex;
  forgetter: Forgetter;
}

/** Runs work in which any error but the protocol's is JetStream's. `need` is what the caller wanted. */
export async function needingJetStream<T>(
  parts: NodeParts,
  need: string,
  work: () => Promise<T>,
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof HoldfastError) throw error;
    parts.doubtJetStream(error);
    throw jetStreamUnavailable(need, error);
  }
}
