// Stores which session the idempotency key of a call by name is bound to. A repeat of the call then
// goes to the same session, even if a newer session has taken the name.
//
// The session's node stores the binding on disk before the call has any effect. In a cluster the
// binding is also replicated to JetStream, so that it outlives that node.
import pLimit from 'p-limit';
import type { JetStream } from '../../bus/jetstream.js';
import { BINDINGS } from '../../bus/streams.js';
import { BindingLog } from '../../store/binding-log.js';
import type { DiskReserve } from '../../store/disk-reserve.js';
import type { Layout } from '../../store/layout.js';
import { isDiskFull } from '../../system/files.js';
import { hashOf } from '../../system/hash.js';
import type { JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { KeyBinding } from '../cluster/peer-protocol.js';
import type { Roster } from '../cluster/roster.js';
import type { Tombstones } from './tombstones.js';

const CONCURRENT_PUTS = 8;

/** A session's name, and the idempotency key that a call used with it. */
export interface NameAndKey {
  owner: string;
  name: string;
  key: string;
}

export function bindingHash({ owner, name, key }: NameAndKey): string {
  return hashOf(`${owner} ${name} ${key}`);
}

interface KeyBindingsDeps {
  layout: Layout;
  disk: Pick<DiskReserve, 'writeCritical'>;
  tombstones: Pick<Tombstones, 'find'>;
  jetStream: Pick<JetStream, 'get' | 'put'>;
  jetStreamStatus: JetStreamStatus;
  roster: Pick<Roster, 'standalone'>;
}

export class KeyBindings {
  readonly #log: BindingLog;
  /** In this epoch JetStream has the whole log, except for `#unreplicated`. */
  #replicatedEpoch?: string;
  #unreplicated = new Set<string>();
  #replicating = false;

  constructor(private readonly deps: KeyBindingsDeps) {
    this.#log = new BindingLog(deps.layout);
  }

  /**
   * Returns the id of the local session that the key is bound to. That session may have been
   * deleted.
   */
  boundSession(call: NameAndKey): string | undefined {
    const { owner, name, key } = call;
    return (
      this.#log.get(bindingHash(call)) ?? this.deps.tombstones.find(owner, name, key)?.sessionId
    );
  }

  /** Stores a binding to a local session. Call it before the session receives the call. */
  record({ hash, sessionId, replicated }: KeyBinding): void {
    const { roster, jetStreamStatus, disk } = this.deps;
    if (this.#log.get(hash) === sessionId) return;
    // `#unreplicated` would grow without bound on a standalone node or in an outage, so in those
    // cases the whole log is replicated later instead.
    if (roster.standalone) this.#replicatedEpoch = undefined;
    else if (!replicated && jetStreamStatus.epoch) this.#unreplicated.add(hash);
    else if (!replicated) this.#replicatedEpoch = undefined;
    try {
      disk.writeCritical(() => this.#log.add(hash, sessionId));
    } catch (error) {
      // Closing and deleting sessions frees space, so a full disk must not block those calls.
      if (!isDiskFull(error)) throw error;
    }
  }

  /** Returns the id of the session that JetStream has for this binding. */
  async getReplicated(hash: string): Promise<string | undefined> {
    return (await this.deps.jetStream.get<{ sessionId: string }>(BINDINGS, hash)).value?.sessionId;
  }

  /**
   * Binds the key in JetStream, unless a repeat on another node was first. Returns the winning
   * session.
   */
  async claim(hash: string, sessionId: string): Promise<string> {
    if (await this.deps.jetStream.put(BINDINGS, hash, { sessionId }, 0)) return sessionId;
    return (await this.getReplicated(hash)) ?? sessionId;
  }

  /**
   * Replicates the bindings that were made while standalone, during an outage, or before a wipe.
   */
  replicate(): void {
    const { jetStream, jetStreamStatus, roster } = this.deps;
    const { epoch } = jetStreamStatus;
    if (this.#replicating || !epoch || roster.standalone) return;
    const hashes = [
      ...(this.#replicatedEpoch === epoch.claims ? this.#unreplicated : this.#log.hashes),
    ];
    this.#replicatedEpoch = epoch.claims;
    this.#unreplicated = new Set();
    this.#replicating = true;
    const limit = pLimit(CONCURRENT_PUTS);
    limit
      .map(hashes, async (hash) => {
        const sessionId = this.#log.get(hash);
        if (sessionId) await jetStream.put(BINDINGS, hash, { sessionId }, 0);
      })
      .catch((error: unknown) => {
        limit.clearQueue();
        this.#replicatedEpoch = undefined;
        jetStreamStatus.recheck(error);
      })
      .finally(() => (this.#replicating = false));
  }
}
