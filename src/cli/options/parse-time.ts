// Parses a point in time: a duration before now, a date, or a time of day.
import { InvalidArgumentError } from 'commander';
import { duration } from '../../config/values.js';

const TIME =
  /^(?:(\d{4}-\d\d-\d\d)(?:$|[T ](?=\d)))?(?:(\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** As `date +%s` prints. A shorter number is more likely a duration that lacks its unit. */
const UNIX_SECONDS = /^(?:@\d{1,11}|\d{9,11})(?:\.\d+)?$/;

function localDate(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

function parseDateAndTime(text: string, now: number): number {
  const [, date, clock, zone = ''] = TIME.exec(text) ?? [];
  if (!date && !clock) return NaN;
  // `Date.parse` would take 30 February for a day in March.
  if (date && new Date(date).toJSON()?.slice(0, 10) !== date) return NaN;
  const on = (day: string): number => Date.parse(`${day}T${clock ?? '00:00'}${zone.toUpperCase()}`);
  if (date) return on(date);
  const days = [1, 0, -1, -2].map((ahead) => on(localDate(now + ahead * 86_400_000)));
  return days.find((time) => time <= now) ?? NaN;
}

/** Returns ms since 1970. Without a zone the time is local, and without a date it is the latest such. */
export function parseTime(text: string, now = Date.now()): number {
  const ago = duration().read(text, '.');
  if (ago !== undefined) return Math.max(0, now - ago);
  const time = UNIX_SECONDS.test(text)
    ? Number(text.replace('@', '')) * 1000
    : parseDateAndTime(text, now);
  if (!Number.isNaN(time)) return Math.max(0, Math.round(time));
  throw new InvalidArgumentError(
    'It must be a duration such as 10m, or a time such as 14:30, 2026-01-31 or 2026-01-31T14:30:00Z.',
  );
}
