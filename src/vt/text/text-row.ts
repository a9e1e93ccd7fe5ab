// One row of rendered text, with the record of which output it came from. Positions are cursors.
import { LineCells } from './line-cells.js';

export const NEVER = -1;

/** A line of text: one row, or several that wrapped. */
export interface TextLine {
  text: string;
  /** When the terminal's cursor first came to it. */
  born: number;
  /** Some of the times at which the terminal's cursor was at its left edge, oldest first. */
  firstStart: number;
  previousStart: number;
  lastStart: number;
  /** Its text depends on no output before `since`, and on none from `until` on. */
  since: number;
  until: number;
  /** When the terminal's cursor last came back up to it. */
  redrawnAt: number;
}

/** Above any cursor of one rendering, and small enough that V8 does not box it. */
export const NOT_YET = (1 << 30) - 1;

export class TextRow extends LineCells {
  /** Its line goes on in the next row. */
  wraps = false;
  /** False for a row above the first one, whose text is elsewhere, until it is written or erased. */
  known = true;
  /** It began at an absolute position, so the blanks before its text mean nothing. */
  fragment = false;
  /** What was written at other places of the screen while the cursor was saved here, by place. */
  asides?: Map<string, TextRow>;
  firstStart = NEVER;
  redrawnAt = NEVER;
  /** The cursor came to be here by way of the output at this cursor. */
  pinned = NOT_YET;
  #previousStart = NEVER;
  #lastStart = NEVER;
  #written = false;
  /** So many cells from the left edge have been written since `#lastStart`. */
  #covered = NEVER;
  #since = NOT_YET;
  #until = 0;

  constructor(public born: number) {
    super();
  }

  /** The cursor is at its left edge. */
  enter(at: number): void {
    if (this.#written) this.#previousStart = this.#lastStart;
    if (this.firstStart === NEVER) this.firstStart = at;
    this.#written = this.fragment = false;
    this.#lastStart = at;
  }

  /** Takes note of output from `at` to `until` that has filled the cells from `start` to `end`. */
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
    // Nothing is left of an earlier frame.
    if (this.#covered >= this.length) {
      this.#since = this.#lastStart;
      this.wraps = false;
    }
  }

  /** The cursor's place here, at `until`, follows from the output at `since`. */
  pin(since: number, until: number): void {
    this.pinned = Math.min(this.pinned, since);
    this.#until = until;
  }

  /** It has changed places, so no reading can begin with it as it was. */
  moved(until: number): void {
    this.firstStart = this.#previousStart = this.#lastStart = this.#covered = NEVER;
    this.#until = until;
  }

  unwrap(): void {
    if (this.wraps) this.#covered = NEVER;
    this.wraps = false;
  }

  /** Spaces that only wiped earlier text are left out, unless they lie before `column`. */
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

  /** The line that it begins, or else `above` with this row added. */
  toLine(above: TextLine | undefined, column = 0): TextLine {
    const text = this.textUpTo(column);
    const since = Math.min(this.#since, this.pinned);
    const { born, firstStart, redrawnAt } = this;
    return {
      text: above ? above.text + text : text,
      born: above ? above.born : born,
      firstStart: above ? above.firstStart : firstStart,
      previousStart: above ? above.previousStart : this.#previousStart,
      lastStart: above ? above.lastStart : this.#lastStart,
      since: Math.min(since, above?.since ?? NOT_YET),
      until: Math.max(this.#until, above?.until ?? 0),
      redrawnAt: Math.max(redrawnAt, above?.redrawnAt ?? NEVER),
    };
  }
}
