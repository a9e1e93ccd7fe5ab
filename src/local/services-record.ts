// What `holdfast up` runs, as it tells clients and its own successor. A record that outlives its
// `up` is the sign of a crash; a deliberate stop removes it.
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
  /** The id of the state directory. It and `build` are absent from the first release's record. */
  directory?: string;
  build?: Build;
  only?: Service;
  settings: Settings;
  natsUrl: string;
  gatewayUrl?: string;
  processes: Partial<Record<Service, ProcessIdentity>>;
}

const STOP_MS = 15_000;
const LOOK_MS = 10;

function readRecord(layout: Layout): ServicesRecord | undefined {
  const file = readIfPresent(layout.services);
  try {
    const complete = (_: string, value: ProcessIdentity | null): unknown =>
      typeof value?.pid === 'number' ? completeIdentity(value, layout.services) : value;
    return file && JSON.parse(file.toString(), complete);
  } catch {
    // A power cut emptied it, and ended what it told of.
    return undefined;
  }
}

/** The other state directory whose services the record tells of, if this is a copy. */
export function originalHomeOf(layout: Layout, record = readRecord(layout)): string | undefined {
  const here = inodeId(layout.home);
  if (!record || record.directory === here) return undefined;
  const { home } = record.settings;
  return [here, undefined].includes(inodeId(home)) ? undefined : home;
}

/** A copy's record is not its own. */
export function readServices(layout: Layout): ServicesRecord | undefined {
  const record = readRecord(layout);
  return record && !originalHomeOf(layout, record) ? record : undefined;
}

/** False if the directory was moved or replaced under those services, which are then about to stop. */
export function isInPlace(layout: Layout, { settings, directory }: ServicesRecord): boolean {
  const here = inodeId(layout.home);
  return inodeId(settings.home) === here && (directory ?? here) === here;
}

export function writeServices(layout: Layout, record: ServicesRecord): void {
  writeAtomically(layout.services, JSON.stringify(record));
}

export function isRecorded(layout: Layout, record: ServicesRecord | undefined): boolean {
  try {
    return readIfPresent(layout.services)?.toString() === JSON.stringify(record);
  } catch {
    // Writing it is the best that can be done.
    return false;
  }
}

export function removeServices(layout: Layout): void {
  rmSync(layout.services, { force: true });
}

/** Asks a process that is not our child to stop, kills it if it won't, and waits for its end. */
export async function stopProcess(identity: ProcessIdentity | undefined): Promise<void> {
  if (!identity || !isAlive(identity)) return;
  for (const signal of ['SIGTERM', 'SIGCONT']) sendSignal(identity.pid, signal);
  const killAt = steadyNow() + STOP_MS;
  while (isAlive(identity)) {
    if (steadyNow() > 2 * STOP_MS + killAt)
      throw new Error(`Process ${identity.pid} will not end.`);
    if (steadyNow() > killAt) sendSignal(identity.pid, 'SIGKILL');
    await sleep(LOOK_MS);
  }
}

/** Stops the services that an `up` left behind when it was killed, or lost its directory. */
export async function stopLeftovers(layout: Layout): Promise<void> {
  const { up, processes = {} } = readServices(layout) ?? {};
  // One whose directory was replaced would start them again.
  if (up?.pid !== process.pid) await stopProcess(up);
  for (const service of SERVICES.toReversed()) await stopProcess(processes[service]);
}

/** For services that have lost their state directory, and so must not tidy up. */
export function killServices(record: ServicesRecord | undefined): void {
  for (const identity of Object.values(record?.processes ?? {}))
    if (identity.pid !== process.pid && isAlive(identity)) sendSignal(identity.pid, 'SIGKILL');
}

/** How `up` says that a signal ended a service. */
export const KILLED_BY = 'it was killed by';
