// Reads the rendered lines of one stored stream, forwards or backwards from a cursor.
import type { Range, Stream } from '../protocol/session.js';
import type { LogReader } from '../store/log-reader.js';
import { sizesIn, type Resize } from '../store/timing-reader.js';
import { LOOK_AHEAD_BYTES, textPage, type PageLine } from '../vt/text/text-page.js';
import type { StyleTable } from '../vt/text/text-styles.js';
import { isContinuation } from '../vt/text/utf8.js';
import { openStream, type StoredStream } from './stored-stream.js';

/** A longer line comes in parts. */
export const PAGE_BYTES = 64 << 10;

/** A colour that was selected further back than this is lost. */
const STYLE_LOOK_BEHIND_BYTES = 64 << 10;

/** Reading backwards renders ever more of the output before the cursor, until it has enough. */
const FIRST_LOOK_BEHIND_BYTES = 16 << 10;
const USUAL_LOOK_BEHIND_BYTES = 256 << 10;
const MAX_LOOK_BEHIND_BYTES = 4 << 20;

/** The terminal's sizes are read for this much output at a time. */
const SIZES_BYTES = 16 << 20;

/**
 * The lines between two cut points: one line, or several that were redrawn together. Output that
 * is entirely overwritten makes a group with no lines.
 */
export interface LineGroup extends Range {
  stream: Stream;
  lines: PageLine[];
  /** The rendered page that the group is from. The lines' cursors are relative to its start. */
  page: Range;
}

export interface LineOptions {
  pageBytes?: number;
  /** If set, the lines have styles. */
  styles?: StyleTable;
}

export class StreamLines {
  readonly log: LogReader;
  /** The cursor of the oldest retained output. */
  readonly start: number;
  /** The lines that may still change. Set once `after` has reached the end of a live stream. */
  unfinished: PageLine[] = [];
  #sizes?: Range & { list: Resize[] };

  constructor(
    private readonly source: StoredStream,
    private readonly options: LineOptions = {},
  ) {
    this.log = openStream(source);
    this.start = this.log.read(0, 1).start;
  }

  /** With `finishedAt`, renders the output as if it had finished at that cursor. */
  *after(from: number, finishedAt?: number): Generator<LineGroup, void> {
    const { log, source } = this;
    const { pageBytes = PAGE_BYTES, styles: table } = this.options;
    const { stream } = source;
    const end = finishedAt ?? log.end;
    const recentFrom = finishedAt === undefined ? source.recentFrom : undefined;
    for (let next = from; next < end;) {
      const start = this.#characterStart(next, next === from);
      if (start >= end) return;
      const page = textPage(
        {
          read: (size) => this.#read(start, Math.min(size, end - start)),
          available: end - start,
          finished: recentFrom === undefined,
          recentFrom: recentFrom === undefined ? undefined : recentFrom - start,
          sizes: this.#sizesFrom(start),
          styling: table && { table, initial: table.atEndOf(this.#lookBehind(start)) },
        },
        pageBytes,
      );
      const isLiveEnd = recentFrom !== undefined && page.atEnd;
      next = start + (page.length || (isLiveEnd ? 0 : 1));
      let group: LineGroup = { stream, start, end: next, lines: [], page: { start, end: next } };
      for (const line of page.lines()) {
        const cut = start + line.cut;
        if (cut > group.start && cut < next) {
          yield { ...group, end: cut };
          group = { ...group, start: cut, lines: [] };
        }
        group.lines.push(line);
      }
      if (next > start) yield group;
      if (isLiveEnd) return void (this.unfinished = page.partialLines());
    }
  }

  /**
   * Returns the groups from `start` to `end`, which hold about `count` lines or more. `start` is
   * before `end`, unless nothing earlier is retained.
   */
  before(end: number, count: number): { start: number; groups: LineGroup[] } {
    if (end <= this.start) return { start: this.start, groups: [] };
    for (let size = FIRST_LOOK_BEHIND_BYTES; ; size *= 4) {
      const start = Math.max(this.start, end - size);
      const all = this.#between(start, end);
      if (start === this.start) return { start, groups: all };
      // The first line may have begun earlier.
      const groups = all.slice(all.findIndex(({ lines }) => lines.length > 0) + 1);
      const found = groups.reduce((sum, { lines }) => sum + lines.length, 0);
      if (groups[0] && found >= (size < USUAL_LOOK_BEHIND_BYTES ? count : 1))
        return { start: groups[0].start, groups };
      if (size >= MAX_LOOK_BEHIND_BYTES) return { start: all[0]?.start ?? start, groups: all };
    }
  }

  /** Looks beyond `end`, where a redraw may erase what was printed before it. */
  #between(start: number, end: number): LineGroup[] {
    const groups: LineGroup[] = [];
    for (const group of this.after(start, this.log.end)) {
      const { lines, page } = group;
      const cursor = end - page.start;
      if (group.start >= end) break;
      if (group.end <= end || lines.every(({ until }) => until <= cursor))
        groups.push({ ...group, end: Math.min(group.end, end) });
      else if (lines.every(({ since }) => since >= cursor))
        groups.push({ ...group, end, lines: [] });
      // `end` is inside a line.
      else for (const part of this.after(group.start, end)) groups.push(part);
      if (group.end >= end) break;
    }
    return groups;
  }

  /** Skips evicted output. At an arbitrary cursor, also skips the rest of a split character. */
  #characterStart(cursor: number, isArbitrary: boolean): number {
    // A UTF-8 character has at most three continuation bytes.
    const { start, data } = this.log.read(cursor, 3);
    if (start === 0 || (start === cursor && !isArbitrary)) return start;
    const whole = data.findIndex((byte) => !isContinuation(byte));
    return start + (whole < 0 ? data.length : whole);
  }

  /** Returns nothing if the output at `start` has just been evicted. */
  #read(start: number, size: number): Uint8Array {
    const page = this.log.read(start, size);
    return page.start === start ? page.data : new Uint8Array();
  }

  #lookBehind(cursor: number): Uint8Array {
    const start = Math.max(this.start, cursor - STYLE_LOOK_BEHIND_BYTES);
    return this.#read(start, cursor - start);
  }

  /** The cursors are relative to `start`. */
  #sizesFrom(start: number): Resize[] {
    const { directory, size } = this.source;
    if (!size) return [];
    let known = this.#sizes;
    if (!known || start < known.start || start + PAGE_BYTES + LOOK_AHEAD_BYTES > known.end) {
      const range = { start, end: start + SIZES_BYTES };
      known = this.#sizes = { ...range, list: sizesIn(directory, range, size) };
    }
    const offset = start - known.start;
    const first = known.list.findLastIndex(({ cursor }) => cursor <= offset);
    return known.list
      .slice(Math.max(0, first))
      .map((each) => ({ ...each, cursor: each.cursor - offset }));
  }
}
