// Rate-limits failed logins by client address, in fixed windows of one minute.
import { HoldfastError } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';

const WINDOW_MS = 60_000;

/** Addresses beyond this many share one counter, which bounds memory. */
const MAX_ADDRESSES = 10_000;

export class FailedLogins {
  readonly #counts = new Map<string, number>();
  #windowEndsAt = 0;

  constructor(private readonly maxFailures: number) {}

  requireAllowed(address: string): void {
    if ((this.#counts.get(this.#keyOf(address)) ?? 0) >= this.maxFailures)
      throw new HoldfastError(
        'capacity_exceeded',
        'Too many wrong tokens have come from this address. Try again in a minute.',
      );
  }

  record(address: string): void {
    const key = this.#keyOf(address);
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
  }

  #keyOf(address: string): string {
    if (steadyNow() >= this.#windowEndsAt) {
      this.#counts.clear();
      this.#windowEndsAt = steadyNow() + WINDOW_MS;
    }
    return this.#counts.has(address) || this.#counts.size < MAX_ADDRESSES ? address : '';
  }
}
