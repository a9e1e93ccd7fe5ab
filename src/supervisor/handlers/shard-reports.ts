// Applies what the shards report about their sessions to the main thread's index and tombstones.
import type { CommandBus } from '../../bus/commands.js';
import type { Tombstone } from '../../store/tombstones.js';
import type { JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { Presence } from '../cluster/presence.js';
import type { DiskMaintenance } from '../index/disk-maintenance.js';
import type { IndexEntry } from '../index/index-entry.js';
import type { SessionIndex } from '../index/session-index.js';
import type { Tombstones } from '../index/tombstones.js';
import type { ShardHandle } from '../shard/shard-handle.js';
import type { ShardPool } from '../shard/shard-pool.js';

interface ShardReportsDeps {
  index: Pick<SessionIndex, 'put' | 'remove' | 'replaceShard' | 'owners'>;
  tombstones: Pick<Tombstones, 'add' | 'loadUnpurged'>;
  maintenance: Pick<DiskMaintenance, 'enforceOutputLimit'>;
  shards: Pick<ShardPool, 'shardFor'>;
  presence: Pick<Presence, 'serving' | 'publishLease' | 'reportMayHaveChanged'>;
  jetStreamStatus: JetStreamStatus;
  bus: Pick<CommandBus, 'publishResumed'>;
}

export class ShardReports {
  constructor(private readonly deps: ShardReportsDeps) {}

  onReady(shard: ShardHandle, entries: IndexEntry[]): void {
    const { index, shards, jetStreamStatus, presence, maintenance, tombstones, bus } = this.deps;
    index.replaceShard((sessionId) => shards.shardFor(sessionId) === shard, entries);
    if (jetStreamStatus.epoch) shard.calls?.tell('setEpoch', jetStreamStatus.epoch);
    shard.calls?.tell('setPublishLease', presence.publishLease);
    maintenance.enforceOutputLimit();
    if (!presence.serving) return;
    // The shard has restarted after a crash, so clients must resend the requests that it lost.
    tombstones.loadUnpurged();
    for (const owner of index.owners) bus.publishResumed(owner);
  }

  onChanged(entry: IndexEntry): void {
    const { index, presence, maintenance } = this.deps;
    index.put(entry);
    presence.reportMayHaveChanged();
    maintenance.enforceOutputLimit();
  }

  /** A session whose start failed has no tombstone. */
  async onErased(sessionId: string, tombstone?: Tombstone): Promise<void> {
    this.deps.index.remove(sessionId);
    if (tombstone) await this.deps.tombstones.add(tombstone);
  }
}
