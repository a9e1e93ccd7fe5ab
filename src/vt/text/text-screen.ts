// The rows that a terminal's cursor can still reach, and the finished lines above them.
//
// Unlike an emulator it begins anywhere in the output, so it does not know where on the screen it is.
// It follows relative moves only. Whatever needs more seals the text so far, and goes on below it.
import type { Size } from '../../store/timing-file.js';
import { MAX_COLUMNS } from './line-cells.js';
import { LineList } from './line-list.js';
import { NEVER, TextRow, type TextLine } from './text-row.js';

const TAB_COLUMNS = 8;

/** A move up by so many rows, and by more than the screen has, means "to the top". */
const TO_THE_TOP = 99;

/** The work of making a row, in rows touched. */
const NEW_ROW_WORK = 32;

export interface RenderedLines {
  /** Each but the last ends in a line feed. There is at least one. */
  lines: TextLine[];
  /** So many can no longer change. */
  sealed: number;
  /** The index of the line that has the terminal's cursor. */
  current: number;
  /** The cursor has moved up. */
  redrawn: boolean;
  /** It went back to a place that the output so far does not tell. */
  lost: boolean;
}

function areAlike(one: string, other: string): boolean {
  let same = 0;
  for (let at = 0; at < one.length; at++) if (one[at] === other[at]) same++;
  return same * 2 >= one.length;
}

export class TextScreen {
  readonly sealed = new LineList();
  /** The cursors before and after the output that is being applied. */
  at = 0;
  until = 0;
  /** It equals the width while a wrap is pending. */
  column = 0;
  autoWrap = true;
  /** When the cursor last went back over any text. */
  rewrittenAt = NEVER;
  /** About how many cells and rows the moves have touched, which their bytes don't tell. */
  work = 0;
  #redrawn = false;
  #lost = false;
  #size: Size;
  #rows: TextRow[] = [];
  #index = 0;
  /** `#rows[#index]`, or an aside. */
  #row!: TextRow;
  #saved?: { row: TextRow; column: number; at: number };
  /** Where the aside is that has not been drawn in yet. */
  #asidePlace?: string;
  #hidden?: { row: TextRow; at: number };
  /** A command's unfinished last line, which shares its row with a shell's prompt. */
  #guarded?: { row: TextRow; length: number };
  /** The first row of a wrapped line, after a carriage return in its last. */
  #frameTop?: TextRow;

  constructor(size: Size) {
    this.#size = size;
    this.#begin(0);
  }

  /** Later output can change no row that was born before this. */
  get reach(): number {
    return this.#rows[0]?.born ?? 0;
  }

  get height(): number {
    return this.#size.rows;
  }

  /** The last output led to a new row, at the bottom. */
  get isInNewRow(): boolean {
    return this.#row.born === this.until && this.#row === this.#rows.at(-1);
  }

  /** Each character of `run` is one byte of output and takes one cell. It stops at the row's end. */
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

  /** It stays a tab in the text, unless it passes over other text. */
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
    // A line editor prints one cell and returns, to force a wrap.
    if (this.#row.length > 1 && !this.#isAside) {
      let top = this.#index;
      while (this.#rows[top - 1]?.wraps) top--;
      this.work += this.#index - top;
      if (top < this.#index) this.#frameTop = this.#rows[top];
    }
    this.moveTo(0);
  }

  lineFeed(column = 0): void {
    this.#leaveAside();
    this.#row.unwrap();
    this.column = column;
    this.down(1);
  }

  down(count: number): void {
    this.#leaveAside();
    count = Math.min(count, this.#size.rows);
    this.work += count + Math.max(0, this.#index + count - this.#rows.length) * NEW_ROW_WORK;
    for (; count > 0; count--) this.#stepDown(this.until);
    this.moveTo(this.column);
  }

  /** With `scrolls`, a terminal that is at its top makes room there. */
  up(count: number, scrolls = false): void {
    this.#leaveAside();
    const rows = this.#rows;
    const room = this.#index + this.#size.rows - rows.length;
    if (count >= Math.max(TO_THE_TOP, this.#size.rows)) return this.seal();
    if (count > room) {
      // How far it gets depends on how far down it has been.
      const since = (rows.at(-1)?.born ?? 0) - 1;
      for (const row of rows) row.pin(since, this.until);
      this.work += rows.length;
      if (scrolls) return this.seal(this.until);
      count = room;
    }
    for (; this.#index < count; this.#index++) {
      this.sealed.endLine();
      this.work += NEW_ROW_WORK;
      rows.unshift(Object.assign(new TextRow(this.reach), { known: false }));
    }
    this.#goBack(this.#index - count);
    this.moveTo(this.column);
  }

  /** Erases the cells from `start` up to `end`. */
  erase(start: number, end: number): void {
    this.#beforeChange(start);
    if (end < this.#row.length) this.work += end - start;
    this.#row.erase(start, end, this.until);
    if (start === 0 && end === Infinity && !this.#isAside) this.#detach();
  }

  eraseBelow(): void {
    this.erase(this.column, Infinity);
    if (this.#isAside) return;
    this.work += 2 * this.#rows.length;
    if (this.#guarded && this.#rows.indexOf(this.#guarded.row) > this.#index) this.#rescue();
    for (const row of this.#rows.slice(this.#index + 1)) row.erase(0, Infinity, this.until);
    for (const { asides } of this.#rows) {
      for (const place of asides?.keys() ?? []) if (this.#isBottom(place)) asides?.delete(place);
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
    this.#leaveAside();
    this.#rescue();
    const rows = this.#rows;
    const count = Math.min(Math.abs(by), this.#size.rows);
    const { born } = this.#row;
    this.work += count * NEW_ROW_WORK + 4 * rows.length;
    const blank = Array.from({ length: count }, () => new TextRow(born));
    const below = rows.splice(this.#index);
    const shifted = by > 0 ? [...blank, ...below] : [...below.slice(count), ...blank];
    while (shifted.length > below.length && shifted.at(-1)?.length === 0) shifted.pop();
    for (const row of shifted) {
      row.born = born;
      row.moved(this.until);
      // Which rows are where depends on all that was drawn since.
      row.pin(born, this.until);
    }
    rows.push(...shifted);
    this.#goBack(this.#index);
    this.#detach();
    // A terminal would push the last rows off its bottom.
    while (rows.length > this.#size.rows && this.#index > 0) this.#scroll();
    if (rows.length > this.#size.rows) this.seal(this.until);
    this.moveTo(0);
  }

  save(): void {
    this.#leaveAside();
    this.#saved = { row: this.#row, column: this.column, at: this.at };
  }

  restore(): void {
    const saved = this.#saved;
    const index = saved ? this.#rows.indexOf(saved.row) : -1;
    this.work += this.#rows.length;
    if (!saved || index < 0) {
      // The frames that follow go back to the same place.
      this.seal();
      this.save();
      this.#lost = true;
      return this.#row.pin(this.at, this.until);
    }
    saved.row.pin(saved.at, this.until);
    saved.row.known = this.#redrawn = true;
    if (index < this.#index) this.#goBack(index);
    else [this.#index, this.#row] = [index, saved.row];
    this.moveTo(saved.column);
  }

  /** An absolute move. Straight after a save it draws a status line, as apt does. */
  jump(row: number, column: number): void {
    const saved = this.#saved;
    const host = this.#rows[this.#index];
    if (!saved || saved.row !== host || !(this.#isAside || saved.column === this.column)) {
      this.seal();
    } else {
      this.#asidePlace = `${row};${column}`;
      host.pin(saved.at, this.until);
      host.redrawnAt = this.rewrittenAt = this.at;
      this.#row = new TextRow(this.at);
      if ((host.asides?.size ?? 0) >= this.#size.rows) this.#leaveAside();
    }
    this.#row.fragment = column > 0;
    this.column = Math.min(column, this.#size.cols - 1, MAX_COLUMNS);
  }

  /** Programs hide the cursor before their first frame, which is the only warning of a second. */
  hideCursor(hidden: boolean): void {
    this.work += this.#rows.length;
    // Some hide it again below each frame.
    if (hidden && this.#hidden && this.#rows.includes(this.#hidden.row)) return;
    this.#hidden = hidden ? { row: this.#row, at: this.at } : undefined;
  }

  /** Puts all the text out of reach, and goes on in a new line, which a reading from `at` gives too. */
  seal(at = this.at): void {
    const rows = this.#rows.slice(0, Math.max(this.#index, this.#lastFilled() + 1));
    for (const row of rows) this.sealed.add(row);
    this.work += this.#rows.length * 4;
    this.sealed.endLine();
    for (const { pinned } of this.#rows.slice(rows.length)) this.sealed.dependOn(pinned);
    this.#begin(at);
  }

  /** The same, but the cursor stays in its line if that is the last. */
  sealAbove(): void {
    if (this.#isAside || this.#lastFilled() > this.#index || !this.#row.known) return this.seal();
    const row = this.#row;
    const isBlank = row.toString().trim() === '';
    // zsh and fish leave an unfinished line by wrapping it with spaces.
    if (isBlank && this.column === 0) this.#detach();
    for (const above of this.#rows.slice(0, this.#index)) this.sealed.add(above);
    this.#rows = [row];
    this.#index = 0;
    this.#saved = this.#frameTop = undefined;
    this.#guarded = isBlank ? undefined : { row, length: row.length };
  }

  /** Terminals differ in how they wrap their rows anew, and so in what a later move reaches. */
  resize(size: Size): void {
    this.sealAbove();
    this.#size = size;
    this.column = Math.min(this.column, size.cols);
    this.#guarded = undefined;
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
      if (line && row === this.#hidden?.row)
        line.redrawnAt = Math.max(line.redrawnAt, this.#hidden.at);
    }
    shown.endLine();
    for (const { pinned } of this.#rows.slice(last + 1)) shown.dependOn(pinned);
    if (shown.lines.length <= current) shown.add(new TextRow(this.until));
    const sealed = this.sealed.lines.length;
    const lines = this.sealed.lines.concat(shown.lines);
    return { lines, sealed, current: sealed + current, redrawn: this.#redrawn, lost: this.#lost };
  }

  get #isAside(): boolean {
    return this.#row !== this.#rows[this.#index];
  }

  #isBottom(place: string): boolean {
    return parseInt(place, 10) >= this.#size.rows - 1;
  }

  #lastFilled(): number {
    return this.#rows.findLastIndex(
      (row) =>
        row.toString().trim() || [...(row.asides?.values() ?? [])].some(({ length }) => length),
    );
  }

  #begin(at: number, row = new TextRow(at)): void {
    row.firstStart = at;
    this.#rows = [(this.#row = row)];
    this.#index = this.column = 0;
    this.#saved = this.#frameTop = this.#guarded = undefined;
  }

  /** What goes on from an aside was no status line, but an absolute move like any other. */
  #leaveAside(): void {
    if (!this.#isAside) return;
    const { column } = this;
    const aside = this.#row;
    const { asides } = this.#rows[this.#index] ?? {};
    for (const [place, row] of asides ?? []) if (row === aside) asides?.delete(place);
    this.seal();
    this.#begin(aside.born, aside);
    this.column = column;
  }

  #advance(cells: number): void {
    this.#row.wrote(this.column, (this.column += cells), this.at, this.until);
  }

  #attach(character: string): void {
    this.#row.attach(this.column, character);
    this.#advance(0);
  }

  #beforeChange(column: number): void {
    const row = this.#row;
    if (this.#asidePlace !== undefined) this.#placeAside(this.#asidePlace);
    if (column >= row.length) return;
    this.rewrittenAt = this.at;
    if (row === this.#guarded?.row && column < this.#guarded.length) this.#rescue();
  }

  /** It replaces what was drawn at that place: in the bottom row, whenever that was. */
  #placeAside(place: string): void {
    this.#asidePlace = undefined;
    const host = this.#rows[this.#index];
    if (!host || !this.#isAside) return;
    this.work += this.#rows.length;
    if (this.#isBottom(place)) for (const { asides } of this.#rows) asides?.delete(place);
    (host.asides ??= new Map()).set(place, this.#row);
  }

  /** A prompt that is drawn over a command's output leaves that output a line of its own. */
  #rescue(): void {
    if (!this.#guarded) return;
    const { row, length } = this.#guarded;
    this.#guarded = undefined;
    row.erase(length, Infinity, this.until);
    this.sealed.add(row);
    const blank = new TextRow(row.born);
    this.#rows[this.#rows.indexOf(row)] = blank;
    if (row === this.#row) this.#row = blank;
  }

  /** The cursor's row no longer continues the one above. */
  #detach(): void {
    if (this.#index > 0) this.#rows[this.#index - 1]?.unwrap();
    else this.sealed.endLine();
  }

  #goBack(index: number): void {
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
    if (top === this.#guarded?.row) this.#guarded = undefined;
    this.sealed.add(top);
  }

  #wrap(): void {
    if (!this.autoWrap) return;
    this.#leaveAside();
    const row = this.#row;
    const top = this.#frameTop;
    const index = top ? this.#rows.indexOf(top) : -1;
    // A bar that is too wide returns only to its last row. Each frame would leave the others behind.
    if (
      top &&
      index >= 0 &&
      top !== this.#guarded?.row &&
      areAlike(top.toString(), row.toString())
    ) {
      this.#rows.splice(index, this.#index - index);
      this.#index = index;
      [row.born, row.firstStart, row.redrawnAt] = [top.born, top.firstStart, top.redrawnAt];
    }
    row.wraps = true;
    this.column = 0;
    this.#stepDown(this.at);
  }
}
