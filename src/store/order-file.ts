// Where a segment of stderr belongs among the stdout of a session with pipes.
//
// A mark is 12 bytes, big-endian: an offset in the segment (u32), and a cursor of stdout (f64).
// stderr from that offset up to the next mark's came when stdout had reached that cursor.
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

  /** Written ahead of the output, so that no reader finds output without its mark. */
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
