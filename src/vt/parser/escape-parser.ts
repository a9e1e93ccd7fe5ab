// A streaming parser that splits terminal output into runs of text and escape sequences.
import { wholeCharactersEnd } from '../text/utf8.js';

const ESC = 0x1b;
const BEL = 0x07;
const CAN = 0x18;
const SUB = 0x1a;
const BACKSLASH = 0x5c;

/** Longer parameters are meaningless, and are truncated. */
const MAX_PARAMS_LENGTH = 64;

/**
 * A string's body is truncated here. A shell mark with a directory or a command in it still fits.
 */
export const MAX_BODY_BYTES = 16 << 10;

/** A sequence is abandoned at this length, so that a stray opener can't hide all later output. */
export const MAX_SEQUENCE_BYTES = 1 << 20;

export interface EscapeHandler {
  /** Printable bytes and control characters. `cursor` is that of `bytes[start]`. */
  text?(bytes: Uint8Array, start: number, end: number, cursor: number): void;
  /** `ESC [ params final`, with any private marker and intermediates left in `params`. */
  csi?(params: string, final: string, cursorAfter: number, start: number): void;
  /** `ESC final`. `final` is empty if there were intermediates, as in a character set selection. */
  escape?(final: string, cursorAfter: number): void;
  /** `ESC opener body terminator`, where `]` opens an OSC, `P` a DCS and `_` an APC. */
  string?(opener: string, body: string, cursorAfter: number, start: number): void;
}

enum State {
  Ground,
  Escape,
  Intermediate,
  Csi,
  /** OSC, DCS, APC, PM or SOS, up to its terminator. */
  String,
  /** After an ESC inside a string, which either terminates it or starts another sequence. */
  StringEscape,
}

export class EscapeParser {
  #state = State.Ground;
  #params = '';
  #opener = '';
  #body: number[] = [];
  #sequenceStart = 0;

  constructor(
    private readonly handler: EscapeHandler,
    /** The cursor of the next byte. */
    public cursor = 0,
  ) {}

  /** The latest cursor that is not inside an unfinished sequence. */
  get settled(): number {
    return this.#state === State.Ground ? this.cursor : this.#sequenceStart;
  }

  push(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length;) {
      if (this.#state !== State.Ground) {
        if (this.cursor + at - this.#sequenceStart >= MAX_SEQUENCE_BYTES)
          this.#state = State.Ground;
        else if (this.#step(bytes[at] ?? 0, this.cursor + at + 1)) at++;
        continue;
      }
      const found = bytes.indexOf(ESC, at);
      const end = found < 0 ? bytes.length : found;
      if (end > at) this.handler.text?.(bytes, at, end, this.cursor + at);
      if (found < 0) break;
      this.#state = State.Escape;
      this.#sequenceStart = this.cursor + found;
      at = found + 1;
    }
    this.cursor += bytes.length;
  }

  /** Returns false if the byte aborted the sequence, and must be parsed again in the new state. */
  #step(byte: number, cursorAfter: number): boolean {
    if (this.#state === State.String) {
      if (byte === ESC) this.#state = State.StringEscape;
      else if (byte === BEL) this.#endString(cursorAfter);
      else if (byte === CAN || byte === SUB) this.#state = State.Ground;
      else if (this.handler.string && this.#body.length < MAX_BODY_BYTES) this.#body.push(byte);
      return true;
    }
    if (this.#state === State.StringEscape) {
      // tmux's passthrough doubles each ESC of the sequence that it wraps, the terminator's too.
      if (byte === ESC && this.#opener === ']') return true;
      if (byte === BACKSLASH) this.#endString(cursorAfter);
      else [this.#state, this.#sequenceStart] = [State.Escape, cursorAfter - 2];
      return byte === BACKSLASH;
    }
    // The ranges are ECMA-48's. A sequence holds only printable ASCII, 0x20 to 0x2f are
    // intermediates, and a byte from 0x40 on ends a CSI.
    if (byte < 0x20 || byte > 0x7e) {
      this.#state = State.Ground;
      return false;
    }
    const character = String.fromCharCode(byte);
    if (this.#state === State.Csi) {
      if (byte >= 0x40) {
        this.#state = State.Ground;
        this.handler.csi?.(this.#params, character, cursorAfter, this.#sequenceStart);
      } else if (this.#params.length < MAX_PARAMS_LENGTH) this.#params += character;
    } else if (byte < 0x30) {
      this.#state = State.Intermediate;
    } else if (this.#state === State.Intermediate) {
      this.#state = State.Ground;
      this.handler.escape?.('', cursorAfter);
    } else if (character === '[') {
      this.#state = State.Csi;
      this.#params = '';
    } else if (']P_^X'.includes(character)) {
      this.#state = State.String;
      this.#opener = character;
      this.#body = [];
    } else {
      this.#state = State.Ground;
      this.handler.escape?.(character, cursorAfter);
    }
    return true;
  }

  #endString(cursorAfter: number): void {
    this.#state = State.Ground;
    const body = this.handler.string && Buffer.from(this.#body.splice(0)).toString();
    this.handler.string?.(this.#opener, body ?? '', cursorAfter, this.#sequenceStart);
  }
}

/** Parses the first parameter as a count, where both 0 and a missing value mean 1. */
export function countParam(params: string): number {
  return Math.max(1, parseInt(params, 10) || 1);
}

/** Returns the length of `bytes` without any unfinished sequence or character at the end. */
export function settledLength(bytes: Uint8Array): number {
  const parser = new EscapeParser({});
  parser.push(bytes);
  return wholeCharactersEnd(bytes, parser.settled);
}
