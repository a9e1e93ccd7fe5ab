// Renders a range of output as text within a size limit. If it is too long, keeps the head and
// tail.
import type { Range } from '../../protocol/session.js';
import type { Resize } from '../size.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import { settledLength } from '../parser/escape-parser.js';
import { CutPoints } from './line-list.js';
import { LineRenderer, textOf } from './line-renderer.js';
import { FRAME_BYTES } from './text-page.js';
import { NEVER, type TextLine } from './text-row.js';
import { isContinuation, wholeCharactersEnd } from './utf8.js';

const LF = 0x0a;

/**
 * The most output rendered from each end. Only heavy redrawing gets this far without filling the
 * text.
 */
const MAX_RENDERED_BYTES = 64 << 20;
const CHUNK_BYTES = 16 << 10;

/** Measured in cells and rows touched. Real programs stay below two per byte. */
const MAX_WORK = 2 * MAX_RENDERED_BYTES;

/** How far from the end to search for the start of an unfinished sequence. */
const LOOK_BACK_BYTES = 4096;

interface Excerpt {
  text: string;
  /** Output that was omitted to fit, or that has been evicted. */
  omitted?: Range;
  end: number;
}

export interface ExcerptSource {
  log: {
    readonly retainedFrom: number;
    /** `start` is later than `cursor` if that output has been evicted. */
    read(cursor: number, maxBytes: number): { start: number; data: Buffer };
  };
  /** Returns the terminal's sizes within a range. Absent with pipes. */
  sizesIn?(range: Range): Resize[];
}

/** Rendered lines, whose cursors are relative to `start`. */
interface RenderedPart {
  start: number;
  lines: TextLine[];
}

function read({ log }: ExcerptSource, from: number, to: number): Buffer {
  const page = from < to ? log.read(from, to - from) : undefined;
  return page?.start === from ? page.data : Buffer.alloc(0);
}

/**
 * Returns the cursor that it reached. With `keep`, only that much of the text's end is retained.
 */
async function feed(
  source: ExcerptSource,
  renderer: LineRenderer,
  { start, end }: Range,
  keep?: number,
): Promise<number> {
  let at = start;
  while (at < end && !renderer.full) {
    if (at > start) await yieldIfBusy();
    const bytes = read(source, at, Math.min(end, at + CHUNK_BYTES));
    const length = at + bytes.length < end ? wholeCharactersEnd(bytes, bytes.length) : bytes.length;
    if (length === 0) break;
    renderer.push(bytes.subarray(0, length));
    if (keep !== undefined) renderer.screen.sealed.keepLast(keep);
    at += length;
  }
  return at;
}

/** Returns the offset of the first line start in `bytes`, or else of the first whole character. */
function firstBoundary(bytes: Buffer): number {
  const whole = bytes.findIndex((byte) => !isContinuation(byte));
  return bytes.subarray(0, -1).indexOf(LF) + 1 || (whole < 0 ? bytes.length : whole);
}

/** Renders the end of the range, starting further back until the text fills `maxBytes`. */
async function renderTail(
  source: ExcerptSource,
  range: Range,
  maxBytes: number,
): Promise<RenderedPart> {
  const { end } = range;
  let tail: RenderedPart = { start: end, lines: [] };
  for (let size = maxBytes; ; size = Math.min(size * 8, MAX_RENDERED_BYTES)) {
    const floor = Math.min(end, Math.max(range.start, source.log.retainedFrom));
    let start = Math.max(floor, end - size);
    const last = start === floor || size >= MAX_RENDERED_BYTES;
    if (start !== range.start)
      start += firstBoundary(read(source, start, Math.min(end, start + maxBytes)));
    const renderer = new LineRenderer(Infinity, source.sizesIn?.({ start, end }), MAX_WORK);
    const reached = await feed(source, renderer, { start, end }, maxBytes + 1);
    if (reached < end || renderer.full) return tail;
    const { lines } = renderer.render();
    tail = { start, lines };
    // The first lines may be the remains of a frame, but then they fall outside the budget.
    const length = lines.reduce((sum, { text }) => sum + Buffer.byteLength(text) + 1, 0);
    if (last || length > maxBytes * 0.75) return tail;
  }
}

/** How many of the lines fit. */
function countWithin(lines: TextLine[], budget: number): number {
  const index = lines.findIndex(({ text }) => (budget -= Buffer.byteLength(text) + 1) < 0);
  return index < 0 ? lines.length : index;
}

/**
 * Fits part of one long line. Cursor moves can expand the text, so the input is halved as needed.
 */
function fitLongLine(
  budget: number,
  take: (bytes: number) => Buffer,
): { text: string; length: number } {
  for (let size = budget; ; size >>= 1) {
    const bytes = take(size);
    const renderer = new LineRenderer(budget).push(bytes);
    const text = textOf(renderer.render().lines);
    if (!renderer.full && Buffer.byteLength(text) <= budget) return { text, length: bytes.length };
  }
}

function cutHead(
  source: ExcerptSource,
  { start, lines }: RenderedPart,
  end: number,
  budget: number,
): Excerpt {
  const count = countWithin(lines.slice(0, -1), budget);
  if (count === 0) {
    const { text, length } = fitLongLine(budget, (size) => {
      const bytes = read(source, start, Math.min(end, start + size));
      return bytes.subarray(0, bytes.lastIndexOf(LF) + 1 || settledLength(bytes));
    });
    return { text, end: start + length };
  }
  const cuts = new CutPoints(lines);
  let cut = NEVER;
  for (let index = count; index > 0 && cut === NEVER; index--) cut = cuts.first(index);
  return { text: `${textOf(lines.slice(0, count))}\n`, end: start + Math.max(cut, 0) };
}

function cutTail(
  source: ExcerptSource,
  { start, lines }: RenderedPart,
  range: Range,
  budget: number,
): { text: string; start: number } {
  const first = lines.length - countWithin(lines.toReversed(), budget + 1);
  const text = textOf(lines.slice(first));
  if (text) {
    const cut = new CutPoints(lines).first(first);
    const at = start + (cut === NEVER ? (lines[first]?.reachedAt ?? 0) : cut);
    return { text, start: Math.max(range.start, at) };
  }
  const part = fitLongLine(budget, (size) => {
    const from = Math.max(range.start, source.log.retainedFrom, range.end - size);
    const bytes = read(source, from, range.end);
    return bytes.subarray(firstBoundary(bytes));
  });
  return { text: part.text, start: range.end - part.length };
}

function omissionNotice(bytes: number): string {
  return `[... ${bytes} bytes left out ...]\n`;
}

/**
 * Renders enough for an excerpt of up to `maxBytes`, and returns a function that cuts it to a given
 * size. Unless the range is `complete`, an unfinished character or sequence at its end is excluded.
 */
export async function renderExcerpt(
  source: ExcerptSource,
  { start, end }: Range,
  maxBytes: number,
  complete: boolean,
): Promise<(size: number) => Excerpt> {
  if (!complete) {
    const last = read(source, Math.max(start, source.log.retainedFrom, end - LOOK_BACK_BYTES), end);
    end -= last.length - settledLength(last);
  }
  if (start === end) return () => ({ text: '', end });
  const budgetFor = (size: number): number => size - omissionNotice(end - start).length - 1;
  // A caller that leaves no room even for the notice only wants the command's status.
  const maxRendered = budgetFor(maxBytes) > 0 ? MAX_RENDERED_BYTES : FRAME_BYTES;
  const range = { start, end: Math.min(end, start + maxRendered) };
  const renderer = new LineRenderer(maxBytes, source.sizesIn?.(range), MAX_WORK);
  const reached = await feed(source, renderer, range);
  const { lines, sealed } = renderer.render();
  const isWhole = reached === end && !renderer.full;
  const whole = isWhole ? textOf(lines) : undefined;
  const live = lines.findIndex(
    ({ redrawnAt }, index) =>
      index >= sealed && (renderer.full || redrawnAt >= Math.max(0, reached - start - FRAME_BYTES)),
  );
  const head = { start, lines: isWhole || live < 0 ? lines : lines.slice(0, live + 1) };
  const rest = { start: renderer.full ? start : reached, end };
  const tail =
    isWhole || budgetFor(maxBytes) <= 0 ? head : await renderTail(source, rest, maxBytes);
  return (size) => {
    if (whole !== undefined && Buffer.byteLength(whole) <= size) return { text: whole, end };
    const budget = budgetFor(size);
    if (budget <= 0) return { text: '', omitted: { start, end }, end };
    const first = cutHead(source, head, end, budget >> 1);
    const last = cutTail(
      source,
      tail,
      { start: first.end, end },
      budget - Buffer.byteLength(first.text),
    );
    const separator = `${/[^\n]$/.test(first.text) ? '\n' : ''}${omissionNotice(last.start - first.end)}`;
    return {
      text: first.text + separator + last.text,
      omitted: { start: first.end, end: last.start },
      end,
    };
  };
}
