// Turns output into lines as a person would have seen them. Movement within a line is applied;
// movement between lines is not.
import { countParam, EscapeParser, type EscapeHandler } from './escape-parser.js';
import { LineCells } from './line-cells.js';
import { isContinuation, sequenceLength } from './utf8.js';

const REPLACEMENT = 0xfffd;

/** The smallest code point that needs each length. Anything lower is an overlong encoding. */
const SMALLEST = [0, 0, 0x80, 0x800, 0x10000];

export class LineRenderer implements EscapeHandler {
  /** The finished lines, each with its `\n`. */
  lines = '';
  /** How many bytes they came from. */
  linesEnd = 0;
  /** Cursor moves can make text longer than its bytes. Once it is too long, the rest is ignored. */
  full = false;
  readonly #parser = new EscapeParser(this);
  readonly #line = new LineCells();

  constructor(
    private readonly maxLength = Infinity,
    private readonly onLine?: (text: string, cursorAfter: number) => void,
  ) {}

  /** The unfinished line. */
  get partial(): string {
    return this.#line.toString();
  }

  /** How many bytes lie before any unfinished sequence. */
  get settled(): number {
    return this.#parser.settled;
  }

  /** `bytes` must not end inside a character, unless no more will come. */
  push(bytes: Uint8Array): this {
    this.#parser.push(bytes);
    return this;
  }

  text(bytes: Uint8Array, start: number, end: number, cursor: number): void {
    const line = this.#line;
    for (let at = start; at < end && !this.full;) {
      const byte = bytes[at++] ?? 0;
      if ((byte >= 0x20 && byte < 0x7f) || byte === 0x09) line.put(byte);
      else if (byte >= 0x80) at = this.#putCharacter(bytes, at - 1, end);
      else if (byte === 0x0d) line.moveTo(0);
      else if (byte === 0x08) line.moveTo(line.column - 1);
      else if (byte === 0x0a) this.#endLine(cursor + at - start);
    }
  }

  csi(params: string, final: string): void {
    if (!/^\d*$/.test(params)) return;
    const line = this.#line;
    const count = countParam(params);
    if (final === 'C') line.moveTo(line.column + count);
    else if (final === 'D') line.moveTo(line.column - count);
    else if (final === 'G') line.moveTo(count - 1);
    else if (final === '@') line.shift(count);
    else if (final === 'P') line.shift(-count);
    else if (final === 'X') line.blank(line.column, count);
    else if (final === 'K' && params === '1') line.blank(0, line.column + 1);
    else if (final === 'K' && params === '2') line.eraseAll();
    else if ((final === 'K' || final === 'J') && Number(params) === 0) line.eraseToEnd();
  }

  #endLine(cursorAfter: number): void {
    const text = this.#line.toString();
    this.onLine?.(text, cursorAfter);
    this.lines += `${text}\n`;
    this.linesEnd = cursorAfter;
    this.#line.clear();
    this.full = this.lines.length > this.maxLength;
  }

  #putCharacter(bytes: Uint8Array, start: number, end: number): number {
    const first = bytes[start] ?? 0;
    const length = sequenceLength(first);
    let codePoint = first & (0xff >> (length + 1));
    let at = start + 1;
    for (; at < Math.min(start + length, end) && isContinuation(bytes[at]); at++) {
      codePoint = (codePoint << 6) | ((bytes[at] ?? 0) & 0x3f);
    }
    const whole = length > 1 && at === start + length && codePoint >= (SMALLEST[length] ?? 0);
    const scalar = codePoint <= 0x10ffff && (codePoint < 0xd800 || codePoint > 0xdfff);
    if (!whole || !scalar) this.#line.put(REPLACEMENT);
    // The C1 controls show as nothing, and would be escape sequences to whoever prints the text.
    else if (codePoint >= 0xa0) this.#line.put(codePoint);
    return at;
  }
}
