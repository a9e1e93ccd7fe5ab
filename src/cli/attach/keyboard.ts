// Reads the user's keys, and hands each one to exactly one listener. Between two listeners, keys wait
// in a queue, so that nothing typed during a switch is lost or reaches the wrong place.
import type { Readable } from 'node:stream';
import { Notifier } from '../../system/timers.js';
import { KeyDecoder, type Key } from '../../vt/input/key-decoder.js';

/**
 * How long to wait for the rest of something unfinished. Escape is a key by itself, so it can't wait
 * long. A paste whose end never comes must not disable the detach key for good.
 */
const PATIENCE_MS = { escape: 10, sequence: 100, paste: 5000 };

/** With this much queued, reading stops and the terminal holds the rest. */
const MAX_QUEUED_BYTES = 1 << 20;

/** Until work has taken this long, an interrupting key was typed ahead for whatever comes next. */
const INTERRUPTIBLE_AFTER_MS = 2000;

export interface KeyListener {
  onKey(key: Key): void;
  /** Called when the queue is empty, so that keys that came together can be sent together. */
  onDrained?(): void;
}

export class Keyboard {
  readonly #decoder = new KeyDecoder();
  readonly #arrived = new Notifier();
  #queue: Key[] = [];
  #next = 0;
  #queuedBytes = 0;
  #listener?: KeyListener;
  #draining = false;
  #timer?: NodeJS.Timeout;

  constructor(private readonly input: Readable) {}

  readonly #onData = (chunk: Buffer): void => this.#enqueue(this.#decoder.push(chunk));

  start(): void {
    this.input.on('data', this.#onData).resume();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.input.off('data', this.#onData).pause();
  }

  /** Queued keys are delivered before this returns, unless a listener is running. */
  listen(listener: KeyListener): void {
    this.#listener = listener;
    this.#drain();
  }

  /** Keys are queued from now until the next `listen`. */
  hold(): void {
    this.#listener = undefined;
  }

  /**
   * Holds the keys while `work` runs. If it is slow and the user presses an interrupting key, aborts
   * it, drops the keys before that one, and returns `undefined`.
   */
  async holdDuring<T>(
    work: (signal: AbortSignal) => Promise<T>,
    interrupts: (key: Key) => boolean,
  ): Promise<T | undefined> {
    this.hold();
    const stop = new AbortController();
    const interrupted = async (): Promise<undefined> => {
      await new Notifier().wait(INTERRUPTIBLE_AFTER_MS, stop.signal);
      for (; !stop.signal.aborted; await this.#arrived.wait(Infinity, stop.signal)) {
        const at = this.#queue.findIndex((key, index) => index >= this.#next && interrupts(key));
        if (at < 0) continue;
        while (this.#next < at) this.#take();
        return;
      }
    };
    try {
      return await Promise.race([work(stop.signal), interrupted()]);
    } finally {
      stop.abort();
    }
  }

  #enqueue(keys: Key[]): void {
    clearTimeout(this.#timer);
    const { pending } = this.#decoder;
    if (pending) this.#flushAfter(PATIENCE_MS[pending]);
    for (const key of keys) {
      this.#queue.push(key);
      this.#queuedBytes += key.bytes.length;
    }
    this.#arrived.notify();
    this.#drain();
    if (this.#queuedBytes > MAX_QUEUED_BYTES) this.input.pause();
  }

  #flushAfter(ms: number): void {
    // Timers run before input is read. If this process was busy, the rest may be waiting already.
    const timer = setTimeout(() => {
      setImmediate(() => {
        if (this.#timer !== timer || !this.#decoder.pending) return;
        if (this.input.isPaused()) this.#flushAfter(ms);
        else this.#enqueue(this.#decoder.flush());
      });
    }, ms).unref();
    this.#timer = timer;
  }

  #take(): Key | undefined {
    const key = this.#queue[this.#next];
    if (!key) return undefined;
    if (++this.#next === this.#queue.length) [this.#queue, this.#next] = [[], 0];
    const wasFull = this.#queuedBytes > MAX_QUEUED_BYTES;
    this.#queuedBytes -= key.bytes.length;
    if (wasFull && this.#queuedBytes <= MAX_QUEUED_BYTES) this.input.resume();
    return key;
  }

  #drain(): void {
    if (this.#draining) return;
    this.#draining = true;
    try {
      for (let key; this.#listener && (key = this.#take());) this.#listener.onKey(key);
      this.#listener?.onDrained?.();
    } finally {
      this.#draining = false;
    }
  }
}
