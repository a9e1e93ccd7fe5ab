// Looks for one pattern in output as it comes, across chunks and escape sequences.
import type { Range } from '../../protocol/session.js';
import type { EchoFilter } from '../input/echo-filter.js';
import { FlatText } from './flat-text.js';
import { isContinuation, wholeCharactersEnd } from './utf8.js';

export interface Match {
  match: string;
  /** Just past it. */
  cursor: number;
}

interface Finder {
  reach: number;
  find(text: Buffer, from: number): Range | undefined | Promise<Range | undefined>;
}

/** Text is dropped in steps of this size, and so much is always kept. */
const SLACK_BYTES = 1024;

export class OutputSearch {
  #text: FlatText;
  /** Where the search begins in the text. Anything before it is only context, for `^` and `\b`. */
  #from = 0;
  /** Where it began in the output, until text is dropped. */
  #start?: number;
  /** A match that may yet turn out to be an echo. */
  #doubtful?: Match;
  /** Where the last match that was given ends. */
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

  /** A new search from here finds all that this one still could. */
  get resumeFrom(): number {
    if (this.#start !== undefined) return this.#start;
    const { bytes } = this.#text;
    const lineStart = bytes.lastIndexOf(0x0a, Math.max(0, bytes.length - this.pattern.reach)) + 1;
    const index = Math.min(lineStart, bytes.length - 1);
    return index < 0 ? this.cursor : this.#text.cursorAt(index);
  }

  /** Output that was evicted before it was searched is passed over. */
  push(output: Uint8Array, cursor: number): void {
    if (cursor !== this.cursor) {
      this.#text = new FlatText(cursor);
      this.#from = 0;
      this.#start = cursor;
    }
    this.#text.push(output);
  }

  /** The next match in what has been pushed. Nothing may be pushed until it has resolved. */
  async next(): Promise<Match | undefined> {
    const found = this.#settleDoubt() ?? (await this.#search());
    if (found) this.#matchedTo = found.cursor;
    else this.#forget();
    return found;
  }

  #settleDoubt(): Match | undefined {
    const doubtful = this.#doubtful;
    if (!doubtful) return undefined;
    const verdict = this.echoes.judge(Buffer.from(doubtful.match), doubtful.cursor);
    if (verdict !== 'undecided') this.#doubtful = undefined;
    return verdict === 'output' ? doubtful : undefined;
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
      const verdict = this.echoes.judge(matched, cursor);
      if (verdict === 'undecided') this.#doubtful ??= found;
      if (verdict !== 'output') continue;
      this.#from = range.end;
      return found;
    }
    return undefined;
  }

  #forget(): void {
    const { bytes } = this.#text;
    let count = bytes.length - this.pattern.reach - SLACK_BYTES;
    if (count < SLACK_BYTES) return;
    while (count > 0 && isContinuation(bytes[count])) count--;
    this.#text.dropFirst(count);
    this.#from = Math.max(1, this.#from - count);
    this.#start = undefined;
  }
}
