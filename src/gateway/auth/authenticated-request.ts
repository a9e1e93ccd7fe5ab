// One authenticated use of a token: an HTTP request or a WebSocket connection. Every call made for
// the token is authorized here, including those of streams and MCP tools.
import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { StoredToken } from '../../bus/token-store.js';
import { createClient, type Client } from '../../client/client.js';
import type { SessionHandle } from '../../client/session-handle.js';
import type { RawParams } from '../../client/transport.js';
import { codeOf, HoldfastError } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods.js';
import { checkMethod, parseParams } from '../../protocol/parse-call.js';
import { CLIENT_TRAITS } from '../../protocol/client-traits.js';
import type { Logger } from '../../system/logger.js';
import type { GatewayMetrics } from '../metrics.js';
import type { Upstreams } from '../upstreams.js';
import { authorize } from './authorize.js';
import type { TokenAuthenticator } from './token-authenticator.js';

interface Dependencies {
  authenticator: Pick<TokenAuthenticator, 'authenticate' | 'watch' | 'logOut'>;
  upstreams: Pick<Upstreams, 'of'>;
  metrics: Pick<GatewayMetrics, 'recordCall' | 'rejections'>;
  log: Logger;
}

/** Throws `unauthenticated` unless the token is valid. The caller must `end` the result. */
export type Authenticate = (
  token: string | undefined,
  socket: Socket,
) => Promise<AuthenticatedRequest>;

export class AuthenticatedRequest {
  readonly client: Client;
  /** Retries through any outage. Used for following a session. */
  readonly retryingClient: Client;
  readonly #controller = new AbortController();
  readonly #unwatch: () => void;
  /**
   * Set during a logout, so that the revocation does not close the connection before the reply is
   * sent.
   */
  #logoutReplied?: Promise<void>;

  private constructor(
    private readonly deps: Dependencies,
    readonly token: StoredToken,
  ) {
    const { owner } = token;
    const prepare = (method: string, params: RawParams): RawParams =>
      authorize(token, checkMethod(method), params);
    this.client = createClient(deps.upstreams.of(owner, { prepare }), owner);
    this.retryingClient = createClient(
      deps.upstreams.of(owner, { prepare, retryForever: true }),
      owner,
    );
    const endUnauthenticated = (): void =>
      this.end(new HoldfastError('unauthenticated', 'The token has been revoked, or has expired.'));
    this.#unwatch = deps.authenticator.watch(token, () =>
      this.#logoutReplied
        ? void this.#logoutReplied.then(endUnauthenticated)
        : endUnauthenticated(),
    );
    setMaxListeners(0, this.signal);
  }

  static async begin(
    deps: Dependencies,
    token: string | undefined,
    socket: Socket,
  ): Promise<AuthenticatedRequest> {
    try {
      return new AuthenticatedRequest(deps, await deps.authenticator.authenticate(token, socket));
    } catch (error) {
      deps.metrics.rejections.inc({ code: codeOf(error) });
      if (codeOf(error) === 'unauthenticated' && token)
        deps.log.warn({ address: socket.remoteAddress }, 'a token was rejected');
      throw error;
    }
  }

  /** Aborted with a `HoldfastError` when the request ends or the token stops being valid. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  end(reason = new HoldfastError('unavailable', 'The connection has ended.')): void {
    this.#unwatch();
    this.#controller.abort(reason);
  }

  /**
   * Calls a protocol method with unvalidated params. `signal` must abort when `this.signal` does.
   */
  async call(name: string, params: RawParams, signal = this.signal): Promise<unknown> {
    const method = checkMethod(name);
    const isLogout = method === 'token.revoke' && params.tokenId === this.token.tokenId;
    if (!isLogout) authorize(this.token, method, params);
    parseParams(method, params);
    signal.throwIfAborted();
    // `parseParams` has just validated the params.
    return isLogout
      ? this.#logOut()
      : this.client.call(method, params as Params<typeof method>, { signal });
  }

  /**
   * Returns a handle for a stream to follow. Throws `unavailable` during an outage, which the
   * retrying client alone would wait out.
   */
  async follow(sessionId: unknown): Promise<SessionHandle> {
    await this.call('session.get', { sessionId });
    return this.retryingClient.session(String(sessionId), this);
  }

  /** Runs a call, records its metrics, and logs it. Params and results are never logged. */
  async measure<T>(
    transport: 'http' | 'websocket',
    method: string,
    work: () => Promise<T>,
  ): Promise<T> {
    const { metrics, log } = this.deps;
    const startedAt = performance.now();
    let code = 'ok';
    try {
      return await work();
    } catch (error) {
      code = codeOf(error) ?? 'internal';
      throw error;
    } finally {
      const ms = performance.now() - startedAt;
      const { tokenId, owner } = this.token;
      metrics.recordCall(transport, method, code, ms);
      log[code === 'forbidden' || CLIENT_TRAITS[method]?.admin ? 'info' : 'debug'](
        { transport, method: method.slice(0, 64), owner, tokenId, code, ms: Math.round(ms) },
        'call finished',
      );
    }
  }

  /** The gateway revokes the token itself, so a logout works without a supervisor. */
  async #logOut(): Promise<object> {
    const revoking = this.deps.authenticator.logOut(this.token);
    const replied = Promise.allSettled([revoking]).then(async () => {
      await setImmediate();
      if (this.#logoutReplied === replied) this.#logoutReplied = undefined;
    });
    this.#logoutReplied = replied;
    await revoking;
    return {};
  }
}
