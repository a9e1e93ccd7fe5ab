// A cheap way to tell that none of a job's threads has run, and so that each waits for what it did.
import { readProc } from '../../system/process-identity.js';
import type { Thread } from './blocked-on.js';

export class RunTimes {
  readonly #times: (string | undefined)[];

  constructor(private readonly threads: Thread[]) {
    this.#times = threads.map(timeOf);
  }

  /** False too where the kernel keeps no such times. */
  get unchanged(): boolean {
    const same = (thread: Thread, index: number): boolean =>
      this.#times[index] !== undefined && this.#times[index] === timeOf(thread);
    try {
      return this.threads.length > 0 && this.threads.every(same);
    } catch {
      // No descriptor is to be had.
      return false;
    }
  }
}

/** Its time on a processor and in the queue for one, in nanoseconds, and how often it has run. */
function timeOf({ pid, tid }: Thread): string | undefined {
  const line = readProc(`${pid}/task/${tid}/schedstat`);
  return line === '0 0 0\n' ? undefined : line;
}
