// Abortable waits, and deadlines beyond the range of `setTimeout`.
import { steadyNow } from './clock.js';

const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** Runs `action` once the steady clock reaches `time`. Returns a function that cancels it. */
export function atTime(time: number, action: () => void): () => void {
  let timer: NodeJS.Timeout;
  const arm = (): void => {
    const delay = Math.min(Math.max(0, time - steadyNow()), MAX_TIMEOUT_MS);
    timer = setTimeout(() => (steadyNow() >= time ? action() : arm()), delay);
  };
  arm();
  return () => clearTimeout(timer);
}

/** Resolves with the promise's value, or `undefined` if `ms` pass or the signal aborts first. */
export async function waitAtMost<T>(
  ms: number,
  promise: Promise<T>,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const settled = new Notifier();
  try {
    return await Promise.race([promise, settled.wait(ms, signal).then(() => undefined)]);
  } finally {
    settled.notify();
  }
}

/** A repeating event that any number of callers can wait for. */
export class Notifier {
  /** The number of notifications so far. Compare it across an `await` to detect a missed one. */
  count = 0;
  readonly #waiting = new Set<() => void>();

  notify(): void {
    this.count++;
    if (this.#waiting.size > 0) for (const wake of [...this.#waiting]) wake();
  }

  /** Resolves with true at the next `notify`, or with false after `ms` or on an abort. */
  wait(ms = Infinity, signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const settle = (notified: boolean): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', stopWaiting);
        this.#waiting.delete(wake);
        resolve(notified);
      };
      const wake = (): void => settle(true);
      const stopWaiting = (): void => settle(false);
      const timer =
        ms === Infinity ? undefined : setTimeout(stopWaiting, Math.min(ms, MAX_TIMEOUT_MS));
      signal?.addEventListener('abort', stopWaiting);
      this.#waiting.add(wake);
    });
  }
}

/** Serialises `work`. Each call of the result is served by a run that starts after that call. */
export function oneAtATime(work: () => Promise<void>): () => Promise<void> {
  let running = Promise.resolve();
  let next: Promise<void> | undefined;
  const begin = (): Promise<void> => {
    next = undefined;
    return (running = work());
  };
  return () => (next ??= running.then(begin, begin));
}
