// A pool of threads for heavy jobs. A session has one job under way at a time, so that it
// can't take the pool from the others.
import { Piscina } from 'piscina';
import { HoldfastError } from '../protocol/errors.js';
import { entryPoint } from '../system/installation.js';
import type { Job, JobName, JobResult } from './jobs.js';

/** They are started as they are needed, and end when idle. */
const MAX_THREADS = 16;
const IDLE_MS = 30_000;
const HEAP_MB = 256;

/** Jobs keep themselves to about a second. Only a costly pattern on a huge screen comes near this. */
const JOB_MS = 20_000;

export class JobPool {
  #pool?: Piscina;
  readonly #lastOf = new Map<string, Promise<unknown>>();
  readonly #underWay = new Set<AbortController>();

  constructor(private readonly onError: (error: Error) => void) {}

  /** An abort ends the job, and rejects. */
  run<Name extends JobName>(
    sessionId: string,
    job: Job<Name>,
    signal?: AbortSignal,
  ): Promise<JobResult<Name>> {
    const before = this.#lastOf.get(sessionId) ?? Promise.resolve();
    const result = before.then(() => this.#runNow(job, signal));
    const forget = (): void => {
      if (this.#lastOf.get(sessionId) === last) this.#lastOf.delete(sessionId);
    };
    const last: Promise<void> = result.then(forget, forget);
    this.#lastOf.set(sessionId, last);
    return result;
  }

  async close(): Promise<void> {
    await this.#pool?.destroy();
  }

  async #runNow<Name extends JobName>(
    job: Job<Name>,
    signal?: AbortSignal,
  ): Promise<JobResult<Name>> {
    if (signal?.aborted) throw aborted();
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
      if (signal?.aborted) throw aborted();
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

function aborted(): HoldfastError {
  return new HoldfastError('cancelled', 'The call was aborted before it had a result.');
}

function noThread(): HoldfastError {
  return new HoldfastError('unavailable', 'The node could not start a thread. Try again.');
}
