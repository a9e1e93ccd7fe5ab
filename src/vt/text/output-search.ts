// Searches streaming output for one pattern, across chunks and escape sequences, skipping echoes.
import type { Range } from '../../protocol/session.js';
import type { EchoFilter } from '../input/echo-filter.js';
import { FlatText } from './flat-text.js';
import { isContinuation, wholeCharactersEnd } from './utf8.js';

const LF = 0x0a;

export interface Match {
  match: string;
  /** The cursor just after the match. */
  cursor: number;
}

interface Finder {
  /** How far before new text a match may start. */
  reach: number;
  find(text: Buffer, from: number): Range | undefined | Promise<Range | undefined>;
}

/** Old text is dropped in steps of this size, and this much extra is always kept. */
const SLACK_BYTES = 1024;

export class OutputSearch {
  #text: FlatText;
  /** Where the search begins in the text. Anything before it is only context, for `^` and `\b`. */
  #from = 0;
  /** The cursor at which the search began. Cleared once any text has been dropped. */
  #start?: number;
  /** A match that may yet turn out to be an echo. */
  #possibleEcho?: Match;
  /** The end of the last match that was returned. */
  #matchedTo = -1;

  constructor(
    private readonly pattern: Finder,
    private readonly echoes: Pick<EchoFilter, 'judge'>,
    start: number,
    /** The character before `start`, if that is not the start of a line. */
    before = '',
  ) {
    this.#text = new FlatText(start - before.length);
    this.#text.push(Buffer.from(before, 'latin1'));
    this.#from = before.length;
    this.#start = start;
  }

  /** The cursor of the next byte to push. */
  get cursor(): number {
    return this.#text.cursor;
  }

  /** A cursor from which a new search finds everything that this one still could. */
  get resumeFrom(): number {
    if (this.#start !== undefined) return this.#start;
    const { bytes } = this.#text;
    const lineStart = bytes.lastIndexOf(LF, Math.max(0, bytes.length - this.pattern.reach)) + 1;
    const index = Math.min(lineStart, bytes.length - 1);
    return index < 0 ? this.cursor : this.#text.cursorAt(index);
  }

  /** If `cursor` is past the expected one, output was evicted and the search restarts there. */
  push(output: Uint8Array, cursor: number): void {
    if (cursor !== this.cursor) {
      this.#text = new FlatText(cursor);
      this.#from = 0;
      this.#start = cursor;
    }
    this.#text.push(output);
  }

  /** Returns the next match in the pushed output. Do not push until this has resolved. */
  async next(): Promise<Match | undefined> {
    const found = this.#resolvePossibleEcho() ?? (await this.#search());
    if (found) this.#matchedTo = found.cursor;
    else this.#dropOldText();
    return found;
  }

  #resolvePossibleEcho(): Match | undefined {
    const candidate = this.#possibleEcho;
    if (!candidate) return undefined;
    const origin = this.echoes.judge(Buffer.from(candidate.match), candidate.cursor);
    if (origin !== 'undecided') this.#possibleEcho = undefined;
    return origin === 'output' ? candidate : undefined;
  }

  async #search(): Promise<Match | undefined> {
    const { bytes } = this.#text;
    const text = bytes.subarray(0, wholeCharactersEnd(bytes, bytes.length));
    // Backspaces may have shortened the text.
    for (let from = (this.#from = Math.min(this.#from, text.length)); from <= text.length;) {
      const range = await this.pattern.find(text, from);
      if (!range) break;
      const matched = text.subarray(range.start, range.end);
      const cursor = range.end > 0 ? this.#text.cursorAt(range.end - 1) + 1 : this.resumeFrom;
      from = Math.max(range.end, range.start + 1);
      if (cursor <= this.#matchedTo) continue;
      const found = { match: matched.toString(), cursor };
      const origin = this.echoes.judge(matched, cursor);
      if (origin === 'undecided') this.#possibleEcho ??= found;
      if (origin !== 'output') continue;
      this.#from = range.end;
      return found;
    }
    return undefined;
  }

  #dropOldText(): void {
    const { bytes } = this.#text;
    let count = bytes.length - this.pattern.reach - SLACK_BYTES;
    if (count < SLACK_BYTES) return;
    while (count > 0 && isContinuation(bytes[count])) count--;
    this.#text.dropFirst(count);
    this.#from = Math.max(1, this.#from - count);
    this.#start = undefined;
  }
}
