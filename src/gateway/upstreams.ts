// The gateway's NATS connections to the supervisors: one for each owner being served.
import type { NatsLogin } from '../bus/connection.js';
import { natsRequester } from '../client/nats-requester.js';
import type { Requester, RetryOptions } from '../client/requester.js';
import type { OutputFeed, FeedPosition, RawParams, RequestSender } from '../client/transport.js';
import { codeOf } from '../protocol/errors.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';

/** Long enough for a supervisor to restart. After that, the caller gets `unavailable`. */
const RETRY_FOR_MS = 10_000;
const RETRY_MS = 250;
const IDLE_MS = 60_000;

/** A drain outlasts the retries, so the client is told at once and can choose whether to wait. */
const retryIf: RetryOptions['retryIf'] = ({ details }) => details?.cause !== 'draining';

/** One owner's connection. It opens on first use, and closes after `IDLE_MS` without a request. */
class Upstream {
  #opening?: Promise<Requester>;
  #requester?: Requester;
  #requests = 0;
  readonly #idle = setTimeout(() => this.#closeIfIdle(), IDLE_MS);

  constructor(
    private readonly open: () => Promise<Requester>,
    private readonly onIdle: () => void,
  ) {}

  async request(
    method: string,
    paramsNow: () => RawParams,
    signal?: AbortSignal,
  ): Promise<unknown> {
    this.#requests++;
    try {
      return await (this.#requester ?? (await this.#connect())).request(method, paramsNow, signal);
    } finally {
      this.#requests--;
      this.#idle.refresh();
    }
  }

  follow(sessionId: string, place: FeedPosition): OutputFeed | undefined {
    return this.#requester?.follow(sessionId, place);
  }

  async close(): Promise<void> {
    clearTimeout(this.#idle);
    await this.#requester?.close();
  }

  #connect(): Promise<Requester> {
    return (this.#opening ??= this.#openWithRetries()
      .then((requester) => (this.#requester = requester))
      .finally(() => (this.#opening = undefined)));
  }

  async #openWithRetries(): Promise<Requester> {
    for (const giveUpAt = steadyNow() + RETRY_FOR_MS; ; await new Notifier().wait(RETRY_MS)) {
      try {
        return await this.open();
      } catch (error) {
        if (codeOf(error) !== 'unavailable' || steadyNow() >= giveUpAt) throw error;
      }
    }
  }

  #closeIfIdle(): void {
    if (this.#requests > 0) return void this.#idle.refresh();
    this.onIdle();
    void this.close();
  }
}

export class Upstreams {
  readonly #byOwner = new Map<string, Upstream>();

  constructor(
    private readonly natsUrl: string,
    private readonly login: NatsLogin,
  ) {}

  /**
   * Returns an owner's view of the shared connection. `prepare` checks and rewrites each request's
   * params. With `retryForever`, a request is retried until its signal is aborted.
   */
  of(
    owner: string,
    {
      prepare,
      retryForever,
    }: { prepare?: (method: string, params: RawParams) => RawParams; retryForever?: boolean } = {},
  ): RequestSender {
    return {
      request: async (method, paramsNow, signal) => {
        const prepared = prepare ? (): RawParams => prepare(method, paramsNow()) : paramsNow;
        for (;;) {
          try {
            return await this.#upstream(owner).request(method, prepared, signal);
          } catch (error) {
            if (!retryForever || !signal || codeOf(error) !== 'unavailable') throw error;
            await new Notifier().wait(RETRY_MS, signal);
            signal.throwIfAborted();
          }
        }
      },
      // The SDK sends only aborts this way, and they are dropped: the client may be retrying the
      // same call through another gateway. The abandoned wait times out shortly by itself.
      notify: () => {},
      follow: (sessionId, place) => this.#upstream(owner).follow(sessionId, place),
      // The connection is shared with other requests, so it stays open.
      close: async () => {},
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#byOwner.values()].map((each) => each.close()));
  }

  #upstream(owner: string): Upstream {
    const upstream =
      this.#byOwner.get(owner) ??
      new Upstream(
        () =>
          natsRequester(this.natsUrl, {
            owner,
            login: this.login,
            retryForMs: RETRY_FOR_MS,
            retryIf,
          }),
        () => this.#byOwner.delete(owner),
      );
    this.#byOwner.set(owner, upstream);
    return upstream;
  }
}
