// A counting semaphore whose waiters are served in order of arrival.
import { Notifier } from '../system/timers.js';

export class Semaphore {
  #held = 0;
  readonly #waiting = new Set<Notifier>();

  constructor(private readonly slots: number) {}

  /** Takes a slot if one is free. */
  tryAcquire(): boolean {
    if (this.#held >= this.slots) return false;
    this.#held++;
    return true;
  }

  /** Call after `tryAcquire` has failed. Resolves holding a slot, or rejects if `signal` aborts. */
  async waitForSlot(signal: AbortSignal): Promise<void> {
    const waiter = new Notifier();
    this.#waiting.add(waiter);
    await waiter.wait(Infinity, signal);
    // A waiter that is still queued was woken by the abort, and has no slot to give back.
    if (this.#waiting.delete(waiter)) signal.throwIfAborted();
  }

  /** Hands the slot to the longest waiter, or frees it. */
  release(): void {
    const [next] = this.#waiting;
    if (next) {
      this.#waiting.delete(next);
      next.notify();
    } else this.#held--;
  }
}
