// Reads Linux's /proc.
import { readdirSync, readFileSync } from 'node:fs';
import { codeOf } from '../../protocol/errors.js';
import type { ProcessStat } from './platform.js';

const PF_FORKNOEXEC = 0x40;

/**
 * Returns a file under /proc, or `undefined` if its process has exited or is not ours to inspect.
 */
export function readProc(path: string): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

export function procPids(): number[] {
  return readdirSync('/proc').map(Number).filter(Boolean);
}

export function procStat(pid: number): (ProcessStat & { session: number }) | undefined {
  const line = readProc(`${pid}/stat`);
  if (!line) return undefined;
  // The command name is in parentheses and may contain anything. `fields[0]` is field 3 of proc(5).
  const fields = line.slice(line.lastIndexOf(')') + 2).split(' ');
  return {
    pid,
    name: line.slice(line.indexOf('(') + 1, line.lastIndexOf(')')),
    state: fields[0] ?? '',
    parent: Number(fields[1]),
    group: Number(fields[2]),
    session: Number(fields[3]),
    foreground: Number(fields[5]),
    startTicks: Number(fields[19]),
    // The start address of the stack, which is randomised on each `exec`.
    image: Number(fields[25]),
    onlyForked: (Number(fields[6]) & PF_FORKNOEXEC) !== 0,
    // A process whose main thread has exited shows as a zombie while its other threads still run.
    zombie: 'ZX'.includes(fields[0] ?? '') && Number(fields[17]) <= 1,
  };
}
