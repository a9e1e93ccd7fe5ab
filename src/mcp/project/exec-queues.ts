// Queues one client's parallel `exec` calls for each shell, in order of arrival.
import { HoldfastError } from '../../protocol/errors.js';
import { waitAtMost } from '../../system/timers.js';

const MAX_QUEUED = 256;

export interface QueueSlot {
  /** Waits for the calls ahead. Resolves with false on a timeout or an abort. */
  waitForFront(timeoutMs: number, signal: AbortSignal): Promise<boolean>;
  /** Must be called exactly once, whether or not the wait succeeded. */
  leave(): void;
}

export class ExecQueues {
  readonly #byShell = new Map<string, (() => void)[]>();

  join(shell: string): QueueSlot {
    const queue = this.#byShell.get(shell) ?? [];
    if (queue.length >= MAX_QUEUED)
      throw new HoldfastError(
        'capacity_exceeded',
        `The command was not run: ${MAX_QUEUED} others are queued for this shell.`,
      );
    this.#byShell.set(shell, queue);
    let begin = (): void => {};
    const reachedFront = new Promise<true>((resolve) => (begin = () => resolve(true)));
    queue.push(begin);
    return {
      waitForFront: async (timeoutMs, signal) =>
        queue[0] === begin || ((await waitAtMost(timeoutMs, reachedFront, signal)) ?? false),
      leave: () => {
        queue.splice(queue.indexOf(begin), 1);
        if (queue.length === 0) this.#byShell.delete(shell);
        queue[0]?.();
      },
    };
  }
}
