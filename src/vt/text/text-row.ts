// One row of rendered text, with the range of output that it depends on.
//
// Every time and position here is an output cursor, that is, a byte offset. "The cursor" in
// comments is the terminal's cursor.
import { LineCells } from './line-cells.js';

/** Below any cursor: the event has not happened. */
export const NEVER = -1;

/** A line of text: one row, or several that wrapped. */
export interface TextLine {
  text: string;
  /** As `LineCells.styles` returns them. Text beyond their end has the default style. */
  styles?: string;
  /** When the cursor first reached the line. */
  reachedAt: number;
  /**
   * Three of the times when the cursor was at the left edge, oldest first: candidate cut points.
   */
  firstStart: number;
  previousStart: number;
  lastStart: number;
  /** The text depends only on the output from `since` up to `until`. */
  since: number;
  until: number;
  /** When the cursor last moved back up to the line. */
  redrawnAt: number;
}

/** A sentinel above any cursor, yet small enough that V8 does not box it. */
export const NOT_YET = (1 << 30) - 1;

export class TextRow extends LineCells {
  /** The line continues in the next row. */
  wraps = false;
  /** False for a row above the first rendered one, until the row is written or erased. */
  known = true;
  /** The row began at an absolute position, so its leading blanks are meaningless. */
  fragment = false;
  /** Status lines drawn elsewhere on the screen while the cursor was saved here, by position. */
  statusLines?: Map<string, TextRow>;
  firstStart = NEVER;
  redrawnAt = NEVER;
  /** The earliest output that determined how the cursor reached this row. */
  positionSince = NOT_YET;
  #previousStart = NEVER;
  #lastStart = NEVER;
  #written = false;
  /** How many cells from the left edge have been written since `#lastStart`. */
  #covered = NEVER;
  #since = NOT_YET;
  #until = 0;

  constructor(public reachedAt: number) {
    super();
  }

  /** Records that the cursor is at the left edge. */
  enter(at: number): void {
    if (this.#written) this.#previousStart = this.#lastStart;
    if (this.firstStart === NEVER) this.firstStart = at;
    this.#written = this.fragment = false;
    this.#lastStart = at;
  }

  /** Records that the output from `at` to `until` filled the cells from `start` to `end`. */
  wrote(start: number, end: number, at: number, until: number): void {
    if (start === 0) {
      this.enter(at);
      this.#written = true;
      this.#covered = 0;
    }
    if (start <= this.#covered && end > this.#covered) this.#covered = end;
    if (at < this.#since) this.#since = at;
    this.changed(until);
  }

  erase(start: number, end: number, until: number): void {
    if (end >= this.length) this.wraps = false;
    this.blank(start, end);
    if (this.length === 0) [this.#since, this.#covered] = [NOT_YET, NEVER];
    else this.#covered = Math.min(this.#covered, this.length);
    this.changed(until);
  }

  changed(until: number): void {
    this.known = true;
    this.#until = until;
    // The row has been completely overwritten, so it no longer depends on earlier frames.
    if (this.#covered >= this.length) {
      this.#since = this.#lastStart;
      this.wraps = false;
    }
  }

  /** Records that the cursor's position here, at `until`, depends on the output at `since`. */
  addDependency(since: number, until: number): void {
    this.positionSince = Math.min(this.positionSince, since);
    this.#until = until;
  }

  /** Records that the row or its cells shifted, which invalidates its cut points. */
  moved(until: number): void {
    this.firstStart = this.#previousStart = this.#lastStart = this.#covered = NEVER;
    this.#until = until;
  }

  unwrap(): void {
    if (this.wraps) this.#covered = NEVER;
    this.wraps = false;
  }

  /** Trailing spaces that only erased earlier text are dropped, unless they are before `column`. */
  textUpTo(column: number): string {
    let text = this.toString();
    if (!this.wraps && this.#covered < this.length) {
      const least = text.length - Math.max(0, this.length - column);
      let end = text.length;
      while (end > least && text[end - 1] === ' ') end--;
      text = text.slice(0, end);
    }
    return this.fragment ? text.trimStart() : text;
  }

  /** Returns the line that this row starts, or `above` extended by this row. */
  toLine(above: TextLine | undefined, column = 0): TextLine {
    const text = this.textUpTo(column);
    const since = Math.min(this.#since, this.positionSince);
    const { reachedAt, firstStart, redrawnAt } = this;
    return {
      text: above ? above.text + text : text,
      styles: this.#stylesBelow(above, text.length),
      reachedAt: above ? above.reachedAt : reachedAt,
      firstStart: above ? above.firstStart : firstStart,
      previousStart: above ? above.previousStart : this.#previousStart,
      lastStart: above ? above.lastStart : this.#lastStart,
      since: Math.min(since, above?.since ?? NOT_YET),
      until: Math.max(this.#until, above?.until ?? 0),
      redrawnAt: Math.max(redrawnAt, above?.redrawnAt ?? NEVER),
    };
  }

  /** Returns the styles of `above`, extended by those of this row's text. */
  #stylesBelow(above: TextLine | undefined, length: number): string | undefined {
    const styles = this.styles();
    if (styles === undefined) return above?.styles;
    const trimmed = this.fragment ? Math.max(0, this.toString().search(/\S/)) : 0;
    const before = (above?.styles ?? '').padEnd(above?.text.length ?? 0, '\0');
    return before + styles.slice(trimmed, trimmed + length);
  }
}
