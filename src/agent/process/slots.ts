// Enforces `limits.agentProcesses` on a node. Each shard counts its processes in
// shared memory, so starting one needs no message while there is room. Idle processes
// are evicted, and other starts wait in order.
import { totalmem } from 'node:os';
import { BroadcastChannel } from 'node:worker_threads';
import type { Settings } from '../../config/settings.js';

/** A session's use of a slot, or its wait for one. */
export interface Demand {
  state: 'waiting' | 'busy' | 'idle' | 'stopping';
  /** When the session began to wait, or became idle. */
  since: number;
}

export interface SlotUser {
  readonly demand: Demand | undefined;
  /** Called when a slot may have become free. */
  retryStart(): void;
  /** Called when the session's idle process must end to free its slot. */
  yieldProcess(): void;
}

/**
 * One shard's row. `counted` is 1 once the row is valid. The times are
 * the earliest in that state, or 0.
 */
const FIELDS = ['counted', 'running', 'stopping', 'waiting', 'waitingSince', 'idleSince'] as const;
type Field = (typeof FIELDS)[number];

const GIB = 2 ** 30;
const MIN_DEFAULT_LIMIT = 2;

export function sharedSlots(shards: number): SharedArrayBuffer {
  return new SharedArrayBuffer(shards * FIELDS.length * BigInt64Array.BYTES_PER_ELEMENT);
}

/** By default, one process for each GiB of memory. */
function limitOf(settings: Settings): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return settings['limits.agentProcesses'] ?? Math.max(MIN_DEFAULT_LIMIT, Math.floor(memory / GIB));
}

export class ProcessSlots {
  readonly limit: number;
  readonly #rows: BigInt64Array;
  readonly #users = new Map<SlotUser, Demand>();
  readonly #shards = new BroadcastChannel('holdfast-agent-slots');
  #started = false;
  #scheduled = false;

  constructor(
    shared: SharedArrayBuffer,
    private readonly shard: number,
    settings: Settings,
  ) {
    this.limit = limitOf(settings);
    this.#rows = new BigInt64Array(shared);
    this.#shards.onmessage = () => this.#reconcileSoon();
    this.#shards.unref();
  }

  /**
   * Call once the shard has loaded its sessions. Until then, the previous
   * shard's counts stay in effect.
   */
  start(): void {
    this.#started = true;
    this.#publish();
    this.#wakeAll();
  }

  /** Call after any change to the session. */
  update(user: SlotUser): void {
    const [before, current] = [this.#users.get(user), user.demand];
    if (before?.state === current?.state && before?.since === current?.since) return;
    if (current) this.#users.set(user, current);
    else this.#users.delete(user);
    this.#publish();
    if (this.#sum('waiting') > 0 || this.#sum('running') > this.limit) this.#wakeAll();
  }

  /**
   * `depth` is the number of ancestor agents. Each level gets one slot beyond the limit, since
   * parents waiting for their children could otherwise hold every slot and deadlock.
   */
  acquire(user: SlotUser, since: number, depth: number): 'taken' | 'full' | 'uncounted' {
    if (!this.#started || this.#column('counted').includes(0)) return 'uncounted';
    const running = this.#sum('running');
    const isNext = this.#earliest('waitingSince') >= since;
    if (running < this.limit ? !isNext : running >= this.limit + depth) return 'full';
    // Publish before checking, so that if two shards race, at least one sees the other.
    this.#users.set(user, { state: 'busy', since: 0 });
    this.#publish();
    // The calling step may still fail to be stored, so read the real demand afterwards.
    queueMicrotask(() => this.update(user));
    return this.#sum('running') <= this.limit + depth ? 'taken' : 'full';
  }

  #column(field: Field): number[] {
    const all = [];
    for (let at = FIELDS.indexOf(field); at < this.#rows.length; at += FIELDS.length)
      all.push(Number(Atomics.load(this.#rows, at)));
    return all;
  }

  #sum(field: Field): number {
    return this.#column(field).reduce((sum, each) => sum + each, 0);
  }

  #earliest(field: Field): number {
    return Math.min(...this.#column(field).filter(Boolean));
  }

  /** Oldest first. */
  #inState(wanted: Demand['state']): [SlotUser, Demand][] {
    return [...this.#users]
      .filter(([, { state }]) => state === wanted)
      .sort(([, a], [, b]) => a.since - b.since);
  }

  #publish(): void {
    if (!this.#started) return;
    const waiting = this.#inState('waiting');
    const row: Record<Field, number> = {
      counted: 1,
      running: this.#users.size - waiting.length,
      stopping: this.#inState('stopping').length,
      waiting: waiting.length,
      waitingSince: waiting[0]?.[1].since ?? 0,
      idleSince: this.#inState('idle')[0]?.[1].since ?? 0,
    };
    // Write `counted` last, so that the row is complete when it becomes valid.
    for (const [at, field] of [...FIELDS.entries()].reverse())
      Atomics.store(this.#rows, this.shard * FIELDS.length + at, BigInt(row[field]));
  }

  #wakeAll(): void {
    this.#shards.postMessage(undefined);
    this.#reconcileSoon();
  }

  /** Deferred, because the session that changed is still in the middle of its step. */
  #reconcileSoon(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#reconcile();
    });
  }

  #reconcile(): void {
    if (!this.#started) return;
    for (const [user] of this.#inState('waiting')) user.retryStart();
    const wanted = this.#sum('running') - this.#sum('stopping') + this.#sum('waiting');
    const [user, demand] = this.#inState('idle')[0] ?? [];
    // Evict one at a time, since each eviction makes every shard reconcile again.
    if (wanted > this.limit && demand && demand.since <= this.#earliest('idleSince'))
      user?.yieldProcess();
  }
}
