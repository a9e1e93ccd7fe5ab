// The cells of one row of a terminal, which can be overwritten, erased and shifted.
import { eastAsianWidth } from 'get-east-asian-width';

/** The placeholder in the extra cells of a wide character or a tab. */
const FILLER = '';

/** The cursor can't move past this over blank cells, and longer rows are not shifted. */
export const MAX_COLUMNS = 1000;

/**
 * A longer row is split into cells when overwritten, so that a small edit does not copy all of it.
 */
const MAX_SPLICED_LENGTH = 200;

const FIRST_COMBINING_CHARACTER = 0x300;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;

/** A cache of width + 1 for code points of the first two Unicode planes. 0 means not cached. */
const widths = new Uint8Array(0x20000);

export function widthOf(codePoint: number): number {
  if (codePoint < FIRST_COMBINING_CHARACTER) return 1;
  const cached = widths[codePoint];
  if (cached) return cached - 1;
  const width = ZERO_WIDTH.test(String.fromCodePoint(codePoint)) ? 0 : eastAsianWidth(codePoint);
  widths[codePoint] = width + 1;
  return width;
}

export class LineCells {
  /** In cells. */
  length = 0;
  /** The row's text, unless the row has been split into `#cells`. Most rows never are. */
  #text = '';
  #cells?: string[];
  /** Each cell's number in a `StyleTable`. Absent until a cell has a style. */
  #styles?: number[];

  /** Each UTF-16 unit of `run` takes one cell. */
  write(column: number, run: string): void {
    const end = column + run.length;
    if (!this.#cells && column >= this.length) {
      this.#text += column > this.length ? ' '.repeat(column - this.length) + run : run;
    } else if (column === 0 && end >= this.length) {
      [this.#text, this.#cells] = [run, undefined];
    } else if (!this.#cells && this.length <= MAX_SPLICED_LENGTH) {
      this.#text = this.#text.slice(0, column) + run + this.#text.slice(end);
    } else {
      const cells = this.#editableCells(column, end);
      for (let at = 0; at < run.length; at++) cells[column + at] = run.charAt(at);
    }
    if (end > this.length) this.length = end;
  }

  put(column: number, character: string, width: number): void {
    const cells = this.#editableCells(column, column + width);
    cells[column] = character;
    for (let at = 1; at < width; at++) cells[column + at] = FILLER;
    this.length = cells.length;
  }

  paint(start: number, end: number, style: number): void {
    if (!style && !this.#styles) return;
    const styles = (this.#styles ??= []);
    while (styles.length < end) styles.push(0);
    styles.fill(style, start, end);
  }

  /** Appends a zero-width character to the character before `column`. */
  attach(column: number, character: string): void {
    const cells = this.#editableCells(Math.max(column, this.length), Infinity);
    let at = column - 1;
    while (cells[at] === FILLER) at--;
    cells[at] += character;
    this.length = cells.length;
  }

  /** Blanks a range of cells. Trailing blanks are dropped. */
  blank(start: number, end: number): void {
    if (start >= this.length) return;
    if (end < this.length) {
      const count = Math.min(end - start, MAX_COLUMNS);
      this.#styles?.fill(0, start, start + count);
      return this.write(start, ' '.repeat(count));
    }
    this.#styles?.splice(start);
    if (start === 0) [this.#text, this.#cells] = ['', undefined];
    else if (this.#cells) this.#editableCells(start, end).length = start;
    else this.#text = this.#text.slice(0, start);
    this.length = start;
  }

  /** Moves the rest of the row right by `by` cells, or left if that is negative. */
  shift(column: number, by: number): void {
    if (column >= this.length || this.length > MAX_COLUMNS) return;
    const cells = this.#editableCells(column, column - Math.min(by, 0));
    if (by < 0) cells.splice(column, -by);
    else cells.splice(column, 0, ...' '.repeat(Math.min(by, MAX_COLUMNS)));
    if (by < 0) this.#styles?.splice(column, -by);
    else this.#styles?.splice(column, 0, ...Array<number>(Math.min(by, MAX_COLUMNS)).fill(0));
    this.length = cells.length;
  }

  /** For each UTF-16 unit of the text, a character whose code is the number of its style. */
  styles(): string | undefined {
    if (!this.#styles) return undefined;
    let styles = '';
    for (let at = 0; at < this.length; at++)
      styles += String.fromCharCode(this.#styles[at] ?? 0).repeat(this.#cells?.[at]?.length ?? 1);
    return styles;
  }

  toString(): string {
    return this.#cells ? this.#cells.join('') : this.#text;
  }

  /** Returns the cells, padded to `start`. A wide character that straddles an edge is blanked. */
  #editableCells(start: number, end: number): string[] {
    const cells = (this.#cells ??= this.#text.split(''));
    while (cells.length < start) cells.push(' ');
    if (start < cells.length) this.#blankWideCharacterAt(cells, start);
    if (end < cells.length) this.#blankWideCharacterAt(cells, end);
    return cells;
  }

  #blankWideCharacterAt(cells: string[], edge: number): void {
    if (cells[edge] !== FILLER) return;
    let at = edge;
    while (cells[at] === FILLER) at--;
    do cells[at++] = ' ';
    while (cells[at] === FILLER);
  }
}
