// The loop that runs one monitor. It turns the sensor's observations, and the passing of time, into
// inputs for the monitor's chart.
import type { MonitorInput } from '../../../machines/monitor.js';
import type { MonitorEvent } from '../../protocol/session.js';
import { printedAt } from '../../store/timing-reader.js';
import { steadyNow, toDate } from '../../system/clock.js';
import { headOf } from '../../system/truncate-text.js';
import type { TerminalEntry } from '../stored-state.js';
import {
  isWatching,
  monitorDriver,
  type MonitorRecord,
  type SensorProgress,
} from './monitor-record.js';
import type { Observation, SensorDeps } from './sensor.js';
import { createSensor } from './sensors.js';

const MAX_MATCH_LENGTH = 1024;

/** An expired monitor gets this long to search the output that was printed before its expiry. */
const CATCH_UP_MS = 5000;

/**
 * What accompanies an input to a monitor's chart. `cursor` and `match` go into the event, if there
 * is one.
 */
export interface TransitionDetails extends Partial<Pick<MonitorEvent, 'cursor' | 'match'>> {
  /** Changes to the monitor's record. */
  change?: Partial<MonitorRecord>;
  /** Stored atomically with the transition. */
  entry?: TerminalEntry;
}

/** Where the monitors' records are kept. */
interface MonitorTable {
  find(monitorId: string): MonitorRecord | undefined;
  send(monitorId: string, input: MonitorInput, details?: TransitionDetails): boolean;
  saveProgress(monitorId: string, progress: SensorProgress): void;
}

/** Returns true if the observation was a new match. */
function applyObservation(
  monitors: MonitorTable,
  record: MonitorRecord,
  observation: Observation,
): boolean {
  const { monitorId } = record;
  const { result, cursor, missed } = observation;
  const progress = { ...record.memo, ...observation.progress };
  const wasHolding = monitorDriver.snapshot(record).matches({ watching: 'holding' });
  if (missed) monitors.send(monitorId, { type: 'evicted' });
  const isNewOccurrence = !wasHolding || progress.token !== record.memo.token;
  if (result === 'happened' || (result === 'holds' && isNewOccurrence)) {
    const match = observation.match && headOf(observation.match, MAX_MATCH_LENGTH);
    return monitors.send(
      monitorId,
      { type: 'met', lasting: result === 'holds' },
      { change: { memo: progress }, cursor, match },
    );
  }
  if (result === 'unmet' && wasHolding) monitors.send(monitorId, { type: 'unmet' });
  if (result === 'unmet' && observation.progress) monitors.saveProgress(monitorId, progress);
  return false;
}

/**
 * After an outage a monitor may observe long after its expiry. Only a match in the output has a known
 * time, so any other match then counts as too late.
 */
function matchedAfter(directory: string, { result, cursor }: Observation, time: number): boolean {
  if (result === 'unmet' || steadyNow() <= time) return false;
  if (result === 'holds' || cursor === undefined) return true;
  return (printedAt(directory, cursor - 1) ?? Infinity) > toDate(time);
}

/** Resolves when the monitor has nothing more to do, or `stop` is aborted. */
export async function runMonitor(
  deps: SensorDeps,
  monitors: MonitorTable,
  initial: MonitorRecord,
  stop: AbortSignal,
): Promise<void> {
  const { store } = deps;
  const { monitorId, expiresAt = Infinity } = initial;
  const { notify, checkIntervalMs } = initial.context.definition;
  // A paused or matched monitor has no sensor, and only waits for its expiry or the session's end.
  let sensor = isWatching(initial) ? createSensor(deps, initial, stop) : undefined;
  const hasChecks =
    sensor?.polled || notify.kind === 'every_check' || notify.kind === 'every_n_checks';
  const intervalMs = notify.kind === 'interval' ? notify.intervalMs : Infinity;
  const startedAt = steadyNow();
  let nextCheckAt = hasChecks ? startedAt + (sensor?.polled ? 0 : checkIntervalMs) : Infinity;
  let nextIntervalAt = startedAt + intervalMs;
  try {
    for (let record; !stop.aborted && (record = monitors.find(monitorId));) {
      if (sensor && !isWatching(record)) {
        sensor.close?.();
        sensor = undefined;
      }
      const notifier = sensor && !sensor.polled ? store.changed : store.transitioned;
      const countBefore = notifier.count;
      const sessionEnded = store.finished;
      const checkIsDue = steadyNow() >= nextCheckAt;

      const observation =
        sensor && (!sensor.polled || checkIsDue || sessionEnded)
          ? await sensor.observe(record.memo, sessionEnded || steadyNow() >= expiresAt)
          : undefined;
      if (stop.aborted) return;
      if (observation && matchedAfter(store.directory, observation, expiresAt + checkIntervalMs))
        return void monitors.send(monitorId, { type: 'expired' });
      const matched = observation !== undefined && applyObservation(monitors, record, observation);

      const now = steadyNow();
      if (checkIsDue) {
        nextCheckAt = now + checkIntervalMs;
        if (!matched && !sessionEnded) monitors.send(monitorId, { type: 'checked' });
      }
      if (now >= nextIntervalAt) {
        nextIntervalAt = now + intervalMs;
        monitors.send(monitorId, { type: 'interval_passed' });
      }

      const mayCatchUp = sessionEnded || now < Math.max(expiresAt, startedAt) + CATCH_UP_MS;
      if (observation?.more && mayCatchUp) continue;
      if (sessionEnded) return void monitors.send(monitorId, { type: 'session_ended' });
      if (now >= expiresAt) return void monitors.send(monitorId, { type: 'expired' });
      // A change during the observation would not wake the wait below.
      if (matched || notifier.count !== countBefore) continue;
      const wakeAt = sensor
        ? Math.min(nextCheckAt, nextIntervalAt, observation?.wakeAt ?? Infinity)
        : Infinity;
      await notifier.wait(Math.min(wakeAt, expiresAt) - now, stop);
    }
  } finally {
    sensor?.close?.();
  }
}
