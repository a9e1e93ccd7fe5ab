// Queues heavy jobs by session. Each session runs one job at a time, so it can't occupy all of the
// node's job threads.
import { HoldfastError } from '../protocol/errors.js';
import type { Job, JobName, JobResult } from './jobs.js';

export function jobAborted(): HoldfastError {
  return new HoldfastError('cancelled', 'The call was aborted before it had a result.');
}

export class JobPool {
  readonly #lastJobBySession = new Map<string, Promise<unknown>>();

  constructor(
    private readonly runInThread: (job: Job, signal: AbortSignal | undefined) => Promise<unknown>,
  ) {}

  /** Aborting `signal` cancels the job and rejects the promise. */
  run<Name extends JobName>(
    sessionId: string,
    job: Job<Name>,
    signal?: AbortSignal,
  ): Promise<JobResult<Name>> {
    const previous = this.#lastJobBySession.get(sessionId) ?? Promise.resolve();
    const result = previous.then(() => {
      if (signal?.aborted) throw jobAborted();
      // The thread returns the result of `JOBS[job.name]`.
      return this.runInThread(job, signal) as Promise<JobResult<Name>>;
    });
    const forget = (): void => {
      if (this.#lastJobBySession.get(sessionId) === last) this.#lastJobBySession.delete(sessionId);
    };
    const last: Promise<void> = result.then(forget, forget);
    this.#lastJobBySession.set(sessionId, last);
    return result;
  }
}
