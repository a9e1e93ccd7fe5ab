// Reads the order in which a session's stdout and stderr came.
import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { codeOf } from '../protocol/errors.js';
import type { Stream } from '../protocol/session.js';
import { ORDER_MARK_BYTES } from './order-file.js';
import { orderPath, segmentPath, segmentStarts } from './segments.js';

const MARKS_AT_ONCE = 512;

/** Of stderr that has no mark: it follows all the stdout that there is. */
const UNKNOWN = Infinity;

export type Cursors = Record<Stream, number>;

/** A stream's output up to `end` came before any more of the other's. */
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

/** The last mark that is not past the offset, and those after it. */
function* marksFrom(path: string, offset: number): Generator<Mark, void> {
  const fd = openIfPresent(path);
  if (fd === undefined) return;
  try {
    const block = Buffer.allocUnsafe(MARKS_AT_ONCE * ORDER_MARK_BYTES);
    const load = (index: number, count: number): number =>
      readSync(fd, block, 0, count * ORDER_MARK_BYTES, index * ORDER_MARK_BYTES);
    let index = 0;
    for (let past = Math.floor(fstatSync(fd).size / ORDER_MARK_BYTES); past - index > 1;) {
      const middle = (index + past) >> 1;
      load(middle, 1);
      if (block.readUInt32BE(0) <= offset) index = middle;
      else past = middle;
    }
    for (let length; (length = load(index, MARKS_AT_ONCE)) >= ORDER_MARK_BYTES;) {
      for (let at = 0; at + ORDER_MARK_BYTES <= length; at += ORDER_MARK_BYTES, index++)
        yield { offset: block.readUInt32BE(at), stdout: block.readDoubleBE(at + 4) };
    }
  } finally {
    closeSync(fd);
  }
}

/** The stretches of stderr on the disk past a cursor: where each ends, and how much stdout came before. */
function* stretchesFrom(directory: string, cursor: number): Generator<Cursors, void> {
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
      // A power cut can leave any bytes in a file.
      stdout = Number.isSafeInteger(mark.stdout) ? mark.stdout : UNKNOWN;
    }
    yield { stdout, stderr: (cursor = end) };
  }
}

/**
 * The runs from one pair of cursors to another. The disk may be ahead of `ends` while the session runs,
 * and then they stop at the first output that `ends` lacks.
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
  for (const { stdout, stderr } of stretchesFrom(directory, from.stderr)) {
    yield* runTo('stdout', stdout);
    if (!finished && stdout > ends.stdout && stdout !== UNKNOWN) return;
    yield* runTo('stderr', stderr);
    if (!finished && stderr > ends.stderr) return;
  }
  yield* runTo('stdout', ends.stdout);
  yield* runTo('stderr', ends.stderr);
}
