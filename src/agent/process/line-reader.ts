// Splits a process's stored output into lines.
import type { LogReader } from '../../store/log-reader.js';

const READ_BYTES = 64 << 10;
const LF = 0x0a;

export interface Line {
  text: string;
  /** The cursor just after the line. */
  end: number;
}

export class LineReader {
  /** The earlier chunks of the current line, none of which contains a newline. */
  #partial: Buffer[] = [];
  #rest: Buffer = Buffer.alloc(0);
  /** The cursors of the current line's start and of the end of what has been read. */
  #start: number;
  #readTo: number;

  constructor(
    private readonly log: LogReader,
    cursor: number,
    private readonly maxBytes: number,
  ) {
    this.#start = this.#readTo = cursor;
  }

  /** Returns `undefined` if no complete line has been stored yet. */
  next(): Line | 'too_long' | 'missing' | undefined {
    for (;;) {
      const at = this.#rest.indexOf(LF);
      const end = at < 0 ? this.#readTo : this.#readTo - this.#rest.length + at + 1;
      if (end - this.#start > this.maxBytes) return 'too_long';
      if (at >= 0) {
        const last = this.#rest.subarray(0, at);
        const text = (
          this.#partial.length > 0 ? Buffer.concat([...this.#partial, last]) : last
        ).toString();
        [this.#partial, this.#rest, this.#start] = [[], this.#rest.subarray(at + 1), end];
        return { text, end };
      }
      if (this.#readTo >= this.log.end) return undefined;
      const { start, data } = this.log.read(this.#readTo, READ_BYTES);
      if (start > this.#readTo) return 'missing';
      if (this.#rest.length > 0) this.#partial.push(this.#rest);
      this.#rest = data;
      this.#readTo += data.length;
    }
  }
}
