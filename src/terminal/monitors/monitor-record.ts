// A monitor as it is stored, and its chart's state.
import { initialTransition, type SnapshotFrom, type StateValue } from 'xstate';
import { monitorMachine, type MonitorContext } from '../../../machines/monitor.js';
import type { MonitorDefinition, MonitorFacts } from '../../protocol/monitor.js';
import { steadyNow } from '../../system/clock.js';
import type { SensorProgress } from './sensor.js';

/** These names are a stored format. */
export interface MonitorRecord {
  monitorId: string;
  value: StateValue;
  context: MonitorContext;
  /** Where its paths start from, and its command runs. */
  /** The directory from which its paths are resolved. The name is stored. */
  folder: string;
  armedAt: number;
  expiresAt?: number;
  memo: SensorProgress;
}

type MonitorSnapshot = SnapshotFrom<typeof monitorMachine>;

export function expiryOf({ lifetime }: MonitorDefinition): number | undefined {
  return lifetime.kind === 'duration' ? steadyNow() + lifetime.durationMs : undefined;
}

export function newMonitor(
  number: number,
  definition: MonitorDefinition,
  directory: string,
  memo: SensorProgress,
): MonitorRecord {
  const [{ value, context }] = initialTransition(monitorMachine, {
    definition,
    matches: 0,
    checks: 0,
  });
  return {
    monitorId: `mon_${number}`,
    value,
    context,
    folder: directory,
    memo,
    armedAt: steadyNow(),
    expiresAt: expiryOf(definition),
  };
}

const snapshots = new WeakMap<MonitorRecord, MonitorSnapshot>();

export function snapshotOf(record: MonitorRecord): MonitorSnapshot {
  const snapshot =
    snapshots.get(record) ??
    monitorMachine.resolveState({ value: record.value, context: record.context });
  snapshots.set(record, snapshot);
  return snapshot;
}

export function isWatching(record: MonitorRecord): boolean {
  return snapshotOf(record).hasTag('watching');
}

/** The protocol has four states. A monitor that is gone is told of in the one that it last had. */
export function stateOf(record: MonitorRecord): MonitorFacts['state'] {
  const snapshot = snapshotOf(record);
  if (snapshot.matches('paused')) return 'paused';
  if (snapshot.matches({ watching: 'degraded' })) return 'degraded';
  return snapshot.matches({ watching: 'active' }) ? 'active' : 'matched';
}

export function monitorFacts(record: MonitorRecord): MonitorFacts {
  const { definition, matches } = record.context;
  return { monitorId: record.monitorId, state: stateOf(record), definition, matches };
}
