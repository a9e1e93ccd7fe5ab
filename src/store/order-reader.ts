// Reconstructs the order in which a session's stdout and stderr arrived.
import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { codeOf } from '../protocol/errors.js';
import type { Stream } from '../protocol/session.js';
import { ORDER_MARK_BYTES } from './order-file.js';
import { orderPath, segmentPath, segmentStarts } from './segments.js';

const MARKS_PER_READ = 512;

/** The stdout position of unmarked stderr, which is ordered after all stdout. */
const UNKNOWN = Infinity;

export type Cursors = Record<Stream, number>;

/** This stream's output up to `end` arrived before any further output of the other stream. */
export interface StreamRun {
  stream: Stream;
  end: number;
}

interface Mark {
  offset: number;
  stdout: number;
}

function openIfPresent(path: string): number | undefined {
  try {
    return openSync(path, 'r');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** Yields the last mark at or before `offset`, found by binary search, and all later marks. */
function* marksFrom(path: string, offset: number): Generator<Mark, void> {
  const fd = openIfPresent(path);
  if (fd === undefined) return;
  try {
    const block = Buffer.allocUnsafe(MARKS_PER_READ * ORDER_MARK_BYTES);
    const load = (index: number, count: number): number =>
      readSync(fd, block, 0, count * ORDER_MARK_BYTES, index * ORDER_MARK_BYTES);
    let index = 0;
    for (let past = Math.floor(fstatSync(fd).size / ORDER_MARK_BYTES); past - index > 1;) {
      const middle = (index + past) >> 1;
      load(middle, 1);
      if (block.readUInt32BE(0) <= offset) index = middle;
      else past = middle;
    }
    for (let length; (length = load(index, MARKS_PER_READ)) >= ORDER_MARK_BYTES;) {
      for (let at = 0; at + ORDER_MARK_BYTES <= length; at += ORDER_MARK_BYTES, index++)
        yield { offset: block.readUInt32BE(at), stdout: block.readDoubleBE(at + 4) };
    }
  } finally {
    closeSync(fd);
  }
}

/** Yields each span of stderr after `cursor`: its end, and the stdout cursor when it arrived. */
function* stderrSpansFrom(directory: string, cursor: number): Generator<Cursors, void> {
  const starts = segmentStarts(directory, 'stderr');
  for (const [index, start] of starts.entries()) {
    const path = segmentPath(directory, 'stderr', start);
    const end = starts[index + 1] ?? start + (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
    if (end <= cursor) continue;
    let stdout = UNKNOWN;
    for (const mark of marksFrom(orderPath(directory, start), cursor - start)) {
      const at = start + mark.offset;
      if (at >= end) break;
      if (at > Math.max(cursor, start)) yield { stdout, stderr: (cursor = at) };
      // A power cut can leave garbage in the file.
      stdout = Number.isSafeInteger(mark.stdout) ? mark.stdout : UNKNOWN;
    }
    yield { stdout, stderr: (cursor = end) };
  }
}

/** The stdout cursor when the stderr byte at `cursor` arrived. Infinity if that is unknown. */
export function stdoutCursorAt(directory: string, cursor: number): number {
  for (const { stdout } of stderrSpansFrom(directory, cursor)) return stdout;
  return UNKNOWN;
}

/**
 * Yields the runs between two pairs of cursors. While the session is running, the disk may be ahead
 * of `ends`. The runs then stop at the first output beyond `ends`, to preserve the order.
 */
export function* runsBetween(
  directory: string,
  from: Cursors,
  ends: Cursors,
  finished: boolean,
): Generator<StreamRun, void> {
  const at = { ...from };
  function* runTo(stream: Stream, end: number): Generator<StreamRun, void> {
    end = Math.min(end, ends[stream]);
    if (end > at[stream]) yield { stream, end: (at[stream] = end) };
  }
  for (const { stdout, stderr } of stderrSpansFrom(directory, from.stderr)) {
    yield* runTo('stdout', stdout);
    if (!finished && stdout > ends.stdout && stdout !== UNKNOWN) return;
    yield* runTo('stderr', stderr);
    if (!finished && stderr > ends.stderr) return;
  }
  yield* runTo('stdout', ends.stdout);
  yield* runTo('stderr', ends.stderr);
}
