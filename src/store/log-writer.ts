// Writes one output stream in a keeper: its segment files, with their timing and order marks.
import type { Stream } from '../protocol/session.js';
import { AppendFile } from './append-file.js';
import { OrderFile } from './order-file.js';
import { orderPath, removeSegment, segmentPath, timingPath } from './segments.js';
import { TimingFile, type Size } from './timing-file.js';

/** Output is evicted in whole segments, so the disk holds up to one segment more than the limit. */
export function segmentBytesFor(keepBytes: number): number {
  return Math.min(Math.max(Math.floor(keepBytes / 16), 4096), 4 << 20);
}

export class LogWriter {
  /** The cursor after the last byte stored. */
  end = 0;
  readonly #segmentBytes: number;
  /** The start cursors of the retained segments before the current one. */
  readonly #earlierStarts: number[] = [];
  #start = 0;
  #segment: AppendFile;
  #timing: TimingFile;
  #order?: OrderFile;

  constructor(
    private readonly directory: string,
    private readonly stream: Stream,
    readonly keepBytes: number,
    private size: Size,
    /** For stderr: the stdout log, whose position is recorded to preserve the interleaving. */
    private readonly stdout?: { end: number },
  ) {
    this.#segmentBytes = segmentBytesFor(keepBytes);
    [this.#segment, this.#timing] = this.#filesAt(0);
  }

  /** If this throws, `end` shows how many of the bytes were stored. */
  append(bytes: Uint8Array): void {
    // If the segment was deleted or rolled back externally, leave a gap so that cursors stay valid.
    if (!this.#segment.intact) this.#nextSegment();
    for (let done = 0; done < bytes.length;) {
      if (this.end === this.#start + this.#segmentBytes) this.#nextSegment();
      const offset = this.end - this.#start;
      if (this.stdout) {
        this.#order ??= new OrderFile(orderPath(this.directory, this.#start), this.#segmentBytes);
        this.#order.mark(offset, this.stdout.end);
      }
      const written = this.#segment.write(bytes.subarray(done, done + this.#segmentBytes - offset));
      this.#timing.markOutput(offset, this.size);
      this.end += written;
      done += written;
    }
    for (let oldest; (oldest = this.#earlierStarts[0]) !== undefined; this.#earlierStarts.shift()) {
      if ((this.#earlierStarts[1] ?? this.#start) > this.end - this.keepBytes) break;
      removeSegment(this.directory, this.stream, oldest);
    }
  }

  resize(size: Size): void {
    this.size = size;
    this.#timing.mark(this.end - this.#start, size);
    // Flush at once, because screens are rebuilt from the sizes in the timing file.
    this.#timing.flush();
  }

  flushTiming(): void {
    this.#timing.flush();
  }

  #nextSegment(): void {
    // Close eagerly: with a small limit, a flood can fill thousands of segments between two syncs.
    this.#timing.close();
    this.#segment.close();
    this.#order?.close();
    this.#order = undefined;
    if (this.end > this.#start) this.#earlierStarts.push(this.#start);
    this.#start = this.end;
    [this.#segment, this.#timing] = this.#filesAt(this.end);
  }

  #filesAt(start: number): [AppendFile, TimingFile] {
    return [
      new AppendFile(segmentPath(this.directory, this.stream, start), { exists: false }),
      new TimingFile(timingPath(this.directory, this.stream, start), this.#segmentBytes),
    ];
  }
}
