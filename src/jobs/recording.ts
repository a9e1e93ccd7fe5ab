// The job behind `terminal.recording`: builds one page of an asciicast v2 file from the output and
// its timing marks.
import { STREAMS, type Range, type Stream } from '../protocol/session.js';
import { runsBetween, type Cursors } from '../store/order-reader.js';
import type { Size } from '../store/timing-file.js';
import { sameSize, timingMarks, type TimingMark } from '../store/timing-reader.js';
import { settledLength } from '../vt/parser/escape-parser.js';
import { wholeCharactersEnd } from '../vt/text/utf8.js';
import { ViewerFilter } from '../vt/parser/viewer-filter.js';
import { byStream } from './output-lines.js';
import { openStream, type StoredOutput } from './stored-stream.js';

/** Where a page begins, with the state carried over from the previous page. */
export interface RecordingPosition extends Size {
  cursors: Cursors;
  /** The serial of the last timing mark that was applied. */
  serial: number;
  /** The time at which the recording starts. */
  origin: number;
  /** The time of the last event. */
  at: number;
}

interface RecordingJob {
  source: StoredOutput;
  /** The bounds of the whole recording. It has no stderr if that ends at 0. */
  from: Cursors;
  end: Cursors;
  /** Where to resume. Absent for the first page. */
  place?: RecordingPosition;
  session: Size & { title: string; createdAt: number; pty: boolean };
  /** The limit on the page's size once it is encoded in a JSON reply. */
  maxBytes: number;
}

interface RecordingPage {
  recording: string;
  next?: RecordingPosition;
  gaps: Record<Stream, Range | undefined>;
}

/**
 * A byte grows to at most seven when JSON-escaped twice, so with this ratio an event always fits.
 */
const PAGE_BYTES_PER_EVENT_BYTE = 16;
const EVENT_BYTES = 32 << 10;

/** The mark that applies at `cursor`, or else the first one after it. */
function markAt(directory: string, stream: Stream, cursor: number): TimingMark | undefined {
  let found: TimingMark | undefined;
  for (const mark of timingMarks(directory, cursor, stream)) {
    if (found && mark.cursor > cursor) break;
    found = mark;
  }
  return found;
}

function firstPosition(
  { source, end, session }: RecordingJob,
  cursors: Cursors,
): RecordingPosition {
  const { directory } = source.stdout;
  const stdout = markAt(directory, 'stdout', cursors.stdout);
  const stderr = end.stderr > 0 ? markAt(directory, 'stderr', cursors.stderr) : undefined;
  const { rows, cols, serial = -1, at: stdoutAt = stderr?.at } = { ...session, ...stdout };
  const at = Math.min(stdoutAt ?? session.createdAt, stderr?.at ?? Infinity);
  const origin = cursors.stdout + cursors.stderr === 0 ? session.createdAt : at;
  return { cursors, rows, cols, serial, at, origin };
}

function header({ session }: RecordingJob, { rows, cols, origin }: RecordingPosition): object {
  const timestamp = Math.floor(origin / 1000);
  const env = { TERM: 'xterm-256color' };
  return { version: 2, width: cols, height: rows, timestamp, title: session.title, env };
}

export function recordingPage(job: RecordingJob): RecordingPage {
  const { source, end, session, maxBytes } = job;
  const { directory } = source.stdout;
  const logs = byStream((stream) => openStream(source[stream]));
  const requested = job.place?.cursors ?? job.from;
  const cursors = byStream((stream) =>
    Math.min(logs[stream].read(requested[stream], 1).start, end[stream]),
  );
  const place = job.place ? { ...job.place, cursors } : firstPosition(job, cursors);
  const page: RecordingPage = {
    recording: '',
    gaps: byStream((stream) =>
      cursors[stream] > requested[stream]
        ? { start: requested[stream], end: cursors[stream] }
        : undefined,
    ),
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

  /** Returns false if the page is full. A character or sequence that `until` splits is deferred. */
  const emitOutputUpTo = (stream: Stream, until: number): boolean => {
    while (cursors[stream] < until && remainingBytes > 0) {
      const size = Math.min(eventBytes, until - cursors[stream]);
      const { start, data } = logs[stream].read(cursors[stream], size);
      const overlong = data.length === eventBytes;
      const length = settledLength(data) || (overlong ? wholeCharactersEnd(data, data.length) : 0);
      cursors[stream] = start + length;
      if (length === 0) return true;
      const bytes = data.subarray(0, length);
      const filter = new ViewerFilter();
      const filtered = Buffer.from(filter.push(bytes)).toString();
      const text = filter.heldBytes > 0 ? bytes.toString() : filtered;
      if (text) event('o', session.pty ? text : text.replaceAll('\n', '\r\n'));
    }
    return remainingBytes > 0;
  };

  const marks = byStream((stream) => timingMarks(directory, cursors[stream], stream));
  const nextMarks = byStream((stream) => marks[stream].next().value);
  /** Like `emitOutputUpTo`, but also applies the timing marks up to `lastMark`. */
  const playUpTo = (stream: Stream, until: number, lastMark: number): boolean => {
    for (let mark; (mark = nextMarks[stream]) && mark.cursor <= lastMark;) {
      nextMarks[stream] = marks[stream].next().value;
      if (stream === 'stdout' && mark.serial <= place.serial) continue;
      if (!emitOutputUpTo(stream, mark.cursor)) return false;
      // The clock may have been set back.
      place.at = Math.max(place.at, mark.at);
      if (stream === 'stderr') continue;
      place.serial = mark.serial;
      if (sameSize(mark, place)) continue;
      Object.assign(place, { rows: mark.rows, cols: mark.cols });
      event('r', `${mark.cols}x${mark.rows}`);
    }
    return emitOutputUpTo(stream, until);
  };
  const playAll = (): boolean => {
    // A mark at the very end can be a resize. At the end of a run, it is that of the next run.
    if (end.stderr === 0) return playUpTo('stdout', end.stdout, end.stdout);
    // The mark of stdout's first byte would otherwise not be applied after earlier stderr.
    if (!job.place) place.serial = -1;
    for (const run of runsBetween(directory, cursors, end, true))
      if (!playUpTo(run.stream, run.end, run.end - 1)) return false;
    return true;
  };

  if (!job.place) add(header(job, place));
  const isComplete = playAll() || STREAMS.every((stream) => cursors[stream] >= end[stream]);
  return isComplete ? page : { ...page, next: place };
}
