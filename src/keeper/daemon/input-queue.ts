// A bounded, ordered queue of a child's input. It retries with backoff when the kernel's buffer is
// full.
import { codeOf } from '../../protocol/errors.js';
import { PasteWindow, SAMPLE_MS, type LastInput } from './paste-window.js';
import type { SpawnedProcess } from './spawned-process.js';
import { KeeperRejection } from '../wire.js';

/** The retry delay for a full terminal or pipe. It doubles while writes make no progress. */
const FIRST_RETRY_MS = 1;
const LAST_RETRY_MS = 64;

/**
 * Between the parts of a write, wait until the child prints or this time passes. Many programs
 * treat text and Enter as a paste if both arrive in one read.
 */
const PART_PAUSE_MS = 25;

/** With more parts queued, the input is a burst anyway, and pauses would only add up. */
const BURST_PARTS = 16;

/** Bounds the per-part memory overhead, which the byte limit does not count. */
const MAX_PARTS = 65_536;

/** A lone Ctrl-C or Esc interrupts a program, so it must not wait behind a delayed Enter. */
const STOP_KEYS = [0x03, 0x1b];

interface Part {
  /** The unwritten remainder. `size` is the original length. */
  bytes: Uint8Array;
  size: number;
  pauseFirst: boolean;
  /** Set if the part is an Enter that these processes might mistake for part of a paste. */
  readers?: number[];
}

export class InputQueue {
  /** No more input is accepted. */
  closed = false;
  discarded = 0;
  #parts: Part[] = [];
  #bytes = 0;
  #timer?: NodeJS.Timeout;
  #pausing = false;
  /** While this is set, writing waits for the window to pass. */
  #pasteWindow?: PasteWindow;
  #lastInput: LastInput = { at: -Infinity, bytes: 0, echoed: false };
  #retryMs = FIRST_RETRY_MS;

  constructor(
    private readonly child: Pick<SpawnedProcess, 'write' | 'closeInput'>,
    /** Called when the child has closed its stdin, after the queue has been discarded. */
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
    // Copy each part, because a view would keep the whole socket buffer alive.
    for (const [index, part] of parts.entries()) {
      const readers = index === parts.length - 1 ? enterReaders : undefined;
      const pauseFirst = index > 0 || readers !== undefined;
      this.#parts.push({ bytes: Buffer.from(part), size: part.length, pauseFirst, readers });
    }
    this.closed = eof;
    const interrupts = this.#pasteWindow && bytes === 1 && STOP_KEYS.includes(parts[0]?.[0] ?? 0);
    if (interrupts) for (const part of this.#parts) part.readers = undefined;
    if (!this.#timer || interrupts || this.#parts.length > BURST_PARTS) this.#drain();
  }

  childPrinted(): void {
    this.#lastInput.echoed = true;
    this.#pasteWindow?.childPrinted();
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
    this.#pasteWindow = undefined;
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
        if (codeOf(error) !== 'EAGAIN') return this.#onWriteFailed();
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
    this.#pasteWindow = window;
    this.#timer = setTimeout(
      () => (window.hasPassed() ? this.#drain() : this.#drainAfter(window)),
      SAMPLE_MS,
    );
  }

  #onWriteFailed(): void {
    this.closed = true;
    this.discard();
    this.onBroken();
  }
}
