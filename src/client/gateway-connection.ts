// A client's WebSocket to a gateway. It uses nothing of Node's, so that it runs in a browser too.
import type { LiveChunk, Reply } from '../protocol/codec.js';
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
import type { OutputFeed, FeedPosition, Transport } from './transport.js';
import type { NoReplyReason } from '../protocol/codec.js';

const CONNECT_MS = 10_000;

/** The gateway sends at most this much output that has not been taken. A browser can't push back. */
const WINDOW_BYTES = 2 << 20;

/** For the common mistakes: how the socket's error shows each, its cause if that is obscure, and the remedy. */
const REMEDIES: [sign: RegExp, cause: string | undefined, remedy: string][] = [
  [/EPROTO/, 'it does not speak TLS', 'Try http://.'],
  [/socket hang up/, undefined, 'If it has a certificate, use https://.'],
  [/self.signed|unable to (?:verify|get)/, undefined, 'Name its authority in NODE_EXTRA_CA_CERTS.'],
  [/server response: 40[14]/, undefined, "Give the gateway's own address, with no route after it."],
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
      "The gateway's address is not a URL like http://host:7433.",
    );
  }
  return address.replace(/^http/, 'ws');
}

/** The framing has codes of its own, in capitals. A refused handshake gives ours as its reason. */
function errorOf({ code, message, details, retryable = false }: FrameError): ErrorBody {
  const known = (name: unknown): name is ErrorCode => Object.hasOwn(ERROR_CODES, String(name));
  const framing = code === code.toUpperCase();
  const ours = [framing && details?.reason, code.toLowerCase()].find(known) ?? 'internal';
  return { code: ours, message, retryable, details: framing ? undefined : details };
}

export class GatewayConnection implements Transport {
  closed = false;
  /** The token's, once it has connected. */
  owner = '';
  login?: Login;
  readonly #pending = new Map<number | string, (outcome: Reply | NoReplyReason) => void>();
  readonly #feeds = new Map<string, GatewayFeed>();
  #lastId = 0;
  #framesHeard = 0;
  /** From `performance.now()` to the gateway's clock. It errs on the side of making a request look late. */
  #clockOffset = 0;
  #trouble = 'the connection was closed';

  private constructor(
    private readonly socket: Socket,
    readonly address: string,
  ) {
    socket.binaryType = 'arraybuffer';
    socket.addEventListener('message', ({ data }) => this.#receive(data));
    socket.addEventListener('close', () => this.#end());
    socket.addEventListener('error', (event) => {
      if ('message' in event) this.#trouble = String(event.message);
      this.#end();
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
      // This is the gateway's `hello-ok`.
      const { snapshot } = reply.result as { snapshot: Login & { owner: string } };
      const { owner, tokenId, role, caller, sessionId, expiresAt, logoutCode } = snapshot;
      connection.owner = owner;
      connection.login = { tokenId, role, caller, sessionId, expiresAt, logoutCode };
      return connection;
    }
    await connection.close();
    if (typeof reply === 'object') throw new HoldfastError(reply.error.code, reply.error.message);
    const cause = reply === 'timeout' ? 'it did not answer' : connection.#trouble;
    const [, said = cause, remedy = ''] = REMEDIES.find(([sign]) => sign.test(cause)) ?? [];
    throw new HoldfastError(
      'unavailable',
      `The gateway at ${address} can't be reached (${said}). ${remedy}`.trim(),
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
    const heardBefore = this.#framesHeard;
    return new Promise((resolve) => {
      const settle = (outcome: Reply | NoReplyReason): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', interrupt);
        this.#pending.delete(id);
        resolve(outcome);
      };
      // Else the gateway would go on trying, or carry it out when it reads it at last.
      const giveUp = (silence: NoReplyReason): void => {
        settle(silence);
        if (this.login) this.notify('', 'request.cancel', { id });
      };
      const interrupt = (): void => giveUp('interrupted');
      const timer = setTimeout(() => {
        giveUp('timeout');
        // A link that has died says nothing, and no close may ever come.
        if (this.#framesHeard === heardBefore) void this.close();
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
      (taken) => this.notify('', 'stream.ack', { ...ids, cursor: taken }),
      () => this.#feeds.delete(ids.subscriptionId) && this.notify('', 'stream.unsubscribe', ids),
      cursor,
      stream,
    );
    this.#feeds.set(ids.subscriptionId, feed);
    // If it is refused, the reader's own reads go on, and tell why.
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
    this.#end();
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
          `What listens at ${address} can't prove that it is the gateway, so it was not sent the token. If it is an older gateway, upgrade it.`,
        );
      if (!reply.ok) return reply;
      if (Object(reply.result).proof !== proof)
        throw new HoldfastError(
          'unauthenticated',
          `The token is wrong, or what listens at ${address} is not its gateway. The token was not sent.`,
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
        `${method}: ${frame.length} bytes is over the gateway's ${MAX_FRAME_BYTES}.`,
      );
    }
    // The packer's buffer is used again before a socket need have taken it.
    this.socket.send(new Uint8Array(frame));
    return id;
  }

  #receive(data: unknown): void {
    this.#framesHeard++;
    // Only the challenge comes as text, and without a device it is not needed.
    if (!(data instanceof ArrayBuffer)) return;
    try {
      // A gateway speaks this protocol.
      this.#take(unpack(new Uint8Array(data)) as ServerFrame);
    } catch {
      this.#trouble = 'what answers there is not a gateway';
      void this.close();
    }
  }

  #take(frame: ServerFrame): void {
    if (frame.type === 'res') {
      if (frame.clock !== undefined) this.#clockOffset = frame.clock - performance.now();
      return this.#pending.get(frame.id)?.(
        frame.ok
          ? { ok: true, result: Object(frame.payload) }
          : { ok: false, error: errorOf(frame.error) },
      );
    }
    // See above. At its end a stream gives no data, which sends the reader to the log.
    const {
      subscriptionId = '',
      offset = 0,
      data: bytes = new Uint8Array(),
    } = (frame.payload ?? {}) as Partial<OutputPayload>;
    this.#feeds.get(subscriptionId)?.add(offset, bytes);
  }

  #end(): void {
    this.closed = true;
    for (const settle of [...this.#pending.values()]) settle('interrupted');
    for (const feed of [...this.#feeds.values()]) feed.close();
  }
}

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
    const taken = chunk ? chunk.offset + chunk.data.length : 0;
    if (taken - this.acknowledged >= WINDOW_BYTES / 4)
      this.acknowledge((this.acknowledged = taken));
    return chunk;
  }

  close(): void {
    this.ended = true;
    this.#arrived.notify();
    this.onClose();
  }
}
