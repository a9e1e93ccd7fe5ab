// The screen model for rendering text: the rows that the cursor can still reach, and the "sealed"
// lines above them, which can no longer change.
//
// Unlike an emulator it can start anywhere in the output, so it does not know its absolute
// position, and follows only relative moves. Any other move seals the text so far, and continues
// below it.
import type { Size } from '../size.js';
import { MAX_COLUMNS } from './line-cells.js';
import { LineList } from './line-list.js';
import { NEVER, TextRow, type TextLine } from './text-row.js';

const TAB_COLUMNS = 8;

/** Moving up by at least this many rows, and by a full screen, means "go to the top". */
const TO_THE_TOP = 99;

/** The cost of creating a row, in the units of `work`. */
const NEW_ROW_WORK = 32;

export interface RenderedLines {
  /** Never empty. Every line except the last is followed by a newline. */
  lines: TextLine[];
  /** How many of the first lines can no longer change. */
  sealed: number;
  /** The index of the line that has the terminal's cursor. */
  current: number;
  /** The cursor has moved up. */
  redrawn: boolean;
  /** The cursor was restored to a position that was saved before the rendered output. */
  lost: boolean;
}

function areSimilar(one: string, other: string): boolean {
  let same = 0;
  for (let at = 0; at < one.length; at++) if (one[at] === other[at]) same++;
  return same * 2 >= one.length;
}

export class TextScreen {
  readonly sealed = new LineList();
  /** `at` and `until` are the output offsets before and after the unit being applied. */
  at = 0;
  until = 0;
  /** Equal to the width while a wrap is pending. */
  column = 0;
  autoWrap = true;
  /** The style of new text, as its number in a `StyleTable`. */
  style = 0;
  /** The output offset at which the cursor last moved back over text. */
  rewrittenAt = NEVER;
  /** An estimate of the cells and rows touched, which the byte count does not reflect. */
  work = 0;
  #redrawn = false;
  #positionUnknown = false;
  #size: Size;
  #rows: TextRow[] = [];
  #index = 0;
  /** The cursor's row: `#rows[#index]`, or a status line. The constructor sets it in `#restart`. */
  #row!: TextRow;
  #saved?: { row: TextRow; column: number; at: number };
  /** The position of a status line that has not been written to yet. */
  #pendingStatusPosition?: string;
  #cursorHiddenAt?: { row: TextRow; at: number };
  /** A command's last line, if it had no newline and so shares its row with the shell's prompt. */
  #unfinishedLine?: { row: TextRow; length: number };
  /** The first row of a wrapped line, after a carriage return in its last. */
  #frameTop?: TextRow;

  constructor(size: Size) {
    this.#size = size;
    this.#restart(0);
  }

  /** Later output can't change any row that was reached before this offset. */
  get reach(): number {
    return this.#rows[0]?.reachedAt ?? 0;
  }

  get height(): number {
    return this.#size.rows;
  }

  /** Whether the last output moved the cursor to a new bottom row. */
  get isInNewRow(): boolean {
    return this.#row.reachedAt === this.until && this.#row === this.#rows.at(-1);
  }

  /** Writes ASCII text up to the end of the row. Returns the number of characters written. */
  write(run: string): number {
    if (this.column >= this.#size.cols) this.#wrap();
    const count = this.autoWrap ? Math.min(run.length, this.#size.cols - this.column) : run.length;
    this.until = this.at + count;
    this.#beforeChange(this.column);
    this.#row.write(this.column, count === run.length ? run : run.slice(0, count));
    this.#advance(count);
    return count;
  }

  put(character: string, width: number): void {
    if (width === 0 && this.column > 0) return this.#attach(character);
    width ||= 1;
    if (this.column + width > this.#size.cols) this.#wrap();
    this.#beforeChange(this.column);
    if (width === 1 && character.length === 1) this.#row.write(this.column, character);
    else this.#row.put(this.column, character, width);
    this.#advance(width);
  }

  /** A tab is kept in the text, unless it moves over existing text. */
  tab(): void {
    const stop = this.column - (this.column % TAB_COLUMNS) + TAB_COLUMNS;
    const width = Math.min(stop, this.#size.cols - 1) - this.column;
    if (this.column < this.#row.length || !this.#row.known) return this.moveTo(stop);
    if (width <= 0) return this.put('\t', 0);
    this.#row.put(this.column, '\t', width);
    this.#advance(width);
  }

  moveTo(column: number): void {
    const last = Math.min(this.#size.cols - 1, Math.max(this.#row.length, MAX_COLUMNS));
    this.column = Math.max(0, Math.min(column, last));
    const row = this.#row;
    if (this.column === 0 && row.length === 0 && row.known) row.enter(this.until);
  }

  moveBy(columns: number): void {
    this.moveTo(Math.min(this.column, this.#size.cols - 1) + columns);
  }

  carriageReturn(): void {
    // Ignore one-cell rows: a line editor prints one cell and a carriage return to force a wrap.
    if (this.#row.length > 1 && !this.#isInStatusLine) {
      let top = this.#index;
      while (this.#rows[top - 1]?.wraps) top--;
      this.work += this.#index - top;
      if (top < this.#index) this.#frameTop = this.#rows[top];
    }
    this.moveTo(0);
  }

  lineFeed(column = 0): void {
    this.#leaveStatusLine();
    this.#row.unwrap();
    this.column = column;
    this.down(1);
  }

  down(count: number): void {
    this.#leaveStatusLine();
    count = Math.min(count, this.#size.rows);
    this.work += count + Math.max(0, this.#index + count - this.#rows.length) * NEW_ROW_WORK;
    for (; count > 0; count--) this.#stepDown(this.until);
    this.moveTo(this.column);
  }

  /** `scrolls` is for a reverse index, which scrolls the screen if the cursor is at the top. */
  up(count: number, scrolls = false): void {
    this.#leaveStatusLine();
    const rows = this.#rows;
    const rowsAbove = this.#index + this.#size.rows - rows.length;
    if (count >= Math.max(TO_THE_TOP, this.#size.rows)) return this.seal();
    if (count > rowsAbove) {
      // The move stops at the top of the screen, whose position depends on the lowest row reached.
      const since = (rows.at(-1)?.reachedAt ?? 0) - 1;
      for (const row of rows) row.addDependency(since, this.until);
      this.work += rows.length;
      if (scrolls) return this.seal(this.until);
      count = rowsAbove;
    }
    for (; this.#index < count; this.#index++) {
      this.sealed.endLine();
      this.work += NEW_ROW_WORK;
      rows.unshift(Object.assign(new TextRow(this.reach), { known: false }));
    }
    this.#moveUpTo(this.#index - count);
    this.moveTo(this.column);
  }

  /** Erases the cells from `start` up to `end`. */
  erase(start: number, end: number): void {
    this.#beforeChange(start);
    if (end < this.#row.length) this.work += end - start;
    this.#row.erase(start, end, this.until);
    if (start === 0 && end === Infinity && !this.#isInStatusLine) this.#breakWrap();
  }

  eraseBelow(): void {
    this.erase(this.column, Infinity);
    if (this.#isInStatusLine) return;
    this.work += 2 * this.#rows.length;
    if (this.#unfinishedLine && this.#rows.indexOf(this.#unfinishedLine.row) > this.#index)
      this.#preserveUnfinishedLine();
    for (const row of this.#rows.slice(this.#index + 1)) row.erase(0, Infinity, this.until);
    for (const { statusLines } of this.#rows) {
      for (const place of statusLines?.keys() ?? [])
        if (this.#isBottom(place)) statusLines?.delete(place);
    }
  }

  shift(by: number): void {
    this.moveBy(0);
    this.#beforeChange(this.column);
    this.#row.shift(this.column, by);
    this.work += Math.min(this.#row.length, 2 * MAX_COLUMNS);
    if (this.autoWrap) this.#row.blank(this.#size.cols, Infinity);
    this.#row.moved(this.until);
  }

  /** Inserts blank rows at the cursor, or removes rows there if `by` is negative. */
  shiftRows(by: number): void {
    this.#leaveStatusLine();
    this.#preserveUnfinishedLine();
    const rows = this.#rows;
    const count = Math.min(Math.abs(by), this.#size.rows);
    const { reachedAt } = this.#row;
    this.work += count * NEW_ROW_WORK + 4 * rows.length;
    const blank = Array.from({ length: count }, () => new TextRow(reachedAt));
    const below = rows.splice(this.#index);
    const shifted = by > 0 ? [...blank, ...below] : [...below.slice(count), ...blank];
    while (shifted.length > below.length && shifted.at(-1)?.length === 0) shifted.pop();
    for (const row of shifted) {
      row.reachedAt = reachedAt;
      row.moved(this.until);
      // The positions of these rows depend on everything drawn since.
      row.addDependency(reachedAt, this.until);
    }
    rows.push(...shifted);
    this.#moveUpTo(this.#index);
    this.#breakWrap();
    // A terminal would push the last rows off its bottom.
    while (rows.length > this.#size.rows && this.#index > 0) this.#scroll();
    if (rows.length > this.#size.rows) this.seal(this.until);
    this.moveTo(0);
  }

  save(): void {
    this.#leaveStatusLine();
    this.#saved = { row: this.#row, column: this.column, at: this.at };
  }

  restore(): void {
    const saved = this.#saved;
    const index = saved ? this.#rows.indexOf(saved.row) : -1;
    this.work += this.#rows.length;
    if (!saved || index < 0) {
      // Save this position, because later frames will restore to the same place.
      this.seal();
      this.save();
      this.#positionUnknown = true;
      return this.#row.addDependency(this.at, this.until);
    }
    saved.row.addDependency(saved.at, this.until);
    saved.row.known = this.#redrawn = true;
    if (index < this.#index) this.#moveUpTo(index);
    else [this.#index, this.#row] = [index, saved.row];
    this.moveTo(saved.column);
  }

  /** An absolute move. Directly after a cursor save it starts a status line, as in apt's output. */
  jump(row: number, column: number): void {
    const saved = this.#saved;
    const host = this.#rows[this.#index];
    if (!saved || saved.row !== host || !(this.#isInStatusLine || saved.column === this.column)) {
      this.seal();
    } else {
      this.#pendingStatusPosition = `${row};${column}`;
      host.addDependency(saved.at, this.until);
      host.redrawnAt = this.rewrittenAt = this.at;
      this.#row = new TextRow(this.at);
      if ((host.statusLines?.size ?? 0) >= this.#size.rows) this.#leaveStatusLine();
    }
    this.#row.fragment = column > 0;
    this.column = Math.min(column, this.#size.cols - 1, MAX_COLUMNS);
  }

  /**
   * Programs hide the cursor before their first frame, which is the only hint of a coming redraw.
   */
  hideCursor(hidden: boolean): void {
    this.work += this.#rows.length;
    // Some programs hide it again below each frame.
    if (hidden && this.#cursorHiddenAt && this.#rows.includes(this.#cursorHiddenAt.row)) return;
    this.#cursorHiddenAt = hidden ? { row: this.#row, at: this.at } : undefined;
  }

  /** Seals all the text, and continues on a new line whose cut point is `at`. */
  seal(at = this.at): void {
    const rows = this.#rows.slice(0, Math.max(this.#index, this.#lastFilled() + 1));
    for (const row of rows) this.sealed.add(row);
    this.work += this.#rows.length * 4;
    this.sealed.endLine();
    for (const { positionSince } of this.#rows.slice(rows.length))
      this.sealed.dependOn(positionSince);
    this.#restart(at);
  }

  /** Like `seal`, but if the cursor is in the last line, that line stays editable. */
  sealAbove(): void {
    if (this.#isInStatusLine || this.#lastFilled() > this.#index || !this.#row.known)
      return this.seal();
    const row = this.#row;
    const isBlank = row.toString().trim() === '';
    // zsh and fish end an unfinished line by padding it with spaces until it wraps.
    if (isBlank && this.column === 0) this.#breakWrap();
    for (const above of this.#rows.slice(0, this.#index)) this.sealed.add(above);
    this.#rows = [row];
    this.#index = 0;
    this.#saved = this.#frameTop = undefined;
    this.#unfinishedLine = isBlank ? undefined : { row, length: row.length };
  }

  /** Seals the rows above, because terminals differ in how they reflow them on a resize. */
  resize(size: Size): void {
    this.sealAbove();
    this.#size = size;
    this.column = Math.min(this.column, size.cols);
    this.#unfinishedLine = undefined;
  }

  render(): RenderedLines {
    const shown = this.sealed.continuation();
    const last = Math.max(this.#index, this.#lastFilled());
    let current = 0;
    for (const [index, row] of this.#rows.slice(0, last + 1).entries()) {
      const first = shown.lines.length;
      if (index === this.#index) current = first;
      shown.add(row, row === this.#row ? this.column : 0);
      const line = shown.lines[first];
      if (line && row === this.#cursorHiddenAt?.row)
        line.redrawnAt = Math.max(line.redrawnAt, this.#cursorHiddenAt.at);
    }
    shown.endLine();
    for (const { positionSince } of this.#rows.slice(last + 1)) shown.dependOn(positionSince);
    if (shown.lines.length <= current) shown.add(new TextRow(this.until));
    const sealed = this.sealed.lines.length;
    const lines = this.sealed.lines.concat(shown.lines);
    return {
      lines,
      sealed,
      current: sealed + current,
      redrawn: this.#redrawn,
      lost: this.#positionUnknown,
    };
  }

  get #isInStatusLine(): boolean {
    return this.#row !== this.#rows[this.#index];
  }

  #isBottom(place: string): boolean {
    return parseInt(place, 10) >= this.#size.rows - 1;
  }

  #lastFilled(): number {
    return this.#rows.findLastIndex(
      (row) =>
        row.toString().trim() ||
        [...(row.statusLines?.values() ?? [])].some(({ length }) => length),
    );
  }

  #restart(at: number, row = new TextRow(at)): void {
    row.firstStart = at;
    this.#rows = [(this.#row = row)];
    this.#index = this.column = 0;
    this.#saved = this.#frameTop = this.#unfinishedLine = undefined;
  }

  /** If output continues past a status line, the jump was an ordinary absolute move after all. */
  #leaveStatusLine(): void {
    if (!this.#isInStatusLine) return;
    const { column } = this;
    const statusLine = this.#row;
    const { statusLines } = this.#rows[this.#index] ?? {};
    for (const [place, row] of statusLines ?? [])
      if (row === statusLine) statusLines?.delete(place);
    this.seal();
    this.#restart(statusLine.reachedAt, statusLine);
    this.column = column;
  }

  #advance(cells: number): void {
    this.#row.paint(this.column, this.column + cells, this.style);
    this.#row.wrote(this.column, (this.column += cells), this.at, this.until);
  }

  #attach(character: string): void {
    this.#row.attach(this.column, character);
    this.#advance(0);
  }

  #beforeChange(column: number): void {
    const row = this.#row;
    if (this.#pendingStatusPosition !== undefined) this.#addStatusLine(this.#pendingStatusPosition);
    if (column >= row.length) return;
    this.rewrittenAt = this.at;
    if (row === this.#unfinishedLine?.row && column < this.#unfinishedLine.length)
      this.#preserveUnfinishedLine();
  }

  /** Replaces the status line at that position. In the bottom row it replaces all earlier ones. */
  #addStatusLine(place: string): void {
    this.#pendingStatusPosition = undefined;
    const host = this.#rows[this.#index];
    if (!host || !this.#isInStatusLine) return;
    this.work += this.#rows.length;
    if (this.#isBottom(place)) for (const { statusLines } of this.#rows) statusLines?.delete(place);
    (host.statusLines ??= new Map()).set(place, this.#row);
  }

  /** Before a prompt overwrites a command's unfinished line, seals that output as its own line. */
  #preserveUnfinishedLine(): void {
    if (!this.#unfinishedLine) return;
    const { row, length } = this.#unfinishedLine;
    this.#unfinishedLine = undefined;
    row.erase(length, Infinity, this.until);
    this.sealed.add(row);
    const blank = new TextRow(row.reachedAt);
    this.#rows[this.#rows.indexOf(row)] = blank;
    if (row === this.#row) this.#row = blank;
  }

  /** The cursor's row no longer continues the one above. */
  #breakWrap(): void {
    if (this.#index > 0) this.#rows[this.#index - 1]?.unwrap();
    else this.sealed.endLine();
  }

  #moveUpTo(index: number): void {
    this.#index = index;
    this.#row = this.#rows[index] ?? this.#row;
    this.#row.redrawnAt = this.rewrittenAt = this.at;
    this.#redrawn = true;
    this.#frameTop = undefined;
  }

  #stepDown(at: number): void {
    const rows = this.#rows;
    this.#frameTop = undefined;
    this.#row = rows[++this.#index] ??= new TextRow(at);
    if (rows.length > this.#size.rows) this.#scroll();
  }

  #scroll(): void {
    const top = this.#rows.shift();
    if (!top) return;
    this.#index--;
    if (top === this.#unfinishedLine?.row) this.#unfinishedLine = undefined;
    this.sealed.add(top);
  }

  #wrap(): void {
    if (!this.autoWrap) return;
    this.#leaveStatusLine();
    const row = this.#row;
    const top = this.#frameTop;
    const index = top ? this.#rows.indexOf(top) : -1;
    // A progress bar wider than the screen returns only to the start of its last row, which would
    // leave the other rows of every frame behind. Drop the previous frame's rows.
    if (
      top &&
      index >= 0 &&
      top !== this.#unfinishedLine?.row &&
      areSimilar(top.toString(), row.toString())
    ) {
      this.#rows.splice(index, this.#index - index);
      this.#index = index;
      [row.reachedAt, row.firstStart, row.redrawnAt] = [
        top.reachedAt,
        top.firstStart,
        top.redrawnAt,
      ];
    }
    row.wraps = true;
    this.column = 0;
    this.#stepDown(this.at);
  }
}
