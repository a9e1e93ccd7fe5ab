// Identifies a process by pid, boot and start time, so that a reused pid is never mistaken for it.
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
  /** `boot` and `startTicks` are absent from records that version 0.1.0 wrote on macOS. */
  boot?: string;
  startTicks?: number;
}

/** Matches the command line of a keeper, a Holdfast service or the private NATS server. */
const OWN_COMMAND = /^(?:hf-keeper|holdfast [a-z]+$|.*\bnats-server\S* .*nats\.conf)/;

export function identify(pid: number): ProcessIdentity {
  const fresh = pid !== process.pid;
  return { pid, boot: bootId(), startTicks: readStat(pid, { fresh })?.startTicks };
}

/** Returns false if the target has exited or may not be signalled. A negative pid is a group. */
export function sendSignal(pid: number, signal: string | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) === 'ESRCH' || codeOf(error) === 'EPERM') return false;
    throw error;
  }
}

/** An identity with only a pid counts as alive if that pid belongs to a keeper or a service. */
export function isAlive({ pid, boot, startTicks }: ProcessIdentity): boolean {
  if (boot === undefined)
    return readStat(pid)?.zombie === false && OWN_COMMAND.test(readArguments(pid)?.join(' ') ?? '');
  const recordedOn = platformOfBoot(boot);
  const stat = boot === recordedOn.bootId() ? recordedOn.stat(pid) : undefined;
  if (stat?.startTicks === startTicks) return stat?.zombie === false;
  // The cached entry may describe an earlier process with the same pid.
  const isStale = stat !== undefined && stat.startTicks < (startTicks ?? -Infinity);
  return isStale && recordedOn.stat(pid, { fresh: true })?.startTicks === startTicks;
}

/**
 * Adds the boot and start time to a pid-only identity that was read from `file`. A process that
 * started after the file was written never matches, even if it is another installation's service.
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
