// Copies one stream of a child's output to its log: immediately when output is sparse, and in
// batches during a flood.
import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { LogWriter } from '../../store/log-writer.js';
import type { DiskBackpressure } from './disk-backpressure.js';
import type { OutputDescriptor } from './spawned-process.js';

const BATCH_BYTES = 128 << 10;
const BATCH_MS = 2;

/** After a batch this large, the next may wait longer, because each batch wakes three processes. */
const SUSTAINED_BYTES = 16 << 10;
const SUSTAINED_BATCH_MS = 8;

/** A read this large means that more is coming: a PTY returns at most 4 KiB per read. */
const FLOOD_READ_BYTES = 2048;

/** More small reads than this within `BATCH_MS` also count as a flood. */
const SMALL_READS_PER_BATCH = 4;

/**
 * After input, this many reads skip batching: the echo, a short command's output and the prompt.
 */
const READS_AFTER_INPUT = 12;

/**
 * More than any kernel buffer holds. Output beyond this is from a background job, and is dropped.
 */
const MAX_DRAIN_BYTES = 2 << 20;

/** Shared by all children, because each read is stored or copied before the next. */
const readBuffer = Buffer.allocUnsafeSlow(64 << 10);

/** After the exit, the stream is polled for EOF at this interval. */
const END_POLL_MS = 5;

const SPARE_BATCHES = 8;
const spareBatches: Buffer[] = [];

export class OutputRecorder {
  readonly #closed: Promise<unknown>;
  readonly #socket: Socket;
  /** With pipes: the recorder of the child's other stream. */
  #sibling?: OutputRecorder;
  #batch?: Buffer;
  #batched = 0;
  #batchMs = BATCH_MS;
  #timer?: NodeJS.Timeout;
  #smallReads = 0;
  #unbatchedReads = 0;
  #countedSince = 0;
  /** Backpressure: reading pauses at this cursor, for a reader that has fallen behind. */
  #pauseAt = Infinity;
  #holdTimer?: NodeJS.Timeout;
  /** Reading is paused because output could not be stored. */
  #stalled = false;

  constructor(
    private readonly source: OutputDescriptor,
    readonly log: LogWriter,
    private readonly disk: DiskBackpressure,
    private readonly onStored: () => void,
    sibling?: OutputRecorder,
  ) {
    if (sibling) [this.#sibling, sibling.#sibling] = [sibling, this];
    this.#socket = source.watch({
      buffer: readBuffer,
      callback: (length) => this.#onRead(length),
    });
    // A read error is treated as EOF. The child's exit status reports any failure.
    this.#socket.on('error', () => {}).resume();
    this.#closed = new Promise((resolve) => this.#socket.once('close', resolve));
  }

  get unstored(): boolean {
    return this.#batched > 0;
  }

  /** While this is true, the kernel may hold output that has not been read. */
  get paused(): boolean {
    return this.#stalled || this.#isHeld();
  }

  /**
   * For `ms`, pauses reading before the output at `cursor` would be evicted. It pauses at half of
   * the retention limit, to leave room for output in flight.
   */
  hold(cursor: number, ms: number): void {
    clearTimeout(this.#holdTimer);
    this.#pauseAt = ms > 0 ? cursor + this.log.keepBytes / 2 : Infinity;
    if (ms > 0) this.#holdTimer = setTimeout(() => this.hold(0, 0), ms);
    if (!this.disk.full) this.#retry();
  }

  expectEcho(): void {
    this.#unbatchedReads = READS_AFTER_INPUT;
    this.#batchMs = BATCH_MS;
  }

  /** Stores the batch. Returns false if part of it could not be stored. */
  flush(): boolean {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const batch = this.#batch;
    if (!batch) return true;
    this.#batchMs = this.#batched >= SUSTAINED_BYTES ? SUSTAINED_BATCH_MS : BATCH_MS;
    const stored = this.#store(batch.subarray(0, this.#batched));
    batch.copyWithin(0, stored, this.#batched);
    if ((this.#batched -= stored) > 0) return this.#stall();
    this.#batch = undefined;
    if (spareBatches.length < SPARE_BATCHES) spareBatches.push(batch);
    return true;
  }

  /**
   * Resolves at EOF. This polls, because kqueue does not report EOF on a named pipe, but a read
   * does.
   */
  ended(): Promise<unknown> {
    const poll = setInterval(() => {
      const length = this.paused ? undefined : this.#readNow();
      if (length === 0) this.#socket.destroy();
      else if (length && !this.#onRead(length)) this.#socket.pause();
    }, END_POLL_MS);
    return this.#closed.finally(() => clearInterval(poll));
  }

  /** After the exit: drains the kernel's buffer and closes. Returns false if it must be retried. */
  finish(): boolean {
    for (let drained = 0; this.flush();) {
      const length = drained < MAX_DRAIN_BYTES ? this.#readNow() : 0;
      if (!length) {
        this.close();
        return true;
      }
      drained += length;
      this.#flushSibling();
      this.#addToBatch(readBuffer.subarray(0, length));
    }
    return false;
  }

  close(): void {
    clearTimeout(this.#holdTimer);
    this.#socket.destroy();
    this.#batch = undefined;
    this.#batched = 0;
    this.log.flushTiming();
  }

  /** Returns the number of bytes read: 0 at EOF, or `undefined` if no data is available now. */
  #readNow(): number | undefined {
    try {
      return this.#socket.destroyed ? 0 : readSync(this.source.fd, readBuffer);
    } catch {
      // EAGAIN, or a terminal's EIO.
      return undefined;
    }
  }

  /** Stores the other stream's batch first, so that the stored order is the order of arrival. */
  #flushSibling(): void {
    const sibling = this.#sibling;
    if (sibling?.unstored && !sibling.#stalled && !this.disk.full) sibling.flush();
  }

  /** Returns false to pause reading, which eventually blocks the child. */
  #onRead(length: number): boolean {
    return this.#record(readBuffer.subarray(0, length)) && !this.#isHeld();
  }

  #record(bytes: Buffer): boolean {
    this.#flushSibling();
    if (this.disk.full) {
      this.#addToBatch(bytes);
      return this.#stall();
    }
    if (!this.#batch && this.#isSparse(bytes.length)) {
      const stored = this.#store(bytes);
      if (stored === bytes.length) return true;
      this.#addToBatch(bytes.subarray(stored));
      return this.#stall();
    }
    this.#addToBatch(bytes);
    if (this.#batched >= BATCH_BYTES) return this.flush();
    this.#timer ??= setTimeout(() => this.flush(), this.#batchMs);
    return true;
  }

  #isHeld(): boolean {
    return this.log.end + this.#batched >= this.#pauseAt;
  }

  #isSparse(length: number): boolean {
    const now = performance.now();
    if (now - this.#countedSince > BATCH_MS) [this.#countedSince, this.#smallReads] = [now, 0];
    if (length >= FLOOD_READ_BYTES) return false;
    return this.#unbatchedReads-- > 0 || this.#smallReads++ < SMALL_READS_PER_BATCH;
  }

  #addToBatch(bytes: Buffer): void {
    this.#batch ??= spareBatches.pop() ?? Buffer.allocUnsafeSlow(BATCH_BYTES + readBuffer.length);
    this.#batched += bytes.copy(this.#batch, this.#batched);
  }

  #store(bytes: Buffer): number {
    const before = this.log.end;
    try {
      this.log.append(bytes);
    } catch (error) {
      this.disk.failed(error);
    }
    const stored = this.log.end - before;
    if (stored > 0) this.onStored();
    this.disk.stored(stored);
    return stored;
  }

  #stall(): false {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#stalled = true;
    this.#socket.pause();
    this.disk.wait(this.#retry);
    return false;
  }

  readonly #retry = (): void => {
    this.#stalled = false;
    if (this.flush() && !this.#socket.destroyed && !this.#isHeld()) this.#socket.resume();
  };
}
