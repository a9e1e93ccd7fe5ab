// The sensors for a session's output: a pattern in it, and a pause in it.
import { timingMarks } from '../../store/timing-reader.js';
import { fromDate, steadyNow, toDate } from '../../system/clock.js';
import { OutputWatch } from '../output/output-watch.js';
import type { PatternFinder } from '../output/pattern-finder.js';
import type { Observation, Sensor, SensorDeps } from './sensor.js';

/** Beyond this rate, all the matches of each short interval are coalesced into one event. */
const MAX_MATCHES_PER_SECOND = 100;
const COALESCE_MS = 100;

/** The search position is stored at most this often. */
const SAVE_PROGRESS_MS = 1000;

/** At most this many timing marks are examined for a pause during a supervisor outage. */
const MAX_MARKS = 200_000;

export function outputSensor(
  { output }: Pick<SensorDeps, 'output'>,
  finder: PatternFinder,
  from: number,
): Sensor {
  const watchFrom = (cursor: number): OutputWatch => {
    // `^` must not match in the middle of a line, so the watch gets a substitute for the previous
    // character.
    const [previous = 0] = cursor > 0 ? output.logs.stdout.read(cursor - 1, 1).data : [];
    const before = previous < 0x20 ? '' : String.fromCharCode(previous < 0x7f ? previous : 0x2e);
    return new OutputWatch(output, new Map([[0, finder]]), cursor, before);
  };
  let watch = watchFrom(from);
  let rateWindow = { endsAt: 0, matches: 0 };
  let coalesceUntil = 0;
  let saveAt = steadyNow() + SAVE_PROGRESS_MS;
  return {
    async observe(progress, isLast): Promise<Observation> {
      const now = steadyNow();
      if (now < coalesceUntil && !isLast) return { result: 'unmet', wakeAt: coalesceUntil };
      if (now >= rateWindow.endsAt) rateWindow = { endsAt: now + 1000, matches: 0 };
      const found = watch.ready ? await watch.step() : undefined;
      const { missed, ready: more, resumeFrom } = watch;
      watch.missed = false;
      if (found) {
        const coalescing = ++rateWindow.matches > MAX_MATCHES_PER_SECOND;
        const cursor = coalescing ? Math.max(found.cursor, output.scanned) : found.cursor;
        if (coalescing) [watch, coalesceUntil] = [watchFrom(cursor), now + COALESCE_MS];
        return {
          result: 'happened',
          match: found.match,
          cursor,
          progress: { cursor },
          missed,
          more: true,
        };
      }
      if (resumeFrom <= progress.cursor) return { result: 'unmet', missed, more };
      if (now < saveAt) return { result: 'unmet', missed, more, wakeAt: saveAt };
      saveAt = now + SAVE_PROGRESS_MS;
      return { result: 'unmet', missed, more, progress: { cursor: resumeFrom } };
    },
  };
}

function hasStderrBetween(directory: string, from: number, to: number): boolean {
  let count = 0;
  for (const { at } of timingMarks(directory, 0, 'stderr'))
    if (at > from || ++count > MAX_MARKS) return at < to;
  return false;
}

/** Returns the cursor of a pause that began and ended while the supervisor was down. */
function findPauseDuringOutage(
  { store: { directory }, output }: Pick<SensorDeps, 'store' | 'output'>,
  from: number,
  since: number,
  durationMs: number,
): number | undefined {
  if (from >= output.recoveredTo) return undefined;
  let count = 0;
  for (const { cursor, at } of timingMarks(directory, from)) {
    if (cursor >= output.recoveredTo || ++count > MAX_MARKS) break;
    if (cursor >= from && at - since >= durationMs && !hasStderrBetween(directory, since, at))
      return cursor;
    since = Math.max(since, at);
  }
  return undefined;
}

/** The token is the cursor at which the output paused. */
export function quietSensor(
  deps: Pick<SensorDeps, 'store' | 'output'>,
  durationMs: number,
  armedAt: number,
): Sensor {
  const { store, output } = deps;
  let checkedOutage = false;
  return {
    observe({ cursor, token }): Observation {
      const from = typeof token === 'number' ? token + 1 : cursor;
      const past = checkedOutage
        ? undefined
        : findPauseDuringOutage(deps, from, toDate(armedAt), durationMs);
      checkedOutage = true;
      if (past !== undefined)
        return { result: 'happened', cursor: past, progress: { token: past }, more: true };
      const wakeAt = Math.max(armedAt, output.lastOutputAt) + durationMs;
      // `keptSince` is when the session ended. Time after that does not count as a pause.
      if (fromDate(store.chart.context.keptSince ?? Infinity) < wakeAt)
        return { result: 'unmet', wakeAt };
      return { result: 'holds', progress: { token: output.logs.stdout.end } };
    },
  };
}
