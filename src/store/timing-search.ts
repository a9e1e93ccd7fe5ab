// Converts between cursors and times by binary search in a stream's timing files, which may each
// hold megabytes of marks.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { codeOf } from '../protocol/errors.js';
import type { Range, Stream } from '../protocol/session.js';
import { segmentStarts, timingPath } from './segments.js';
import { MARK_BYTES } from './timing-file.js';

/** The output from `cursor` on was printed at `at`. */
export interface TimeMark {
  cursor: number;
  at: number;
}

interface MarkFile {
  count: number;
  read(from: number, to: number): TimeMark[];
}

/** Returns how many of `count` sorted items pass the test. */
export function countWhile(count: number, test: (index: number) => boolean): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function marksWhile(file: MarkFile, test: (mark: TimeMark) => boolean): number {
  return countWhile(file.count, (index) => file.read(index, index + 1).some(test));
}

/** A segment that has no timing file, or has just been evicted, has no marks. */
function withMarks<T>(path: string, start: number, use: (file: MarkFile) => T): T {
  let fd: number;
  try {
    fd = openSync(path, 'r');
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    return use({ count: 0, read: () => [] });
  }
  const read: MarkFile['read'] = (from, to) => {
    const bytes = Buffer.allocUnsafe(Math.max(0, to - from) * MARK_BYTES);
    const length = Math.floor(readSync(fd, bytes, 0, bytes.length, from * MARK_BYTES) / MARK_BYTES);
    return Array.from({ length }, (_, index) => ({
      cursor: start + bytes.readUInt32BE(index * MARK_BYTES),
      at: bytes.readDoubleBE(index * MARK_BYTES + 4),
    }));
  };
  try {
    return use({ count: Math.floor(fstatSync(fd).size / MARK_BYTES), read });
  } finally {
    closeSync(fd);
  }
}

/** Returns the marks that apply to the range, in order. The first may be before its start. */
export function timesIn(directory: string, stream: Stream, { start, end }: Range): TimeMark[] {
  const starts = segmentStarts(directory, stream);
  return starts
    .filter((first, index) => first < end && (starts[index + 1] ?? Infinity) > start)
    .flatMap((first) =>
      withMarks(timingPath(directory, stream, first), first, (file) =>
        file.read(
          Math.max(0, marksWhile(file, ({ cursor }) => cursor <= start) - 1),
          marksWhile(file, ({ cursor }) => cursor < end),
        ),
      ),
    );
}

/**
 * Finds a time in the output. `before` is the cursor of the last mark that is earlier, and `since`
 * is where the output from that time on starts. Either is absent if there is no such mark.
 */
export function findTime(
  directory: string,
  stream: Stream,
  time: number,
): { before?: number; since?: number } {
  let since: number | undefined;
  for (const first of segmentStarts(directory, stream).reverse()) {
    const before = withMarks(timingPath(directory, stream, first), first, (file) => {
      const earlier = marksWhile(file, ({ at }) => at < time);
      since = earlier === 0 ? first : (file.read(earlier, earlier + 1)[0]?.cursor ?? since);
      return earlier === 0 ? undefined : file.read(earlier - 1, earlier)[0]?.cursor;
    });
    if (before !== undefined) return { before, since };
  }
  return { since };
}
