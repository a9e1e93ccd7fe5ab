// Holds a keeper's children back while their output can't be stored.
import { freeBytes, isDiskFull, messageOf, RESERVE_BYTES, roomOf } from '../../store/log-writer.js';

/** Little enough that no keeper eats far into a reserve that was freed for the supervisor. */
const CHECK_EVERY_BYTES = 256 << 10;

const RETRY_MS = 250;

export class DiskBackpressure {
  /** The disk is full, and no child's output is to be read. */
  full = false;
  #unchecked = 0;
  readonly #waiting = new Set<() => void>();
  #timer?: NodeJS.Timeout;
  #lastFault = '';

  constructor(private readonly onFull: () => void) {}

  stored(bytes: number): void {
    if ((this.#unchecked += bytes) < CHECK_EVERY_BYTES) return;
    this.#unchecked = 0;
    if (roomOf(this.#free()) === 'full') this.#close();
  }

  failed(error: unknown): void {
    if (isDiskFull(error)) return this.#close();
    const fault = messageOf(error);
    if (fault !== this.#lastFault) console.error(`${new Date().toISOString()} ${fault}`);
    this.#lastFault = fault;
  }

  /** What is left is for journals, without which no session could be deleted. */
  reserveIsLow(): boolean {
    return this.full && this.#free() < RESERVE_BYTES / 2;
  }

  /** Calls `retry` once, when it is worth trying again. */
  wait(retry: () => void): void {
    this.#waiting.add(retry);
    this.#timer ??= setTimeout(() => this.#poll(), RETRY_MS);
  }

  #close(): void {
    if (!this.full) this.onFull();
    this.full = true;
    this.#timer ??= setTimeout(() => this.#poll(), RETRY_MS);
  }

  #poll(): void {
    this.full &&= roomOf(this.#free()) !== 'roomy';
    this.#timer = this.full ? setTimeout(() => this.#poll(), RETRY_MS) : undefined;
    if (this.full) return;
    const waiting = [...this.#waiting];
    this.#waiting.clear();
    for (const retry of waiting) retry();
  }

  #free(): number {
    try {
      // A keeper's working directory is in the state directory.
      return freeBytes('.');
    } catch {
      // The writes themselves will tell.
      return Infinity;
    }
  }
}
