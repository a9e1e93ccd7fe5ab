// The sensors for what a session prints, and for its silences.
import { timingMarks } from '../../store/timing-reader.js';
import { OutputWatch } from '../output-watch.js';
import type { PatternFinder } from '../pattern-finder.js';
import type { Session } from '../session.js';
import type { Sensor, Sighting } from './sensor.js';

/** Past so many matches in a second, one event stands for all that come until the next second. */
const MATCHES_A_SECOND = 100;

/** How far it has searched is stored at most this often. */
const PROGRESS_MS = 1000;

/** A silence is looked for in at most so many marks of what was printed during an outage. */
const MAX_MARKS = 200_000;

export function outputSensor(session: Session, finder: PatternFinder, from: number): Sensor {
  const watchFrom = (cursor: number): OutputWatch =>
    new OutputWatch(session, new Map([[0, finder]]), cursor);
  let watch = watchFrom(from);
  let second = { endsAt: 0, matches: 0 };
  let coalescing = false;
  let storeAt = Date.now() + PROGRESS_MS;
  return {
    async look(memo): Promise<Sighting> {
      const now = Date.now();
      const spent = second.matches >= MATCHES_A_SECOND;
      if (spent && now < second.endsAt && !session.finished)
        return { is: 'no', wakeAt: second.endsAt };
      if (spent || now >= second.endsAt)
        [second, coalescing] = [{ endsAt: now + 1000, matches: 0 }, spent];
      const found = watch.ready ? await watch.step() : undefined;
      const { missed, ready: more, resumeFrom } = watch;
      watch.missed = false;
      if (found) {
        const cursor = coalescing ? Math.max(found.cursor, session.output.scanned) : found.cursor;
        if (coalescing) watch = watchFrom(cursor);
        second.matches++;
        coalescing = false;
        return { is: 'happened', match: found.match, cursor, memo: { cursor }, missed, more: true };
      }
      coalescing &&= more;
      if (resumeFrom <= memo.cursor) return { is: 'no', missed, more };
      if (now < storeAt) return { is: 'no', missed, more, wakeAt: storeAt };
      storeAt = now + PROGRESS_MS;
      return { is: 'no', missed, more, memo: { cursor: resumeFrom } };
    },
  };
}

/** The cursor of a silence that began and ended while the supervisor was away. */
function pastSilence(
  { folder, output }: Session,
  from: number,
  since: number,
  durationMs: number,
): number | undefined {
  if (from >= output.recoveredTo) return undefined;
  let count = 0;
  for (const { cursor, at } of timingMarks(folder, from)) {
    if (cursor >= output.recoveredTo || ++count > MAX_MARKS) break;
    if (cursor >= from && at - since >= durationMs) return cursor;
    since = Math.max(since, at);
  }
  return undefined;
}

/** Its token is the cursor at which the output fell silent. */
export function quietSensor(session: Session, durationMs: number, armedAt: number): Sensor {
  const { output } = session;
  let recovered = false;
  return {
    look({ cursor, token }): Sighting {
      const from = typeof token === 'number' ? token + 1 : cursor;
      const past = recovered ? undefined : pastSilence(session, from, armedAt, durationMs);
      recovered = true;
      if (past !== undefined)
        return { is: 'happened', cursor: past, memo: { token: past }, more: true };
      const wakeAt = Math.max(armedAt, output.lastOutputAt) + durationMs;
      if (session.finished) return { is: 'no' };
      if (Date.now() < wakeAt) return { is: 'no', wakeAt };
      return { is: 'holds', memo: { token: output.logs.stdout.end } };
    },
  };
}
