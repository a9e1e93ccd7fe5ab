// Tracks whether the disk is full, so that a keeper stops reading output that it can't store.
import { messageOf } from '../../protocol/errors.js';
import { freeBytes, RESERVE_BYTES, spaceLevelOf } from '../../store/disk-space.js';
import { isDiskFull } from '../../system/files.js';

/** Small enough that a keeper can't consume much of the reserve before it notices. */
const CHECK_EVERY_BYTES = 256 << 10;

const RETRY_MS = 250;

export class DiskBackpressure {
  /** While this is true, no child's output may be read. */
  full = false;
  #bytesSinceCheck = 0;
  readonly #waiting = new Set<() => void>();
  #timer?: NodeJS.Timeout;
  #lastError = '';

  constructor(private readonly onFull: () => void) {}

  stored(bytes: number): void {
    if ((this.#bytesSinceCheck += bytes) < CHECK_EVERY_BYTES) return;
    this.#bytesSinceCheck = 0;
    if (spaceLevelOf(this.#freeBytes()) === 'full') this.#markFull();
  }

  failed(error: unknown): void {
    if (isDiskFull(error)) return this.#markFull();
    const message = messageOf(error);
    if (message !== this.#lastError) console.error(`${new Date().toISOString()} ${message}`);
    this.#lastError = message;
  }

  /** Whether the remaining space must be left to journals, which are needed to delete a session. */
  reserveIsLow(): boolean {
    return this.full && this.#freeBytes() < RESERVE_BYTES / 2;
  }

  /** Calls `retry` once, after a delay, when the disk is not full. */
  wait(retry: () => void): void {
    this.#waiting.add(retry);
    this.#timer ??= setTimeout(() => this.#poll(), RETRY_MS);
  }

  #markFull(): void {
    if (!this.full) this.onFull();
    this.full = true;
    this.#timer ??= setTimeout(() => this.#poll(), RETRY_MS);
  }

  #poll(): void {
    this.full &&= spaceLevelOf(this.#freeBytes()) !== 'roomy';
    this.#timer = this.full ? setTimeout(() => this.#poll(), RETRY_MS) : undefined;
    if (this.full) return;
    const waiting = [...this.#waiting];
    this.#waiting.clear();
    for (const retry of waiting) retry();
  }

  #freeBytes(): number {
    try {
      // A keeper's working directory is the state directory.
      return freeBytes('.');
    } catch {
      // Assume that there is space. If there is none, the writes fail with ENOSPC.
      return Infinity;
    }
  }
}
