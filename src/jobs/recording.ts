// The job behind `terminal.recording`: builds one page of an asciicast v2 file from the output and
// its timing marks.
import type { Range } from '../protocol/session.js';
import type { Size } from '../store/timing-file.js';
import { sameSize, timingMarks, type TimingMark } from '../store/timing-reader.js';
import { settledLength } from '../vt/parser/escape-parser.js';
import { wholeCharactersEnd } from '../vt/text/utf8.js';
import { ViewerFilter } from '../vt/parser/viewer-filter.js';
import { openStream, type StoredStream } from './stored-stream.js';

/** Where a page begins, with the state carried over from the previous page. */
export interface RecordingPosition extends Size {
  cursor: number;
  /** The serial of the last timing mark that was applied. */
  serial: number;
  /** The time at which the recording starts. */
  origin: number;
  /** The time of the last event. */
  at: number;
}

interface RecordingJob {
  source: StoredStream;
  /** Where to resume. Absent for the first page. */
  place?: RecordingPosition;
  session: Size & { title: string; createdAt: number; pty: boolean };
  /** The limit on the page's size once it is encoded in a JSON reply. */
  maxBytes: number;
}

interface RecordingPage {
  recording: string;
  next?: RecordingPosition;
  gap?: Range;
}

/**
 * A byte grows to at most seven when JSON-escaped twice, so with this ratio an event always fits.
 */
const PAGE_BYTES_PER_EVENT_BYTE = 16;
const EVENT_BYTES = 32 << 10;

function firstPosition({ source, session }: RecordingJob, cursor: number): RecordingPosition {
  let firstMark: TimingMark | undefined;
  for (const mark of timingMarks(source.directory, cursor)) {
    if (firstMark && mark.cursor > cursor) break;
    firstMark = mark;
  }
  const { rows, cols, serial = -1, at = session.createdAt } = { ...session, ...firstMark };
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
  const requested = job.place?.cursor ?? 0;
  const { start } = log.read(requested, 1);
  const place = job.place ? { ...job.place, cursor: start } : firstPosition(job, start);
  const page: RecordingPage = {
    recording: '',
    gap: start > requested ? { start: requested, end: start } : undefined,
  };
  let remainingBytes = maxBytes / 2;
  const add = (value: object): void => {
    const line = `${JSON.stringify(value)}\n`;
    page.recording += line;
    remainingBytes -= Buffer.byteLength(JSON.stringify(line));
  };
  const event = (code: 'o' | 'r', data: string): void =>
    add([Math.max(0, place.at - place.origin) / 1000, code, data]);
  const eventBytes = Math.max(
    16,
    Math.min(EVENT_BYTES, Math.floor(maxBytes / PAGE_BYTES_PER_EVENT_BYTE)),
  );

  /** Returns false if the page is full. A character or sequence that `end` splits is deferred. */
  const emitOutputUpTo = (end: number): boolean => {
    while (place.cursor < end && remainingBytes > 0) {
      const { start, data } = log.read(place.cursor, Math.min(eventBytes, end - place.cursor));
      const overlong = data.length === eventBytes;
      const length = settledLength(data) || (overlong ? wholeCharactersEnd(data, data.length) : 0);
      place.cursor = start + length;
      if (length === 0) return true;
      const bytes = data.subarray(0, length);
      const filter = new ViewerFilter();
      const filtered = Buffer.from(filter.push(bytes)).toString();
      const text = filter.heldBytes > 0 ? bytes.toString() : filtered;
      if (text) event('o', session.pty ? text : text.replaceAll('\n', '\r\n'));
    }
    return remainingBytes > 0;
  };

  if (!job.place) add(header(job, place));
  for (const mark of timingMarks(source.directory, place.cursor)) {
    if (mark.cursor > source.end) break;
    if (mark.serial <= place.serial) continue;
    if (!emitOutputUpTo(mark.cursor)) return { ...page, next: place };
    // The clock may have been set back.
    Object.assign(place, { serial: mark.serial, at: Math.max(place.at, mark.at) });
    if (sameSize(mark, place)) continue;
    Object.assign(place, { rows: mark.rows, cols: mark.cols });
    event('r', `${mark.cols}x${mark.rows}`);
  }
  const isComplete = emitOutputUpTo(source.end) || place.cursor >= source.end;
  return isComplete ? page : { ...page, next: place };
}
