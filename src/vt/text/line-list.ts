// Joins rows into lines, and finds the cursors at which a reading of those lines can be split.
import { NEVER, NOT_YET, type TextLine, type TextRow } from './text-row.js';

export class LineList {
  lines: TextLine[] = [];
  /** Of all its text. */
  length = 0;
  /** A line whose last row is yet to come. */
  #open?: TextLine;
  /** They follow the open line. */
  #asides: TextRow[] = [];

  /** An empty list that goes on where this one is. */
  continuation(): LineList {
    const next = new LineList();
    [next.#open, next.#asides] = [this.#open, [...this.#asides]];
    return next;
  }

  /** `column` is that of the terminal's cursor, if it is in the row. */
  add(row: TextRow, column?: number): void {
    // A reading that began in the line above would take this row for a blank one.
    if (!row.known && !row.asides) return this.dependOn(row.born);
    const before = this.#open?.text.length ?? 0;
    this.#open = row.toLine(this.#open, column);
    this.length += this.#open.text.length - before;
    if (row.asides) this.#asides.push(...row.asides.values());
    if (!row.wraps) this.endLine();
  }

  /** The lines so far depend on the output at a cursor, by way of a row that is not among them. */
  dependOn(cursor: number): void {
    const last = this.lines.at(-1);
    if (last) last.since = Math.min(last.since, cursor);
  }

  /** A whole line that is the output from `start` to `end`. */
  addPlain(text: string, start: number, end: number): void {
    this.length += text.length + 1;
    this.lines.push({
      text,
      born: start,
      firstStart: start,
      previousStart: NEVER,
      lastStart: start,
      since: start,
      until: end,
      redrawnAt: NEVER,
    });
  }

  endLine(): void {
    if (!this.#open) return;
    this.lines.push(this.#open);
    this.length++;
    this.#open = undefined;
    if (this.#asides.length === 0) return;
    for (const aside of this.#asides.splice(0)) {
      const line = aside.toLine(undefined);
      if (!line.text) continue;
      this.lines.push({ ...line, firstStart: NEVER, previousStart: NEVER, lastStart: NEVER });
      this.length += line.text.length + 1;
    }
  }

  /** Drops the oldest text, down to no less than `length`. */
  keepLast(length: number): void {
    let count = 0;
    for (const { text } of this.lines) {
      if (this.length - text.length - 1 < length) break;
      this.length -= text.length + 1;
      count++;
    }
    this.lines = this.lines.slice(count);
    const extra = (this.#open?.text.length ?? 0) - length;
    if (!this.#open || extra <= 0) return;
    this.#open.text = this.#open.text.slice(extra);
    this.length -= extra;
  }
}

/**
 * A cut before a line is a cursor from which the output gives exactly that line and those after it:
 * the lines above are final by then, and the others depend on nothing earlier.
 */
export class CutPoints {
  readonly #until: Float64Array;
  readonly #since: Float64Array;

  constructor(private readonly lines: TextLine[]) {
    this.#until = new Float64Array(lines.length);
    this.#since = new Float64Array(lines.length);
    for (let index = 0, until = 0; index < lines.length; index++) {
      this.#until[index] = until;
      until = Math.max(until, lines[index]?.until ?? 0);
    }
    for (let index = lines.length - 1, since = NOT_YET; index >= 0; index--) {
      this.#since[index] = since = Math.min(since, lines[index]?.since ?? 0);
    }
  }

  first(index: number): number {
    const line = this.lines[index];
    if (!line) return NEVER;
    if (this.#holds(index, line.firstStart)) return line.firstStart;
    if (this.#holds(index, line.previousStart)) return line.previousStart;
    return this.#holds(index, line.lastStart) ? line.lastStart : NEVER;
  }

  /** The last one that is not past `most`. */
  last(index: number, most: number): number {
    const line = this.lines[index];
    const starts = line ? [line.lastStart, line.previousStart, line.firstStart] : [];
    return starts.find((start) => start <= most && this.#holds(index, start)) ?? NEVER;
  }

  #holds(index: number, start: number): boolean {
    return start >= (this.#until[index] ?? 0) && start <= (this.#since[index] ?? 0);
  }
}
