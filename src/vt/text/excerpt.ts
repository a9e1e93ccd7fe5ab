// A range of output as text within a size. If it is too long, its head and its tail are kept.
import type { Range } from '../../protocol/session.js';
import type { LogReader } from '../../store/log-reader.js';
import type { Resize } from '../../store/timing-reader.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import { settledLength } from '../parser/escape-parser.js';
import { CutPoints } from './line-list.js';
import { LineRenderer, textOf } from './line-renderer.js';
import { FRAME_BYTES } from './text-page.js';
import { NEVER, type TextLine } from './text-row.js';
import { isContinuation, wholeCharactersEnd } from './utf8.js';

const LF = 0x0a;

/** So much is rendered from each end at most. Only redrawing gets that far before the text is full. */
const MAX_END_BYTES = 64 << 20;
const CHUNK_BYTES = 16 << 10;

/** In cells and rows touched. Real programs stay below two for each byte. */
const MAX_WORK = 2 * MAX_END_BYTES;

/** An unfinished sequence at the end is looked for within this. */
const LOOK_BACK_BYTES = 4096;

interface Excerpt {
  text: string;
  /** Left out for its length, or because it is no longer kept. */
  omitted?: Range;
  end: number;
}

export interface ExcerptSource {
  log: Pick<LogReader, 'retainedFrom' | 'read'>;
  /** Absent with pipes. */
  sizesIn?(range: Range): Resize[];
}

/** Lines, whose cursors count from `start`. */
interface Part {
  start: number;
  lines: TextLine[];
}

function read({ log }: ExcerptSource, from: number, to: number): Buffer {
  const page = from < to ? log.read(from, to - from) : undefined;
  return page?.start === from ? page.data : Buffer.alloc(0);
}

/** Gives how far it got. `keep` is how much of the text's end is wanted, if not all. */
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

/** Where the first line or else character begins that `bytes` have from its start. */
function firstStart(bytes: Buffer): number {
  const whole = bytes.findIndex((byte) => !isContinuation(byte));
  return bytes.subarray(0, -1).indexOf(LF) + 1 || (whole < 0 ? bytes.length : whole);
}

/** Looks further back until the text fills `maxBytes`. */
async function renderTail(source: ExcerptSource, range: Range, maxBytes: number): Promise<Part> {
  const { end } = range;
  let tail: Part = { start: end, lines: [] };
  for (let size = maxBytes; ; size = Math.min(size * 8, MAX_END_BYTES)) {
    const floor = Math.min(end, Math.max(range.start, source.log.retainedFrom));
    let start = Math.max(floor, end - size);
    const last = start === floor || size >= MAX_END_BYTES;
    if (start !== range.start)
      start += firstStart(read(source, start, Math.min(end, start + maxBytes)));
    const renderer = new LineRenderer(Infinity, source.sizesIn?.({ start, end }), MAX_WORK);
    const reached = await feed(source, renderer, { start, end }, maxBytes + 1);
    if (reached < end || renderer.full) return tail;
    const { lines } = renderer.render();
    tail = { start, lines };
    // Its first lines may be what is left of a frame, and then they are past the room.
    const length = lines.reduce((sum, { text }) => sum + Buffer.byteLength(text) + 1, 0);
    if (last || length > maxBytes * 0.75) return tail;
  }
}

/** How many of the lines fit. */
function countWithin(lines: TextLine[], room: number): number {
  const index = lines.findIndex(({ text }) => (room -= Buffer.byteLength(text) + 1) < 0);
  return index < 0 ? lines.length : index;
}

/** Part of one long line. Cursor moves can make text longer than its bytes, and then fewer are taken. */
function fitted(room: number, take: (bytes: number) => Buffer): { text: string; length: number } {
  for (let size = room; ; size >>= 1) {
    const bytes = take(size);
    const renderer = new LineRenderer(room).push(bytes);
    const text = textOf(renderer.render().lines);
    if (!renderer.full && Buffer.byteLength(text) <= room) return { text, length: bytes.length };
  }
}

function headOf(source: ExcerptSource, { start, lines }: Part, end: number, room: number): Excerpt {
  const count = countWithin(lines.slice(0, -1), room);
  if (count === 0) {
    const { text, length } = fitted(room, (size) => {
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

function tailOf(
  source: ExcerptSource,
  { start, lines }: Part,
  range: Range,
  room: number,
): { text: string; start: number } {
  const first = lines.length - countWithin(lines.toReversed(), room + 1);
  const text = textOf(lines.slice(first));
  if (text) {
    const cut = new CutPoints(lines).first(first);
    const at = start + (cut === NEVER ? (lines[first]?.born ?? 0) : cut);
    return { text, start: Math.max(range.start, at) };
  }
  const part = fitted(room, (size) => {
    const from = Math.max(range.start, source.log.retainedFrom, range.end - size);
    const bytes = read(source, from, range.end);
    return bytes.subarray(firstStart(bytes));
  });
  return { text: part.text, start: range.end - part.length };
}

function notice(bytes: number): string {
  return `[... ${bytes} bytes left out ...]\n`;
}

/**
 * Renders what an excerpt of up to `maxBytes` needs, and gives the function that cuts it. Unless the
 * range is `complete`, it is cut back to before an unfinished character or sequence.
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
  const roomIn = (size: number): number => size - notice(end - start).length - 1;
  // Whoever leaves no room for a notice is only asking how the command stands.
  const most = roomIn(maxBytes) > 0 ? MAX_END_BYTES : FRAME_BYTES;
  const range = { start, end: Math.min(end, start + most) };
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
  const tail = isWhole || roomIn(maxBytes) <= 0 ? head : await renderTail(source, rest, maxBytes);
  return (size) => {
    if (whole !== undefined && Buffer.byteLength(whole) <= size) return { text: whole, end };
    const room = roomIn(size);
    if (room <= 0) return { text: '', omitted: { start, end }, end };
    const first = headOf(source, head, end, room >> 1);
    const last = tailOf(
      source,
      tail,
      { start: first.end, end },
      room - Buffer.byteLength(first.text),
    );
    const joint = `${/[^\n]$/.test(first.text) ? '\n' : ''}${notice(last.start - first.end)}`;
    return {
      text: first.text + joint + last.text,
      omitted: { start: first.end, end: last.start },
      end,
    };
  };
}
