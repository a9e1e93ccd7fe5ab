// Joins rows into lines, and finds the cursors at which those lines can be split into pages.
import { NEVER, NOT_YET, type TextLine, type TextRow } from './text-row.js';

export class LineList {
  lines: TextLine[] = [];
  /** The total length of the text. */
  length = 0;
  /** A wrapped line whose last row has not been added yet. */
  #open?: TextLine;
  /** Status lines, which are placed after the open line. */
  #statusLines: TextRow[] = [];

  /** Returns an empty list that continues this list's open line. */
  continuation(): LineList {
    const next = new LineList();
    [next.#open, next.#statusLines] = [this.#open, [...this.#statusLines]];
    return next;
  }

  /** `column` is the terminal cursor's column, if the cursor is in this row. */
  add(row: TextRow, column?: number): void {
    // Rendering from the line above would mistake this row for a blank one.
    if (!row.known && !row.statusLines) return this.dependOn(row.reachedAt);
    const before = this.#open?.text.length ?? 0;
    this.#open = row.toLine(this.#open, column);
    this.length += this.#open.text.length - before;
    if (row.statusLines) this.#statusLines.push(...row.statusLines.values());
    if (!row.wraps) this.endLine();
  }

  /** Records that the lines so far depend on the output at `cursor`, through an unlisted row. */
  dependOn(cursor: number): void {
    const last = this.lines.at(-1);
    if (last) last.since = Math.min(last.since, cursor);
  }

  /** Adds a complete line that is exactly the output from `start` to `end`. */
  addPlain(text: string, start: number, end: number, style: number): void {
    this.length += text.length + 1;
    this.lines.push({
      text,
      styles: style ? String.fromCharCode(style).repeat(text.length) : undefined,
      reachedAt: start,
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
    if (this.#statusLines.length === 0) return;
    for (const statusLine of this.#statusLines.splice(0)) {
      const line = statusLine.toLine(undefined);
      if (!line.text) continue;
      this.lines.push({ ...line, firstStart: NEVER, previousStart: NEVER, lastStart: NEVER });
      this.length += line.text.length + 1;
    }
  }

  /** Drops the oldest text, keeping at least `length` characters. */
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
 * A cut point before a line is a cursor from which rendering produces exactly that line and the
 * following ones: the lines above are final by then, and the rest depend on no earlier output.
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

  /** Returns the earliest cut point before a line, or `NEVER`. */
  first(index: number): number {
    const line = this.lines[index];
    if (!line) return NEVER;
    if (this.#isValid(index, line.firstStart)) return line.firstStart;
    if (this.#isValid(index, line.previousStart)) return line.previousStart;
    return this.#isValid(index, line.lastStart) ? line.lastStart : NEVER;
  }

  /** Returns the latest cut point before a line that is not past `limit`, or `NEVER`. */
  last(index: number, limit: number): number {
    const line = this.lines[index];
    const starts = line ? [line.lastStart, line.previousStart, line.firstStart] : [];
    return starts.find((start) => start <= limit && this.#isValid(index, start)) ?? NEVER;
  }

  #isValid(index: number, start: number): boolean {
    return start >= (this.#until[index] ?? 0) && start <= (this.#since[index] ?? 0);
  }
}
