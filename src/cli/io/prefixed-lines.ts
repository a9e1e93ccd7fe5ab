// Cuts one stream's output into whole lines, and puts a prefix before each. Pure logic: the methods
// return what to write.
import type { Result } from '../../protocol/methods.js';

export type Times = NonNullable<Result<'terminal.read'>['times']>;

/** A longer line is printed in parts, each with a prefix. */
export const MAX_LINE_BYTES = 1 << 20;

/** How many of the sequences that set colours are repeated at the start of the next line. */
const MAX_OPEN_STYLES = 32;

const LF = 0x0a;
const RESET = '\x1b[0m';

// eslint-disable-next-line no-control-regex
const STYLE = /\x1b\[([\d;:]{0,64})m/g;

export class PrefixedLines {
  /** The unfinished line. As Latin-1, in which each byte is one character. */
  #held = '';
  #heldAt?: number;
  #openStyles: string[] = [];

  /** `prefix` gets the time at which the line ended, if that is known. */
  constructor(private readonly prefix: (at: number | undefined) => string) {}

  /** Returns the lines that `bytes` completes. */
  push(bytes: Uint8Array, times: Times = []): Buffer {
    const input = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    let [lines, next] = ['', 0];
    for (let start = 0; start < input.length;) {
      const end = input.indexOf(LF, start) + 1 || input.length;
      while ((times[next]?.offset ?? Infinity) < end) next++;
      this.#held += input.toString('latin1', start, end);
      this.#heldAt = times[next - 1]?.at;
      if (input[end - 1] === LF || this.#held.length >= MAX_LINE_BYTES) lines += this.#takeLine();
      start = end;
    }
    return Buffer.from(lines, 'latin1');
  }

  /** Returns the unfinished line, if there is one, as a whole line. */
  flush(): Buffer {
    return Buffer.from(this.#held && this.#takeLine(), 'latin1');
  }

  /** Colours that a line leaves on are turned off after it, and on again after the next prefix. */
  #takeLine(): string {
    const line = this.#held.endsWith('\n') ? this.#held.slice(0, -1) : this.#held;
    this.#held = '';
    const resumed = this.#openStyles.join('');
    for (const [sequence, params = ''] of line.includes('\x1b') ? line.matchAll(STYLE) : []) {
      if (/^0*(?:;|$)/.test(params)) this.#openStyles = [];
      if (!/^0*$/.test(params))
        this.#openStyles = [
          ...this.#openStyles.filter((each) => each !== sequence),
          sequence,
        ].slice(-MAX_OPEN_STYLES);
    }
    const prefix = Buffer.from(this.prefix(this.#heldAt)).toString('latin1');
    return `${prefix}${resumed}${line}${this.#openStyles.length > 0 ? RESET : ''}\n`;
  }
}
