// Cuts the page of `terminal.read` from a stream of output, wherever that is kept.
import type { Parsed, Result } from '../protocol/methods.js';
import type { LogReader } from '../store/log-reader.js';
import { textPage } from '../terminal/text-page.js';
import { isContinuation } from '../terminal/utf8.js';

type Read = Parsed<'terminal.read'>;
export type Page = Omit<Result<'terminal.read'>, 'session'>;
export type Readable = Pick<LogReader, 'end' | 'retainedFrom' | 'read'>;

const LF = 0x0a;

/** Where the last `lines` lines begin, or as many of them as fit in a page. */
function tailStart(log: Readable, cursor: number, lines: number, maxBytes: number): number {
  const { start, data } = log.read(Math.max(cursor, log.end - maxBytes), maxBytes);
  let at = data.length;
  for (let found; lines > 0 && at > 1 && (found = data.lastIndexOf(LF, at - 2)) >= 0; lines--) {
    at = found + 1;
  }
  if (lines === 0) return start + at;
  const cutByPage = start > Math.max(cursor, log.retainedFrom);
  return cutByPage ? start + (at < data.length ? at : 0) : cursor;
}

export function readPage(log: Readable, finished: boolean, params: Read, maxBytes: number): Page {
  const { tailLines } = params;
  const cursor = tailLines ? tailStart(log, params.cursor, tailLines, maxBytes) : params.cursor;
  let { start, data } = log.read(cursor, maxBytes);
  const evicted = start > cursor;
  if (params.format === 'text' && (evicted || cursor !== params.cursor)) {
    // This start was not a page's end, so it may be inside a character.
    const whole = log.read(start, 3).data.findIndex((byte) => !isContinuation(byte));
    if (whole !== 0)
      ({ start, data } = log.read(Math.min(log.end, start + (whole < 0 ? 3 : whole)), maxBytes));
  }
  const gap = evicted ? { start: cursor, end: start } : undefined;
  if (params.format === 'raw') return { data, range: { start, end: start + data.length }, gap };
  const source = {
    read: (size: number) => (size === maxBytes ? data : log.read(start, size).data),
    available: log.end - start,
    finished,
  };
  const { text, partial, length } = textPage(source, maxBytes);
  return { text, partial, range: { start, end: start + length }, gap };
}
