// One use of a token: a request, or a connection. All that it asks of the sessions is authorised here.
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
import { isAdminName } from '../../protocol/subjects.js';
import { authorize } from './authorize.js';
import type { GatewayParts } from '../parts.js';

/** The protocol's error for whatever was thrown. */
export function toPublicError({ log }: GatewayParts, error: unknown): HoldfastError {
  if (error instanceof HoldfastError) return error;
  log.error({ err: error }, 'a request failed');
  return new HoldfastError('internal', 'The gateway failed. See its log.');
}

export class AuthenticatedRequest {
  readonly client: Client;
  /** For following a session, which outlasts any outage. */
  readonly patient: Client;
  readonly #ending = new AbortController();
  readonly #unwatch: () => void;
  /** Settles once the answer to its own logout has gone out. */
  #logoutAnswered?: Promise<void>;

  private constructor(
    private readonly parts: GatewayParts,
    readonly token: StoredToken,
  ) {
    const { owner } = token;
    const prepare = (method: string, params: RawParams): RawParams =>
      authorize(token, checkMethod(method), params);
    this.client = createClient(parts.upstreams.of(owner, { prepare }), owner);
    this.patient = createClient(parts.upstreams.of(owner, { prepare, patient: true }), owner);
    const refuse = (): void =>
      this.end(new HoldfastError('unauthenticated', 'The token has been revoked, or has expired.'));
    this.#unwatch = parts.gatekeeper.watch(token, () =>
      this.#logoutAnswered ? void this.#logoutAnswered.then(refuse) : refuse(),
    );
    setMaxListeners(0, this.signal);
  }

  static async begin(
    parts: GatewayParts,
    token: string | undefined,
    socket: Socket,
  ): Promise<AuthenticatedRequest> {
    try {
      return new AuthenticatedRequest(parts, await parts.gatekeeper.admit(token, socket));
    } catch (error) {
      parts.metrics.refusals.inc({ code: codeOf(error) });
      if (codeOf(error) === 'unauthenticated' && token)
        parts.log.warn({ address: socket.remoteAddress }, 'a token was refused');
      throw error;
    }
  }

  /** Aborted, with a `HoldfastError`, when the visit ends. */
  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  end(reason = new HoldfastError('unavailable', 'The connection has ended.')): void {
    this.#unwatch();
    this.#ending.abort(reason);
  }

  /** A method of the table, with params as they came from outside. `signal` must end with the visit. */
  async call(name: string, given: RawParams, signal = this.signal): Promise<unknown> {
    const method = checkMethod(name);
    const logsOut = method === 'token.revoke' && given.tokenId === this.token.tokenId;
    if (!logsOut) authorize(this.token, method, given);
    parseParams(method, given);
    signal.throwIfAborted();
    // They have just been checked.
    return logsOut
      ? this.#logOut()
      : this.client.call(method, given as Params<typeof method>, { signal });
  }

  /** The session that a stream is to follow. If the services are away, this says so. */
  async follow(sessionId: unknown): Promise<SessionHandle> {
    await this.call('session.get', { sessionId });
    return this.patient.session(String(sessionId), this);
  }

  /** Counts, times and logs a piece of work. Neither params nor results are ever logged. */
  async measure<T>(
    transport: 'http' | 'websocket',
    method: string,
    work: () => Promise<T>,
  ): Promise<T> {
    const { metrics, log } = this.parts;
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
      metrics.noteCall(transport, method, code, ms);
      log[code === 'forbidden' || isAdminName(method) ? 'info' : 'debug'](
        { transport, method: method.slice(0, 64), owner, tokenId, code, ms: Math.round(ms) },
        'a call',
      );
    }
  }

  /** The gateway does it itself, so it needs no supervisor. */
  async #logOut(): Promise<object> {
    const revoking = this.parts.gatekeeper.logOut(this.token);
    const answered = Promise.allSettled([revoking]).then(async () => {
      await setImmediate();
      if (this.#logoutAnswered === answered) this.#logoutAnswered = undefined;
    });
    this.#logoutAnswered = answered;
    await revoking;
    return {};
  }
}
