// The machine's processes: from /proc on Linux, and from `ps` elsewhere.
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { HAS_PROC, readProc, readStat } from './process-identity.js';

export interface ProcessRow {
  pid: number;
  parent: number;
  /** Both are known only from /proc. */
  session?: number;
  startTicks?: number;
  /** The value of `HOLDFAST_SESSION` that it was started with. */
  mark?: string;
}

/** About a millisecond's work, after which the thread's other sessions get a turn. */
const PROCESSES_PER_TURN = 32;

async function ps(...args: string[]): Promise<string> {
  return (await promisify(execFile)('ps', args, { maxBuffer: 256 << 20 })).stdout;
}

async function listFromProc(): Promise<ProcessRow[]> {
  const rows: ProcessRow[] = [];
  const pids = readdirSync('/proc').map(Number).filter(Boolean);
  for (const [index, pid] of pids.entries()) {
    if (index % PROCESSES_PER_TURN === 0) await yieldTurn();
    const stat = readStat(pid);
    // The kernel's own threads are in no session.
    if (!stat || stat.zombie || stat.session === 0) continue;
    const mark = /(?:^|\0)HOLDFAST_SESSION=(\w+)/.exec(readProc(`${pid}/environ`) ?? '')?.[1];
    rows.push({ ...stat, mark });
  }
  return rows;
}

export async function listFromPs(): Promise<ProcessRow[]> {
  const withEnvironment = process.platform === 'darwin' ? '-E' : 'e';
  const table = await ps('-A', '-ww', '-o', 'pid=,ppid=,stat=,command=', withEnvironment);
  return table.split('\n').flatMap((line) => {
    const [, pid, parent] = /^\s*(\d+)\s+(\d+)\s+[^Z\s]/.exec(line) ?? [];
    const mark = / HOLDFAST_SESSION=(\w+)/.exec(line)?.[1];
    return pid ? [{ pid: Number(pid), parent: Number(parent), mark }] : [];
  });
}

let current: Promise<unknown> = Promise.resolve();
let next: Promise<ProcessRow[]> | undefined;

/** The living processes, in a listing that begins after this call. Concurrent callers share one. */
export function listProcesses(): Promise<ProcessRow[]> {
  if (next) return next;
  next = current.then(() => {
    next = undefined;
    return HAS_PROC ? listFromProc() : listFromPs();
  });
  // A failure belongs to that listing's callers.
  current = next.catch(() => {});
  return next;
}

/** The process group in the foreground of `pid`'s terminal, if it has one. */
export async function foregroundGroup(pid: number): Promise<number | undefined> {
  // `ps` fails when the process is gone.
  const group = HAS_PROC
    ? readStat(pid)?.foreground
    : Number(await ps('-o', 'tpgid=', '-p', String(pid)).catch(() => ''));
  return group !== undefined && group > 1 ? group : undefined;
}
