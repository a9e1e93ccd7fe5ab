// Reads one output stream by cursor, while its keeper appends to it and evicts old segments.
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { codeOf } from '../protocol/errors.js';
import type { Stream } from '../protocol/session.js';
import { fromDate, steadyNow } from '../system/clock.js';
import { removeSegment, segmentPath, segmentStarts } from './segments.js';

interface Page {
  /** Later than the requested cursor if that output has been evicted. */
  start: number;
  data: Buffer;
}

/** Output counts as recent for at least this long, and at most for twice as long. */
export const RECENT_MS = 2000;

export class LogReader {
  /** The cursor after the last byte known to be stored. */
  end = 0;
  /** When the last output was stored, by the steady clock. */
  lastOutputAt = 0;
  #segmentStarts: number[] = [];
  /** The cursor of the first byte that is still on disk. */
  #firstOnDisk = 0;
  /** The stream's end at `#sampledAt`, and at least `RECENT_MS` before that. */
  #sample = 0;
  #olderSample = 0;
  #sampledAt = 0;

  constructor(
    private readonly directory: string,
    private readonly stream: Stream,
    private readonly keepBytes: number,
  ) {}

  get retainedFrom(): number {
    return Math.min(this.end, Math.max(this.#firstOnDisk, this.end - this.keepBytes));
  }

  /** The cursor from which the output counts as recent. */
  get recentFrom(): number {
    const now = steadyNow();
    if (now - this.lastOutputAt >= RECENT_MS) return this.end;
    return now - this.#sampledAt >= RECENT_MS ? this.#sample : this.#olderSample;
  }

  /** Records the keeper's notice that the stream has reached `end`. */
  advanceTo(end: number): void {
    if (end <= this.end) return;
    const now = steadyNow();
    if (now - this.#sampledAt >= RECENT_MS) {
      this.#olderSample = this.recentFrom;
      [this.#sample, this.#sampledAt] = [this.end, now];
    }
    this.end = end;
    this.lastOutputAt = now;
  }

  /**
   * Reads the stream's extent from disk. `atLeast` is a cursor that it is known to have reached.
   */
  refresh(atLeast = 0): void {
    this.end = Math.max(this.end, atLeast);
    for (;;) {
      this.#listSegments();
      const last = this.#segmentStarts.at(-1);
      if (last === undefined) return;
      const stat = statSync(segmentPath(this.directory, this.stream, last), {
        throwIfNoEntry: false,
      });
      if (!stat) continue;
      this.end = Math.max(this.end, last + stat.size);
      this.lastOutputAt = Math.max(this.lastOutputAt, fromDate(Math.floor(stat.mtimeMs)));
      return;
    }
  }

  /** Returns `maxBytes` bytes, or fewer if the stream ends or a segment is missing. */
  read(cursor: number, maxBytes: number, into?: Buffer): Page {
    let start = Math.max(cursor, this.retainedFrom);
    for (;;) {
      const length = Math.max(0, Math.min(maxBytes, this.end - start));
      const data = into?.subarray(0, length) ?? Buffer.allocUnsafe(length);
      let filled = this.#fill(data, start, 0);
      if (filled < data.length) {
        this.#listSegments();
        filled = this.#fill(data, start, filled);
      }
      if (filled > 0 || data.length === 0) return { start, data: data.subarray(0, filled) };
      // These bytes were just evicted, or lost in a power cut. Skip to the next segment.
      start = Math.min(this.end, this.#segmentStarts.find((next) => next > start) ?? Infinity);
    }
  }

  /**
   * Evicts the oldest segments until `bytes` are freed. A running session keeps its last segment.
   */
  trim(bytes: number, { finished }: { finished: boolean }): void {
    this.#listSegments();
    const target = this.retainedFrom + bytes;
    for (const start of finished ? this.#segmentStarts : this.#segmentStarts.slice(0, -1)) {
      if (start < target) removeSegment(this.directory, this.stream, start);
    }
    this.#listSegments();
  }

  #listSegments(): void {
    this.#segmentStarts = segmentStarts(this.directory, this.stream);
    this.#firstOnDisk = this.#segmentStarts[0] ?? this.end;
  }

  #fill(data: Buffer, cursor: number, filled: number): number {
    while (filled < data.length) {
      const at = cursor + filled;
      const start = this.#segmentStarts.findLast((each) => each <= at);
      const count = start === undefined ? 0 : this.#readSegment(start, at, data.subarray(filled));
      if (count === 0) break;
      filled += count;
    }
    return filled;
  }

  #readSegment(start: number, cursor: number, into: Buffer): number {
    let fd: number;
    try {
      fd = openSync(segmentPath(this.directory, this.stream, start), 'r');
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return 0;
      throw error;
    }
    try {
      return readSync(fd, into, 0, into.length, cursor - start);
    } finally {
      closeSync(fd);
    }
  }
}
