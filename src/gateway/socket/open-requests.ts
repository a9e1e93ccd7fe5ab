// One WebSocket's unanswered calls. Its client can cancel one, also one that the gateway has yet to read.
import { HoldfastError } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';
import type { SocketRequest } from './read-frame.js';
import type { FrameWriter } from './frame-writer.js';

/** A request that is older by this than is usual on its link has been held up, by the network or by a frozen gateway. */
const LATE_MS = 500;

/** One slow ping may have been held up too. Two show that the link is slow. */
const MAX_PINGS = 2;
const SLOWEST_LINK_MS = 2000;

export const CANCEL_METHOD = 'request.cancel';

export class OpenRequests {
  readonly #open = new Set<{ id: SocketRequest['id']; ending: AbortController }>();
  /** While a late request waits. Those behind it wait too, to keep their order. */
  #catchingUp?: Promise<void>;
  /** The round trip, as the last pings found it. */
  #usualMs = 0;

  constructor(
    private readonly wire: FrameWriter,
    ended: AbortSignal,
  ) {
    ended.addEventListener('abort', () => {
      for (const { ending } of this.#open) ending.abort(ended.reason);
    });
  }

  async run<T>(
    { id, sentAt }: SocketRequest,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const request = { id, ending: new AbortController() };
    this.#open.add(request);
    try {
      if (sentAt !== undefined && Math.abs(steadyNow() - sentAt) > this.#usualMs + LATE_MS)
        this.#catchUp();
      if (this.#catchingUp) {
        await this.#catchingUp;
        if (!this.wire.open) throw new HoldfastError('unavailable', 'The connection has ended.');
      }
      return await work(request.ending.signal);
    } finally {
      this.#open.delete(request);
    }
  }

  /** Returns whether a request of that id was unanswered. */
  cancel(id: unknown): boolean {
    const found = [...this.#open].filter((each) => each.id === id);
    for (const { ending } of found)
      ending.abort(
        new HoldfastError(
          'cancelled',
          'The request was cancelled. If it had reached its node, it may have taken effect.',
        ),
      );
    return found.length > 0;
  }

  /** A pong comes after all that the client has sent so far, so a cancel or a close is read first. */
  #catchUp(): void {
    const ping = async (): Promise<void> => {
      let quickestMs = SLOWEST_LINK_MS;
      for (let pings = 0; pings < MAX_PINGS; pings++) {
        const pingedAt = steadyNow();
        if (!(await this.wire.confirm())) return;
        const tookMs = steadyNow() - pingedAt;
        quickestMs = Math.min(quickestMs, tookMs);
        if (tookMs <= this.#usualMs + LATE_MS) break;
      }
      this.#usualMs = quickestMs;
    };
    const done = Promise.all([this.#catchingUp, ping()]).then(() => {
      if (this.#catchingUp === done) this.#catchingUp = undefined;
    });
    this.#catchingUp = done;
  }
}
