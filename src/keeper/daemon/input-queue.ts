// A child's input on its way to the kernel: in order, bounded, and without spinning.
import { codeOf } from '../../store/log-writer.js';
import { PasteWindow, SAMPLE_MS, type LastInput } from './paste-window.js';
import type { SpawnedProcess } from './spawned-process.js';
import { KeeperRejection } from '../wire.js';

/** A full terminal or pipe is tried again after this long, doubling while nothing goes in. */
const FIRST_RETRY_MS = 1;
const LAST_RETRY_MS = 64;

/**
 * A write's next part waits for the child to print something, or for this long. Many programs take
 * text and Enter for a paste if they get them in one read.
 */
const PART_PAUSE_MS = 25;

/** With this many parts behind it, the input is a burst anyway, and pauses would only pile up. */
const BURST_PARTS = 16;

/** Each part costs more memory than its bytes. */
const MAX_PARTS = 65_536;

/** Ctrl-C and Esc, alone, are how a program is stopped. They do not wait behind a held Enter. */
const STOP_KEYS = [0x03, 0x1b];

interface Part {
  /** What is left to write, of `size` bytes. */
  bytes: Uint8Array;
  size: number;
  pauseFirst: boolean;
  /** It is an Enter that these processes might take for part of a paste. */
  readers?: number[];
}

export class InputQueue {
  /** No more input is taken. */
  closed = false;
  discarded = 0;
  #parts: Part[] = [];
  #bytes = 0;
  #timer?: NodeJS.Timeout;
  #pausing = false;
  /** Nothing is written until it has passed. */
  #window?: PasteWindow;
  #lastInput: LastInput = { at: -Infinity, bytes: 0, echoed: false };
  #retryMs = FIRST_RETRY_MS;

  constructor(
    private readonly child: Pick<SpawnedProcess, 'write' | 'closeInput'>,
    /** The child has closed its input, and what was queued is discarded. */
    private readonly onBroken: () => void,
  ) {}

  get bytes(): number {
    return this.#bytes;
  }

  add(parts: Uint8Array[], eof: boolean, limit: number, enterReaders?: number[]): void {
    if (this.closed) throw new KeeperRejection('input_closed');
    const bytes = parts.reduce((sum, part) => sum + part.length, 0);
    if (this.#bytes + bytes > limit || this.#parts.length >= MAX_PARTS) {
      throw new KeeperRejection('queue_full', `${this.#bytes} bytes are queued`);
    }
    this.#bytes += bytes;
    // Copied, since each is a view that would keep a whole socket read alive.
    for (const [index, part] of parts.entries()) {
      const readers = index === parts.length - 1 ? enterReaders : undefined;
      const pauseFirst = index > 0 || readers !== undefined;
      this.#parts.push({ bytes: Buffer.from(part), size: part.length, pauseFirst, readers });
    }
    this.closed = eof;
    const interrupts = this.#window && bytes === 1 && STOP_KEYS.includes(parts[0]?.[0] ?? 0);
    if (interrupts) for (const part of this.#parts) part.readers = undefined;
    if (!this.#timer || interrupts || this.#parts.length > BURST_PARTS) this.#drain();
  }

  childPrinted(): void {
    this.#lastInput.echoed = true;
    this.#window?.childPrinted();
    if (this.#pausing) this.#drain();
  }

  discard(): void {
    this.discarded += this.#bytes;
    this.#bytes = 0;
    this.#parts = [];
    this.#drain();
  }

  #drain(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#pausing = false;
    this.#window = undefined;
    for (let part; (part = this.#parts[0]);) {
      const burst = this.#parts.length > BURST_PARTS;
      if (part.pauseFirst && !burst) {
        part.pauseFirst = false;
        if (part.readers)
          return this.#drainAfter(new PasteWindow(part.readers, this.#lastInput, 'before_enter'));
        this.#pausing = true;
        return this.#drainIn(PART_PAUSE_MS);
      }
      part.pauseFirst = false;
      let written: number;
      try {
        written = this.child.write(part.bytes);
      } catch (error) {
        if (codeOf(error) !== 'EAGAIN') return this.#break();
        this.#drainIn(this.#retryMs);
        this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
        return;
      }
      this.#retryMs = FIRST_RETRY_MS;
      this.#bytes -= written;
      this.#lastInput = { at: performance.now(), bytes: part.size, echoed: false };
      if (written < part.bytes.length) {
        part.bytes = part.bytes.subarray(written);
        continue;
      }
      this.#parts.shift();
      if (part.readers && !burst)
        return this.#drainAfter(new PasteWindow(part.readers, this.#lastInput, 'after_enter'));
    }
    if (this.closed) this.child.closeInput();
  }

  #drainIn(ms: number): void {
    this.#timer = setTimeout(() => this.#drain(), ms);
  }

  #drainAfter(window: PasteWindow): void {
    this.#window = window;
    this.#timer = setTimeout(
      () => (window.hasPassed() ? this.#drain() : this.#drainAfter(window)),
      SAMPLE_MS,
    );
  }

  #break(): void {
    this.closed = true;
    this.discard();
    this.onBroken();
  }
}
