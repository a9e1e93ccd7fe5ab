// Writes a segment's timing file: when its bytes were printed, and at what terminal size.
//
// A mark is 16 bytes, big-endian: the offset in the segment (u32), the time (f64), then rows and
// columns (u16 each). It applies to the output from that offset on.
import { AppendFile } from './append-file.js';

export const MARK_BYTES = 16;

/** Output closer together than this shares a mark. */
const RESOLUTION_MS = 5;

/** Once a file's allowance is used up, output earns one more mark for every this many bytes. */
const BYTES_PER_EARNED_MARK = 64;

/** Marks are buffered for this long, so that echoing a keystroke does not cost a second write. */
const FLUSH_DELAY_MS = 250;

export interface Size {
  rows: number;
  cols: number;
}

export class TimingFile {
  readonly #file: AppendFile;
  readonly #maxBytes: number;
  #bytes = 0;
  #lastAt = 0;
  #unwritten: Buffer[] = [];
  #timer?: NodeJS.Timeout;

  /**
   * Output marks may use half of `maxBytes` freely, and earn up to a quarter more, so that a slow
   * trickle never runs out of them. The rest is reserved for resizes.
   */
  constructor(path: string, maxBytes: number) {
    this.#file = new AppendFile(path, { exists: false });
    this.#maxBytes = maxBytes;
  }

  markOutput(offset: number, size: Size): void {
    const due = Math.abs(Date.now() - this.#lastAt) >= RESOLUTION_MS;
    const allowance = this.#maxBytes / 2 + (offset / BYTES_PER_EARNED_MARK) * MARK_BYTES;
    if (due && this.#bytes < allowance) this.mark(offset, size);
  }

  mark(offset: number, { rows, cols }: Size): void {
    if (this.#bytes >= this.#maxBytes) return;
    const mark = Buffer.allocUnsafe(MARK_BYTES);
    mark.writeUInt32BE(offset, 0);
    mark.writeDoubleBE((this.#lastAt = Date.now()), 4);
    mark.writeUInt16BE(rows, 12);
    mark.writeUInt16BE(cols, 14);
    this.#bytes += MARK_BYTES;
    this.#unwritten.push(mark);
    this.#timer ??= setTimeout(() => this.flush(), FLUSH_DELAY_MS);
  }

  close(): void {
    this.flush();
    this.#file.close();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      if (this.#unwritten.length > 0) this.#file.writeAll(Buffer.concat(this.#unwritten));
      this.#unwritten = [];
    } catch {
      // The next flush retries these marks. Output must not be blocked by its timing.
    }
  }
}
