// The main thread's view of all shards: owns their threads, and fans calls out to them.
import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { Piscina } from 'piscina';
import { sharedSlots } from '../../agent/process/slots.js';
import type { Deadline } from '../../bus/deadline.js';
import type { Epoch } from '../../bus/prepare-streams.js';
import type { Action } from '../../protocol/agent.js';
import type { HoldfastError } from '../../protocol/errors.js';
import type { SessionFacts } from '../../protocol/session.js';
import { entryPoint } from '../../system/installation.js';
import type { Logger } from '../../system/logger.js';
import { waitAtMost } from '../../system/timers.js';
import type { NodeIdentity } from '../cluster/node-identity.js';
import type { InboxFilter, InboxPage } from '../index/inbox-page.js';
import { SHARD_HEAP_FLAG } from './heap-flag.js';
import { shardOf, type MainThreadProcedures, type ShardTask } from './shard-contract.js';
import { ShardHandle } from './shard-handle.js';

const MAX_DEFAULT_SHARDS = 8;

/**
 * Half of V8's default, with which a flood's dead buffers pile up until they force a full
 * collection.
 */
const SHARD_YOUNG_GENERATION_MB = 24;

/** A stuck shard must not delay the node's other metrics by more than this. */
const COUNT_TIMEOUT_MS = 100;

interface ShardPoolSetup {
  /** The part of the task that is the same for every shard. */
  task: NodeIdentity & Pick<ShardTask, 'forgottenAt' | 'natsUrl' | 'settings' | 'diskFlag'>;
  /** Called each time that a shard is launched. */
  proceduresFor(shard: ShardHandle): MainThreadProcedures;
  toError(error: unknown): HoldfastError;
  log: Logger;
}

export class ShardPool {
  readonly all: ShardHandle[];
  readonly #threads: Piscina;

  constructor({ task, proceduresFor, toError, log }: ShardPoolSetup) {
    const { settings } = task;
    const count =
      settings['supervisor.shards'] ??
      Math.min(Math.ceil(availableParallelism() / 2), MAX_DEFAULT_SHARDS);
    setFlagsFromString(SHARD_HEAP_FLAG);
    this.#threads = new Piscina({
      filename: entryPoint('launch-shard'),
      minThreads: count,
      maxThreads: count,
      // Each shard is one long-running task, which needs its thread's event loop to keep running.
      atomics: 'disabled',
      resourceLimits: {
        maxYoungGenerationSizeMb: SHARD_YOUNG_GENERATION_MB,
        maxOldGenerationSizeMb: settings['supervisor.shardMemory'] / 2 ** 20,
      },
    });
    this.#threads
      .setMaxListeners(count + 1)
      .on('error', (error) => log.error({ err: error }, 'an idle thread failed'));
    const agentSlots = sharedSlots(count);
    this.all = Array.from({ length: count }, (_, index) => {
      const shard: ShardHandle = new ShardHandle({
        pool: this.#threads,
        task: { ...task, index, count, agentSlots },
        procedures: () => proceduresFor(shard),
        toError,
        log,
      });
      return shard;
    });
  }

  get readyCount(): number {
    return this.all.filter(({ calls }) => calls).length;
  }

  shardFor(sessionId: string): ShardHandle {
    // `shardOf` returns a valid index.
    return this.all[shardOf(sessionId, this.all.length)] as ShardHandle;
  }

  async facts(sessionIds: string[]): Promise<SessionFacts[]> {
    const replies = this.all.map(async (shard) => {
      const ids = sessionIds.filter((id) => this.shardFor(id) === shard);
      return ids.length > 0 ? shard.whenReady(0, (calls) => calls.ask('facts', ids)) : [];
    });
    return (await Promise.all(replies)).flat();
  }

  async actions(owner: string): Promise<Action[]> {
    const replies = this.all.map((shard) =>
      shard.whenReady(0, (calls) => calls.ask('actions', owner)),
    );
    return (await Promise.all(replies)).flat();
  }

  inbox(owner: string, filter: InboxFilter): Promise<InboxPage[]> {
    return Promise.all(
      this.all.map((shard) => shard.whenReady(0, (calls) => calls.ask('inbox', owner, filter))),
    );
  }

  // The methods below skip a shard that is restarting. Such a shard has no calls in progress, and
  // it is sent the epoch and the lease when it becomes ready.

  async abort(owner: string, requestId: string | undefined, sessionId?: string): Promise<boolean> {
    const replies = this.all.map(({ calls }) => calls?.ask('abort', owner, requestId, sessionId));
    return (await Promise.all(replies)).includes(true);
  }

  async countLoaded(): Promise<number> {
    const counts = this.all.map(async ({ calls }) => {
      // A shard that dies in the meantime has no sessions loaded.
      const count = calls?.ask('countLoaded').catch(() => 0);
      return count && waitAtMost(COUNT_TIMEOUT_MS, count);
    });
    return (await Promise.all(counts)).reduce((sum: number, count = 0) => sum + count, 0);
  }

  async trim(sessionId: string, bytes: number): Promise<void> {
    try {
      await this.shardFor(sessionId).calls?.ask('trim', sessionId, bytes);
    } catch {
      // The shard has logged the failure, and the next eviction makes up for it.
    }
  }

  async expire(sessionId: string): Promise<void> {
    try {
      await this.shardFor(sessionId).calls?.ask('expire', sessionId);
    } catch {
      // The shard has logged the failure, and the next round of expiries tries again.
    }
  }

  setEpoch(epoch: Epoch | undefined): void {
    for (const { calls } of this.all) calls?.tell('setEpoch', epoch);
  }

  setPublishLease(until: Deadline): void {
    for (const { calls } of this.all) calls?.tell('setPublishLease', until);
  }

  /** Resolves when every shard's replication has caught up or failed. */
  async flush(): Promise<void> {
    await Promise.allSettled(this.all.map(({ calls }) => calls?.ask('flush')));
  }

  destroy(): Promise<void> {
    return this.#threads.destroy();
  }
}
