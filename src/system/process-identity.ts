// Tells a process from a later one that got its pid: by boot and start time.
import { statSync } from 'node:fs';
import { codeOf } from '../protocol/errors.js';
import { platform, platformOfBoot, type ProcessStat } from './platform/index.js';

export { readProc } from './platform/proc.js';
export type { ProcessStat };

export const {
  bootId,
  nowTicks,
  isEnding,
  stat: readStat,
  arguments: readArguments,
  directory: readDirectory,
} = platform;

export interface ProcessIdentity {
  pid: number;
  /** Both are absent in what version 0.1.0 recorded on macOS. */
  boot?: string;
  startTicks?: number;
}

/** The command lines of the processes that Holdfast records, other than sessions' programs. */
const OWN_COMMAND = /^(?:hf-keeper|holdfast [a-z]+$|.*\bnats-server\S* .*nats\.conf)/;

export function identify(pid: number): ProcessIdentity {
  const fresh = pid !== process.pid;
  return { pid, boot: bootId(), startTicks: readStat(pid, { fresh })?.startTicks };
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

/** With only a pid to go by, it is taken to live if that is now a keeper's or a service's. */
export function isAlive({ pid, boot, startTicks }: ProcessIdentity): boolean {
  if (boot === undefined)
    return readStat(pid)?.zombie === false && OWN_COMMAND.test(readArguments(pid)?.join(' ') ?? '');
  const recorder = platformOfBoot(boot);
  const stat = boot === recorder.bootId() ? recorder.stat(pid) : undefined;
  if (stat?.startTicks === startTicks) return stat?.zombie === false;
  // What is remembered may be of the pid's previous holder.
  const isOutdated = stat !== undefined && stat.startTicks < (startTicks ?? -Infinity);
  return isOutdated && recorder.stat(pid, { fresh: true })?.startTicks === startTicks;
}

/**
 * Completes an identity that is only a pid, from the file that holds it. A process that started after
 * the file was written is another, even if it is a service of another installation.
 */
export function completeIdentity(identity: ProcessIdentity, file: string): ProcessIdentity {
  const { pid, boot } = identity;
  if (boot !== undefined || !isAlive(identity)) return identity;
  const writtenAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const writtenTicks = (nowTicks() ?? 0) - (Date.now() - writtenAt) / 10;
  const startTicks = readStat(pid)?.startTicks ?? Infinity;
  // Both times are rounded to a tick.
  return {
    pid,
    boot: bootId(),
    startTicks: startTicks <= writtenTicks + 2 ? startTicks : undefined,
  };
}
