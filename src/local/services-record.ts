// What `holdfast up` runs, as it tells clients and its own successor. A record that outlives its
// `up` is the sign of a crash; a deliberate stop removes it.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../config/settings.js';
import type { Layout } from '../store/layout.js';
import { steadyNow } from '../system/clock.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { isAlive, sendSignal, type ProcessIdentity } from '../system/process-identity.js';

export const SERVICES = ['nats', 'supervisor', 'gateway'] as const;
export type Service = (typeof SERVICES)[number];

export interface ServicesRecord {
  state: 'starting' | 'ready' | 'stopping' | 'failed';
  up: ProcessIdentity;
  only?: Service;
  settings: Settings;
  natsUrl: string;
  gatewayUrl?: string;
  processes: Partial<Record<Service, ProcessIdentity>>;
}

const STOP_MS = 15_000;
const LOOK_MS = 10;

export function readServices(layout: Layout): ServicesRecord | undefined {
  const file = readIfPresent(layout.services);
  try {
    return file && JSON.parse(file.toString());
  } catch {
    // A power cut emptied it, and ended what it told of.
    return undefined;
  }
}

export function writeServices(layout: Layout, record: ServicesRecord): void {
  writeAtomically(layout.services, JSON.stringify(record));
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

/** Stops the services that an `up` left behind when it was killed. */
export async function stopLeftovers(layout: Layout): Promise<void> {
  const { processes = {} } = readServices(layout) ?? {};
  for (const service of SERVICES.toReversed()) await stopProcess(processes[service]);
}

/** How `up` says that a signal ended a service. */
export const KILLED = 'it was killed by';
