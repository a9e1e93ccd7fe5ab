// Gives a session's calls their turns in the order of arrival, and bounds how many there are.
import { HoldfastError } from '../protocol/errors.js';

const MAX_CALLS = 8192;
const MAX_CALL_BYTES = 32 << 20;

export class CallQueue {
  /** For each idempotency key in use, when its command will have been carried out or refused. */
  readonly inFlightByKey = new Map<string, Promise<unknown>>();
  #open = 0;
  #bytes = 0;
  #taken = false;
  readonly #waiting: (() => void)[] = [];

  get idle(): boolean {
    return this.#open === 0;
  }

  /** Counts a call, from its arrival to its answer. Gives the function that ends the count. */
  admit(bytes: number): () => void {
    if (this.#open >= MAX_CALLS || this.#bytes + bytes > MAX_CALL_BYTES) {
      throw new HoldfastError(
        'capacity_exceeded',
        'Too many calls to this session are under way. Wait for some to be answered.',
      );
    }
    this.#open++;
    this.#bytes += bytes;
    return () => {
      this.#open--;
      this.#bytes -= bytes;
    };
  }

  /** Gives nothing if the turn is the caller's at once. */
  acquire(): Promise<void> | undefined {
    if (this.#taken) return new Promise((resolve) => this.#waiting.push(resolve));
    this.#taken = true;
    return undefined;
  }

  release(): void {
    const next = this.#waiting.shift();
    this.#taken = next !== undefined;
    next?.();
  }
}
