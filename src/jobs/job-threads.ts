// The node's threads for heavy jobs, which the main thread and all shards share.
import pLimit from 'p-limit';
import { Piscina } from 'piscina';
import { HoldfastError } from '../protocol/errors.js';
import { entryPoint } from '../system/installation.js';
import { waitAtMost } from '../system/timers.js';
import { jobAborted } from './job-pool.js';
import type { Job } from './jobs.js';

/** They are started as they are needed, and end when idle. */
const MAX_THREADS = 16;
const IDLE_MS = 30_000;
const HEAP_MB = 256;

/** Jobs keep themselves to about a second. Only a costly pattern on a huge screen comes near this. */
const JOB_MS = 20_000;

export class JobThreads {
  #pool?: Piscina;
  /** Jobs queue here and not in the pool, so that their time counts from when they have a thread. */
  readonly #turns = pLimit(MAX_THREADS);
  readonly #underWay = new Set<AbortController>();

  constructor(private readonly onError: (error: Error) => void) {}

  async run(job: Job, signal: AbortSignal | undefined): Promise<unknown> {
    const running = this.#turns(async () => ({ result: await this.#runNow(job, signal) }));
    const outcome = await waitAtMost(Infinity, running, signal);
    if (!outcome) throw jobAborted();
    return outcome.result;
  }

  async close(): Promise<void> {
    this.#turns.clearQueue();
    await this.#pool?.destroy();
  }

  async #runNow(job: Job, signal: AbortSignal | undefined): Promise<unknown> {
    if (signal?.aborted) throw jobAborted();
    this.#pool ??= new Piscina({
      filename: entryPoint('jobs'),
      minThreads: 0,
      maxThreads: MAX_THREADS,
      idleTimeout: IDLE_MS,
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
    }).on('error', (error) => {
      this.onError(error);
      // A job stays in the queue if the thread that was to take it has failed to start.
      for (const ending of this.#underWay) ending.abort(noThread());
    });
    const ending = new AbortController();
    const end = (): void => ending.abort();
    const timer = setTimeout(end, JOB_MS);
    signal?.addEventListener('abort', end);
    this.#underWay.add(ending);
    try {
      return await this.#pool.run(job, { signal: ending.signal });
    } catch (error) {
      if (signal?.aborted) throw jobAborted();
      if (!ending.signal.aborted) throw error;
      if (ending.signal.reason instanceof HoldfastError) throw ending.signal.reason;
      throw new HoldfastError(
        'capacity_exceeded',
        `The work took over ${JOB_MS / 1000} s, and was given up. Use a simpler pattern.`,
      );
    } finally {
      this.#underWay.delete(ending);
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
    }
  }
}

function noThread(): HoldfastError {
  return new HoldfastError('unavailable', 'The node could not start a thread. Try again.');
}
