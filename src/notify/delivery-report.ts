// Counts and logs one entry's deliveries, for `notify.list`, the metrics and `doctor`.
import type { Queue } from '../bus/notification-store.js';
import type { EntryStatus } from '../protocol/notify-methods.js';
import type { Logger } from '../system/logger.js';

/** A queue's attempts fail, or the entry can't read the inbox or its stored state. */
type Source = Queue | 'storage';

export class DeliveryReport {
  readonly #counts = { delivered: 0, failedAttempts: 0, dropped: 0 };
  readonly #problems = new Map<Source, { error: string; failingSince: number }>();
  #holdsLease = false;

  constructor(private readonly log: Pick<Logger, 'debug' | 'info' | 'warn'>) {}

  get status(): Pick<
    EntryStatus,
    'state' | 'error' | 'failingSince' | 'delivered' | 'failedAttempts' | 'dropped'
  > {
    const [problem] = this.#problems.values();
    const healthyState = this.#holdsLease ? 'delivering' : 'standby';
    return { state: problem ? 'failing' : healthyState, ...problem, ...this.#counts };
  }

  /** Call this after each attempt to take the lease. */
  leaseChecked(holdsLease: boolean): void {
    if (holdsLease && !this.#holdsLease) this.log.info('this node delivers a notify entry');
    this.#holdsLease = holdsLease;
    if (holdsLease) this.#problems.delete('storage');
    else this.#problems.clear();
  }

  interrupted(error: string): void {
    this.#setProblem('storage', error);
  }

  failed(queue: Queue, id: string, error: string): void {
    this.#counts.failedAttempts++;
    this.#setProblem(queue, error, id);
  }

  delivered(queue: Queue, id: string): void {
    this.#counts.delivered++;
    this.log.debug({ id }, 'a notification was delivered');
    if (this.#problems.delete(queue)) this.log.info('notifications are delivered again');
  }

  dropped(id: string, cause: string): void {
    this.#counts.dropped++;
    this.log.warn({ id, cause }, 'a notification was given up');
  }

  drained(queue: Queue): void {
    this.#problems.delete(queue);
  }

  /** Logs a cause once, however often it repeats. */
  #setProblem(source: Source, error: string, id?: string): void {
    const known = this.#problems.get(source);
    if (known?.error !== error)
      this.log.warn({ id, cause: error }, 'a notification could not be delivered, and is retried');
    this.#problems.set(source, { error, failingSince: known?.failingSince ?? Date.now() });
  }
}
