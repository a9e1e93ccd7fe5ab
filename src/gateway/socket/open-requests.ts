// Tracks one WebSocket's requests in progress, so that the client can cancel them. A request that
// arrives late first waits for a ping's round trip, so that a cancel sent behind it is read before
// the request runs.
import { HoldfastError } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';
import type { SocketRequest } from './read-frame.js';
import type { FrameWriter } from './frame-writer.js';

/**
 * A request that is this much older than the usual round trip was delayed, by the network or by a
 * frozen gateway.
 */
const LATE_MS = 500;

/** One slow ping may have been delayed too. Two slow pings mean that the link is slow. */
const MAX_PINGS = 2;
const MAX_ROUND_TRIP_MS = 2000;

export const CANCEL_METHOD = 'request.cancel';

export class OpenRequests {
  readonly #inProgress = new Set<{ id: SocketRequest['id']; controller: AbortController }>();
  /** Set while a late request waits. Later requests wait too, which keeps their order. */
  #catchingUp?: Promise<void>;
  /** The round trip that the last pings measured. */
  #roundTripMs = 0;

  constructor(
    private readonly writer: Pick<FrameWriter, 'open' | 'confirm'>,
    ended: AbortSignal,
  ) {
    ended.addEventListener('abort', () => {
      for (const { controller } of this.#inProgress) controller.abort(ended.reason);
    });
  }

  async run<T>(
    { id, sentAt }: SocketRequest,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const request = { id, controller: new AbortController() };
    this.#inProgress.add(request);
    try {
      if (sentAt !== undefined && Math.abs(steadyNow() - sentAt) > this.#roundTripMs + LATE_MS)
        this.#catchUp();
      if (this.#catchingUp) {
        await this.#catchingUp;
        if (!this.writer.open) throw new HoldfastError('unavailable', 'The connection has ended.');
      }
      return await work(request.controller.signal);
    } finally {
      this.#inProgress.delete(request);
    }
  }

  /** Returns whether a request with that id was in progress. */
  cancel(id: unknown): boolean {
    const found = [...this.#inProgress].filter((each) => each.id === id);
    for (const { controller } of found)
      controller.abort(
        new HoldfastError(
          'cancelled',
          'The request was cancelled. If it had reached its node, it may have taken effect.',
        ),
      );
    return found.length > 0;
  }

  /**
   * A pong arrives after everything that the client sent earlier, including any cancel or close.
   */
  #catchUp(): void {
    const ping = async (): Promise<void> => {
      let fastestMs = MAX_ROUND_TRIP_MS;
      for (let pings = 0; pings < MAX_PINGS; pings++) {
        const pingedAt = steadyNow();
        if (!(await this.writer.confirm())) return;
        const tookMs = steadyNow() - pingedAt;
        fastestMs = Math.min(fastestMs, tookMs);
        if (tookMs <= this.#roundTripMs + LATE_MS) break;
      }
      this.#roundTripMs = fastestMs;
    };
    const done = Promise.all([this.#catchingUp, ping()]).then(() => {
      if (this.#catchingUp === done) this.#catchingUp = undefined;
    });
    this.#catchingUp = done;
  }
}
