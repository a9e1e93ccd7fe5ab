// Renders output as the lines that a person would have seen. Redrawn text appears as its last
// frame.
import { isAscii, isUtf8 } from 'node:buffer';
import type { Resize, Size } from '../size.js';
import { countParam, EscapeParser, type EscapeHandler } from '../parser/escape-parser.js';
import { widthOf } from './line-cells.js';
import { NOT_YET, type TextLine } from './text-row.js';
import { TextScreen, type RenderedLines } from './text-screen.js';
import type { Styling } from './text-styles.js';
import { plainLinesEnd } from './plain-lines.js';
import { isContinuation, sequenceLength } from './utf8.js';

const BACKSPACE = 0x08;
const TAB = 0x09;
const LF = 0x0a;
const CR = 0x0d;
const REPLACEMENT = 0xfffd;

/** The smallest code point that needs each length. Anything lower is an overlong encoding. */
const SMALLEST = [0, 0, 0x80, 0x800, 0x10000];

/** Pipes have no size. A program that redraws on a pipe is targeting a terminal of unknown size. */
const UNBOUNDED: Size = { rows: 100, cols: 1 << 30 };

const ALTERNATE_SCREEN = ['47', '1047', '1049'];

/** OSC 133: a prompt starts, a command starts, or a command ends. */
const SHELL_MARK = /^133;[ACD]/;

export function textOf(lines: TextLine[]): string {
  return lines.map(({ text }) => text).join('\n');
}

/** All cursors are relative to the first byte pushed. */
export class LineRenderer implements EscapeHandler {
  readonly screen: TextScreen;
  readonly #parser = new EscapeParser(this);
  readonly #resizes: Resize[];
  /** The bytes being pushed. Runs of ASCII are sliced from the string. */
  #bytes: Buffer = Buffer.alloc(0);
  #latin1 = '';

  constructor(
    /** Once the text exceeds this, further output is ignored. Cursor moves can expand the text. */
    private readonly maxLength = Infinity,
    /** The terminal's size at the start, and each change of it. */
    sizes: Resize[] = [],
    private readonly maxWork = Infinity,
    private readonly styling?: Styling,
  ) {
    this.screen = new TextScreen(sizes[0] ?? UNBOUNDED);
    this.screen.style = styling?.initial ?? 0;
    this.#resizes = sizes.slice(1).reverse();
  }

  get full(): boolean {
    return this.screen.sealed.length > this.maxLength || this.screen.work > this.maxWork;
  }

  /** The lines above the terminal's cursor, each with its `\n`. */
  get lines(): string {
    const { lines, current } = this.render();
    return current > 0 ? `${textOf(lines.slice(0, current))}\n` : '';
  }

  /** The unfinished line, and any below it. */
  get partial(): string {
    const { lines, current } = this.render();
    return textOf(lines.slice(current));
  }

  /** How many bytes have been applied, which leaves out any unfinished sequence. */
  get settled(): number {
    return this.full ? this.screen.until : this.#parser.settled;
  }

  render(): RenderedLines {
    return this.screen.render();
  }

  /** `bytes` must not end inside a character, unless no more will come. */
  push(bytes: Uint8Array): this {
    this.#bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#latin1 = this.#bytes.toString('latin1');
    if (!this.full) this.#parser.push(bytes);
    return this;
  }

  text(bytes: Uint8Array, start: number, end: number, cursor: number): void {
    const { screen } = this;
    const offset = cursor - start;
    let [runEnd, plainEnd] = [start, start];
    for (let at = start; at < end && this.#beginUnit(offset + at, offset + at + 1);) {
      const byte = bytes[at] ?? 0;
      // From 0x80 on is multi-byte UTF-8, and 0x20 to 0x7e is printable ASCII.
      if (byte >= 0x80) at = this.#putCharacter(bytes, at, end);
      else if (byte >= 0x20 && byte < 0x7f) {
        if (runEnd < at) runEnd = at;
        for (let next; runEnd < end && (next = bytes[runEnd] ?? 0) >= 0x20 && next < 0x7f;)
          runEnd++;
        at += screen.write(this.#latin1.slice(at, Math.min(runEnd, this.#nextResize - offset)));
      } else if (byte === LF) {
        screen.lineFeed();
        if (++at <= plainEnd || end - at <= screen.height || !screen.isInNewRow) continue;
        plainEnd = plainLinesEnd(this.#bytes, at, Math.min(end, this.#nextResize - offset));
        at = this.#addPlainLines(at, plainEnd, offset);
      } else {
        at++;
        if (byte === CR) screen.carriageReturn();
        else if (byte === BACKSPACE) screen.moveBy(-1);
        else if (byte === TAB) screen.tab();
      }
    }
  }

  csi(params: string, final: string, cursorAfter: number, start: number): void {
    const { screen, styling } = this;
    if (final === 'm' && styling) screen.style = styling.table.after(screen.style, params);
    if (final === 'm' || !this.#beginUnit(start, cursorAfter)) return;
    if (params.startsWith('?') && (final === 'h' || final === 'l'))
      return this.#setModes(params.slice(1).split(';'), final === 'h');
    if (!/^[\d;]*$/.test(params)) return;
    const count = countParam(params);
    const part = parseInt(params, 10) || 0;
    switch (final) {
      case 'A':
        return screen.up(count);
      case 'B':
        return screen.down(count);
      case 'C':
        return screen.moveBy(count);
      case 'D':
        return screen.moveBy(-count);
      case 'E':
        screen.down(count);
        return screen.moveTo(0);
      case 'F':
        screen.up(count);
        return screen.moveTo(0);
      case 'G':
      case '`':
        return screen.moveTo(count - 1);
      case 'H':
      case 'f':
        return screen.jump(count - 1, countParam(params.split(';')[1] ?? '') - 1);
      case 'd':
        return screen.jump(count - 1, 0);
      // Setting a scroll region sends the cursor home.
      case 'r':
        return screen.jump(0, 0);
      case 'S':
      case 'T':
        return screen.seal();
      case 'J':
        if (part === 0) return screen.eraseBelow();
        return part === 1 ? screen.erase(0, screen.column + 1) : screen.seal();
      case 'K':
        return screen.erase(
          part === 0 ? screen.column : 0,
          part === 1 ? screen.column + 1 : Infinity,
        );
      case 'X':
        screen.moveBy(0);
        return screen.erase(screen.column, screen.column + count);
      case '@':
        return screen.shift(count);
      case 'P':
        return screen.shift(-count);
      case 'L':
        return screen.shiftRows(count);
      case 'M':
        return screen.shiftRows(-count);
      case 's':
        return screen.save();
      case 'u':
        return screen.restore();
    }
  }

  escape(final: string, cursorAfter: number): void {
    if (!final || !this.#beginUnit(cursorAfter - 2, cursorAfter)) return;
    const { screen } = this;
    if (final === '7') screen.save();
    else if (final === '8') screen.restore();
    else if (final === 'M') screen.up(1, true);
    else if (final === 'D') screen.down(1);
    else if (final === 'E') screen.lineFeed();
    else if (final === 'c') {
      screen.seal();
      screen.style = 0;
    }
  }

  string(opener: string, body: string, cursorAfter: number, start: number): void {
    if (opener === ']' && SHELL_MARK.test(body) && this.#beginUnit(start, cursorAfter))
      this.screen.sealAbove();
  }

  get #nextResize(): number {
    return this.#resizes.at(-1)?.cursor ?? NOT_YET;
  }

  /**
   * Fast path: plain lines followed by a screenful of others can't be redrawn, so they need no
   * cells. Returns the offset after the lines that it added.
   */
  #addPlainLines(start: number, end: number, offset: number): number {
    const { screen } = this;
    const latin1 = this.#latin1;
    for (let rows = screen.height; rows > 0 && end > start; rows--)
      end = end < 2 ? 0 : latin1.lastIndexOf('\n', end - 2) + 1;
    if (end <= start) return start;
    const ascii = isAscii(this.#bytes.subarray(start, end));
    if (!ascii && !isUtf8(this.#bytes.subarray(start, end))) return start;
    screen.seal();
    while (start < end && !this.full) {
      const next = latin1.indexOf('\n', start) + 1;
      const textEnd = next - (next - start > 1 && this.#bytes[next - 2] === CR ? 2 : 1);
      const text = ascii
        ? latin1.slice(start, textEnd)
        : this.#bytes.toString('utf8', start, textEnd);
      screen.sealed.addPlain(text, offset + start, offset + next, screen.style);
      start = next;
    }
    screen.at = screen.until = offset + start;
    screen.seal();
    return start;
  }

  /** Starts applying the output from `at` to `until`. Returns false if the renderer is full. */
  #beginUnit(at: number, until: number): boolean {
    if (this.full) return false;
    const { screen } = this;
    screen.at = at;
    screen.until = until;
    for (let next; (next = this.#resizes.at(-1)) && next.cursor <= at; this.#resizes.pop())
      screen.resize(next);
    return true;
  }

  #setModes(modes: string[], on: boolean): void {
    if (modes.includes('7')) this.screen.autoWrap = on;
    if (modes.includes('25')) this.screen.hideCursor(!on);
    if (modes.some((mode) => ALTERNATE_SCREEN.includes(mode))) this.screen.seal();
  }

  #putCharacter(bytes: Uint8Array, start: number, end: number): number {
    const first = bytes[start] ?? 0;
    const length = sequenceLength(first);
    // UTF-8: the first byte's payload follows its length prefix, and each further byte adds 6 bits.
    let codePoint = first & (0xff >> (length + 1));
    let at = start + 1;
    for (; at < Math.min(start + length, end) && isContinuation(bytes[at]); at++) {
      codePoint = (codePoint << 6) | ((bytes[at] ?? 0) & 0x3f);
    }
    const whole = length > 1 && at === start + length && codePoint >= (SMALLEST[length] ?? 0);
    // Within Unicode's range, and not a surrogate.
    const scalar = codePoint <= 0x10ffff && (codePoint < 0xd800 || codePoint > 0xdfff);
    if (!whole || !scalar) codePoint = REPLACEMENT;
    this.screen.until = this.screen.at + at - start;
    // Drop C1 controls: they are invisible, and a terminal that prints this text would execute
    // them.
    if (codePoint >= 0xa0) this.screen.put(String.fromCodePoint(codePoint), widthOf(codePoint));
    return at;
  }
}
