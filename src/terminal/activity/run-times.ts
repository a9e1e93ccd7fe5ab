// A cheap test that none of a job's threads has run, which means that all are still blocked as
// before.
import { readProc } from '../../system/process-identity.js';
import type { Thread } from './blocked-on.js';

export class RunTimes {
  readonly #times: (string | undefined)[];

  constructor(private readonly threads: Thread[]) {
    this.#times = threads.map(readSchedulerStats);
  }

  /** Also false if the kernel keeps no scheduler statistics. */
  get unchanged(): boolean {
    const same = (thread: Thread, index: number): boolean =>
      this.#times[index] !== undefined && this.#times[index] === readSchedulerStats(thread);
    try {
      return this.threads.length > 0 && this.threads.every(same);
    } catch {
      // Descriptors have run out.
      return false;
    }
  }
}

/** The thread's time on a CPU, its time waiting for one, and how often it has been scheduled. */
function readSchedulerStats({ pid, tid }: Thread): string | undefined {
  const line = readProc(`${pid}/task/${tid}/schedstat`);
  return line === '0 0 0\n' ? undefined : line;
}
