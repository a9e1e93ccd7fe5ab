// A thread of the jobs pool.
import { getPriority, setPriority } from 'node:os';
import { JOBS, type Job } from '../src/jobs/jobs.js';

const NICER_BY = 5;
const NICEST = 19;

// Only on Linux is a priority the thread's own, and not the whole process's.
if (process.platform === 'linux') setPriority(Math.min(getPriority() + NICER_BY, NICEST));

export default function runJob({ name, input }: Job): unknown {
  // The input is that of the job of this name, which the compiler cannot follow.
  return JOBS[name](input as never);
}
