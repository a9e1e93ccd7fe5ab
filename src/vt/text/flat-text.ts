// Flattens output to searchable UTF-8 without escape sequences, and maps each byte to its cursor.
//
// Unlike rendered lines it keeps overwritten text, with each frame on its own line. So search
// results do not depend on how the output was split into chunks.
import { countParam, EscapeParser, type EscapeHandler } from '../parser/escape-parser.js';
import { isContinuation } from './utf8.js';

const BACKSPACE = 0x08;
const TAB = 0x09;
const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;

/** The most spaces that one cursor move expands to. */
const MAX_GAP = 80;

interface Options {
  /** Omit spaces and line ends, which terminals add and move when they wrap a line. */
  dense?: boolean;
  onCsi?: (params: string, final: string) => void;
}

export class FlatText implements EscapeHandler {
  length = 0;
  #bytes: Buffer = Buffer.allocUnsafe(256);
  #cursors = new Float64Array(this.#bytes.length);
  #afterCarriageReturn = false;
  readonly #parser: EscapeParser;

  constructor(
    cursor: number,
    private readonly options: Options = {},
  ) {
    this.#parser = new EscapeParser(this, cursor);
  }

  /** The cursor of the next byte to push. */
  get cursor(): number {
    return this.#parser.cursor;
  }

  /** Valid until the next change. */
  get bytes(): Buffer {
    return this.#bytes.subarray(0, this.length);
  }

  push(output: Uint8Array): void {
    this.#parser.push(output);
  }

  cursorAt(index: number): number {
    return this.#cursors[index] ?? 0;
  }

  dropFirst(count: number): void {
    this.#bytes.copyWithin(0, count, this.length);
    this.#cursors.copyWithin(0, count, this.length);
    this.length -= count;
  }

  text(bytes: Uint8Array, start: number, end: number, cursor: number): void {
    const { dense } = this.options;
    for (let at = start; at < end; at++) {
      const byte = bytes[at] ?? 0;
      // Every byte above a space is text, except DEL (0x7f).
      if (byte > SPACE ? byte !== 0x7f : !dense && (byte === SPACE || byte === TAB)) {
        if (this.#afterCarriageReturn) this.#endFrame(cursor + at - start - 1);
        this.#add(byte, cursor + at - start);
      } else if (dense) continue;
      else if (byte === CR) this.#afterCarriageReturn = true;
      else if (byte === BACKSPACE) this.#backspace();
      else if (byte === LF) {
        this.#afterCarriageReturn = false;
        this.#add(LF, cursor + at - start);
      }
    }
  }

  csi(params: string, final: string, cursorAfter: number): void {
    this.options.onCsi?.(params, final);
    if (this.options.dense) return;
    if (final === 'G' && countParam(params) === 1) this.#afterCarriageReturn = true;
    if (final !== 'C') return;
    if (this.#afterCarriageReturn) this.#endFrame(cursorAfter - 1);
    for (let gap = Math.min(countParam(params), MAX_GAP); gap > 0; gap--) {
      this.#add(SPACE, cursorAfter - 1);
    }
  }

  #endFrame(cursor: number): void {
    this.#afterCarriageReturn = false;
    if (this.length > 0 && this.#bytes[this.length - 1] !== LF) this.#add(LF, cursor);
  }

  #backspace(): void {
    while (this.length > 0 && this.#bytes[this.length - 1] !== LF) {
      if (!isContinuation(this.#bytes[--this.length])) return;
    }
  }

  #add(byte: number, cursor: number): void {
    if (this.length === this.#bytes.length) this.#grow();
    this.#cursors[this.length] = cursor;
    this.#bytes[this.length++] = byte;
  }

  #grow(): void {
    this.#bytes = Buffer.concat([this.#bytes], this.length * 2);
    const cursors = new Float64Array(this.length * 2);
    cursors.set(this.#cursors);
    this.#cursors = cursors;
  }
}
