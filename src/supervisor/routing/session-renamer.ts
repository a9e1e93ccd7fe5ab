// The main thread's part in a rename: reserves the new name on this node and in the cluster, and
// afterwards releases the name that is left over. The session's shard commits the rename in between.
import type { ClaimStore } from '../../bus/claims.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import type { NameProcedures } from '../../session/session-services.js';
import type { ClaimRegistry } from '../cluster/claim-registry.js';
import type { JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { Presence } from '../cluster/presence.js';
import type { PendingRename, SessionIndex } from '../index/session-index.js';
import { nameTaken } from './session-creator.js';

interface SessionRenamerDeps {
  index: Pick<SessionIndex, 'byId' | 'renames' | 'holderOf' | 'lastCreatedAt'>;
  claims: Pick<ClaimRegistry, 'claimName'>;
  claimStore: Pick<ClaimStore, 'releaseSession'>;
  presence: Pick<Presence, 'waitForLease'>;
  jetStreamStatus: JetStreamStatus;
}

export class SessionRenamer implements NameProcedures {
  /** For each pending rename, its last step so far. These promises never reject. */
  readonly #steps = new WeakMap<PendingRename, Promise<unknown>>();

  constructor(private readonly deps: SessionRenamerDeps) {}

  async reserveName(sessionId: string, name: string): Promise<number> {
    const { index } = this.deps;
    const entry = index.byId.get(sessionId);
    if (!entry) throw sessionNotFound(sessionId);
    // A shard renames a session once at a time, so the other rename is from before its restart.
    if (index.renames.has(sessionId))
      throw new HoldfastError('unavailable', 'The session is being renamed. Try again.');
    const holder = index.holderOf(entry.owner, name);
    if (holder && holder !== sessionId) throw nameTaken(name, holder);
    const rename = { owner: entry.owner, name, previous: entry.name, claimed: false };
    index.renames.set(sessionId, rename);
    const claiming = this.#claim(sessionId, rename);
    this.#steps.set(rename, Promise.allSettled([claiming]));
    try {
      await claiming;
    } catch (error) {
      await this.#settle(sessionId, rename);
      throw error;
    }
    // Even if the clock was set back, this session must be the last to have taken the name.
    return (index.lastCreatedAt = Math.max(Date.now(), index.lastCreatedAt + 1));
  }

  async settleName(sessionId: string): Promise<void> {
    const rename = this.deps.index.renames.get(sessionId);
    if (rename) await this.#settle(sessionId, rename);
  }

  /** Call it once the index has the restarted shard's entries, which show how each rename ended. */
  onShardRestarted(belongsToShard: (sessionId: string) => boolean): void {
    for (const [sessionId, rename] of this.deps.index.renames)
      if (belongsToShard(sessionId)) void this.#settle(sessionId, rename);
  }

  async #claim(sessionId: string, rename: PendingRename): Promise<void> {
    const { claims, presence } = this.deps;
    const { owner, name } = rename;
    await presence.waitForLease();
    const holder = await claims.claimName(owner, sessionId, name, 'Renaming a session');
    if (holder) throw nameTaken(name, holder.sessionId);
    rename.claimed = true;
  }

  async #settle(sessionId: string, rename: PendingRename): Promise<void> {
    const { index, claimStore, jetStreamStatus } = this.deps;
    const release = async (): Promise<void> => {
      if (index.renames.get(sessionId) !== rename) return;
      const current = index.byId.get(sessionId)?.name;
      for (const name of [rename.previous, rename.name]) {
        // A claim that cannot be released is stale, and the next session to want the name takes it.
        if (name !== current && jetStreamStatus.epoch)
          await claimStore.releaseSession(rename.owner, sessionId, { name }).catch(() => {});
      }
      index.renames.delete(sessionId);
    };
    const step = Promise.resolve(this.#steps.get(rename)).then(release);
    this.#steps.set(rename, step);
    await step;
  }
}
