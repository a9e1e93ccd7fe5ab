// Reads one output stream by cursor, while its keeper appends to it and evicts from it.
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { codeOf } from '../protocol/errors.js';
import type { Stream } from '../protocol/session.js';
import { fromDate, steadyNow } from '../system/clock.js';
import { removeSegment, segmentPath, segmentStarts } from './segments.js';

interface Page {
  /** Later than the cursor asked for, if that is no longer kept. */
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
  #starts: number[] = [];
  /** Nothing before this is on the disk. */
  #floor = 0;
  /** The stream's end at `#sampledAt`, and `RECENT_MS` or more before that. */
  #sample = 0;
  #olderSample = 0;
  #sampledAt = 0;

  constructor(
    private readonly directory: string,
    private readonly stream: Stream,
    private readonly keepBytes: number,
  ) {}

  get retainedFrom(): number {
    return Math.min(this.end, Math.max(this.#floor, this.end - this.keepBytes));
  }

  /** The output before this cursor is no longer recent. */
  get recentFrom(): number {
    const now = steadyNow();
    if (now - this.lastOutputAt >= RECENT_MS) return this.end;
    return now - this.#sampledAt >= RECENT_MS ? this.#sample : this.#olderSample;
  }

  /** Takes the keeper's word that the stream has reached `end`. */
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

  /** Learns the stream's extent from the disk. `atLeast` is an end that it is known to have had. */
  refresh(atLeast = 0): void {
    this.end = Math.max(this.end, atLeast);
    for (;;) {
      this.#list();
      const last = this.#starts.at(-1);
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

  /** Gives all the bytes asked for, unless the stream ends or some are missing from the disk. */
  read(cursor: number, maxBytes: number, into?: Buffer): Page {
    let start = Math.max(cursor, this.retainedFrom);
    for (;;) {
      const length = Math.max(0, Math.min(maxBytes, this.end - start));
      const data = into?.subarray(0, length) ?? Buffer.allocUnsafe(length);
      let filled = this.#fill(data, start, 0);
      if (filled < data.length) {
        this.#list();
        filled = this.#fill(data, start, filled);
      }
      if (filled > 0 || data.length === 0) return { start, data: data.subarray(0, filled) };
      // The keeper has just evicted these bytes, or a power cut took them.
      start = Math.min(this.end, this.#starts.find((next) => next > start) ?? Infinity);
    }
  }

  /** Evicts the oldest segments until `bytes` are freed. A keeper's last segment is spared. */
  trim(bytes: number, { finished }: { finished: boolean }): void {
    this.#list();
    const target = this.retainedFrom + bytes;
    for (const start of finished ? this.#starts : this.#starts.slice(0, -1)) {
      if (start < target) removeSegment(this.directory, this.stream, start);
    }
    this.#list();
  }

  #list(): void {
    this.#starts = segmentStarts(this.directory, this.stream);
    this.#floor = this.#starts[0] ?? this.end;
  }

  #fill(data: Buffer, cursor: number, filled: number): number {
    while (filled < data.length) {
      const at = cursor + filled;
      const start = this.#starts.findLast((each) => each <= at);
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
