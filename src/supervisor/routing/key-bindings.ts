// Binds the idempotency key of a call by name to the session that the name first meant, so that a
// repeat never reaches a later session of that name.
//
// The session's node stores the binding before the call has any effect. In a fleet JetStream has it
// too, where it outlasts that node.
import pLimit from 'p-limit';
import { jetStreamUnavailable } from '../../bus/jetstream.js';
import { BINDINGS } from '../../bus/streams.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import { METHODS, type Call, type SessionMethod } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import { BindingLog } from '../../store/binding-log.js';
import { isDiskFull } from '../../system/files.js';
import { hashOf } from '../../system/hash.js';
import type { NodeParts } from '../node-parts.js';

const PUTS_AT_ONCE = 8;

/** A call that changes a session, and gives its name and a key. */
interface NamedCall {
  owner: string;
  name: string;
  key: string;
  deletes: boolean;
}

export interface KeyBinding {
  hash: string;
  sessionId: string;
  /** JetStream has it. */
  replicated: boolean;
}

export function namedCall(
  owner: string,
  { method, params }: Call<SessionMethod>,
): NamedCall | undefined {
  const { sessionId: name = '', idempotencyKey: key } = params;
  if (!key || isSessionId(name) || METHODS[method].effect === 'query') return undefined;
  return { owner, name, key, deletes: method === 'session.delete' };
}

function hashFor({ owner, name, key }: Omit<NamedCall, 'deletes'>): string {
  return hashOf(`${owner} ${name} ${key}`);
}

export class KeyBindings {
  readonly #log: BindingLog;
  /** The epoch in which JetStream has all of the log but `#unreplicated`. */
  #replicatedIn?: string;
  #unreplicated = new Set<string>();
  #replicating = false;
  readonly #searches = new Map<string, Promise<KeyBinding>>();

  constructor(private readonly parts: NodeParts) {
    this.#log = new BindingLog(parts.layout);
  }

  /** This node's session that the key is bound to. A tombstone has the keys of its deletes. */
  earlier(call: Omit<NamedCall, 'deletes'>): string | undefined {
    const { owner, name, key } = call;
    return this.#log.get(hashFor(call)) ?? this.parts.graveyard.find(owner, name, key)?.sessionId;
  }

  /** For a name that can only mean a session of this node. It takes no turn, so calls keep their order. */
  resolveHere(call: NamedCall): KeyBinding {
    const sessionId = this.earlier(call) ?? this.parts.index.find(call.owner, call.name)?.sessionId;
    if (!sessionId) throw sessionNotFound(call.name);
    return { hash: hashFor(call), sessionId, replicated: false };
  }

  /** Repeats that arrive together, as after a stall, share one search. */
  resolveInFleet(call: NamedCall): Promise<KeyBinding> {
    const hash = hashFor(call);
    const id = `${hash} ${call.deletes}`;
    const search =
      this.#searches.get(id) ?? this.#search(call, hash).finally(() => this.#searches.delete(id));
    this.#searches.set(id, search);
    return search;
  }

  async #search(call: NamedCall, hash: string): Promise<KeyBinding> {
    const { owner, name, key, deletes } = call;
    const own = this.earlier(call);
    if (own) return { hash, sessionId: own, replicated: false };
    const stored = await this.#ifAvailable(call, () => this.#stored(hash));
    if (stored) return { hash, sessionId: stored, replicated: true };
    // What JetStream does not know of, a silent node may have done.
    const fromAll = deletes || stored === false;
    const where = await this.parts.locator.find(owner, name, { key, fromAll });
    const { sessionId } = where === 'here' ? this.resolveHere(call) : where;
    if (this.parts.unsent.has(sessionId))
      throw new HoldfastError('unavailable', 'That name is being claimed. Try again.');
    const winner =
      stored !== false && (await this.#ifAvailable(call, () => this.#claim(hash, sessionId)));
    return { hash, sessionId: winner || sessionId, replicated: winner !== false };
  }

  /** For a session of this node, before the call reaches it. */
  record({ hash, sessionId, replicated }: KeyBinding): void {
    if (this.#log.get(hash) === sessionId) return;
    if (this.parts.locator.alone) this.#replicatedIn = undefined;
    else if (!replicated && this.parts.epoch) this.#unreplicated.add(hash);
    else if (!replicated) this.#replicatedIn = undefined;
    try {
      this.parts.disk.writeCritical(() => this.#log.add(hash, sessionId));
    } catch (error) {
      // Closing and deleting are how room is made, so they go on.
      if (!isDiskFull(error)) throw error;
    }
  }

  /** Gives JetStream the bindings that were made alone, during an outage, or before a wipe. */
  replicate(): void {
    const { epoch, locator } = this.parts;
    if (this.#replicating || !epoch || locator.alone) return;
    const hashes = [
      ...(this.#replicatedIn === epoch.claims ? this.#unreplicated : this.#log.hashes),
    ];
    [this.#replicatedIn, this.#unreplicated] = [epoch.claims, new Set()];
    this.#replicating = true;
    const limit = pLimit(PUTS_AT_ONCE);
    limit
      .map(hashes, async (hash) => {
        const sessionId = this.#log.get(hash);
        if (sessionId) await this.parts.jetStream.put(BINDINGS, hash, { sessionId }, 0);
      })
      .catch((error: unknown) => {
        limit.clearQueue();
        this.#replicatedIn = undefined;
        this.parts.doubtJetStream(error);
      })
      .finally(() => (this.#replicating = false));
  }

  async #stored(hash: string): Promise<string | undefined> {
    return (await this.parts.jetStream.get<{ sessionId: string }>(BINDINGS, hash)).value?.sessionId;
  }

  /** A repeat may be claiming it through another node. */
  async #claim(hash: string, sessionId: string): Promise<string> {
    if (await this.parts.jetStream.put(BINDINGS, hash, { sessionId }, 0)) return sessionId;
    return (await this.#stored(hash)) ?? sessionId;
  }

  /** Returns false if JetStream is away. Running sessions work without it, but nothing is erased by name. */
  async #ifAvailable<T>({ deletes }: NamedCall, work: () => Promise<T>): Promise<T | false> {
    let cause: unknown = 'no answer';
    try {
      if (this.parts.epoch) return await work();
    } catch (error) {
      this.parts.doubtJetStream((cause = error));
    }
    if (deletes) throw jetStreamUnavailable('A delete by name, and not by id,', cause);
    return false;
  }
}
