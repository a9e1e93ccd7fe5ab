// Moves one stream of a child's output to its log: at once when it is sparse, in batches in a flood.
import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { LogWriter } from '../../store/log-writer.js';
import type { DiskBackpressure } from './disk-backpressure.js';
import type { OutputDescriptor } from './spawned-process.js';

const BATCH_BYTES = 128 << 10;
const BATCH_MS = 2;

/** After a batch this large the next may take longer to fill, since each wakes three processes. */
const SUSTAINED_BYTES = 16 << 10;
const SUSTAINED_BATCH_MS = 8;

/** A read this large means that more is coming: a terminal gives at most 4 KiB at a time. */
const FLOOD_READ_BYTES = 2048;

/** So many small reads in `BATCH_MS` are a flood too. */
const SMALL_READS_PER_BATCH = 4;

/** After input, so many more go out at once: an echo, a short command's output and the prompt. */
const READS_AFTER_INPUT = 12;

/** More than any kernel buffer holds. Past it, the output is a background job's and is let go. */
const MAX_DRAIN_BYTES = 2 << 20;

/** Every read is stored or copied before the next, so all children share it. */
const readBuffer = Buffer.allocUnsafeSlow(64 << 10);

/** After the exit, the stream's end is looked for this often. */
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
  #awaitedReads = 0;
  #countedSince = 0;
  /** Reading stops at this cursor, for a reader that is behind. */
  #heldAt = Infinity;
  #holdTimer?: NodeJS.Timeout;
  #stalled = false;

  constructor(
    private readonly source: OutputDescriptor,
    readonly log: LogWriter,
    private readonly gate: DiskBackpressure,
    private readonly onStored: () => void,
    sibling?: OutputRecorder,
  ) {
    if (sibling) [this.#sibling, sibling.#sibling] = [sibling, this];
    this.#socket = source.watch({
      buffer: readBuffer,
      callback: (length) => this.#takeRead(length),
    });
    // An error ends the stream as its end does. The child's exit tells the rest.
    this.#socket.on('error', () => {}).resume();
    this.#closed = new Promise((resolve) => this.#socket.once('close', resolve));
  }

  get unstored(): boolean {
    return this.#batched > 0;
  }

  /** The child may have printed more than has been read. */
  get paused(): boolean {
    return this.#stalled || this.#isHeld();
  }

  /** Half of the limit is left for what is already on its way. */
  hold(cursor: number, ms: number): void {
    clearTimeout(this.#holdTimer);
    this.#heldAt = ms > 0 ? cursor + this.log.keepBytes / 2 : Infinity;
    if (ms > 0) this.#holdTimer = setTimeout(() => this.hold(0, 0), ms);
    if (!this.gate.full) this.#retry();
  }

  expectEcho(): void {
    this.#awaitedReads = READS_AFTER_INPUT;
    this.#batchMs = BATCH_MS;
  }

  /** Stores what is batched. Gives false if some of it is still unstored. */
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
   * Resolves once nothing can write to the stream any more. kqueue does not report that of a named
   * pipe, though a read does, so this reads until then.
   */
  ended(): Promise<unknown> {
    const poll = setInterval(() => {
      const length = this.paused ? undefined : this.#readNow();
      if (length === 0) this.#socket.destroy();
      else if (length && !this.#takeRead(length)) this.#socket.pause();
    }, END_POLL_MS);
    return this.#closed.finally(() => clearInterval(poll));
  }

  /** After the exit: stores what the kernel still holds, and closes. Gives false to be called again. */
  finish(): boolean {
    for (let drained = 0; this.flush();) {
      const length = drained < MAX_DRAIN_BYTES ? this.#readNow() : 0;
      if (!length) {
        this.close();
        return true;
      }
      drained += length;
      this.#flushSibling();
      this.#add(readBuffer.subarray(0, length));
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

  /** 0 at the end, and nothing if the kernel holds no more just now. */
  #readNow(): number | undefined {
    try {
      return this.#socket.destroyed ? 0 : readSync(this.source.fd, readBuffer);
    } catch {
      // EAGAIN, or a terminal's EIO.
      return undefined;
    }
  }

  /** What was read first is stored first, so that the stored order is the order of arrival. */
  #flushSibling(): void {
    const sibling = this.#sibling;
    if (sibling?.unstored && !sibling.#stalled && !this.gate.full) sibling.flush();
  }

  /** Gives false to stop the reading, which in time blocks the child. */
  #takeRead(length: number): boolean {
    return this.#take(readBuffer.subarray(0, length)) && !this.#isHeld();
  }

  #take(bytes: Buffer): boolean {
    this.#flushSibling();
    if (this.gate.full) {
      this.#add(bytes);
      return this.#stall();
    }
    if (!this.#batch && this.#isSparse(bytes.length)) {
      const stored = this.#store(bytes);
      if (stored === bytes.length) return true;
      this.#add(bytes.subarray(stored));
      return this.#stall();
    }
    this.#add(bytes);
    if (this.#batched >= BATCH_BYTES) return this.flush();
    this.#timer ??= setTimeout(() => this.flush(), this.#batchMs);
    return true;
  }

  #isHeld(): boolean {
    return this.log.end + this.#batched >= this.#heldAt;
  }

  #isSparse(length: number): boolean {
    const now = performance.now();
    if (now - this.#countedSince > BATCH_MS) [this.#countedSince, this.#smallReads] = [now, 0];
    if (length >= FLOOD_READ_BYTES) return false;
    return this.#awaitedReads-- > 0 || this.#smallReads++ < SMALL_READS_PER_BATCH;
  }

  #add(bytes: Buffer): void {
    this.#batch ??= spareBatches.pop() ?? Buffer.allocUnsafeSlow(BATCH_BYTES + readBuffer.length);
    this.#batched += bytes.copy(this.#batch, this.#batched);
  }

  #store(bytes: Buffer): number {
    const before = this.log.end;
    try {
      this.log.append(bytes);
    } catch (error) {
      this.gate.failed(error);
    }
    const stored = this.log.end - before;
    if (stored > 0) this.onStored();
    this.gate.stored(stored);
    return stored;
  }

  #stall(): false {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#stalled = true;
    this.#socket.pause();
    this.gate.wait(this.#retry);
    return false;
  }

  readonly #retry = (): void => {
    this.#stalled = false;
    if (this.flush() && !this.#socket.destroyed && !this.#isHeld()) this.#socket.resume();
  };
}
