// Tracks whether JetStream is available, and recreates its streams after an outage or a wipe.
import { causeOf, jetStreamUnavailable } from '../../bus/jetstream.js';
import type { Epoch } from '../../bus/prepare-streams.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Logger } from '../../system/logger.js';
import { Notifier } from '../../system/timers.js';

/** A wipe that breaks no connection and fails no write is noticed within this time. */
const CHECK_INTERVAL_MS = 30_000;

const MIN_RETRY_MS = 50;
const MAX_RETRY_MS = 2000;

/** What a component that uses JetStream needs from the monitor. */
export interface JetStreamStatus {
  /** Identifies the current streams. Absent while JetStream is unavailable. */
  readonly epoch: Epoch | undefined;
  /** Schedules a check of the streams. `cause` is the error that prompted it, if any. */
  recheck(cause?: unknown): void;
}

interface StreamCheck {
  /** Creates any missing streams, and returns the epoch. */
  prepareStreams(): Promise<Epoch>;
  /** Runs after each successful check. */
  applyEpoch(): void;
}

/** Fails at once during a known outage, so that the caller does not wait for a timeout. */
export function requireEpoch({ epoch }: JetStreamStatus): Epoch {
  if (!epoch) throw new Error('no response');
  return epoch;
}

/**
 * Runs `work`, and reports any error that is not a protocol error as a JetStream outage.
 * `operation` is the subject of the error message, such as a method's name.
 */
export async function usingJetStream<T>(
  status: JetStreamStatus,
  operation: string,
  work: () => Promise<T>,
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof HoldfastError) throw error;
    status.recheck(error);
    throw jetStreamUnavailable(operation, error);
  }
}

export class JetStreamMonitor implements JetStreamStatus {
  epoch: Epoch | undefined;
  readonly #onRecheck = new Notifier();
  #recheckWanted = false;
  #lastLoggedCause = '';

  constructor(private readonly log: Logger) {}

  /** Resolves after the first check, and keeps checking until `signal` is aborted. */
  async start(check: StreamCheck, signal: AbortSignal): Promise<void> {
    await this.#check(check, signal);
    void this.#keepChecking(check, signal);
  }

  recheck(cause?: unknown): void {
    if (cause !== undefined) this.#logOutage(cause);
    this.#recheckWanted = true;
    this.#onRecheck.notify();
  }

  async #keepChecking(check: StreamCheck, signal: AbortSignal): Promise<void> {
    for (let retryMs = MIN_RETRY_MS; !signal.aborted;) {
      // The backoff is reset only after one whole retry interval without an error.
      const stable =
        this.epoch !== undefined &&
        !this.#recheckWanted &&
        !(await this.#onRecheck.wait(retryMs, signal));
      if (stable) {
        retryMs = MIN_RETRY_MS;
        await this.#onRecheck.wait(CHECK_INTERVAL_MS, signal);
      } else {
        // Nothing fires this notifier, so the wait is a sleep that an abort ends without an error.
        await new Notifier().wait(retryMs, signal);
        retryMs = Math.min(retryMs * 2, MAX_RETRY_MS);
      }
      if (!signal.aborted) await this.#check(check, signal);
    }
  }

  async #check(check: StreamCheck, signal: AbortSignal): Promise<void> {
    this.#recheckWanted = false;
    try {
      const wasUnavailable = this.epoch === undefined && this.#lastLoggedCause !== '';
      this.epoch = await check.prepareStreams();
      if (wasUnavailable) this.log.info('JetStream is available again');
      check.applyEpoch();
    } catch (error) {
      this.epoch = undefined;
      if (!signal.aborted) this.#logOutage(error);
    }
  }

  #logOutage(error: unknown): void {
    const cause = causeOf(error);
    if (cause !== this.#lastLoggedCause) this.log.warn({ cause }, 'JetStream is unavailable');
    this.#lastLoggedCause = cause;
  }
}
