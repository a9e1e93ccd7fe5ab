// A monitor's stored record, and what can be derived from the chart state in it.
import { ChartDriver, type StateOf } from '../../../machines/driver.js';
import { monitorMachine } from '../../../machines/monitor.js';
import type { MonitorDefinition, MonitorFacts } from '../../protocol/monitor.js';
import { steadyNow } from '../../system/clock.js';

/** What a monitor's sensor must remember across restarts. These field names are a stored format. */
export interface SensorProgress {
  /** The output before this cursor has been searched. */
  cursor: number;
  /** Distinguishes one occurrence of the condition from the next. */
  token?: string | number;
}

/** These field names are a stored format. */
export interface MonitorRecord extends StateOf<typeof monitorMachine> {
  monitorId: string;
  /** The directory that its paths are relative to, and that its command runs in. */
  folder: string;
  /** When it was added, resumed or updated. By the steady clock, like `expiresAt`. */
  armedAt: number;
  expiresAt?: number;
  memo: SensorProgress;
}

export const monitorDriver = new ChartDriver(monitorMachine);

export function expiryOf({ lifetime }: MonitorDefinition): number | undefined {
  return lifetime.kind === 'duration' ? steadyNow() + lifetime.durationMs : undefined;
}

export function newMonitor(
  number: number,
  definition: MonitorDefinition,
  directory: string,
  progress: SensorProgress,
): MonitorRecord {
  const { value, context } = monitorDriver.initial({ definition, matches: 0, checks: 0 });
  return {
    monitorId: `mon_${number}`,
    value,
    context,
    folder: directory,
    memo: progress,
    armedAt: steadyNow(),
    expiresAt: expiryOf(definition),
  };
}

export function isWatching(record: MonitorRecord): boolean {
  return monitorDriver.snapshot(record).hasTag('watching');
}

/** Maps the chart's states to the protocol's four. */
export function stateOf(record: MonitorRecord): MonitorFacts['state'] {
  const snapshot = monitorDriver.snapshot(record);
  if (snapshot.matches('paused')) return 'paused';
  if (snapshot.matches({ watching: 'degraded' })) return 'degraded';
  return snapshot.matches({ watching: 'active' }) ? 'active' : 'matched';
}

export function monitorFacts(record: MonitorRecord): MonitorFacts {
  const { definition, matches } = record.context;
  return { monitorId: record.monitorId, state: stateOf(record), definition, matches };
}
