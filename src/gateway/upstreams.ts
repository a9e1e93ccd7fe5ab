// The gateway's connections to the supervisors: one for each owner that is being served.
import type { NatsLogin } from '../bus/connection.js';
import { natsRequester } from '../client/nats-requester.js';
import type { Requester } from '../client/requester.js';
import type { OutputFeed, FeedPosition, RawParams, RequestSender } from '../client/transport.js';
import { codeOf } from '../protocol/errors.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';

/** Long enough for a supervisor's restart. After that the caller hears `unavailable`. */
const RETRY_FOR_MS = 10_000;
const RETRY_MS = 250;
const IDLE_MS = 60_000;

/** It connects when it is needed, and lets go when nothing has used it for a while. */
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
    return (this.#opening ??= this.#openPatiently()
      .then((requester) => (this.#requester = requester))
      .finally(() => (this.#opening = undefined)));
  }

  async #openPatiently(): Promise<Requester> {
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

  /** `prepare` sees each request first. With `patient`, one is repeated until its signal is aborted. */
  of(
    owner: string,
    {
      prepare,
      patient,
    }: { prepare?: (method: string, params: RawParams) => RawParams; patient?: boolean } = {},
  ): RequestSender {
    return {
      request: async (method, paramsNow, signal) => {
        const prepared = prepare ? (): RawParams => prepare(method, paramsNow()) : paramsNow;
        for (;;) {
          try {
            return await this.#upstream(owner).request(method, prepared, signal);
          } catch (error) {
            if (!patient || !signal || codeOf(error) !== 'unavailable') throw error;
            await new Notifier().wait(RETRY_MS, signal);
            signal.throwIfAborted();
          }
        }
      },
      // Only aborts are told. The client may be repeating that very call through another gateway,
      // so its wait is left to run out, within a slice.
      notify: () => {},
      follow: (sessionId, place) => this.#upstream(owner).follow(sessionId, place),
      // The connection is shared.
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
        () => natsRequester(this.natsUrl, { owner, login: this.login, retryForMs: RETRY_FOR_MS }),
        () => this.#byOwner.delete(owner),
      );
    this.#byOwner.set(owner, upstream);
    return upstream;
  }
}
