// Keeps JetStream's streams in existence, and tells the shards when they can copy to them.
import { causeOf } from '../../bus/jetstream.js';
import type { Epoch } from '../../bus/prepare-streams.js';
import type { Logger } from '../../system/logger.js';
import { Notifier } from '../../system/timers.js';

/** A wipe that breaks no connection and fails no copy is noticed within this time. */
const CHECK_MS = 30_000;

const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 2000;

export class JetStreamUpkeep {
  /** Absent while JetStream is away. */
  epoch?: Epoch;
  readonly #doubted = new Notifier();
  #doubt = false;
  #trouble = '';

  constructor(
    /** Creates what is missing, and gives the epoch. */
    private readonly prepare: () => Promise<Epoch>,
    private readonly onReady: (epoch: Epoch) => void,
    private readonly log: Logger,
  ) {}

  /** Resolves after the first attempt, and goes on until `signal` is aborted. */
  async start(signal: AbortSignal): Promise<void> {
    await this.#check(signal);
    void this.#keepUp(signal);
  }

  doubt(cause?: unknown): void {
    if (cause !== undefined) this.#complain(cause);
    this.#doubt = true;
    this.#doubted.notify();
  }

  async #keepUp(signal: AbortSignal): Promise<void> {
    for (let retryMs = FIRST_RETRY_MS; !signal.aborted;) {
      const calm =
        this.epoch !== undefined && !this.#doubt && !(await this.#doubted.wait(retryMs, signal));
      if (calm) {
        retryMs = FIRST_RETRY_MS;
        await this.#doubted.wait(CHECK_MS, signal);
      } else {
        await new Notifier().wait(retryMs, signal);
        retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
      }
      if (!signal.aborted) await this.#check(signal);
    }
  }

  async #check(signal: AbortSignal): Promise<void> {
    this.#doubt = false;
    try {
      const wasAway = this.epoch === undefined && this.#trouble !== '';
      this.epoch = await this.prepare();
      if (wasAway) this.log.info('JetStream is back');
      this.onReady(this.epoch);
    } catch (error) {
      this.epoch = undefined;
      if (!signal.aborted) this.#complain(error);
    }
  }

  #complain(cause: unknown): void {
    const trouble = causeOf(cause);
    if (trouble !== this.#trouble) this.log.warn({ cause: trouble }, 'JetStream is away');
    this.#trouble = trouble;
  }
}
