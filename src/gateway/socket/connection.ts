// One WebSocket, from its challenge to its close: reads its frames, and hands each request on.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { WebSocket } from 'ws';
import { codeOf, HoldfastError, messageOf, quote } from '../../protocol/errors.js';
import { CLOSE, type FrameError } from '../../protocol/frames.js';
import { isMethod } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import type { GatewayParts } from '../parts.js';
import { toPublicError, AuthenticatedRequest } from '../auth/authenticated-request.js';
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
import { isPtyMethod, PtySessions } from './pty-sessions.js';
import { readFrame, type SocketRequest } from './read-frame.js';
import { isStreamMethod, Subscriptions } from './subscriptions.js';
import { FrameWriter } from './frame-writer.js';

const HANDSHAKE_MS = 3000;
const HANDSHAKE_BYTES = 64 << 10;

/** A frame's header and mask. */
const FRAMING_BYTES = 14;

const MAX_REQUESTS = 1024;
const MAX_REQUEST_BYTES = 16 << 20;

/** What a request costs besides its frame. */
const REQUEST_OVERHEAD_BYTES = 512;

/** Clients send these without waiting, and never again, so only their bytes are limited. */
const UNCOUNTED = ['pty.write', 'stream.ack', 'stream.unsubscribe', CANCEL_METHOD];

/** After a close, the `pty.*` calls that had come get this long. */
const SETTLE_MS = 2000;

/** The standard WebSocket, as browsers have it, drops what arrives after its `close()`. */
function isBrowserLike({ headers }: IncomingMessage): boolean {
  return headers.origin !== undefined || headers['sec-fetch-mode'] !== undefined;
}

/** Only a client that dates its requests is told the gateway's clock. */
function clockFor({ sentAt }: SocketRequest): { clock?: number } {
  return sentAt === undefined ? {} : { clock: steadyNow() };
}

interface Admitted {
  visit: AuthenticatedRequest;
  requests: OpenRequests;
  subscriptions: Subscriptions;
  ptys: PtySessions;
}

export class SocketConnection {
  /** Resolves once it has closed, and what it leaves behind has been seen to. */
  readonly over: Promise<void>;
  readonly #id = randomUUID();
  readonly #nonce = randomUUID();
  readonly #wire: FrameWriter;
  #admitted?: Admitted;
  /** Set by the first frame. Later ones wait for it. */
  #handshake?: Promise<void>;
  #identified = false;
  #timer: NodeJS.Timeout;
  #requests = 0;
  #requestBytes = 0;

  constructor(
    private readonly parts: GatewayParts,
    socket: WebSocket,
    private readonly request: IncomingMessage,
  ) {
    const wire = (this.#wire = new FrameWriter(socket, !isBrowserLike(request)));
    const { metrics, stopping } = parts;
    const shutDown = (): void => {
      wire.emit('shutdown', { reason: 'The gateway is stopping.' });
      wire.close(CLOSE.goingAway, 'the gateway is stopping');
    };
    metrics.sockets.inc();
    stopping.addEventListener('abort', shutDown);
    this.#timer = setTimeout(
      () => this.#handshake ?? wire.close(CLOSE.refused, 'no connect in time'),
      HANDSHAKE_MS,
    );
    this.#limitHandshake();
    // With the default binary type, a message is one buffer.
    socket.on('message', (data: Buffer, binary) => this.#receive(data, binary));
    this.over = new Promise((resolve) => socket.once('close', resolve)).then(async () => {
      clearTimeout(this.#timer);
      metrics.sockets.dec();
      stopping.removeEventListener('abort', shutDown);
      if (this.#admitted) await waitAtMost(SETTLE_MS, this.#admitted.ptys.settle());
      this.#admitted?.visit.end();
      await this.#admitted?.ptys.end();
    });
    wire.emit('connect.challenge', { nonce: this.#nonce, ts: Date.now() });
    if (stopping.aborted) shutDown();
  }

  /** It counts bytes as they come, since the library would gather a whole frame first. */
  #limitHandshake(): void {
    const { socket } = this.request;
    let received = 0;
    const count = (bytes: Buffer): void => {
      if (this.#admitted) socket.off('data', count);
      else if ((received += bytes.length) > HANDSHAKE_BYTES + FRAMING_BYTES && this.#wire.open) {
        this.#wire.close(CLOSE.tooBig, 'too much before connect');
      }
    };
    socket.prependListener('data', count);
  }

  #receive(data: Buffer, binary: boolean): void {
    if (!this.#wire.open) return;
    if (this.#admitted) return void this.#answer(this.#admitted, data);
    if (this.#handshake) return void this.#handshake.then(() => this.#receive(data, binary));
    if (data.length > HANDSHAKE_BYTES)
      return this.#wire.close(CLOSE.tooBig, 'too much before connect');
    if (binary && data[0] !== '{'.charCodeAt(0)) this.#wire.encoding = 'msgpack';
    this.#handshake = this.#connect(data);
  }

  async #connect(data: Buffer): Promise<void> {
    const [wire, { parts }] = [this.#wire, this];
    const frame = readFrame(data);
    let handshake: Handshake | undefined;
    try {
      if ('fault' in frame) throw frame.fault;
      if (frame.method === 'identify' && !this.#identified) return await this.#identify(frame);
      if (frame.method !== 'connect')
        throw new FramingError('INVALID_REQUEST', 'The first request must be "connect".');
      handshake = readConnect(frame.params, this.#nonce);
      const { token, deviceId } = handshake;
      const visit = await AuthenticatedRequest.begin(parts, token, this.request.socket);
      if (!wire.open) return visit.end();
      visit.signal.addEventListener(
        'abort',
        () => wire.open && wire.close(CLOSE.refused, 'the token is no longer valid'),
      );
      const ptys = new PtySessions(parts, visit, wire, { connId: this.#id, deviceId });
      const subscriptions = new Subscriptions(parts, visit, wire);
      this.#admitted = {
        visit,
        ptys,
        subscriptions,
        requests: new OpenRequests(wire, visit.signal),
      };
      clearTimeout(this.#timer);
      this.#timer = setInterval(
        () => wire.backedUp || wire.emit('tick', { ts: Date.now() }),
        TICK_MS,
      );
      const payload = helloFor(handshake, visit.token, this.#id);
      wire.send({ type: 'res', id: frame.id, ok: true, payload, ...clockFor(frame) });
    } catch (thrown) {
      const reason =
        thrown instanceof FramingError || thrown instanceof ProtocolMismatchError
          ? 'invalid_request'
          : toPublicError(parts, thrown).code;
      const passing = reason === 'unavailable' || reason === 'internal';
      const error = new FramingError(
        passing ? 'UNAVAILABLE' : 'INVALID_REQUEST',
        messageOf(thrown),
        { reason, ...rejectionDetails(thrown, handshake) },
      );
      wire.send({ type: 'res', id: frame.id, ok: false, error: error.toJSON() });
      if (thrown instanceof ProtocolMismatchError)
        wire.close(CLOSE.wrongVersion, 'wrong protocol version');
      else wire.close(passing ? CLOSE.tryLater : CLOSE.refused, codeOf(thrown) ?? 'refused');
    }
  }

  /** The client's `connect` comes next, and has a time limit of its own. */
  async #identify({ id, params }: SocketRequest): Promise<void> {
    this.#identified = true;
    const { tokenId, nonce } = readIdentify(params);
    const { gatekeeper, log, metrics } = this.parts;
    const { remoteAddress: address = '' } = this.request.socket;
    const proof = await gatekeeper.identify(tokenId, nonce, address).catch((error: unknown) => {
      metrics.refusals.inc({ code: codeOf(error) });
      if (codeOf(error) === 'unauthenticated') log.warn({ address }, 'a token was refused');
      throw error;
    });
    this.#handshake = undefined;
    if (this.#wire.send({ type: 'res', id, ok: true, payload: { proof } })) this.#timer.refresh();
  }

  async #answer(admitted: Admitted, data: Buffer): Promise<void> {
    const frame = readFrame(data);
    const { id } = frame;
    if ('fault' in frame)
      return void this.#wire.send({ type: 'res', id, ok: false, error: frame.fault.toJSON() });
    const succeed = (payload: unknown): void =>
      void this.#wire.send({ type: 'res', id, ok: true, payload, ...clockFor(frame) });
    const [count, bytes] = [
      Number(!UNCOUNTED.includes(frame.method)),
      data.length + REQUEST_OVERHEAD_BYTES,
    ];
    this.#requests += count;
    this.#requestBytes += bytes;
    try {
      await admitted.visit.measure('websocket', frame.method, () =>
        this.#carryOut(admitted, frame, succeed),
      );
    } catch (thrown) {
      const error = this.#errorFor(frame.method, thrown);
      this.#wire.send({ type: 'res', id, ok: false, error, ...clockFor(frame) });
    } finally {
      this.#requests -= count;
      this.#requestBytes -= bytes;
    }
  }

  /** A method that starts a stream answers by itself, so that its answer comes before the stream. */
  async #carryOut(
    { visit, requests, subscriptions, ptys }: Admitted,
    request: SocketRequest,
    succeed: (payload: unknown) => void,
  ): Promise<void> {
    const { method, params } = request;
    // A connection that is at its limits must still be able to cancel.
    if (method === CANCEL_METHOD) return succeed({ cancelled: requests.cancel(params.id) });
    if (this.#requests > MAX_REQUESTS || this.#requestBytes > MAX_REQUEST_BYTES) {
      throw new HoldfastError(
        'capacity_exceeded',
        'Too many requests are under way on this connection. Wait for some answers.',
      );
    }
    if (isMethod(method))
      return succeed(await requests.run(request, (signal) => visit.call(method, params, signal)));
    if (isStreamMethod(method)) return subscriptions.take(method, params, succeed);
    if (isPtyMethod(method)) return ptys.take(method, params, succeed);
    throw new FramingError(
      'INVALID_REQUEST',
      method === 'connect'
        ? 'This connection has connected already.'
        : `${quote(method)} is not a method.`,
    );
  }

  #errorFor(method: string, thrown: unknown): FrameError {
    if (thrown instanceof FramingError) return thrown.toJSON();
    const error = toPublicError(this.parts, thrown);
    return (isPtyMethod(method) ? framingErrorOf(error) : error).toJSON();
  }
}
