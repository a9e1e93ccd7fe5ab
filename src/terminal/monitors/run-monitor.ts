// Keeps one monitor looking, and turns what it sees, and the passing of time, into its chart's inputs.
import { printedAt } from '../../store/timing-reader.js';
import { steadyNow, toDate } from '../../system/clock.js';
import type { TerminalSession } from '../terminal-session.js';
import { isWatching, snapshotOf, type MonitorRecord } from './monitor-record.js';
import type { Sensor, Observation } from './sensor.js';
import { sensorFor } from './sensors.js';
import { headOf } from '../../system/truncate-text.js';

const MATCH_LENGTH = 1024;

/** An expired monitor gets this long to search what was printed in its time. */
const CATCH_UP_MS = 5000;

/** Gives true for a match. */
function report(
  { monitors }: TerminalSession,
  record: MonitorRecord,
  sighting: Observation,
): boolean {
  const { monitorId } = record;
  const { result: is, cursor, missed } = sighting;
  const memo = { ...record.memo, ...sighting.memo };
  const holding = snapshotOf(record).matches({ watching: 'holding' });
  if (missed) monitors.send(monitorId, { type: 'evicted' });
  if (is === 'happened' || (is === 'holds' && (!holding || memo.token !== record.memo.token))) {
    const match = sighting.match && headOf(sighting.match, MATCH_LENGTH);
    return monitors.send(
      monitorId,
      { type: 'met', lasting: is === 'holds' },
      { change: { memo }, cursor, match },
    );
  }
  if (is === 'no' && holding) monitors.send(monitorId, { type: 'unmet' });
  if (is === 'no' && sighting.memo) monitors.saveProgress(monitorId, memo);
  return false;
}

/** After an outage, a monitor may be looking long after it expired. Output tells when it came. */
function cameAfter(
  { directory }: TerminalSession,
  { result: is, cursor }: Observation,
  time: number,
): boolean {
  if (is === 'no' || steadyNow() <= time) return false;
  return (
    is === 'holds' ||
    cursor === undefined ||
    (printedAt(directory, cursor - 1) ?? Infinity) > toDate(time)
  );
}

/** Resolves when the monitor has nothing more to do, or `stop` is aborted. */
export async function runMonitor(
  session: TerminalSession,
  first: MonitorRecord,
  stop: AbortSignal,
): Promise<void> {
  const { monitors } = session;
  const { monitorId, expiresAt = Infinity } = first;
  const { notify, checkIntervalMs } = first.context.definition;
  let sensor: Sensor | undefined = isWatching(first) ? sensorFor(session, first, stop) : undefined;
  const checks =
    sensor?.polled || notify.kind === 'every_check' || notify.kind === 'every_n_checks';
  const intervalMs = notify.kind === 'interval' ? notify.intervalMs : Infinity;
  let checkAt = checks ? steadyNow() + (sensor?.polled ? 0 : checkIntervalMs) : Infinity;
  const begunAt = steadyNow();
  let intervalAt = steadyNow() + intervalMs;
  try {
    for (let record; !stop.aborted && (record = monitors.find(monitorId));) {
      if (sensor && !isWatching(record)) {
        sensor.close?.();
        sensor = undefined;
      }
      const pulse = sensor && !sensor.polled ? session.changed : session.transitioned;
      const [changes, ending, checking] = [pulse.count, session.finished, steadyNow() >= checkAt];
      const looks = sensor && (!sensor.polled || checking || ending);
      const sighting = looks
        ? await sensor?.observe(record.memo, ending || steadyNow() >= expiresAt)
        : undefined;
      if (stop.aborted) return;
      if (sighting && cameAfter(session, sighting, expiresAt + checkIntervalMs))
        return void monitors.send(monitorId, { type: 'expired' });
      const matched = sighting !== undefined && report(session, record, sighting);
      const now = steadyNow();
      if (checking) {
        checkAt = now + checkIntervalMs;
        if (!matched && !ending) monitors.send(monitorId, { type: 'checked' });
      }
      if (now >= intervalAt) {
        intervalAt = now + intervalMs;
        monitors.send(monitorId, { type: 'interval_passed' });
      }
      if (sighting?.more && (ending || now < Math.max(expiresAt, begunAt) + CATCH_UP_MS)) continue;
      if (ending) return void monitors.send(monitorId, { type: 'session_ended' });
      if (now >= expiresAt) return void monitors.send(monitorId, { type: 'expired' });
      if (matched || pulse.count !== changes) continue;
      const wakeAt = sensor
        ? Math.min(checkAt, intervalAt, sighting?.wakeAt ?? Infinity)
        : Infinity;
      await pulse.wait(Math.min(wakeAt, expiresAt) - now, stop);
    }
  } finally {
    sensor?.close?.();
  }
}
