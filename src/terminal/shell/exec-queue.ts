// The execs with `queue: true` that are waiting for a busy shell, in the order of their arrival.
import type { Parsed } from '../../protocol/methods.js';
import type { Notifier } from '../../system/timers.js';

/**
 * The SDK splits a long wait into calls with one key. A position is kept this long for the next
 * call.
 */
const RETRY_MS = 250;

/**
 * An exec whose deadline passed in the queue is resent when it reaches the front, perhaps over a
 * slow link.
 */
const LATE_RETRY_MS = 3000;

type ExecParams = Parsed<'terminal.exec'>;

/** Retries of an exec share a position. A call without an idempotency key stands for itself. */
function identify(exec: ExecParams): string | ExecParams {
  return exec.idempotencyKey ?? exec;
}

export class ExecQueue {
  /** A position has a timer while it is being kept for a retry. */
  readonly #positions = new Map<string | ExecParams, NodeJS.Timeout | undefined>();

  constructor(private readonly advanced: Pick<Notifier, 'notify'>) {}

  /** Also true for an exec that is not queued. */
  isNext(exec: ExecParams): boolean {
    const id = identify(exec);
    return !this.#positions.has(id) || this.#positions.keys().next().value === id;
  }

  join(exec: ExecParams): void {
    clearTimeout(this.#positions.get(identify(exec)));
    this.#positions.set(identify(exec), undefined);
  }

  leave(exec: ExecParams): void {
    if (this.#positions.delete(identify(exec))) this.advanced.notify();
  }

  /**
   * `late` means that the exec had reached the front, and failed only because its deadline had
   * passed.
   */
  leaveUnlessRetried(exec: ExecParams, { late }: { late: boolean }): void {
    if (!this.#positions.has(identify(exec))) return;
    const timer = setTimeout(() => this.leave(exec), late ? LATE_RETRY_MS : RETRY_MS);
    this.#positions.set(identify(exec), timer);
  }
}
