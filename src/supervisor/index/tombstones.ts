// Remembers deleted sessions for a day, so that repeated calls stay idempotent, and purges their
// replicas. A tombstone is kept in memory until its purge is done. After that it is looked up on
// disk.
import pLimit from 'p-limit';
import type { ClaimStore } from '../../bus/claims.js';
import type { SessionRegistry } from '../../bus/session-registry.js';
import type { Call, SessionMethod } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import { findOperation } from '../../session/session-handlers.js';
import type { Layout } from '../../store/layout.js';
import {
  removeExpiredTombstones,
  findIndexedTombstone,
  readPendingTombstones,
  readIndexedTombstones,
  indexTombstone,
  type Tombstone,
} from '../../store/tombstones.js';
import { oneAtATime } from '../../system/timers.js';
import type { JetStreamStatus } from '../cluster/jetstream-monitor.js';

/** A purge is slow, and a new session's claims queue behind the purges that have been sent. */
const CONCURRENT_PURGES = 4;

/**
 * The strings by which a tombstone is looked up. Their hashes are file names, so they must not
 * change.
 */
const ALIAS = {
  id: (owner: string, sessionId: string): string => `${owner} id ${sessionId}`,
  creation: (owner: string, hash: string): string => `${owner} key ${hash}`,
  delete: (owner: string, name: string, key: string): string => `${owner} name ${name} ${key}`,
};

function aliasesOf({ owner, sessionId, name, key, deleteKeys }: Tombstone): string[] {
  return [
    ALIAS.id(owner, sessionId),
    ...(key ? [ALIAS.creation(owner, key.hash)] : []),
    ...(name === undefined ? [] : deleteKeys.map(([each]) => ALIAS.delete(owner, name, each))),
  ];
}

interface TombstonesDeps {
  layout: Layout;
  claimStore: Pick<ClaimStore, 'releaseSession'>;
  sessionRegistry: Pick<SessionRegistry, 'erase'>;
  jetStreamStatus: JetStreamStatus;
}

export class Tombstones {
  /** By each of their aliases. */
  readonly #unpurged = new Map<string, Tombstone>();
  readonly #purgeLimit = pLimit(CONCURRENT_PURGES);

  constructor(private readonly deps: TombstonesDeps) {
    this.loadUnpurged();
  }

  /** Also needed after a shard restarts, since it may have died before reporting a tombstone. */
  loadUnpurged(): void {
    for (const tombstone of readPendingTombstones(this.deps.layout)) this.#remember(tombstone);
  }

  /** Resolves once the replicas are purged, or JetStream has turned out to be unavailable. */
  add(tombstone: Tombstone): Promise<void> {
    const { jetStreamStatus } = this.deps;
    this.#remember(tombstone);
    return this.#purgeLimit(async () => {
      // In an outage each queued purge would wait for its own timeout, so they are left to
      // `catchUp`.
      if (jetStreamStatus.epoch) await this.#purge(tombstone);
    }).catch((error: unknown) => jetStreamStatus.recheck(error));
  }

  async all(): Promise<Tombstone[]> {
    return [
      ...new Set(this.#unpurged.values()),
      ...(await readIndexedTombstones(this.deps.layout)),
    ];
  }

  /**
   * Finds a tombstone by session id, or by name together with the idempotency key of the delete.
   */
  find(owner: string, target: string, idempotencyKey?: string): Tombstone | undefined {
    if (isSessionId(target)) return this.#find(ALIAS.id(owner, target));
    return idempotencyKey ? this.#find(ALIAS.delete(owner, target, idempotencyKey)) : undefined;
  }

  findByCreationKey(owner: string, hash: string): Tombstone | undefined {
    return this.#find(ALIAS.creation(owner, hash));
  }

  /** Returns the result of a repeated delete, or of `session.operation` on a deleted session. */
  resultFor(owner: string, { method, params }: Call<SessionMethod>): object | undefined {
    if (method !== 'session.operation' && method !== 'session.delete') return undefined;
    const { sessionId, idempotencyKey } = params;
    const tombstone = this.find(owner, sessionId, idempotencyKey);
    if (!tombstone) return undefined;
    if (method === 'session.operation') {
      return { operation: findOperation(tombstone.operations, params.operationId) };
    }
    const operationId = tombstone.deleteKeys.find(([key]) => key === idempotencyKey)?.[1];
    return operationId ? { operationId, replayed: true } : undefined;
  }

  /** Runs the purges that a JetStream outage postponed, and removes expired tombstones. */
  readonly catchUp = oneAtATime(async () => {
    for (const tombstone of new Set(this.#unpurged.values())) await this.#purge(tombstone);
    await removeExpiredTombstones(this.deps.layout);
  });

  #find(alias: string): Tombstone | undefined {
    return this.#unpurged.get(alias) ?? findIndexedTombstone(this.deps.layout, alias);
  }

  #remember(tombstone: Tombstone): void {
    for (const alias of aliasesOf(tombstone)) this.#unpurged.set(alias, tombstone);
  }

  async #purge(tombstone: Tombstone): Promise<void> {
    const { claimStore, sessionRegistry, layout } = this.deps;
    const { owner, sessionId, name } = tombstone;
    if (!this.#unpurged.has(ALIAS.id(owner, sessionId))) return;
    // The creation key stays claimed, so that a repeated start creates no new session.
    await claimStore.releaseSession(owner, sessionId, { name });
    await sessionRegistry.erase(owner, sessionId);
    // A concurrent purge of the same session may have finished first.
    if (!this.#unpurged.has(ALIAS.id(owner, sessionId))) return;
    const aliases = aliasesOf(tombstone);
    indexTombstone(layout, tombstone, aliases);
    for (const alias of aliases) this.#unpurged.delete(alias);
  }
}
