// Carries a shard's jobs to the job threads, which belong to the main thread. Both ends are here.
import type { JobThreads } from '../../jobs/job-threads.js';
import type { Job } from '../../jobs/jobs.js';
import { newId } from '../../system/new-id.js';
import type { PortCalls } from './port-calls.js';
import type { MainThreadProcedures } from './shard-contract.js';

/** The shard's end. A signal cannot cross threads, so an abort is sent as a message. */
export async function runJobViaMainThread(
  main: PortCalls<MainThreadProcedures>,
  job: Job,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  const id = newId('op');
  const abort = (): void => main.tell('abortJob', id);
  signal?.addEventListener('abort', abort);
  try {
    return await main.ask('runJob', id, job);
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}

/** The main thread's end. */
export function jobProcedures(
  threads: Pick<JobThreads, 'run'>,
): Pick<MainThreadProcedures, 'runJob' | 'abortJob'> {
  const running = new Map<string, AbortController>();
  return {
    async runJob(id, job) {
      const controller = new AbortController();
      running.set(id, controller);
      try {
        return await threads.run(job, controller.signal);
      } finally {
        running.delete(id);
      }
    },
    abortJob: (id) => running.get(id)?.abort(),
  };
}
