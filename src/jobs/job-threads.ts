// The node's thread pool for heavy jobs, shared by the main thread and all shards.
import pLimit from 'p-limit';
import { Piscina } from 'piscina';
import { HoldfastError } from '../protocol/errors.js';
import { entryPoint } from '../system/installation.js';
import { waitAtMost } from '../system/timers.js';
import { jobAborted } from './job-pool.js';
import type { Job } from './jobs.js';

/** Threads start on demand, and exit when idle. */
const MAX_THREADS = 16;
const IDLE_MS = 30_000;
const HEAP_MB = 256;

/** Jobs limit themselves to about a second. Only a costly pattern on a huge screen nears this. */
const JOB_TIMEOUT_MS = 20_000;

export class JobThreads {
  #pool?: Piscina;
  /** Jobs queue here, not in piscina, so that the timeout starts only when a job has a thread. */
  readonly #limit = pLimit(MAX_THREADS);
  readonly #inProgress = new Set<AbortController>();

  constructor(private readonly onError: (error: Error) => void) {}

  async run(job: Job, signal: AbortSignal | undefined): Promise<unknown> {
    const running = this.#limit(async () => ({ result: await this.#runNow(job, signal) }));
    const outcome = await waitAtMost(Infinity, running, signal);
    if (!outcome) throw jobAborted();
    return outcome.result;
  }

  async close(): Promise<void> {
    this.#limit.clearQueue();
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
      // If a thread fails to start, piscina leaves its job queued forever.
      for (const controller of this.#inProgress) controller.abort(threadUnavailable());
    });
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const timer = setTimeout(abort, JOB_TIMEOUT_MS);
    signal?.addEventListener('abort', abort);
    this.#inProgress.add(controller);
    try {
      return await this.#pool.run(job, { signal: controller.signal });
    } catch (error) {
      if (signal?.aborted) throw jobAborted();
      if (!controller.signal.aborted) throw error;
      if (controller.signal.reason instanceof HoldfastError) throw controller.signal.reason;
      throw new HoldfastError(
        'capacity_exceeded',
        `The work took over ${JOB_TIMEOUT_MS / 1000} s, and was aborted. Use a simpler pattern.`,
      );
    } finally {
      this.#inProgress.delete(controller);
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }
}

function threadUnavailable(): HoldfastError {
  return new HoldfastError('unavailable', 'The node could not start a thread. Try again.');
}
