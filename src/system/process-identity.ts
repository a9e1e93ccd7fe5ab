// Tells a process from a later one that got its pid: by boot and start time, on Linux.
import { readFileSync, readlinkSync } from 'node:fs';
import { codeOf } from '../protocol/errors.js';

export const HAS_PROC = process.platform === 'linux';

const PF_FORKNOEXEC = 0x40;

export interface ProcessStat {
  pid: number;
  name: string;
  /** `R` runs, `S` sleeps, `T` is stopped. */
  state: string;
  parent: number;
  group: number;
  session: number;
  /** The process group that has its terminal, or a number below 1. */
  foreground: number;
  /** Clock ticks from the boot to its start. */
  startTicks: number;
  /** Where its stack begins, which changes when it runs another program. 0 if that is hidden. */
  image: number;
  /** It has run no program since its fork. */
  onlyForked: boolean;
  zombie: boolean;
}

export interface ProcessIdentity {
  pid: number;
  /** Both are absent where there is no /proc. */
  boot?: string;
  startTicks?: number;
}

/** A file under /proc, unless its process is gone or hidden. */
export function readProc(path: string): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

export function readStat(pid: number): ProcessStat | undefined {
  const line = readProc(`${pid}/stat`);
  if (!line) return undefined;
  // The program's name comes first, in brackets, and may hold anything.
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
    image: Number(fields[25]),
    onlyForked: (Number(fields[6]) & PF_FORKNOEXEC) !== 0,
    // A process whose first thread has ended looks like a zombie while its other threads run.
    zombie: 'ZX'.includes(fields[0] ?? '') && Number(fields[17]) <= 1,
  };
}

export function readArguments(pid: number): string[] | undefined {
  return readProc(`${pid}/cmdline`)?.replace(/\0+$/, '').split('\0');
}

/** It is gone, or has given up its memory, which comes a moment before it is a zombie. */
export function isEnding(pid: number): boolean {
  if (!HAS_PROC || readProc(`${pid}/cmdline`)) return false;
  const stat = readStat(pid);
  return stat?.state !== 'Z' || stat.zombie;
}

export function readFolder(pid: number): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    // It is gone or hidden, or there is no /proc.
    return undefined;
  }
}

let boot: string | undefined;

/** Changes at a reboot, and when a container is replaced, since its first process is new. */
export function bootId(): string | undefined {
  if (!HAS_PROC) return undefined;
  boot ??= `${readProc('sys/kernel/random/boot_id')?.trim()}/${readStat(1)?.startTicks}`;
  return boot;
}

/** The present, in the unit of `startTicks`, which Linux fixes at a hundredth of a second. */
export function nowTicks(): number | undefined {
  const uptime = readProc('uptime');
  return uptime ? Math.round(parseFloat(uptime) * 100) : undefined;
}

export function identify(pid: number): ProcessIdentity {
  return { pid, boot: bootId(), startTicks: readStat(pid)?.startTicks };
}

/** Gives false if the target is gone or out of reach. A negative pid is a process group. */
export function sendSignal(pid: number, signal: string | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) === 'ESRCH' || codeOf(error) === 'EPERM') return false;
    throw error;
  }
}

/** Without /proc this can only say that some process of ours has the pid. */
export function isAlive(identity: ProcessIdentity): boolean {
  if (!HAS_PROC) return sendSignal(identity.pid, 0);
  const stat = identity.boot === bootId() ? readStat(identity.pid) : undefined;
  return stat !== undefined && !stat.zombie && stat.startTicks === identity.startTicks;
}
