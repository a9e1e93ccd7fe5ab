// Splits what a terminal sends into keys, and names them. A key has the same name whether it arrives
// in the legacy encoding, the kitty keyboard protocol or xterm's modifyOtherKeys.
import { StringDecoder } from 'node:string_decoder';
import { encodeKey } from './keys.js';

export interface Key {
  /**
   * Such as `a`, `enter` or `ctrl+alt+up`. `paste` is a piece of a bracketed paste, and `other` is
   * anything that is not a key, such as a mouse or focus report.
   */
  name: string;
  /** Exactly what the terminal sent. */
  bytes: Buffer;
  /** The text that the key types. */
  text?: string;
  /** The key was let go. Only the kitty protocol reports this. */
  released?: boolean;
}

const ESC = 0x1b;
const PASTE_START = '\x1b[200~';
const PASTE_END = Buffer.from('\x1b[201~');

/** A longer sequence is not a key. */
const MAX_SEQUENCE_BYTES = 64;

/* eslint-disable no-control-regex -- they match escape sequences */
const SEQUENCE = /^\x1b(?:\[M[^]{3}|\[\[[A-E]|\[(?![M[])([0-?]*)[ -/]*([@-~])|O([@-~]))/;
const UNFINISHED = /^\x1b(?:\[M[^]{0,2}|\[\[|\[[0-?]*[ -/]*|O)?$/;
/* eslint-enable no-control-regex */

const BY_CODE: Partial<Record<number, string>> = {
  ...{ 9: 'tab', 13: 'enter', 27: 'escape', 32: 'space', 127: 'backspace' },
  // The keypad's Enter, in the kitty protocol.
  57414: 'enter',
};
const BY_LETTER: Partial<Record<string, string>> = {
  ...{ A: 'up', B: 'down', C: 'right', D: 'left', H: 'home', F: 'end', M: 'enter' },
  ...{ P: 'f1', Q: 'f2', R: 'f3', S: 'f4', Z: 'shift+tab' },
};
const BY_NUMBER: Partial<Record<number, string>> = {
  ...{ 1: 'home', 2: 'insert', 3: 'delete', 4: 'end', 5: 'pageup', 6: 'pagedown' },
  ...{ 7: 'home', 8: 'end', 11: 'f1', 12: 'f2', 13: 'f3', 14: 'f4', 15: 'f5', 17: 'f6' },
  ...{ 18: 'f7', 19: 'f8', 20: 'f9', 21: 'f10', 23: 'f11', 24: 'f12' },
};

const [SHIFT, ALT, CTRL] = [1, 2, 4];
/** Caps Lock and Num Lock, which the kitty protocol reports as modifiers. */
const LOCKS = 64 | 128;
const KITTY_RELEASE = 3;
/** The kitty protocol numbers keys that type nothing, such as Shift itself, in this range. */
const PRIVATE_USE = /[\ue000-\uf8ff]/;

type Named = Omit<Key, 'bytes'>;
const OTHER: Named = { name: 'other' };

function chord(name: string | undefined, modifiers: number): Named {
  if (name === undefined || modifiers > (SHIFT | ALT | CTRL)) return OTHER;
  const held = [
    modifiers & CTRL && 'ctrl',
    modifiers & ALT && 'alt',
    modifiers & SHIFT && 'shift',
  ].filter(Boolean);
  return { name: [...held, name].join('+') };
}

function characterKey(character: string): Named {
  const code = character.charCodeAt(0);
  if (code === 0) return { name: 'ctrl+space' };
  if (code === 32) return { name: 'space', text: ' ' };
  const name = BY_CODE[code];
  if (name) return { name };
  if (code < 32) return { name: `ctrl+${String.fromCharCode(code + 64).toLowerCase()}` };
  return { name: character, text: character };
}

/** `codes` are the key, and then perhaps its shifted form and its place on a US keyboard. */
function codedKey([code = 0, shifted, onUsLayout]: number[], modifiers: number): Named {
  if (modifiers & CTRL && code > 127 && onUsLayout) code = onUsLayout;
  if (modifiers === SHIFT && shifted) [code, modifiers] = [shifted, 0];
  const name = BY_CODE[code];
  if (name) return code === 32 && modifiers === 0 ? characterKey(' ') : chord(name, modifiers);
  if (code < 32 || code > 0x10ffff) return OTHER;
  const character = String.fromCodePoint(code);
  if (PRIVATE_USE.test(character)) return OTHER;
  if (modifiers <= SHIFT) return characterKey(modifiers ? character.toUpperCase() : character);
  // These need Shift on most keyboards, and the legacy encoding does not report it.
  const symbol = String.fromCodePoint(shifted && shifted <= 0x10ffff ? shifted : code);
  if (modifiers === (CTRL | SHIFT) && '@^_'.includes(symbol))
    return characterKey(encodeKey(`ctrl+${symbol}`));
  return chord(character, modifiers);
}

function sequenceKey(params: string, final: string): Named {
  if (!/^[\d;:]*$/.test(params)) return OTHER;
  const [first = [], [state = 1, event] = [], third = []] = params
    .split(';')
    .map((field) => field.split(':').map(Number));
  const modifiers = Math.max(0, state - 1) & ~LOCKS;
  const [number = 0] = first;
  let key: Named;
  if (final === 'u') key = codedKey(first, modifiers);
  else if (final !== '~') key = number > 1 ? OTHER : chord(BY_LETTER[final], modifiers);
  else key = number === 27 ? codedKey(third, modifiers) : chord(BY_NUMBER[number], modifiers);
  return event === KITTY_RELEASE ? { name: key.name, released: true } : key;
}

function utf8Length(byte: number): number {
  if (byte < 0xc2 || byte > 0xf4) return 1;
  return byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

export class KeyDecoder {
  /** The start of a key whose remaining bytes may still come. */
  #held: Buffer = Buffer.alloc(0);
  #paste?: StringDecoder;

  /** What is unfinished, so that the caller knows how long to wait before it calls `flush`. */
  get pending(): 'escape' | 'sequence' | 'paste' | undefined {
    if (this.#paste) return 'paste';
    if (this.#held.length === 0) return undefined;
    return this.#held.length === 1 && this.#held[0] === ESC ? 'escape' : 'sequence';
  }

  push(chunk: Buffer): Key[] {
    return this.#decode(Buffer.concat([this.#held, chunk]), false);
  }

  /** Takes what is unfinished as it is, and ends a paste. */
  flush(): Key[] {
    const keys = this.#decode(this.#held, true);
    this.#paste = undefined;
    return keys;
  }

  #decode(bytes: Buffer, final: boolean): Key[] {
    const keys: Key[] = [];
    while (bytes.length > 0) {
      const key = this.#paste ? this.#pasted(this.#paste, bytes, final) : this.#typed(bytes, final);
      if (!key) break;
      keys.push(key);
      bytes = bytes.subarray(key.bytes.length);
    }
    this.#held = bytes;
    return keys;
  }

  #pasted(decoder: StringDecoder, bytes: Buffer, final: boolean): Key | undefined {
    let end = bytes.indexOf(PASTE_END);
    if (end === 0) {
      this.#paste = undefined;
      return { name: 'paste', bytes: PASTE_END, text: decoder.end() };
    }
    if (end < 0) {
      const last = bytes.lastIndexOf(ESC);
      const tail = bytes.subarray(last);
      const mayEnd = last >= 0 && PASTE_END.subarray(0, tail.length).equals(tail);
      end = mayEnd && !final ? last : bytes.length;
    }
    const piece = bytes.subarray(0, end);
    return end > 0 ? { name: 'paste', bytes: piece, text: decoder.write(piece) } : undefined;
  }

  #typed(bytes: Buffer, final: boolean): Key | undefined {
    const take = (length: number, key: Named): Key => ({
      ...key,
      bytes: bytes.subarray(0, length),
    });
    const [first = 0] = bytes;
    if (first !== ESC) {
      const length = utf8Length(first);
      const character = bytes.subarray(0, length);
      if (character.subarray(1).some((byte) => byte >> 6 !== 2)) return take(1, OTHER);
      if (character.length < length) return final ? take(length, OTHER) : undefined;
      return take(length, first > 127 && length === 1 ? OTHER : characterKey(String(character)));
    }
    const head = bytes.toString('latin1', 0, MAX_SEQUENCE_BYTES);
    const [sequence, params = '', csiFinal, ss3Final] = SEQUENCE.exec(head) ?? [];
    if (sequence === PASTE_START) {
      this.#paste = new StringDecoder();
      return take(sequence.length, { name: 'paste', text: '' });
    }
    if (sequence) return take(sequence.length, sequenceKey(params, csiFinal ?? ss3Final ?? ''));
    if (!final && head.length < MAX_SEQUENCE_BYTES && UNFINISHED.test(head)) return undefined;
    // A control key after Escape counts by itself, so that a quick Escape can't hide it.
    if (/^.[!-~]/.test(head)) return take(2, { name: `alt+${head.charAt(1)}` });
    return take(1, { name: 'escape' });
  }
}

/** Returns the name that the decoder gives to a key, however the key is spelled. */
export function canonicalKey(spelling: string): string {
  const decoder = new KeyDecoder();
  const [key] = [...decoder.push(Buffer.from(encodeKey(spelling))), ...decoder.flush()];
  return key?.name ?? spelling;
}
