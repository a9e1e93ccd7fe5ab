// The table of heavy jobs. They run in job threads, and use only their input and the disk.
import type { Range } from '../protocol/session.js';
import { compilePattern } from '../vt/text/pattern.js';
import { linesPage } from './lines-page.js';
import { listFiles } from './list-files.js';
import { recordingPage } from './recording.js';
import { searchLines } from './search-lines.js';

function findPattern(job: { source: string; text: Uint8Array; from: number }): Range | undefined {
  return compilePattern(job.source, true).find(Buffer.from(job.text), job.from);
}

export const JOBS = { findPattern, searchLines, linesPage, recordingPage, listFiles };

export type JobName = keyof typeof JOBS;

export interface Job<Name extends JobName = JobName> {
  name: Name;
  input: Parameters<(typeof JOBS)[Name]>[0];
}

export type JobResult<Name extends JobName> = ReturnType<(typeof JOBS)[Name]>;
