// Gives heavy jobs their turns. A session has one job under way at a time, so that it can't take the
// node's threads from the others.
import { HoldfastError } from '../protocol/errors.js';
import type { Job, JobName, JobResult } from './jobs.js';

export function jobAborted(): HoldfastError {
  return new HoldfastError('cancelled', 'The call was aborted before it had a result.');
}

export class JobPool {
  readonly #lastOf = new Map<string, Promise<unknown>>();

  constructor(
    private readonly runInThread: (job: Job, signal: AbortSignal | undefined) => Promise<unknown>,
  ) {}

  /** An abort ends the job, and rejects. */
  run<Name extends JobName>(
    sessionId: string,
    job: Job<Name>,
    signal?: AbortSignal,
  ): Promise<JobResult<Name>> {
    const before = this.#lastOf.get(sessionId) ?? Promise.resolve();
    const result = before.then(() => {
      if (signal?.aborted) throw jobAborted();
      // It is what the job of that name returned.
      return this.runInThread(job, signal) as Promise<JobResult<Name>>;
    });
    const forget = (): void => {
      if (this.#lastOf.get(sessionId) === last) this.#lastOf.delete(sessionId);
    };
    const last: Promise<void> = result.then(forget, forget);
    this.#lastOf.set(sessionId, last);
    return result;
  }
}
