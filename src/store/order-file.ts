// Writes the file that records how a stderr segment interleaves with stdout, for sessions on pipes.
//
// A mark is 12 bytes, big-endian: an offset in the segment (u32) and a stdout cursor (f64). The
// stderr from that offset to the next mark's arrived when stdout had reached that cursor.
import { AppendFile } from './append-file.js';

export const ORDER_MARK_BYTES = 12;

export class OrderFile {
  readonly #file: AppendFile;
  #bytes = 0;
  #stdout = -1;

  /** Past `maxBytes`, the rest of the segment shares the last mark. */
  constructor(
    path: string,
    private readonly maxBytes: number,
  ) {
    this.#file = new AppendFile(path, { exists: false });
  }

  /** Call this before writing the output, so that readers never find output without its mark. */
  mark(offset: number, stdout: number): void {
    if (stdout === this.#stdout || this.#bytes + ORDER_MARK_BYTES > this.maxBytes) return;
    const mark = Buffer.allocUnsafe(ORDER_MARK_BYTES);
    mark.writeUInt32BE(offset, 0);
    mark.writeDoubleBE(stdout, 4);
    this.#file.writeAll(mark);
    this.#bytes += ORDER_MARK_BYTES;
    this.#stdout = stdout;
  }

  close(): void {
    this.#file.close();
  }
}
