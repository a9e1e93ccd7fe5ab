// Deleted sessions: it erases their copies in JetStream, and answers for them for a day.
import pLimit from 'p-limit';
import type { Call, SessionMethod } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import { findOperation } from '../../session/session-handlers.js';
import {
  removeExpiredTombstones,
  findIndexedTombstone,
  readPendingTombstones,
  readIndexedTombstones,
  indexTombstone,
  type Tombstone,
} from '../../store/tombstones.js';
import { oneAtATime } from '../../system/timers.js';
import type { NodeParts } from '../node-parts.js';

/** A purge is slow, and the claims of a start wait behind those that have been sent. */
const PURGES_AT_ONCE = 4;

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

export class Tombstones {
  /** Those whose copies are yet to be purged, by each alias. */
  readonly #unpurged = new Map<string, Tombstone>();
  readonly #purging = pLimit(PURGES_AT_ONCE);

  constructor(private readonly parts: NodeParts) {
    this.load();
  }

  /** Takes up the new tombstones on the disk, of which a shard that died may have left one. */
  load(): void {
    for (const tombstone of readPendingTombstones(this.parts.layout)) this.#remember(tombstone);
  }

  add(tombstone: Tombstone): Promise<void> {
    this.#remember(tombstone);
    // What JetStream is away for is left to `tend`, or each in the queue would wait for its own timeout.
    return this.#purging(async () => this.parts.epoch && this.#purge(tombstone)).then(
      () => {},
      (error: unknown) => this.parts.doubtJetStream(error),
    );
  }

  async all(): Promise<Tombstone[]> {
    return [
      ...new Set(this.#unpurged.values()),
      ...(await readIndexedTombstones(this.parts.layout)),
    ];
  }

  /** By its id, or by its name with the key of its delete. */
  find(owner: string, target: string, idempotencyKey?: string): Tombstone | undefined {
    if (isSessionId(target)) return this.#find(ALIAS.id(owner, target));
    return idempotencyKey ? this.#find(ALIAS.delete(owner, target, idempotencyKey)) : undefined;
  }

  findByKey(owner: string, hash: string): Tombstone | undefined {
    return this.#find(ALIAS.creation(owner, hash));
  }

  /** The answer to a call about a deleted session, if it has one. */
  answer(owner: string, { method, params }: Call<SessionMethod>): object | undefined {
    if (method !== 'session.operation' && method !== 'session.delete') return undefined;
    const { sessionId: target = '', idempotencyKey } = params;
    const tombstone = this.find(owner, target, idempotencyKey);
    if (!tombstone) return undefined;
    if (method === 'session.operation') {
      return { operation: findOperation(tombstone.operations, params.operationId) };
    }
    const operationId = tombstone.deleteKeys.find(([key]) => key === idempotencyKey)?.[1];
    return operationId ? { operationId, replayed: true } : undefined;
  }

  /** Finishes the purges that JetStream was away for, and drops the tombstones that are done with. */
  readonly tend = oneAtATime(async () => {
    for (const tombstone of new Set(this.#unpurged.values())) await this.#purge(tombstone);
    await removeExpiredTombstones(this.parts.layout);
  });

  #find(alias: string): Tombstone | undefined {
    return this.#unpurged.get(alias) ?? findIndexedTombstone(this.parts.layout, alias);
  }

  #remember(tombstone: Tombstone): void {
    for (const alias of aliasesOf(tombstone)) this.#unpurged.set(alias, tombstone);
  }

  async #purge(tombstone: Tombstone): Promise<void> {
    const { owner, sessionId, name } = tombstone;
    if (!this.#unpurged.has(ALIAS.id(owner, sessionId))) return;
    // Its key stays claimed, so that a repeat starts nothing.
    await this.parts.claims.release(owner, sessionId, { name });
    await this.parts.sessionRegistry.erase(owner, sessionId);
    // Another purge of it may have finished meanwhile.
    if (!this.#unpurged.has(ALIAS.id(owner, sessionId))) return;
    const aliases = aliasesOf(tombstone);
    indexTombstone(this.parts.layout, tombstone, aliases);
    for (const alias of aliases) this.#unpurged.delete(alias);
  }
}
