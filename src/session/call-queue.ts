// Runs a session's calls one at a time in order of arrival, and bounds how many are in progress.
import { HoldfastError } from '../protocol/errors.js';

const MAX_CALLS = 8192;
const MAX_CALL_BYTES = 32 << 20;

export class CallQueue {
  /** For each idempotency key in use, a promise that settles when its effect is applied or rejected. */
  readonly inFlightByKey = new Map<string, Promise<unknown>>();
  #open = 0;
  #bytes = 0;
  #locked = false;
  readonly #waiting: (() => void)[] = [];

  get idle(): boolean {
    return this.#open === 0;
  }

  /** Counts a call, from its arrival to its reply. Returns the function to call after the reply. */
  admit(bytes: number): () => void {
    if (this.#open >= MAX_CALLS || this.#bytes + bytes > MAX_CALL_BYTES) {
      throw new HoldfastError(
        'capacity_exceeded',
        'Too many calls to this session are in progress. Wait for some to finish.',
      );
    }
    this.#open++;
    this.#bytes += bytes;
    return () => {
      this.#open--;
      this.#bytes -= bytes;
    };
  }

  /** Takes the lock. Returns `undefined` if it was free, which saves the caller a tick. */
  acquire(): Promise<void> | undefined {
    if (this.#locked) return new Promise((resolve) => this.#waiting.push(resolve));
    this.#locked = true;
    return undefined;
  }

  release(): void {
    const next = this.#waiting.shift();
    this.#locked = next !== undefined;
    next?.();
  }
}
