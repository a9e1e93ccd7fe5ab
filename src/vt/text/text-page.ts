// Cuts output into pages of text. Joined, the pages are the text of the whole, wherever they are cut:
// a page looks ahead to see what becomes of its lines, and ends where a reading can begin afresh.
import type { Resize } from '../../store/timing-reader.js';
import { EscapeParser, MAX_SEQUENCE_BYTES, settledLength } from '../parser/escape-parser.js';
import { CutPoints } from './line-list.js';
import { LineRenderer, textOf } from './line-renderer.js';
import { NEVER, NOT_YET, type TextLine } from './text-row.js';
import type { RenderedLines } from './text-screen.js';
import { isContinuation, wholeCharactersEnd } from './utf8.js';

/** A page follows a redrawing this far past its size. It is rendered without a pause. */
export const LOOK_AHEAD_BYTES = 4 << 20;
const FIRST_LOOK_BYTES = 4096;

/** What has not been drawn over for so many bytes is taken for done. */
export const FRAME_BYTES = 256 << 10;

/** Lines that can't be split between pages may take a page this far past its size. */
const SLACK_LENGTH = 64 << 10;

/** Three bytes can touch every row. A page ends sooner than touch more cells and rows than this. */
const MAX_WORK = 8_000_000;

const LF = 0x0a;
const CR = 0x0d;

export interface TextPage extends Pick<RenderedLines, 'redrawn' | 'lost'> {
  text: string;
  partial: string;
  /** How many bytes `text` came from. */
  length: number;
  /** Each line of `text`, with its end, and the cursor at which a reading gives it first, or NEVER. */
  lines(): { text: string; cut: number }[];
  /** With `partial`, it has all the output that there is. */
  atEnd: boolean;
}

/** Its cursors count from the page's start. */
export interface TextSource {
  /** Up to `maxBytes` from the page's start. */
  read(maxBytes: number): Uint8Array;
  /** How many bytes there are from the page's start. */
  available: number;
  /** No more will come. */
  finished: boolean;
  /** Absent with pipes. */
  sizes?: Resize[];
  /** Lines that were redrawn from here on are likely to be redrawn again. */
  recentFrom?: number;
}

function wholePage(text: string, length: number, atEnd: boolean): TextPage {
  const lines = (): ReturnType<TextPage['lines']> =>
    (text ? text.split(/(?<=\n)/) : []).map((line, at) => ({ text: line, cut: at ? NEVER : 0 }));
  return { text, partial: '', length, lines, redrawn: false, lost: false, atEnd };
}

function rendererFor({ sizes }: TextSource, maxBytes: number): LineRenderer {
  return new LineRenderer(maxBytes + SLACK_LENGTH, sizes, MAX_WORK);
}

function asText(bytes: Uint8Array, source: TextSource, maxBytes: number): TextPage {
  const renderer = rendererFor(source, maxBytes).push(bytes);
  const { lines, current } = renderer.render();
  const text = textOf(lines) + (current < lines.length - 1 ? '\n' : '');
  const length = renderer.full ? renderer.settled : bytes.length;
  return wholePage(text, length, length === source.available);
}

/** The length of the character or sequence that `bytes` open with; 0 if it is unfinished. */
function firstUnitLength(bytes: Uint8Array): number {
  const parser = new EscapeParser({});
  while (parser.settled === 0 && parser.cursor < bytes.length) {
    parser.push(bytes.subarray(parser.cursor, parser.cursor + 1));
  }
  let end = parser.settled;
  while (end < bytes.length && wholeCharactersEnd(bytes, end) < end && isContinuation(bytes[end]))
    end++;
  return end === bytes.length ? wholeCharactersEnd(bytes, end) : end;
}

/** For a line that is longer than the page, or a redrawing that is longer than the look ahead. */
function forcedPage(size: number, source: TextSource, maxBytes: number): TextPage {
  const window = source.read(size);
  const settled = window.subarray(0, settledLength(window));
  // Cut at a line's or a frame's start if there is one, so that neither is halved.
  const start = settled.lastIndexOf(LF) + 1 || Math.max(settled.lastIndexOf(CR), 0);
  const cut = settledLength(window.subarray(0, start)) || settled.length;
  if (cut > 0) return asText(window.subarray(0, cut), source, maxBytes);
  // One character or sequence is longer than the page, so the page grows.
  for (const larger of [4096, MAX_SEQUENCE_BYTES + 8]) {
    const longer = source.read(larger);
    const length = firstUnitLength(longer);
    if (length > 0) return asText(longer.subarray(0, length), source, maxBytes);
    if (longer.length === source.available && source.finished)
      return asText(longer, source, maxBytes);
  }
  return wholePage('', 0, true);
}

/** One look at the lines, as far as they have been rendered. */
class PagePlanner {
  readonly #lines: TextLine[];
  readonly #cuts: CutPoints;
  /** The page's lines can't be had from `maxBytes` of output. */
  readonly grows: boolean;

  constructor(
    private readonly rendering: RenderedLines,
    private readonly maxBytes: number,
  ) {
    const { lines, redrawn, lost } = rendering;
    this.#lines = lines;
    this.#cuts = new CutPoints(lines);
    const since = lines[0]?.since ?? 0;
    const second = this.#cuts.first(1);
    this.grows =
      (since > maxBytes && since !== NOT_YET) ||
      (second === NEVER && lines.length > 1) ||
      ((second === NEVER || second > maxBytes) && (redrawn || lost)) ||
      lines.some(({ born, redrawnAt }) => born <= maxBytes && redrawnAt >= maxBytes);
  }

  /** The index of the first line that may yet change: the cursor's, or one redrawn from `from` on. */
  firstLive(from: number): number {
    const { sealed, current } = this.rendering;
    let index = sealed;
    while (index < current && (this.#lines[index]?.redrawnAt ?? NEVER) < from) index++;
    return index;
  }

  fits(from = 0): boolean {
    let length = -1;
    for (let index = from; index < this.#lines.length; index++)
      length += (this.#lines[index]?.text.length ?? 0) + 1;
    return length <= this.maxBytes;
  }

  /** The longest page that leaves out the line `live`, and ends no later than `most`. */
  longest(live: number, most: number): { count: number; length: number } | undefined {
    let count = 0;
    for (let size = 0; count < live; count++)
      if ((size += (this.#lines[count]?.text.length ?? 0) + 1) > this.maxBytes) break;
    if (!this.grows) most = Math.min(most, this.maxBytes);
    const endBefore = (index: number): number => {
      const first = this.#cuts.first(index);
      // A follower is not to render every frame again at each read.
      const skips = first === 0 || (this.#lines[index]?.redrawnAt ?? NEVER) > first;
      return skips ? this.#cuts.last(index, most) : first <= most ? first : NEVER;
    };
    for (let index = count; index > 0; index--)
      if (endBefore(index) > 0) return { count: index, length: endBefore(index) };
    for (let index = count + 1; index <= live; index++)
      if (endBefore(index) > 0) return { count: index, length: endBefore(index) };
    return endBefore(0) > 0 ? { count: 0, length: endBefore(0) } : undefined;
  }

  page(count: number, length: number, withPartial = false): TextPage {
    const lines = this.#lines.slice(0, count);
    const open = count === this.#lines.length;
    return {
      text: textOf(lines) + (open || count === 0 ? '' : '\n'),
      partial: withPartial ? textOf(this.#lines.slice(count)) : '',
      length,
      lines: () =>
        lines
          .map(({ text }, index) => ({
            text: open && index === count - 1 ? text : `${text}\n`,
            cut: index === 0 ? 0 : this.#cuts.first(index),
          }))
          .filter(({ text }) => text),
      redrawn: this.rendering.redrawn,
      lost: this.rendering.lost,
      atEnd: withPartial || open,
    };
  }

  /** `most` for a page that must leave the next reading the move that shows a line to be live. */
  movedAt(live: number, from: number): number {
    const { redrawnAt = NEVER } = this.#lines[live] ?? {};
    return redrawnAt >= from ? redrawnAt : NOT_YET;
  }

  get count(): number {
    return this.#lines.length;
  }
}

/** All the output there is has been rendered. */
function lastPage(outlook: PagePlanner, source: TextSource, maxBytes: number): TextPage {
  const { available, finished, recentFrom = NOT_YET } = source;
  const reachesEnd = available <= maxBytes || outlook.grows;
  if (finished && reachesEnd && outlook.fits()) return outlook.page(outlook.count, available);
  const from = finished ? NOT_YET : Math.max(0, recentFrom);
  const live = finished ? outlook.count - 1 : outlook.firstLive(from);
  const found = outlook.longest(live, outlook.movedAt(live, from));
  const { count = 0, length = 0 } = found ?? {};
  const shows =
    !finished && reachesEnd && (outlook.fits() || (count === live && outlook.fits(count)));
  // A line that is redrawn in place keeps its start, while the page has room for it.
  const stays =
    shows && count === 0 && available < maxBytes && outlook.movedAt(0, from) === NOT_YET;
  if (found && !stays) return outlook.page(count, length, shows);
  if (shows && (available < maxBytes || outlook.grows)) return outlook.page(0, 0, true);
  return forcedPage(outlook.grows ? available : maxBytes, source, maxBytes);
}

export function textPage(source: TextSource, maxBytes: number): TextPage {
  const renderer = rendererFor(source, maxBytes);
  const { screen } = renderer;
  for (let pushed = 0, ahead = FIRST_LOOK_BYTES; ; ahead = Math.min(ahead * 4, LOOK_AHEAD_BYTES)) {
    const bytes = source.read(maxBytes + ahead);
    const atEnd = bytes.length >= source.available;
    const end = atEnd && source.finished ? bytes.length : wholeCharactersEnd(bytes, bytes.length);
    renderer.push(bytes.subarray(pushed, end));
    pushed = end;
    const { full } = renderer;
    const quiet = pushed - Math.max(maxBytes, screen.rewrittenAt) >= FRAME_BYTES;
    // The bytes after a short read are missing from the disk.
    const last = full || quiet || ahead === LOOK_AHEAD_BYTES || bytes.length < maxBytes + ahead;
    if (!last && !atEnd && screen.reach <= maxBytes) continue;
    const rendering = renderer.render();
    const outlook = new PagePlanner(rendering, maxBytes);
    if (atEnd && !full) return lastPage(outlook, source, maxBytes);
    const live = last && !full ? outlook.firstLive(pushed - FRAME_BYTES) : rendering.sealed;
    const found = outlook.longest(live, NOT_YET);
    if (found) return outlook.page(found.count, found.length);
    if (last || !outlook.grows)
      return forcedPage(outlook.grows ? pushed : maxBytes, source, maxBytes);
  }
}
