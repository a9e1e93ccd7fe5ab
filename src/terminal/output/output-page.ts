// Builds a page of `terminal.read` from one stream of output, whether that is a local log or a
// replica.
import type { Parsed, Result } from '../../protocol/methods.js';
import type { Range } from '../../protocol/session.js';
import type { LogReader } from '../../store/log-reader.js';
import type { Resize } from '../../store/timing-reader.js';
import type { TimeMark } from '../../store/timing-search.js';
import { LOOK_AHEAD_BYTES, textPage, type TextPage } from '../../vt/text/text-page.js';
import { NEVER } from '../../vt/text/text-row.js';
import { isContinuation } from '../../vt/text/utf8.js';
import { PageTimes } from './page-times.js';

export type PageParams = Pick<Parsed<'terminal.read'>, 'cursor' | 'format' | 'tailLines'>;
export type Page = Omit<Result<'terminal.read'>, 'session'>;
export type ReadableLog = Pick<LogReader, 'end' | 'retainedFrom' | 'read'>;

export interface PageSource {
  log: ReadableLog;
  /** No more output will come. */
  finished: boolean;
  /** Lines that were redrawn after this cursor are likely to be redrawn again. */
  recentFrom?: number;
  /** The terminal's sizes during a range of the output. Absent with pipes. */
  sizesIn?(range: Range): Resize[];
  /** If this is present, pages have times. */
  timesIn?(range: Range): TimeMark[];
}

const LF = 0x0a;

/** Where the last `lines` lines begin, or as many of them as fit in a page. */
export function tailStart(
  log: ReadableLog,
  cursor: number,
  lines: number,
  maxBytes: number,
): number {
  const { start, data } = log.read(Math.max(cursor, log.end - maxBytes), maxBytes);
  let at = data.length;
  for (let found; lines > 0 && at > 1 && (found = data.lastIndexOf(LF, at - 2)) >= 0; lines--) {
    at = found + 1;
  }
  if (lines === 0) return start + at;
  const cutByPage = start > Math.max(cursor, log.retainedFrom);
  return cutByPage ? start + (at < data.length ? at : 0) : cursor;
}

/** A view of the output as if it ended at `end`. */
export function upTo(source: PageSource, end = Infinity): PageSource {
  const { log } = source;
  if (end >= log.end) return source;
  const read: ReadableLog['read'] = (cursor, size) => {
    const { start, data } = log.read(cursor, Math.max(0, Math.min(size, end - cursor)));
    return { start: Math.min(start, end), data: data.subarray(0, Math.max(0, end - start)) };
  };
  const retainedFrom = Math.min(log.retainedFrom, end);
  return { ...source, finished: false, log: { end, retainedFrom, read } };
}

/**
 * Renders text from a cursor. `atCharacterStart` means that the cursor is known not to split a
 * character.
 */
export function textFrom(
  { log, finished, recentFrom, sizesIn }: PageSource,
  cursor: number,
  maxBytes: number,
  atCharacterStart: boolean,
): TextPage & { start: number; gap?: Range } {
  // A UTF-8 character has at most three continuation bytes.
  const first = log.read(cursor, 3);
  let { start } = first;
  const evicted = start > cursor;
  if (evicted || !atCharacterStart) {
    const firstWhole = first.data.findIndex((byte) => !isContinuation(byte));
    start += firstWhole < 0 ? first.data.length : firstWhole;
  }
  const read = (size: number): Uint8Array => {
    const page = log.read(start, size);
    // The output has been evicted meanwhile, which the next read reports as a gap.
    return page.start === start ? page.data : new Uint8Array();
  };
  const source = {
    read,
    finished,
    available: log.end - start,
    sizes: sizesIn?.({ start, end: start + maxBytes + LOOK_AHEAD_BYTES }),
    recentFrom: recentFrom === undefined ? undefined : recentFrom - start,
  };
  const gap = evicted ? { start: cursor, end: start } : undefined;
  return { ...textPage(source, maxBytes), start, gap };
}

type TextFrom = ReturnType<typeof textFrom>;

/** Splits a page's text into pieces that each end at a known cursor. The last piece comes first. */
export function piecesOf(page: TextFrom, skippedLines = 0): { text: string; end: number }[] {
  const pieces = page.length > 0 ? [{ text: '', end: page.start + page.length }] : [];
  for (const { text, cut } of page.lines().slice(skippedLines).reverse()) {
    const piece = pieces.at(-1);
    if (!piece) break;
    piece.text = text + piece.text;
    if (cut > 0 && page.start + cut < piece.end) pieces.push({ text: '', end: page.start + cut });
  }
  return pieces;
}

export function partialTime({ log, timesIn }: PageSource, partial: string): number | undefined {
  return partial ? timesIn?.({ start: log.end - 1, end: log.end }).at(-1)?.at : undefined;
}

function timesOfText(
  source: PageSource,
  page: TextFrom,
  skippedLines = 0,
): Partial<Page> | undefined {
  const marks = source.timesIn?.({ start: page.start, end: page.start + page.length });
  if (!marks) return undefined;
  const times = new PageTimes();
  for (const { text, end } of piecesOf(page, skippedLines).reverse())
    times.addText(marks, end, Buffer.byteLength(text));
  return { times: times.list, partialAt: partialTime(source, page.partial) };
}

/**
 * The last `count` lines of text after `floor`. Overwritten frames are lines of output but not of
 * text, so this may have to read further back.
 */
function lastLines(source: PageSource, floor: number, count: number, maxBytes: number): Page {
  const { log } = source;
  let cursor = tailStart(log, floor, count, maxBytes);
  let page = textFrom(source, cursor, maxBytes, cursor === floor);
  let lines = page.lines();
  const wanted = (): number => count - (page.partial ? page.partial.split('\n').length : 0);
  const length = (): number => Buffer.byteLength(page.text + page.partial);
  const hasEnough = (): boolean => {
    if (length() > maxBytes || !(page.redrawn || page.lost)) return true;
    // A line's `cut` is an offset from which it renders the same, whatever came before the page.
    const { cut = page.length } = lines[Math.max(0, lines.length - wanted())] ?? {};
    return !page.lost && lines.length > wanted() && cut > 0;
  };
  for (let size = Math.max(log.end - cursor, 512); size < LOOK_AHEAD_BYTES;) {
    if (hasEnough() || page.start <= Math.max(floor, log.retainedFrom)) break;
    size = Math.min(size * 8, LOOK_AHEAD_BYTES);
    cursor = tailStart(log, floor, Infinity, size);
    const longer = textFrom(source, cursor, size + 1, cursor === floor);
    if (!longer.atEnd) break;
    lines = (page = longer).lines();
  }
  // Drop lines from the top until the rest is within both `count` and `maxBytes`.
  let { start } = page;
  let skipped = 0;
  for (let size = length(); page.atEnd && skipped < lines.length; skipped++) {
    const tooLong = size > maxBytes && skipped < lines.length - 1;
    if (!tooLong && lines.length - skipped <= wanted()) break;
    size -= Buffer.byteLength(lines[skipped]?.text ?? '');
    const { cut = page.length } = lines[skipped + 1] ?? {};
    if (cut !== NEVER && cut <= page.length) start = page.start + cut;
  }
  const text = lines.slice(skipped).reduce((all, line) => all + line.text, '');
  const gap = skipped > 0 ? undefined : page.gap;
  const range = { start, end: page.start + page.length };
  return { text, partial: page.partial, range, gap, ...timesOfText(source, page, skipped) };
}

export function readPage(
  source: PageSource,
  { cursor, format, tailLines }: PageParams,
  maxBytes: number,
): Page {
  const { log } = source;
  if (format === 'raw') {
    if (tailLines) cursor = tailStart(log, cursor, tailLines, maxBytes);
    const { start, data } = log.read(cursor, maxBytes);
    const gap = start > cursor ? { start: cursor, end: start } : undefined;
    const range = { start, end: start + data.length };
    if (!source.timesIn) return { data, range, gap };
    const times = new PageTimes();
    times.addRaw(source.timesIn(range), range);
    return { data, range, gap, times: times.list };
  }
  if (tailLines) return lastLines(source, cursor, tailLines, maxBytes);
  const page = textFrom(source, cursor, maxBytes, true);
  const { text, partial, start, length, gap } = page;
  return {
    text,
    partial,
    range: { start, end: start + length },
    gap,
    ...timesOfText(source, page),
  };
}
