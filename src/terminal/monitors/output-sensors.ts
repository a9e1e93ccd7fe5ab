// The sensors for what a session prints, and for its silences.
import { timingMarks } from '../../store/timing-reader.js';
import { fromDate, steadyNow, toDate } from '../../system/clock.js';
import { OutputWatch } from '../output/output-watch.js';
import type { PatternFinder } from '../output/pattern-finder.js';
import type { TerminalSession } from '../terminal-session.js';
import type { Sensor, Observation } from './sensor.js';

/** Past so many matches in a second, one event stands for all those of each short while. */
const MATCHES_A_SECOND = 100;
const SUMMING_MS = 100;

/** How far it has searched is stored at most this often. */
const PROGRESS_MS = 1000;

/** A silence is looked for in at most so many marks of what was printed during an outage. */
const MAX_MARKS = 200_000;

export function outputSensor(
  session: TerminalSession,
  finder: PatternFinder,
  from: number,
): Sensor {
  const watchFrom = (cursor: number): OutputWatch => {
    const [last = 0] = cursor > 0 ? session.output.logs.stdout.read(cursor - 1, 1).data : [];
    const before = last < 0x20 ? '' : String.fromCharCode(last < 0x7f ? last : 0x2e);
    return new OutputWatch(session, new Map([[0, finder]]), cursor, before);
  };
  let watch = watchFrom(from);
  let second = { endsAt: 0, matches: 0 };
  let sumAt = 0;
  let storeAt = steadyNow() + PROGRESS_MS;
  return {
    async observe(memo, last): Promise<Observation> {
      const now = steadyNow();
      if (now < sumAt && !last) return { result: 'no', wakeAt: sumAt };
      if (now >= second.endsAt) second = { endsAt: now + 1000, matches: 0 };
      const found = watch.ready ? await watch.step() : undefined;
      const { missed, ready: more, resumeFrom } = watch;
      watch.missed = false;
      if (found) {
        const summing = ++second.matches > MATCHES_A_SECOND;
        const cursor = summing ? Math.max(found.cursor, session.output.scanned) : found.cursor;
        if (summing) [watch, sumAt] = [watchFrom(cursor), now + SUMMING_MS];
        return {
          result: 'happened',
          match: found.match,
          cursor,
          memo: { cursor },
          missed,
          more: true,
        };
      }
      if (resumeFrom <= memo.cursor) return { result: 'no', missed, more };
      if (now < storeAt) return { result: 'no', missed, more, wakeAt: storeAt };
      storeAt = now + PROGRESS_MS;
      return { result: 'no', missed, more, memo: { cursor: resumeFrom } };
    },
  };
}

function erredBetween(directory: string, from: number, to: number): boolean {
  let count = 0;
  for (const { at } of timingMarks(directory, 0, 'stderr'))
    if (at > from || ++count > MAX_MARKS) return at < to;
  return false;
}

/** The cursor of a silence that began and ended while the supervisor was away. */
function pastSilence(
  { directory, output }: TerminalSession,
  from: number,
  since: number,
  durationMs: number,
): number | undefined {
  if (from >= output.recoveredTo) return undefined;
  let count = 0;
  for (const { cursor, at } of timingMarks(directory, from)) {
    if (cursor >= output.recoveredTo || ++count > MAX_MARKS) break;
    if (cursor >= from && at - since >= durationMs && !erredBetween(directory, since, at))
      return cursor;
    since = Math.max(since, at);
  }
  return undefined;
}

/** Its token is the cursor at which the output fell silent. */
export function quietSensor(session: TerminalSession, durationMs: number, armedAt: number): Sensor {
  const { output } = session;
  let recovered = false;
  return {
    observe({ cursor, token }): Observation {
      const from = typeof token === 'number' ? token + 1 : cursor;
      const past = recovered ? undefined : pastSilence(session, from, toDate(armedAt), durationMs);
      recovered = true;
      if (past !== undefined)
        return { result: 'happened', cursor: past, memo: { token: past }, more: true };
      const wakeAt = Math.max(armedAt, output.lastOutputAt) + durationMs;
      if (fromDate(session.chart.context.keptSince ?? Infinity) < wakeAt)
        return { result: 'no', wakeAt };
      return { result: 'holds', memo: { token: output.logs.stdout.end } };
    },
  };
}
