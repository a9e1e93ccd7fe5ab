// The entry point of a job thread, which runs heavy work such as searches at a lower priority.
import { getPriority, setPriority } from 'node:os';
import { JOBS, type Job } from '../src/jobs/jobs.js';

const NICE_INCREMENT = 5;
const MAX_NICE = 19;

// Priorities are per thread only on Linux. Elsewhere this would slow down the whole supervisor.
if (process.platform === 'linux') setPriority(Math.min(getPriority() + NICE_INCREMENT, MAX_NICE));

export default function runJob({ name, input }: Job): unknown {
  // The compiler cannot see that `input` belongs to the job called `name`.
  return JOBS[name](input as never);
}
