// The file in which `holdfast up` records what it runs, for clients and for the next `up`. A clean
// stop removes the file, so a record that outlives its `up` means a crash.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../config/settings.js';
import type { Layout } from '../store/layout.js';
import { steadyNow } from '../system/clock.js';
import { inodeId, readIfPresent, writeAtomically } from '../system/files.js';
import type { Build } from '../system/installation.js';
import {
  completeIdentity,
  isAlive,
  sendSignal,
  type ProcessIdentity,
} from '../system/process-identity.js';

export const SERVICES = ['nats', 'supervisor', 'gateway'] as const;
export type Service = (typeof SERVICES)[number];

export interface ServicesRecord {
  state: 'starting' | 'ready' | 'stopping' | 'failed';
  up: ProcessIdentity;
  /** The state directory's inode id. The first release's records lack this field and `build`. */
  directory?: string;
  build?: Build;
  only?: Service;
  settings: Settings;
  natsUrl: string;
  gatewayUrl?: string;
  processes: Partial<Record<Service, ProcessIdentity>>;
}

const STOP_TIMEOUT_MS = 15_000;
const POLL_MS = 10;

function readRecord(layout: Layout): ServicesRecord | undefined {
  const file = readIfPresent(layout.services);
  try {
    const complete = (_: string, value: ProcessIdentity | null): unknown =>
      typeof value?.pid === 'number' ? completeIdentity(value, layout.services) : value;
    return file && JSON.parse(file.toString(), complete);
  } catch {
    // A power cut left the file empty, and also ended the services that it described.
    return undefined;
  }
}

/** If this state directory is a copy, returns the original directory that the record describes. */
export function originalHomeOf(layout: Layout, record = readRecord(layout)): string | undefined {
  const here = inodeId(layout.home);
  if (!record || record.directory === here) return undefined;
  const { home } = record.settings;
  // It is no copy if the recorded path leads to this directory, or no longer exists.
  return [here, undefined].includes(inodeId(home)) ? undefined : home;
}

/** Ignores a record that was copied from another state directory. */
export function readServices(layout: Layout): ServicesRecord | undefined {
  const record = readRecord(layout);
  return record && !originalHomeOf(layout, record) ? record : undefined;
}

/**
 * False if the directory was moved or replaced under the services, which are then about to stop.
 */
export function isInPlace(layout: Layout, { settings, directory }: ServicesRecord): boolean {
  const here = inodeId(layout.home);
  return inodeId(settings.home) === here && (directory === undefined || directory === here);
}

export function writeServices(layout: Layout, record: ServicesRecord): void {
  writeAtomically(layout.services, JSON.stringify(record));
}

export function isRecorded(layout: Layout, record: ServicesRecord | undefined): boolean {
  try {
    return readIfPresent(layout.services)?.toString() === JSON.stringify(record);
  } catch {
    // An unreadable record should be rewritten too.
    return false;
  }
}

export function removeServices(layout: Layout): void {
  rmSync(layout.services, { force: true });
}

/** Stops a process that is not our child: SIGTERM, then SIGKILL if needed. Waits for it to exit. */
export async function stopProcess(identity: ProcessIdentity | undefined): Promise<void> {
  if (!identity || !isAlive(identity)) return;
  for (const signal of ['SIGTERM', 'SIGCONT']) sendSignal(identity.pid, signal);
  const killAt = steadyNow() + STOP_TIMEOUT_MS;
  while (isAlive(identity)) {
    if (steadyNow() > 2 * STOP_TIMEOUT_MS + killAt)
      throw new Error(`Process ${identity.pid} did not exit, even after SIGKILL.`);
    if (steadyNow() > killAt) sendSignal(identity.pid, 'SIGKILL');
    await sleep(POLL_MS);
  }
}

/** Stops the services left behind by an `up` that was killed or lost its state directory. */
export async function stopLeftovers(layout: Layout): Promise<void> {
  const { up, processes = {} } = readServices(layout) ?? {};
  // Stop the old `up` first: it may still be alive, and would restart them.
  if (up?.pid !== process.pid) await stopProcess(up);
  for (const service of SERVICES.toReversed()) await stopProcess(processes[service]);
}

/**
 * Kills services that have lost their state directory, so that their clean-up cannot write to it.
 */
export function killServices(record: ServicesRecord | undefined): void {
  for (const identity of Object.values(record?.processes ?? {}))
    if (identity.pid !== process.pid && isAlive(identity)) sendSignal(identity.pid, 'SIGKILL');
}

/**
 * Starts the reason that `up` reports when a signal ends a service. `LocalServices` matches on it.
 */
export const KILLED_BY = 'it was killed by';
