// Deleted sessions: it erases their copies in JetStream, and answers for them for a day.
import { CREATION_KEY_MS } from '../bus/streams.js';
import type { Call, SessionMethod } from '../protocol/methods.js';
import { findOperation } from '../session/session-handlers.js';
import {
  readTombstones,
  removeTombstone,
  writeTombstone,
  type Tombstone,
} from '../store/tombstones.js';
import type { NodeParts } from './node-parts.js';

export class Graveyard {
  readonly #byId = new Map<string, Tombstone>();
  /** By `<owner>.<hash>` of its creation's key, and by `<owner>.<name>.<key>` of a delete. */
  readonly #byKey = new Map<string, Tombstone>();

  constructor(private readonly parts: NodeParts) {
    this.load();
  }

  /** Takes up the tombstones on the disk, of which a shard that died may have left a new one. */
  load(): void {
    for (const tombstone of readTombstones(this.parts.layout)) this.#remember(tombstone);
  }

  add(tombstone: Tombstone): Promise<void> {
    this.#remember(tombstone);
    return this.#purge(tombstone).catch((error: unknown) => this.parts.doubtJetStream(error));
  }

  get all(): Tombstone[] {
    return [...this.#byId.values()];
  }

  /** By its id, or by its name with the key of its delete. */
  find(owner: string, target: string, idempotencyKey?: string): Tombstone | undefined {
    const tombstone =
      this.#byId.get(target) ?? this.#byKey.get(`${owner}.${target}.${idempotencyKey}`);
    return tombstone?.owner === owner ? tombstone : undefined;
  }

  findByKey(owner: string, hash: string): Tombstone | undefined {
    return this.#byKey.get(`${owner}.${hash}`);
  }

  /** The answer to a call about a deleted session, if it has one. */
  answer(owner: string, { method, params }: Call<SessionMethod>): object | undefined {
    const { sessionId: target = '', idempotencyKey } = params;
    const tombstone = this.find(owner, target, idempotencyKey);
    if (!tombstone) return undefined;
    if (method === 'session.operation') {
      return { operation: findOperation(tombstone.operations, params.operationId) };
    }
    const operationId = tombstone.deleteKeys.find(([key]) => key === idempotencyKey)?.[1];
    return method === 'session.delete' && operationId ? { operationId, replayed: true } : undefined;
  }

  /** Finishes the purges that JetStream was away for, and drops the tombstones that are done with. */
  async tend(): Promise<void> {
    for (const tombstone of this.#byId.values()) {
      if (!tombstone.purged) await this.#purge(tombstone);
      if (tombstone.at + CREATION_KEY_MS > Date.now()) continue;
      removeTombstone(this.parts.layout, tombstone.sessionId);
      this.#byId.delete(tombstone.sessionId);
      for (const key of keysOf(tombstone))
        if (this.#byKey.get(key) === tombstone) this.#byKey.delete(key);
    }
  }

  #remember(tombstone: Tombstone): void {
    this.#byId.set(tombstone.sessionId, tombstone);
    for (const key of keysOf(tombstone)) this.#byKey.set(key, tombstone);
  }

  async #purge(tombstone: Tombstone): Promise<void> {
    const { owner, sessionId, name } = tombstone;
    // Its key stays claimed, so that a repeat starts nothing.
    await this.parts.claims.release(owner, sessionId, { name });
    await this.parts.directory.erase(owner, sessionId);
    tombstone.purged = true;
    writeTombstone(this.parts.layout, tombstone);
  }
}

function keysOf({ owner, name, key, deleteKeys }: Tombstone): string[] {
  const ofDeletes =
    name === undefined ? [] : deleteKeys.map(([each]) => `${owner}.${name}.${each}`);
  return key ? [`${owner}.${key.hash}`, ...ofDeletes] : ofDeletes;
}
