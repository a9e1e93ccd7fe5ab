// The SDK's transport over a WebSocket to a gateway. Uses no Node API, so it also runs in browsers.
import type { LiveChunk, NoReplyReason, Reply } from '../protocol/codec.js';
import { because } from '../protocol/error-causes.js';
import { ERROR_CODES, HoldfastError, type ErrorBody, type ErrorCode } from '../protocol/errors.js';
import {
  FRAME_PROTOCOL,
  MAX_FRAME_BYTES,
  type FrameError,
  type OutputPayload,
  type ServerFrame,
} from '../protocol/frames.js';
import { pack, unpack } from '../protocol/msgpack.js';
import { Notifier } from '../system/timers.js';
import type { Login } from './client.js';
import { identityChallenge, needsIdentity } from './gateway-identity.js';
import type { FeedPosition, OutputFeed, Transport } from './transport.js';

const CONNECT_MS = 10_000;

/**
 * The most unacknowledged output that the gateway may send. Browser sockets have no backpressure.
 */
const WINDOW_BYTES = 2 << 20;

/** Common set-up mistakes: the socket error, a clearer cause if one is needed, and the fix. */
const CONNECT_ERROR_HINTS: [symptom: RegExp, cause: string | undefined, fix: string][] = [
  [/EPROTO/, 'it does not use TLS', 'Try http://.'],
  [/socket hang up/, undefined, 'If the gateway uses TLS, try https://.'],
  [
    /self.signed|unable to (?:verify|get)/,
    undefined,
    'Set NODE_EXTRA_CA_CERTS to the certificate of its authority.',
  ],
  [/server response: 40[14]/, undefined, "Use the gateway's base URL, with no route after it."],
];

/** What a browser's WebSocket and the `ws` package's have in common. */
export interface Socket {
  binaryType: string;
  send(data: Uint8Array<ArrayBuffer>): void;
  close(): void;
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void;
  addEventListener(type: 'open' | 'close' | 'error', listener: (event: object) => void): void;
}

export interface GatewayLogin {
  token: string;
  openSocket(url: string): Socket;
}

function socketUrl(address: string): string {
  if (!/^(?:http|ws)s?:\/\/[^\s/?#@]+(?:\/[^\s?#]*)?$/.test(address)) {
    throw new HoldfastError(
      'invalid_request',
      "The gateway's address must be a URL like http://host:7433.",
    );
  }
  return address.replace(/^http/, 'ws');
}

/**
 * Converts a frame's error. The frame protocol has its own upper-case codes; a rejected handshake
 * carries the Holdfast code in `details.reason`.
 */
function errorOf({ code, message, details, retryable = false }: FrameError): ErrorBody {
  const isErrorCode = (name: unknown): name is ErrorCode =>
    Object.hasOwn(ERROR_CODES, String(name));
  const isFramingError = code === code.toUpperCase();
  const errorCode =
    [isFramingError && details?.reason, code.toLowerCase()].find(isErrorCode) ?? 'internal';
  return { code: errorCode, message, retryable, details: isFramingError ? undefined : details };
}

export class GatewayConnection implements Transport {
  closed = false;
  /** The token's owner. Set by the handshake. */
  owner = '';
  login?: Login;
  readonly #pending = new Map<number | string, (outcome: Reply | NoReplyReason) => void>();
  readonly #feeds = new Map<string, GatewayFeed>();
  #lastId = 0;
  #framesReceived = 0;
  /** The gateway's clock minus `performance.now()`. Errs towards making a request look late. */
  #clockOffset = 0;
  #closeReason = 'the connection was closed';

  private constructor(
    private readonly socket: Socket,
    readonly address: string,
  ) {
    socket.binaryType = 'arraybuffer';
    socket.addEventListener('message', ({ data }) => this.#receive(data));
    socket.addEventListener('close', () => this.#onClosed());
    socket.addEventListener('error', (event) => {
      if ('message' in event) this.#closeReason = String(event.message);
      this.#onClosed();
    });
  }

  static async open(
    address: string,
    { token, openSocket }: GatewayLogin,
  ): Promise<GatewayConnection> {
    const connection = new GatewayConnection(openSocket(socketUrl(address)), address);
    const opened = new Notifier();
    for (const type of ['open', 'close', 'error'] as const)
      connection.socket.addEventListener(type, () => opened.notify());
    const reply = (await opened.wait(CONNECT_MS))
      ? await connection.#handshake(token).catch(async (error: unknown) => {
          await connection.close();
          throw error;
        })
      : 'timeout';
    if (typeof reply === 'object' && reply.ok) {
      // A successful `connect` always returns the gateway's `hello-ok` payload.
      const { snapshot } = reply.result as { snapshot: Login & { owner: string } };
      const { owner, tokenId, role, caller, sessionId, expiresAt, logoutCode } = snapshot;
      connection.owner = owner;
      connection.login = { tokenId, role, caller, sessionId, expiresAt, logoutCode };
      return connection;
    }
    await connection.close();
    if (typeof reply === 'object') throw new HoldfastError(reply.error.code, reply.error.message);
    const cause = reply === 'timeout' ? 'it did not respond' : connection.#closeReason;
    const [, shownCause = cause, fix = ''] =
      CONNECT_ERROR_HINTS.find(([symptom]) => symptom.test(cause)) ?? [];
    throw new HoldfastError(
      'unavailable',
      `The gateway at ${address} can't be reached (${shownCause}). ${fix}`.trim(),
    );
  }

  request(
    _target: string,
    method: string,
    params: object,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<Reply | NoReplyReason> {
    if (this.closed || signal?.aborted) return Promise.resolve('interrupted');
    const id = this.#send(method, params, Math.round(performance.now() + this.#clockOffset));
    const framesBefore = this.#framesReceived;
    return new Promise((resolve) => {
      const settle = (outcome: Reply | NoReplyReason): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', interrupt);
        this.#pending.delete(id);
        resolve(outcome);
      };
      // Without a cancel, the gateway would keep retrying, or run the request when it finally reads
      // it.
      const giveUp = (reason: NoReplyReason): void => {
        settle(reason);
        if (this.login) this.notify('', 'request.cancel', { id });
      };
      const interrupt = (): void => giveUp('interrupted');
      const timer = setTimeout(() => {
        giveUp('timeout');
        // No frame at all arrived, so assume a dead link, which may never report a close.
        if (this.#framesReceived === framesBefore) void this.close();
      }, timeoutMs);
      signal?.addEventListener('abort', interrupt);
      this.#pending.set(id, settle);
    });
  }

  notify(_target: string, method: string, params: object): void {
    if (!this.closed) this.#send(method, params);
  }

  follow(sessionId: string, { stream, cursor }: FeedPosition): OutputFeed | undefined {
    if (this.closed) return undefined;
    const ids = { sessionId, subscriptionId: String(++this.#lastId) };
    const feed = new GatewayFeed(
      (consumed) => this.notify('', 'stream.ack', { ...ids, cursor: consumed }),
      () => {
        if (this.#feeds.delete(ids.subscriptionId)) this.notify('', 'stream.unsubscribe', ids);
      },
      cursor,
      stream,
    );
    this.#feeds.set(ids.subscriptionId, feed);
    // If the subscription is rejected, the follower falls back on reads, which report the error.
    this.notify('', 'stream.subscribe', {
      ...ids,
      stream,
      cursor,
      events: false,
      window: WINDOW_BYTES,
    });
    return feed;
  }

  async close(): Promise<void> {
    this.socket.close();
    this.#onClosed();
  }

  async #handshake(token: string): Promise<Reply | NoReplyReason> {
    const { address } = this;
    if (needsIdentity(address)) {
      const { params, proof } = await identityChallenge(token);
      const reply = await this.request('', 'identify', params, CONNECT_MS);
      if (typeof reply === 'string') return reply;
      if (!reply.ok && reply.error.code === 'invalid_request')
        throw new HoldfastError(
          'unsupported',
          `The server at ${address} can't prove that it is the gateway, so the token was not sent. Check the URL. If it is an older gateway, upgrade it.`,
        );
      if (!reply.ok) return reply;
      if (Object(reply.result).proof !== proof)
        throw new HoldfastError(
          'unauthenticated',
          `The token is wrong, or the server at ${address} is not its gateway. The token was not sent.`,
        );
    }
    const client = { id: 'holdfast', version: '1', platform: 'sdk', mode: 'backend' };
    const versions = { minProtocol: FRAME_PROTOCOL, maxProtocol: FRAME_PROTOCOL };
    return this.request('', 'connect', { ...versions, client, auth: { token } }, CONNECT_MS);
  }

  #send(method: string, params: object, sentAt?: number): number {
    const id = ++this.#lastId;
    const frame = pack({ type: 'req', id, method, params, sentAt });
    if (frame.length > MAX_FRAME_BYTES) {
      throw new HoldfastError(
        'payload_too_large',
        `${method}: the request is ${frame.length} bytes, over the gateway's limit of ${MAX_FRAME_BYTES}.`,
        because('too_many_bytes', { limit: MAX_FRAME_BYTES }),
      );
    }
    // Copy, because the packer may reuse its buffer before the socket has sent it.
    this.socket.send(new Uint8Array(frame));
    return id;
  }

  #receive(data: unknown): void {
    this.#framesReceived++;
    // The only text frame is the challenge for device logins, which this client does not use.
    if (!(data instanceof ArrayBuffer)) return;
    try {
      // Not validated: anything other than a gateway's frame fails to unpack or is ignored.
      this.#handleFrame(unpack(new Uint8Array(data)) as ServerFrame);
    } catch {
      this.#closeReason = 'the server there is not a gateway';
      void this.close();
    }
  }

  #handleFrame(frame: ServerFrame): void {
    if (frame.type === 'res') {
      if (frame.clock !== undefined) this.#clockOffset = frame.clock - performance.now();
      return this.#pending.get(frame.id)?.(
        frame.ok
          ? { ok: true, result: Object(frame.payload) }
          : { ok: false, error: errorOf(frame.error) },
      );
    }
    // Only output events carry a subscription's id and data. The event that ends a stream has no
    // data, and the empty chunk sends the follower to the log.
    // The gateway's frames are trusted to have the documented shape.
    const {
      subscriptionId = '',
      offset = 0,
      data: bytes = new Uint8Array(),
    } = (frame.payload ?? {}) as Partial<OutputPayload>;
    this.#feeds.get(subscriptionId)?.add(offset, bytes);
  }

  #onClosed(): void {
    this.closed = true;
    for (const settle of [...this.#pending.values()]) settle('interrupted');
    for (const feed of [...this.#feeds.values()]) feed.close();
  }
}

/** Buffers one subscription's chunks, and acknowledges them as they are consumed. */
class GatewayFeed implements OutputFeed {
  ended = false;
  readonly #chunks: LiveChunk[] = [];
  readonly #arrived = new Notifier();

  constructor(
    private readonly acknowledge: (cursor: number) => void,
    private readonly onClose: () => void,
    private acknowledged: number,
    private readonly stream: FeedPosition['stream'],
  ) {}

  add(offset: number, data: Uint8Array): void {
    this.#chunks.push({ offset, data, stream: this.stream === 'stderr' ? this.stream : undefined });
    this.#arrived.notify();
  }

  async next(ms: number, signal?: AbortSignal): Promise<LiveChunk | undefined> {
    if (this.#chunks.length === 0 && !this.ended) await this.#arrived.wait(ms, signal);
    const chunk = this.#chunks.shift();
    const consumed = chunk ? chunk.offset + chunk.data.length : 0;
    if (consumed - this.acknowledged >= WINDOW_BYTES / 4)
      this.acknowledge((this.acknowledged = consumed));
    return chunk;
  }

  close(): void {
    this.ended = true;
    this.#arrived.notify();
    this.onClose();
  }
}
