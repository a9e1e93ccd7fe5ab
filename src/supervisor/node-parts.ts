// What the main thread's parts share.
import type { CommandBus } from '../bus/commands.js';
import type { Directory } from '../bus/directory.js';
import type { JetStream } from '../bus/jetstream.js';
import type { Settings } from '../config/settings.js';
import type { HoldfastError } from '../protocol/errors.js';
import type { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { Graveyard } from './graveyard.js';
import type { SessionIndex } from './session-index.js';
import type { ShardHandle } from './shard-handle.js';

export interface NodeParts {
  node: string;
  settings: Settings;
  layout: Layout;
  bus: CommandBus;
  jetStream: JetStream;
  directory: Directory;
  disk: DiskReserve;
  index: SessionIndex;
  graveyard: Graveyard;
  shards: ShardHandle[];
  shardFor(sessionId: string): ShardHandle;
  /** Has JetStream's streams looked at again. */
  jetStreamFailed(error: unknown): void;
  toError(error: unknown): HoldfastError;
}
