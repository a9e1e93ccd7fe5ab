// The limit on a process's open files. Node raises it to the hard limit, and children inherit that.
import { execFileSync } from 'node:child_process';

let limit: number | undefined;

export function openFileLimit(): number {
  // "unlimited" is no number.
  return (limit ??= Number(execFileSync('/bin/sh', ['-c', 'ulimit -n'])) || Infinity);
}

export const OUT_OF_DESCRIPTORS =
  'has too many open files (ulimit -n), or is out of memory. Raise the limit, or try again.';
