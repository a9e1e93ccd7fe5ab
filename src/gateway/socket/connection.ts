// One WebSocket connection, from challenge to close: runs the handshake, then dispatches requests.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { WebSocket } from 'ws';
import { codeOf, HoldfastError, messageOf, quote } from '../../protocol/errors.js';
import { CLOSE, type FrameError } from '../../protocol/frames.js';
import { isMethod } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import type { Authenticate, AuthenticatedRequest } from '../auth/authenticated-request.js';
import type { TokenAuthenticator } from '../auth/token-authenticator.js';
import type { GatewayMetrics } from '../metrics.js';
import { toPublicError } from '../public-error.js';
import { FramingError, framingErrorOf } from './frame-error.js';
import {
  readConnect,
  readIdentify,
  rejectionDetails,
  ProtocolMismatchError,
  type Handshake,
} from './handshake.js';
import { helloFor, TICK_MS } from './hello.js';
import { CANCEL_METHOD, OpenRequests } from './open-requests.js';
import { isPtyMethod, PtySessions, type PtyDependencies } from './pty-sessions.js';
import { readFrame, type SocketRequest } from './read-frame.js';
import { isStreamMethod, Subscriptions } from './subscriptions.js';
import { FrameWriter } from './frame-writer.js';

const HANDSHAKE_MS = 3000;
const HANDSHAKE_BYTES = 64 << 10;

/** The size of a WebSocket frame's header and mask. */
const FRAMING_BYTES = 14;

const MAX_REQUESTS = 1024;
const MAX_REQUEST_BYTES = 16 << 20;

/** The memory that a request is assumed to use, in addition to its frame. */
const REQUEST_OVERHEAD_BYTES = 512;

/**
 * Clients send these without waiting for a reply and never retry them, so they count only toward
 * the byte limit.
 */
const UNCOUNTED_METHODS = ['pty.write', 'stream.ack', 'stream.unsubscribe', CANCEL_METHOD];

/** After a close, `pty.*` calls that were already received get this long to finish. */
const DRAIN_MS = 2000;

/** The standard WebSocket API, as in browsers, discards messages that arrive after `close()`. */
function isBrowserLike({ headers }: IncomingMessage): boolean {
  return headers.origin !== undefined || headers['sec-fetch-mode'] !== undefined;
}

/** Replies carry the gateway's clock only for clients that timestamp their requests. */
function clockFor({ sentAt }: SocketRequest): { clock?: number } {
  return sentAt === undefined ? {} : { clock: steadyNow() };
}

interface Dependencies extends PtyDependencies {
  authenticate: Authenticate;
  authenticator: Pick<TokenAuthenticator, 'identify'>;
  metrics: Pick<GatewayMetrics, 'sockets' | 'rejections'>;
  /** Aborted when the gateway begins to stop. */
  stopping: AbortSignal;
}

/** What a connection has once its handshake has succeeded. */
interface Established {
  auth: AuthenticatedRequest;
  requests: OpenRequests;
  subscriptions: Subscriptions;
  ptys: PtySessions;
}

export class SocketConnection {
  /** Resolves once the socket has closed and its terminals have been cleaned up. */
  readonly closed: Promise<void>;
  readonly #id = randomUUID();
  readonly #nonce = randomUUID();
  readonly #writer: FrameWriter;
  #established?: Established;
  /** Set by the first frame. Later frames wait for the handshake to finish. */
  #handshake?: Promise<void>;
  #identified = false;
  /** First the handshake's timeout, then the interval that sends `tick` events. */
  #timer: NodeJS.Timeout;
  #requests = 0;
  #requestBytes = 0;

  constructor(
    private readonly deps: Dependencies,
    socket: WebSocket,
    private readonly request: IncomingMessage,
  ) {
    const writer = (this.#writer = new FrameWriter(socket, !isBrowserLike(request)));
    const { metrics, stopping } = deps;
    const shutDown = (): void => {
      writer.emit('shutdown', { reason: 'The gateway is stopping.' });
      writer.close(CLOSE.goingAway, 'the gateway is stopping');
    };
    metrics.sockets.inc();
    stopping.addEventListener('abort', shutDown);
    this.#timer = setTimeout(
      () => this.#handshake ?? writer.close(CLOSE.refused, 'handshake timed out'),
      HANDSHAKE_MS,
    );
    this.#limitHandshake();
    // With the default binary type, `ws` delivers each message as one Buffer.
    socket.on('message', (data: Buffer, binary) => this.#receive(data, binary));
    this.closed = new Promise((resolve) => socket.once('close', resolve)).then(async () => {
      clearTimeout(this.#timer);
      metrics.sockets.dec();
      stopping.removeEventListener('abort', shutDown);
      if (this.#established) await waitAtMost(DRAIN_MS, this.#established.ptys.drain());
      this.#established?.auth.end();
      await this.#established?.ptys.end();
    });
    writer.emit('connect.challenge', { nonce: this.#nonce, ts: Date.now() });
    if (stopping.aborted) shutDown();
  }

  /**
   * Counts raw bytes as they arrive, because `ws` would buffer a whole frame before emitting it.
   */
  #limitHandshake(): void {
    const { socket } = this.request;
    let received = 0;
    const count = (bytes: Buffer): void => {
      if (this.#established) socket.off('data', count);
      else if ((received += bytes.length) > HANDSHAKE_BYTES + FRAMING_BYTES && this.#writer.open) {
        this.#writer.close(CLOSE.tooBig, 'handshake too large');
      }
    };
    socket.prependListener('data', count);
  }

  #receive(data: Buffer, binary: boolean): void {
    if (!this.#writer.open) return;
    if (this.#established) return void this.#handleRequest(this.#established, data);
    if (this.#handshake) return void this.#handshake.then(() => this.#receive(data, binary));
    if (data.length > HANDSHAKE_BYTES)
      return this.#writer.close(CLOSE.tooBig, 'handshake too large');
    if (binary && data[0] !== '{'.charCodeAt(0)) this.#writer.encoding = 'msgpack';
    this.#handshake = this.#connect(data);
  }

  async #connect(data: Buffer): Promise<void> {
    const { deps } = this;
    const writer = this.#writer;
    const frame = readFrame(data);
    let handshake: Handshake | undefined;
    try {
      if ('error' in frame) throw frame.error;
      if (frame.method === 'identify' && !this.#identified) return await this.#identify(frame);
      if (frame.method !== 'connect')
        throw new FramingError('INVALID_REQUEST', 'The first request must be "connect".');
      handshake = readConnect(frame.params, this.#nonce);
      const { token, deviceId } = handshake;
      const auth = await deps.authenticate(token, this.request.socket);
      if (!writer.open) return auth.end();
      auth.signal.addEventListener('abort', () => {
        if (writer.open) writer.close(CLOSE.refused, 'the token is no longer valid');
      });
      const ptys = new PtySessions(deps, auth, writer, { connId: this.#id, deviceId });
      const subscriptions = new Subscriptions(deps, auth, writer);
      this.#established = {
        auth,
        ptys,
        subscriptions,
        requests: new OpenRequests(writer, auth.signal),
      };
      clearTimeout(this.#timer);
      this.#timer = setInterval(() => {
        if (!writer.backedUp) writer.emit('tick', { ts: Date.now() });
      }, TICK_MS);
      const payload = helloFor(handshake, auth.token, this.#id);
      writer.send({ type: 'res', id: frame.id, ok: true, payload, ...clockFor(frame) });
    } catch (thrown) {
      const reason =
        thrown instanceof FramingError || thrown instanceof ProtocolMismatchError
          ? 'invalid_request'
          : toPublicError(deps.log, thrown).code;
      const isTransient = reason === 'unavailable' || reason === 'internal';
      const error = new FramingError(
        isTransient ? 'UNAVAILABLE' : 'INVALID_REQUEST',
        messageOf(thrown),
        { reason, ...rejectionDetails(thrown, handshake) },
      );
      writer.send({ type: 'res', id: frame.id, ok: false, error: error.toJSON() });
      if (thrown instanceof ProtocolMismatchError)
        writer.close(CLOSE.wrongVersion, 'wrong protocol version');
      else writer.close(isTransient ? CLOSE.tryLater : CLOSE.refused, codeOf(thrown) ?? 'refused');
    }
  }

  /** Replies to `identify`. The client's `connect` comes next, and gets a fresh timeout. */
  async #identify({ id, params }: SocketRequest): Promise<void> {
    this.#identified = true;
    const { tokenId, nonce } = readIdentify(params);
    const { authenticator, log, metrics } = this.deps;
    const { remoteAddress: address = '' } = this.request.socket;
    const proof = await authenticator.identify(tokenId, nonce, address).catch((error: unknown) => {
      metrics.rejections.inc({ code: codeOf(error) });
      if (codeOf(error) === 'unauthenticated') log.warn({ address }, 'a token was rejected');
      throw error;
    });
    this.#handshake = undefined;
    if (this.#writer.send({ type: 'res', id, ok: true, payload: { proof } })) this.#timer.refresh();
  }

  async #handleRequest(established: Established, data: Buffer): Promise<void> {
    const frame = readFrame(data);
    const { id } = frame;
    if ('error' in frame)
      return void this.#writer.send({ type: 'res', id, ok: false, error: frame.error.toJSON() });
    const reply = (payload: unknown): void =>
      void this.#writer.send({ type: 'res', id, ok: true, payload, ...clockFor(frame) });
    const count = UNCOUNTED_METHODS.includes(frame.method) ? 0 : 1;
    const bytes = data.length + REQUEST_OVERHEAD_BYTES;
    this.#requests += count;
    this.#requestBytes += bytes;
    try {
      await established.auth.measure('websocket', frame.method, () =>
        this.#dispatch(established, frame, reply),
      );
    } catch (thrown) {
      const error = this.#errorFor(frame.method, thrown);
      this.#writer.send({ type: 'res', id, ok: false, error, ...clockFor(frame) });
    } finally {
      this.#requests -= count;
      this.#requestBytes -= bytes;
    }
  }

  /** A method that starts a stream calls `reply` itself, so that its reply precedes the stream. */
  async #dispatch(
    { auth, requests, subscriptions, ptys }: Established,
    request: SocketRequest,
    reply: (payload: unknown) => void,
  ): Promise<void> {
    const { method, params } = request;
    // Checked before the limits, so that a connection at its limits can still cancel.
    if (method === CANCEL_METHOD) return reply({ cancelled: requests.cancel(params.id) });
    if (this.#requests > MAX_REQUESTS || this.#requestBytes > MAX_REQUEST_BYTES) {
      throw new HoldfastError(
        'capacity_exceeded',
        'Too many requests are in progress on this connection. Wait for some replies first.',
      );
    }
    if (isMethod(method))
      return reply(await requests.run(request, (signal) => auth.call(method, params, signal)));
    if (isStreamMethod(method)) return subscriptions.handle(method, params, reply);
    if (isPtyMethod(method)) return ptys.handle(method, params, reply);
    throw new FramingError(
      'INVALID_REQUEST',
      method === 'connect'
        ? 'This connection has already sent "connect".'
        : `${quote(method)} is not a method.`,
    );
  }

  #errorFor(method: string, thrown: unknown): FrameError {
    if (thrown instanceof FramingError) return thrown.toJSON();
    const error = toPublicError(this.deps.log, thrown);
    return (isPtyMethod(method) ? framingErrorOf(error) : error).toJSON();
  }
}
