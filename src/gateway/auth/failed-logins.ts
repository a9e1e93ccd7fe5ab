// Counts each address's wrong tokens, a minute at a time.
import { steadyNow } from '../../system/clock.js';

const WINDOW_MS = 60_000;

/** Further addresses share one count. */
const MAX_ADDRESSES = 10_000;

export class FailedLogins {
  readonly #counts = new Map<string, number>();
  #windowEndsAt = 0;

  constructor(private readonly allowed: number) {}

  isSpent(address: string): boolean {
    return (this.#counts.get(this.#keyOf(address)) ?? 0) >= this.allowed;
  }

  note(address: string): void {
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
