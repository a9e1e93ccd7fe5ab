// One line of a terminal, with a cursor that can move along it and overwrite it.
import { eastAsianWidth } from 'get-east-asian-width';

const SPACE = 0x20;

/** Stands in the second cell of a wide character. */
const FILLER = 0;

/** The cursor moves no further right than this over blank cells, and longer lines aren't shifted. */
const MAX_COLUMNS = 1000;

const FIRST_WIDE_CHARACTER = 0x1100;

export class LineCells {
  column = 0;
  #cells: Uint32Array = new Uint32Array(2 * MAX_COLUMNS);
  #length = 0;

  put(codePoint: number): void {
    this.#set(codePoint);
    if (codePoint >= FIRST_WIDE_CHARACTER && eastAsianWidth(codePoint) === 2) this.#set(FILLER);
  }

  moveTo(column: number): void {
    this.column = Math.max(0, Math.min(column, Math.max(this.#length, MAX_COLUMNS)));
  }

  eraseToEnd(): void {
    this.#length = Math.min(this.#length, this.column);
  }

  eraseAll(): void {
    this.#length = 0;
    this.moveTo(this.column);
  }

  blank(start: number, count: number): void {
    if (start + count >= this.#length) this.#length = Math.min(this.#length, start);
    else this.#cells.fill(SPACE, start, start + Math.min(count, MAX_COLUMNS));
  }

  /** Moves the rest of the line right by `by` cells, or left if that is negative. */
  shift(by: number): void {
    const { column } = this;
    if (column >= this.#length || this.#length > MAX_COLUMNS) return;
    by = Math.max(column - this.#length, Math.min(by, MAX_COLUMNS));
    this.#cells.copyWithin(column + Math.max(by, 0), column + Math.max(-by, 0), this.#length);
    this.#cells.fill(SPACE, column, column + Math.max(by, 0));
    this.#length += by;
  }

  clear(): void {
    this.#length = this.column = 0;
  }

  toString(): string {
    let text = '';
    const units: number[] = [];
    for (let at = 0; at < this.#length; at++) {
      const cell = this.#cells[at] ?? FILLER;
      if (cell > 0xffff) units.push(0xd7c0 + (cell >> 10), 0xdc00 + (cell & 0x3ff));
      else if (cell !== FILLER) units.push(cell);
      if (units.length >= 4096) text += String.fromCharCode(...units.splice(0));
    }
    return text + String.fromCharCode(...units);
  }

  #set(cell: number): void {
    if (this.column >= this.#cells.length) {
      const larger = new Uint32Array(this.column * 2);
      larger.set(this.#cells);
      this.#cells = larger;
    }
    if (this.column > this.#length) this.#cells.fill(SPACE, this.#length, this.column);
    this.#cells[this.column++] = cell;
    if (this.column > this.#length) this.#length = this.column;
  }
}
