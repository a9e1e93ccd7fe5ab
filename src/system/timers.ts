// Waiting that can be cut short, and deadlines further off than `setTimeout` can count.
import { steadyNow } from './clock.js';

const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** Runs `action` once the steady clock has reached `time`. Gives the function that cancels it. */
export function atTime(time: number, action: () => void): () => void {
  let timer: NodeJS.Timeout;
  const arm = (): void => {
    const delay = Math.min(Math.max(0, time - steadyNow()), MAX_TIMEOUT_MS);
    timer = setTimeout(() => (steadyNow() >= time ? action() : arm()), delay);
  };
  arm();
  return () => clearTimeout(timer);
}

/** Gives the promise's value, or `undefined` if `ms` pass or the signal is aborted first. */
export async function waitAtMost<T>(
  ms: number,
  promise: Promise<T>,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const over = new Notifier();
  try {
    return await Promise.race([promise, over.wait(ms, signal).then(() => undefined)]);
  } finally {
    over.notify();
  }
}

/** Something that happens again and again, and that any number of callers can wait for. */
export class Notifier {
  /** How often it has fired, by which work that awaits other things can tell that it missed one. */
  count = 0;
  readonly #waiting = new Set<() => void>();

  notify(): void {
    this.count++;
    if (this.#waiting.size > 0) for (const wake of [...this.#waiting]) wake();
  }

  /** Resolves at the next `fire`, after `ms`, or on an abort. Gives true for a `fire`. */
  wait(ms = Infinity, signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const settle = (fired: boolean): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', giveUp);
        this.#waiting.delete(wake);
        resolve(fired);
      };
      const wake = (): void => settle(true);
      const giveUp = (): void => settle(false);
      const timer = ms === Infinity ? undefined : setTimeout(giveUp, Math.min(ms, MAX_TIMEOUT_MS));
      signal?.addEventListener('abort', giveUp);
      this.#waiting.add(wake);
    });
  }
}

/** Gives a function that runs `work` one at a time. Each call is served by a run that begins after it. */
export function oneAtATime(work: () => Promise<void>): () => Promise<void> {
  let running = Promise.resolve();
  let next: Promise<void> | undefined;
  const begin = (): Promise<void> => {
    next = undefined;
    return (running = work());
  };
  return () => (next ??= running.then(begin, begin));
}
