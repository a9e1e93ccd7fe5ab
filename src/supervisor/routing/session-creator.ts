// Creates a session that admission has reserved: claims its key and name in the cluster, binds it
// to its workspace, and has its shard start it. If a step fails, the earlier steps are rolled back.
import type { ClaimStore } from '../../bus/claims.js';
import { requireInTime, type Deadline } from '../../bus/deadline.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Creation } from '../../session/creation.js';
import type { Logger } from '../../system/logger.js';
import { bindSession, type BoundSession } from '../../workspace/bind-session.js';
import type { Workspaces } from '../../workspace/workspaces.js';
import type { ClaimRegistry } from '../cluster/claim-registry.js';
import type { Presence } from '../cluster/presence.js';
import type { SessionLocation } from '../cluster/session-locator.js';
import type { SessionIndex } from '../index/session-index.js';
import { ShardUnavailable } from '../shard/port-calls.js';
import type { ShardPool } from '../shard/shard-pool.js';

export function nameTaken(name: string, sessionId: string): HoldfastError {
  return new HoldfastError(
    'name_taken',
    `The session ${sessionId} has the name ${quote(name)}. Close it, or choose another name.`,
    { sessionId },
  );
}

interface SessionCreatorDeps {
  index: Pick<SessionIndex, 'byId' | 'remove' | 'reserved'>;
  claims: Pick<ClaimRegistry, 'claimKey' | 'claimName'>;
  claimStore: Pick<ClaimStore, 'releaseSession'>;
  presence: Pick<Presence, 'reportMayHaveChanged' | 'waitForLease'>;
  workspaces: Pick<Workspaces, 'beforeSession' | 'get'>;
  shards: Pick<ShardPool, 'shardFor'>;
  log: Logger;
}

export class SessionCreator {
  constructor(private readonly deps: SessionCreatorDeps) {}

  /**
   * If the key has already started a session on another node, creates nothing and returns its
   * location.
   */
  async create(
    creation: Creation,
    { bytes, deadline }: { bytes: number; deadline?: Deadline },
  ): Promise<SessionLocation | undefined> {
    const { index, claims, claimStore, presence, workspaces, shards } = this.deps;
    const { sessionId, owner, params, key } = creation;
    const { name } = params;
    let claimed = false;
    let bound: BoundSession | undefined;
    presence.reportMayHaveChanged();
    try {
      // A node that was forgotten while it was cut off must find that out before it starts a
      // session.
      await presence.waitForLease();
      const elsewhere = key && !creation.lineage && (await claims.claimKey(owner, sessionId, key));
      if (elsewhere) {
        index.remove(sessionId);
        return elsewhere;
      }
      const nameHolder = name !== undefined && (await claims.claimName(owner, sessionId, name));
      claimed = true;
      if (nameHolder) throw nameTaken(name, nameHolder.sessionId);
      await workspaces.beforeSession(owner, creation);
      requireInTime(deadline);
      if (params.workspaceId) {
        bound = await bindSession(workspaces.get(owner, params.workspaceId), sessionId, creation);
        // Both creating methods have the param `cwd`, so the params still fit the method.
        creation = {
          ...creation,
          binding: bound.binding,
          params: { ...params, cwd: bound.cwd },
        } as Creation;
      }
      await shards.shardFor(sessionId).whenReady(bytes, (calls) => {
        index.reserved.delete(sessionId);
        // Binding may have created a worktree, so the start has taken effect and the deadline is
        // met.
        return calls.ask('create', creation, bound?.pinned ?? [], bound ? undefined : deadline);
      });
    } catch (error) {
      const shardDiedMidway = error instanceof ShardUnavailable && !index.reserved.has(sessionId);
      if (!shardDiedMidway || !(await this.#existsAfterShardRestart(sessionId))) {
        await this.#finishBinding(bound, false);
        index.remove(sessionId);
        // A claim that cannot be released is stale, and the next attempt takes it over.
        if (claimed)
          await claimStore.releaseSession(owner, sessionId, { name, key }).catch(() => {});
        throw error;
      }
    }
    if (bound) await this.#finishBinding(bound, true);
    return undefined;
  }

  /** The new shard finds out whether the process was spawned, and updates the index accordingly. */
  async #existsAfterShardRestart(sessionId: string): Promise<boolean> {
    const shard = this.deps.shards.shardFor(sessionId);
    if (!shard.calls) await shard.becameReady.wait();
    return this.deps.index.byId.has(sessionId);
  }

  /**
   * Keeps or removes the session's worktree. After a failure, the supervisor's next start does
   * that.
   */
  async #finishBinding(bound: BoundSession | undefined, created: boolean): Promise<void> {
    try {
      await bound?.settle(created);
    } catch (error) {
      this.deps.log.error({ err: error }, "could not keep or remove a new session's worktree");
    }
  }
}
