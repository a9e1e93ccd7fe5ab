// Splits rendered output into pages. The pages concatenate to the same text wherever they are cut:
// each page looks ahead to see whether its lines are redrawn, and ends at a cursor from which
// rendering can restart.
import type { Resize } from '../size.js';
import { EscapeParser, MAX_SEQUENCE_BYTES, settledLength } from '../parser/escape-parser.js';
import { CutPoints } from './line-list.js';
import { LineRenderer, textOf } from './line-renderer.js';
import { NEVER, NOT_YET, type TextLine } from './text-row.js';
import type { RenderedLines } from './text-screen.js';
import type { Styling } from './text-styles.js';
import { isContinuation, wholeCharactersEnd } from './utf8.js';

/** How far past its size a page follows a redraw. This much is rendered without yielding. */
export const LOOK_AHEAD_BYTES = 4 << 20;
const INITIAL_LOOK_AHEAD_BYTES = 4096;

/** A line that has not been redrawn for this many bytes counts as final. */
export const FRAME_BYTES = 256 << 10;

/** Lines that can't be split between pages may exceed the page size by this much. */
const SLACK_LENGTH = 64 << 10;

/**
 * A page ends early once it has touched this many cells and rows. Three bytes can touch every row.
 */
const MAX_WORK = 8_000_000;

const LF = 0x0a;
const CR = 0x0d;

export type PageLine = Pick<TextLine, 'text' | 'styles' | 'since' | 'until'>;

export interface TextPage extends Pick<RenderedLines, 'redrawn' | 'lost'> {
  text: string;
  /** The lines after `text` that may still change. */
  partial: string;
  /** How many bytes `text` came from. */
  length: number;
  /** Each line of `text`, with its newline, and its first cut point or `NEVER`. */
  lines(): (PageLine & { cut: number })[];
  /** Each line of `partial`, with its newline. */
  partialLines(): PageLine[];
  /** Whether `text` and `partial` together cover all available output. */
  atEnd: boolean;
}

/** The output to be paged. All cursors are relative to the page's start. */
export interface TextSource {
  /** Up to `maxBytes` from the page's start. */
  read(maxBytes: number): Uint8Array;
  /** How many bytes there are from the page's start. */
  available: number;
  /** No more output will arrive. */
  finished: boolean;
  /** Absent with pipes. */
  sizes?: Resize[];
  /** Lines that were redrawn at or after this cursor are likely to be redrawn again. */
  recentFrom?: number;
  styling?: Styling;
}

/** Adds a newline to each line, except to an `open` last one, which is dropped if it is empty. */
function withNewlines(lines: TextLine[], open: boolean): PageLine[] {
  return lines
    .map(({ text, styles, since, until }, index) => ({
      text: open && index === lines.length - 1 ? text : `${text}\n`,
      styles,
      since,
      until,
    }))
    .filter(({ text }) => text);
}

function wholePage(lines: PageLine[], length: number, atEnd: boolean): TextPage {
  return {
    text: lines.map(({ text }) => text).join(''),
    partial: '',
    length,
    lines: () => lines.map((line, index) => ({ ...line, cut: index ? NEVER : 0 })),
    partialLines: () => [],
    redrawn: false,
    lost: false,
    atEnd,
  };
}

function rendererFor({ sizes, styling }: TextSource, maxBytes: number): LineRenderer {
  return new LineRenderer(maxBytes + SLACK_LENGTH, sizes, MAX_WORK, styling);
}

function asText(bytes: Uint8Array, source: TextSource, maxBytes: number): TextPage {
  const renderer = rendererFor(source, maxBytes).push(bytes);
  const { lines, current } = renderer.render();
  const open = current >= lines.length - 1;
  const length = renderer.full ? renderer.settled : bytes.length;
  return wholePage(withNewlines(lines, open), length, length === source.available);
}

/** Returns the length of the first character or sequence in `bytes`, or 0 if it is unfinished. */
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

/** Cuts without a cut point: for a line longer than the page, or a redraw beyond the look-ahead. */
function forcedPage(size: number, source: TextSource, maxBytes: number): TextPage {
  const window = source.read(size);
  const settled = window.subarray(0, settledLength(window));
  // Prefer the start of a line or of a frame, so that neither is split.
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
  return wholePage([], 0, true);
}

/** Chooses where a page ends, given the lines rendered so far. */
class PagePlanner {
  readonly #lines: TextLine[];
  readonly #cuts: CutPoints;
  /** Whether the page's lines depend on more than `maxBytes` of output. */
  readonly needsMoreOutput: boolean;

  constructor(
    private readonly rendering: RenderedLines,
    private readonly maxBytes: number,
  ) {
    const { lines, redrawn, lost } = rendering;
    this.#lines = lines;
    this.#cuts = new CutPoints(lines);
    const since = lines[0]?.since ?? 0;
    const second = this.#cuts.first(1);
    this.needsMoreOutput =
      (since > maxBytes && since !== NOT_YET) ||
      (second === NEVER && lines.length > 1) ||
      ((second === NEVER || second > maxBytes) && (redrawn || lost)) ||
      lines.some(({ reachedAt, redrawnAt }) => reachedAt <= maxBytes && redrawnAt >= maxBytes);
  }

  /** The first line that may still change: the cursor's line, or one redrawn at or after `from`. */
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

  /** Finds the longest page that ends before line `live`, and no later than cursor `limit`. */
  longest(live: number, limit: number): { count: number; length: number } | undefined {
    let count = 0;
    for (let size = 0; count < live; count++)
      if ((size += (this.#lines[count]?.text.length ?? 0) + 1) > this.maxBytes) break;
    if (!this.needsMoreOutput) limit = Math.min(limit, this.maxBytes);
    const endBefore = (index: number): number => {
      const first = this.#cuts.first(index);
      // For a redrawn line, use the latest cut point, so a follower does not render old frames
      // again.
      const skipsOldFrames = first === 0 || (this.#lines[index]?.redrawnAt ?? NEVER) > first;
      return skipsOldFrames ? this.#cuts.last(index, limit) : first <= limit ? first : NEVER;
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
        withNewlines(lines, open).map(({ text, styles, since, until }, index) => ({
          text,
          styles,
          since,
          until,
          cut: index === 0 ? 0 : this.#cuts.first(index),
        })),
      partialLines: () => (withPartial ? withNewlines(this.#lines.slice(count), true) : []),
      redrawn: this.rendering.redrawn,
      lost: this.rendering.lost,
      atEnd: withPartial || open,
    };
  }

  /**
   * Returns the `limit` that leaves the last redraw of line `live` to the next page, so that the
   * next page also sees the line as changing.
   */
  movedAt(live: number, from: number): number {
    const { redrawnAt = NEVER } = this.#lines[live] ?? {};
    return redrawnAt >= from ? redrawnAt : NOT_YET;
  }

  get count(): number {
    return this.#lines.length;
  }
}

/** Builds the page when all available output has been rendered. */
function lastPage(planner: PagePlanner, source: TextSource, maxBytes: number): TextPage {
  const { available, finished, recentFrom = NOT_YET } = source;
  const reachesEnd = available <= maxBytes || planner.needsMoreOutput;
  if (finished && reachesEnd && planner.fits()) return planner.page(planner.count, available);
  const from = finished ? NOT_YET : Math.max(0, recentFrom);
  const live = finished ? planner.count - 1 : planner.firstLive(from);
  const found = planner.longest(live, planner.movedAt(live, from));
  const { count = 0, length = 0 } = found ?? {};
  const includesPartial =
    !finished && reachesEnd && (planner.fits() || (count === live && planner.fits(count)));
  // A line that is redrawn in place keeps its start cursor for as long as it fits in the page.
  const keepsStart =
    includesPartial && count === 0 && available < maxBytes && planner.movedAt(0, from) === NOT_YET;
  if (found && !keepsStart) return planner.page(count, length, includesPartial);
  if (includesPartial && (available < maxBytes || planner.needsMoreOutput))
    return planner.page(0, 0, true);
  return forcedPage(planner.needsMoreOutput ? available : maxBytes, source, maxBytes);
}

export function textPage(source: TextSource, maxBytes: number): TextPage {
  const renderer = rendererFor(source, maxBytes);
  const { screen } = renderer;
  for (
    let pushed = 0, ahead = INITIAL_LOOK_AHEAD_BYTES;
    ;
    ahead = Math.min(ahead * 4, LOOK_AHEAD_BYTES)
  ) {
    const bytes = source.read(maxBytes + ahead);
    const atEnd = bytes.length >= source.available;
    const end = atEnd && source.finished ? bytes.length : wholeCharactersEnd(bytes, bytes.length);
    renderer.push(bytes.subarray(pushed, end));
    pushed = end;
    const { full } = renderer;
    const quiet = pushed - Math.max(maxBytes, screen.rewrittenAt) >= FRAME_BYTES;
    // A short read means that the following bytes are missing from the disk.
    const last = full || quiet || ahead === LOOK_AHEAD_BYTES || bytes.length < maxBytes + ahead;
    if (!last && !atEnd && screen.reach <= maxBytes) continue;
    const rendering = renderer.render();
    const planner = new PagePlanner(rendering, maxBytes);
    if (atEnd && !full) return lastPage(planner, source, maxBytes);
    const live = last && !full ? planner.firstLive(pushed - FRAME_BYTES) : rendering.sealed;
    const found = planner.longest(live, NOT_YET);
    if (found) return planner.page(found.count, found.length);
    if (last || !planner.needsMoreOutput)
      return forcedPage(planner.needsMoreOutput ? pushed : maxBytes, source, maxBytes);
  }
}
