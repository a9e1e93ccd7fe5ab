// `terminal.recording`: one page of an asciicast v2 file, from the output and its timing.
import type { Range } from '../protocol/session.js';
import type { Size } from '../store/timing-file.js';
import { sameSize, timingMarks, type TimingMark } from '../store/timing-reader.js';
import { settledLength } from '../vt/parser/escape-parser.js';
import { wholeCharactersEnd } from '../vt/text/utf8.js';
import { ViewerFilter } from '../vt/parser/viewer-filter.js';
import { openStream, type StoredStream } from './stored-stream.js';

/** Where a page begins, and what the pages before it have settled. */
export interface RecordingPosition extends Size {
  cursor: number;
  /** The last timing mark that has had its effect. */
  serial: number;
  /** The recording's start, and the time of its last event. */
  origin: number;
  at: number;
}

interface RecordingJob {
  source: StoredStream;
  /** Absent for the first page. */
  place?: RecordingPosition;
  session: Size & { title: string; createdAt: number; pty: boolean };
  /** Of the text once it is in a JSON reply. */
  maxBytes: number;
}

interface RecordingPage {
  recording: string;
  next?: RecordingPosition;
  gap?: Range;
}

/** A byte takes at most seven once it has been escaped twice, so an event always fits in a page. */
const EXPANSION = 16;
const EVENT_BYTES = 32 << 10;

function firstPlace({ source, session }: RecordingJob, cursor: number): RecordingPosition {
  let opening: TimingMark | undefined;
  for (const mark of timingMarks(source.directory, cursor)) {
    if (opening && mark.cursor > cursor) break;
    opening = mark;
  }
  const { rows, cols, serial = -1, at = session.createdAt } = { ...session, ...opening };
  return { cursor, rows, cols, serial, at, origin: cursor === 0 ? session.createdAt : at };
}

function header({ session }: RecordingJob, { rows, cols, origin }: RecordingPosition): object {
  const timestamp = Math.floor(origin / 1000);
  const env = { TERM: 'xterm-256color' };
  return { version: 2, width: cols, height: rows, timestamp, title: session.title, env };
}

export function recordingPage(job: RecordingJob): RecordingPage {
  const { source, session, maxBytes } = job;
  const log = openStream(source);
  const asked = job.place?.cursor ?? 0;
  const { start } = log.read(asked, 1);
  const place = job.place ? { ...job.place, cursor: start } : firstPlace(job, start);
  const page: RecordingPage = {
    recording: '',
    gap: start > asked ? { start: asked, end: start } : undefined,
  };
  let room = maxBytes / 2;
  const add = (value: object): void => {
    const line = `${JSON.stringify(value)}\n`;
    page.recording += line;
    room -= Buffer.byteLength(JSON.stringify(line));
  };
  const event = (code: 'o' | 'r', data: string): void =>
    add([Math.max(0, place.at - place.origin) / 1000, code, data]);
  const eventBytes = Math.max(16, Math.min(EVENT_BYTES, Math.floor(maxBytes / EXPANSION)));

  /** A character or sequence that `end` cuts is left for the next event. Gives false when full. */
  const printUpTo = (end: number): boolean => {
    while (place.cursor < end && room > 0) {
      const { start, data } = log.read(place.cursor, Math.min(eventBytes, end - place.cursor));
      const overlong = data.length === eventBytes;
      const length = settledLength(data) || (overlong ? wholeCharactersEnd(data, data.length) : 0);
      place.cursor = start + length;
      if (length === 0) return true;
      const bytes = data.subarray(0, length);
      const filter = new ViewerFilter();
      const shown = Buffer.from(filter.push(bytes)).toString();
      const text = filter.heldBytes > 0 ? bytes.toString() : shown;
      if (text) event('o', session.pty ? text : text.replaceAll('\n', '\r\n'));
    }
    return room > 0;
  };

  if (!job.place) add(header(job, place));
  for (const mark of timingMarks(source.directory, place.cursor)) {
    if (mark.cursor > source.end) break;
    if (mark.serial <= place.serial) continue;
    if (!printUpTo(mark.cursor)) return { ...page, next: place };
    // The clock may have been set back.
    Object.assign(place, { serial: mark.serial, at: Math.max(place.at, mark.at) });
    if (sameSize(mark, place)) continue;
    Object.assign(place, { rows: mark.rows, cols: mark.cols });
    event('r', `${mark.cols}x${mark.rows}`);
  }
  const whole = printUpTo(source.end) || place.cursor >= source.end;
  return whole ? page : { ...page, next: place };
}
