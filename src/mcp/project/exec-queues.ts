// Gives one client's parallel `exec` calls on a shell their turns, in the order of arrival.
import { HoldfastError } from '../../protocol/errors.js';
import { waitAtMost } from '../../system/timers.js';

const MAX_QUEUED = 256;

export interface QueueSlot {
  /** False if the time passed, or the signal was aborted, before the calls ahead had ended. */
  comes(timeoutMs: number, signal: AbortSignal): Promise<boolean>;
  /** To be called in any case. */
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
    const first = new Promise<true>((resolve) => (begin = () => resolve(true)));
    queue.push(begin);
    return {
      comes: async (timeoutMs, signal) =>
        queue[0] === begin || ((await waitAtMost(timeoutMs, first, signal)) ?? false),
      leave: () => {
        queue.splice(queue.indexOf(begin), 1);
        if (queue.length === 0) this.#byShell.delete(shell);
        queue[0]?.();
      },
    };
  }
}
