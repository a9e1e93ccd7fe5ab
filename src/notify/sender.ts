// Delivers one entry's stored queues, one message at a time and at least once.
//
// While the receiver is unavailable, the oldest message is retried, so order is kept. A message that
// the receiver refuses moves to the back of a second queue, where it can't hold up new ones.
import {
  QUEUES,
  type Notification,
  type NotificationStore,
  type Queue,
  type QueueRecord,
} from '../bus/notification-store.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';
import type { DeliveryLease } from './delivery-lease.js';
import type { DeliveryReport } from './delivery-report.js';
import { MAX_AGE_MS } from './notification.js';
import type { Failure } from './receivers/failure.js';

const MIN_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS: Record<Queue, number> = { new: 60_000, retry: 300_000 };
const MAX_RETRY_AFTER_MS = 3_600_000;

/** More than one, because a receiver with the wrong secret may call every message invalid. */
const MAX_REJECTIONS = 10;

/** An idle sender notices within this time that it has lost the lease. */
const IDLE_CHECK_MS = 30_000;

interface SenderDeps {
  entryId: string;
  store: Pick<NotificationStore, 'next' | 'requeue'>;
  lease: Pick<DeliveryLease, 'state' | 'save' | 'requireHeld'>;
  report: Pick<DeliveryReport, 'delivered' | 'failed' | 'dropped' | 'drained'>;
  send(notification: Notification): Promise<Failure | undefined>;
}

type Head = QueueRecord & { seq: number; notification: Notification };

export class Sender {
  readonly queued = new Notifier();
  /** Ahead of the stored positions by any records that hold no notification. */
  readonly #positions: Record<Queue, number>;
  readonly #failures: Record<Queue, number> = { new: 0, retry: 0 };
  readonly #notBefore: Record<Queue, number> = { new: 0, retry: 0 };

  constructor(private readonly deps: SenderDeps) {
    this.#positions = { ...deps.lease.state.positions };
  }

  /** Runs until `signal` is aborted. Throws if the lease is lost, or JetStream fails. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const queued = this.queued.count;
      let nextAt = steadyNow() + IDLE_CHECK_MS;
      for (const queue of QUEUES)
        if (!signal.aborted) nextAt = Math.min(nextAt, await this.#serve(queue));
      if (queued === this.queued.count && nextAt > steadyNow())
        await this.queued.wait(nextAt - steadyNow(), signal);
    }
  }

  /** Makes at most one attempt. Returns when the queue next needs attention. */
  async #serve(queue: Queue): Promise<number> {
    const { lease, report } = this.deps;
    await lease.requireHeld();
    if (this.#notBefore[queue] > steadyNow()) return this.#notBefore[queue];
    const head = await this.#headOf(queue);
    if (head) {
      await this.#attempt(queue, head);
      return 0;
    }
    this.#failures[queue] = 0;
    report.drained(queue);
    return Infinity;
  }

  async #headOf(queue: Queue): Promise<Head | undefined> {
    const { store, entryId } = this.deps;
    for (let record; (record = await store.next(entryId, queue, this.#positions[queue]));) {
      if (record.notification) return { ...record, notification: record.notification };
      this.#positions[queue] = record.seq;
    }
    return undefined;
  }

  async #attempt(queue: Queue, { seq, notification, rejections = 0 }: Head): Promise<void> {
    const { store, entryId, report, send } = this.deps;
    const { id, at } = notification;
    if (at + MAX_AGE_MS < Date.now()) {
      report.dropped(id, 'it could not be delivered in three days');
      return this.#advance(queue, seq);
    }
    const failure = await send(notification);
    if (!failure) {
      this.#failures[queue] = 0;
      // The receiver works, so what it refused need not wait out a long backoff.
      this.#notBefore.retry = 0;
      report.delivered(queue, id);
      return this.#advance(queue, seq);
    }
    if (failure.kind === 'unavailable') {
      report.failed(queue, id, failure.error);
      return this.#backOff(queue, failure.retryAfterMs);
    }
    report.failed('retry', id, failure.error);
    if (failure.kind === 'invalid' && ++rejections >= MAX_REJECTIONS)
      report.dropped(id, failure.error);
    else await store.requeue(entryId, id, { notification, rejections });
    // A new arrival starts the retry queue's backoff, but does not lengthen it.
    if (queue === 'retry' || this.#failures.retry === 0) this.#backOff('retry');
    return this.#advance(queue, seq);
  }

  #backOff(queue: Queue, retryAfterMs = 0): void {
    const now = steadyNow();
    const backoffMs = Math.min(
      MIN_BACKOFF_MS * 2 ** this.#failures[queue]++,
      MAX_BACKOFF_MS[queue],
    );
    this.#notBefore[queue] = now + backoffMs;
    // The receiver's own request applies to every message.
    const pausedUntil = now + Math.min(retryAfterMs, MAX_RETRY_AFTER_MS);
    for (const each of QUEUES) this.#notBefore[each] = Math.max(this.#notBefore[each], pausedUntil);
  }

  #advance(queue: Queue, seq: number): Promise<void> {
    this.#positions[queue] = seq;
    return this.deps.lease.save({ positions: { ...this.#positions } });
  }
}
