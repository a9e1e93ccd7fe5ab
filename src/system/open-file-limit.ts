// The limit on a process's open files. Node raises it to the hard limit, and children inherit that.
import { execFileSync } from 'node:child_process';

let limit: number | undefined;

export function openFileLimit(): number {
  // "unlimited" parses as NaN.
  return (limit ??= Number(execFileSync('/bin/sh', ['-c', 'ulimit -n'])) || Infinity);
}

/** Completes an error message that begins with its subject, such as "The node ". */
export const OUT_OF_DESCRIPTORS =
  'has too many open files (ulimit -n), or is out of memory. Raise the limit, or try again.';
