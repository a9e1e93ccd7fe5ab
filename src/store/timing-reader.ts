// Reads the marks of a stream's timing files.
import type { Range, Stream } from '../protocol/session.js';
import { readIfPresent } from '../system/files.js';
import { segmentStarts, timingPath } from './segments.js';
import { MARK_BYTES, type Size } from './timing-file.js';

export interface TimingMark extends Size {
  /**
   * Strictly increasing: the segment's start plus the mark's index. A segment has fewer marks than
   * bytes, so serials of different segments never collide.
   */
  serial: number;
  cursor: number;
  at: number;
}

/** Yields all marks of the segment that contains `from`, and of later segments. */
export function* timingMarks(
  directory: string,
  from: number,
  stream: Stream = 'stdout',
): Generator<TimingMark, void> {
  const starts = segmentStarts(directory, stream);
  // A resize at a segment's very end is marked in that segment.
  const first = starts.findLastIndex((start) => start < from);
  for (const start of starts.length > 0 ? starts.slice(Math.max(0, first)) : [0]) {
    const file = readIfPresent(timingPath(directory, stream, start)) ?? Buffer.alloc(0);
    for (let at = 0; at + MARK_BYTES <= file.length; at += MARK_BYTES) {
      yield {
        serial: start + at / MARK_BYTES,
        cursor: start + file.readUInt32BE(at),
        at: file.readDoubleBE(at + 4),
        rows: file.readUInt16BE(at + 12),
        cols: file.readUInt16BE(at + 14),
      };
    }
  }
}

/** From `cursor` on, the terminal had this size. */
export interface Resize extends Size {
  cursor: number;
}

/** Returns the size at `start` and each resize before `end`. Cursors are relative to `start`. */
export function sizesIn(directory: string, { start, end }: Range, sizeNow: Size): Resize[] {
  const sizes: Resize[] = [];
  for (const { cursor, rows, cols } of timingMarks(directory, start)) {
    const last = sizes.at(-1);
    if (last && cursor >= end) break;
    if (last?.rows === rows && last.cols === cols) continue;
    if (cursor <= start) sizes.length = 0;
    sizes.push({ cursor: Math.max(0, cursor - start), rows, cols });
  }
  return sizes.length > 0 ? sizes : [{ ...sizeNow, cursor: 0 }];
}

export function sameSize(one: Size, other: Size): boolean {
  return one.rows === other.rows && one.cols === other.cols;
}

/** When the byte at a cursor was printed. */
export function printedAt(directory: string, cursor: number): number | undefined {
  let time: number | undefined;
  for (const mark of timingMarks(directory, cursor)) {
    if (mark.cursor > cursor) break;
    time = mark.at;
  }
  return time;
}
