// A client's NATS connection, for one owner: sends requests and follows live output.
// It does not reconnect. When it closes, the SDK opens a new one.
import {
  createInbox,
  Events,
  headers,
  type Msg,
  type NatsConnection,
  type Subscription,
} from 'nats';
import { CLIENT_TRAITS } from '../protocol/client-traits.js';
import { isLate, type LiveChunk, type Reply, type NoReplyReason } from '../protocol/codec.js';
import { DEADLINE_MS } from '../protocol/defaults.js';
import { because } from '../protocol/error-causes.js';
import { codeOf, HoldfastError } from '../protocol/errors.js';
import { pack, unpack } from '../protocol/msgpack.js';
import { ANY, subjects } from '../protocol/subjects.js';
import { Notifier } from '../system/timers.js';
import { maxPayloadOf, openConnection, type NatsLogin } from './connection.js';
import { DEADLINE_HEADER } from './deadline.js';
import { NodeClocks } from './node-clocks.js';

/**
 * Flow control: the server sends a subscriber at most this many chunks that it has not consumed.
 * They fit in the kernel's buffers, so a suspended client never blocks the server.
 */
const WINDOW_CHUNKS = 16;
const RENEW_EVERY_CHUNKS = 8;

/** How long to wait for a node to reply with its entry. See `CommandBus.listenAsNode`. */
const ENTRY_TIMEOUT_MS = 1000;

/**
 * The headers' bytes on the wire, besides the deadline's value. They count towards `max_payload`.
 */
const HEADER_BYTES = `NATS/1.0\r\n${DEADLINE_HEADER}: \r\n\r\n`.length;

interface OutgoingRequest {
  subject: string;
  method: string;
  admin: boolean;
  deadline?: string;
}

/**
 * Whether the reply shows that a node is down. NATS may still be sending that node a share of
 * `any`.
 */
function indicatesNodeDown(reply: Reply | NoReplyReason): boolean {
  if (typeof reply === 'string') return false;
  return reply.ok
    ? Object(reply.result).incomplete === true
    : reply.error.details?.node !== undefined;
}

export class ClientConnection {
  /** The addresses that the NATS cluster advertised when this connection was opened. */
  readonly cluster: string[];
  readonly #inbox: string;
  /** For admin methods, whose replies an owner's NATS user must not be able to read. */
  #adminInbox?: string;
  readonly #pending = new Map<
    string,
    { subject: string; settle(outcome: Reply | NoReplyReason): void }
  >();
  readonly #feeds = new Set<LiveFeed>();
  readonly #clocks = new NodeClocks();
  #lastId = 0;
  /**
   * One node's own target. It replaces `any` once a request there has timed out, or a node is down.
   */
  #entry?: string;
  #findingEntry?: Promise<void>;

  private constructor(
    private readonly connection: NatsConnection,
    private readonly owner: string,
    readonly address: string,
  ) {
    this.cluster = connection.info?.connect_urls ?? [];
    this.#inbox = this.#openInbox(subjects.inbox(owner));
    connection.subscribe(subjects.resumed(owner), {
      callback: (error) => error ?? this.#interrupt(),
    });
    void connection.closed().then(() => this.#interrupt());
    void this.#watchPermissionErrors();
  }

  /** `fallbacks` are other servers of the same cluster, in case those of `address` are down. */
  static async open(
    address: string,
    owner: string,
    login?: NatsLogin,
    fallbacks: string[] = [],
  ): Promise<ClientConnection> {
    const options = { name: 'holdfast client', reconnect: false };
    const connection = await openConnection(address, options, login).catch((error: unknown) => {
      if (fallbacks.length === 0 || codeOf(error) !== 'unavailable') throw error;
      return openConnection(address, { ...options, servers: fallbacks }, login);
    });
    return new ClientConnection(connection, owner, address);
  }

  get closed(): boolean {
    return this.connection.isClosed();
  }

  get server(): { version: string; jetStream: boolean; clustered: boolean } {
    const { version = '', jetstream = false, cluster } = this.connection.info ?? {};
    return { version, jetStream: jetstream, clustered: Boolean(cluster) };
  }

  async request(
    target: string,
    method: string,
    params: object,
    timeoutMs: number,
    signal?: AbortSignal,
    deadlineMs = DEADLINE_MS,
  ): Promise<Reply | NoReplyReason> {
    const admin = CLIENT_TRAITS[method]?.admin ?? false;
    const send = async (to: string, mayRetry = true): Promise<Reply | NoReplyReason> => {
      const adminSubject = to === ANY ? subjects.admin(method) : subjects.adminVia(to, method);
      const subject = admin ? adminSubject : subjects.command(this.owner, to, method);
      const deadline = this.#clocks.deadlineFor(to, Math.min(deadlineMs, timeoutMs));
      const sentAt = performance.now();
      const outgoing = { subject, method, admin, deadline };
      const reply = await this.#send(outgoing, params, timeoutMs, signal);
      if (typeof reply === 'string' || !reply.clock) return reply;
      const sessionId = (reply.ok && Object(reply.result).session?.sessionId) || to;
      const instance = this.#clocks.record(reply.clock, sessionId);
      // If the node rejects the request as late before its deadline, this client's reading of the
      // node's clock was missing or stale. The reply has a new reading, so one retry fixes that.
      if (!mayRetry || !isLate(reply) || performance.now() - sentAt >= deadlineMs) return reply;
      return send(to === ANY ? instance : to, false);
    };
    if (!admin && target !== ANY) return send(target);
    const entry = this.#entry;
    const reply = await send(entry ?? ANY);
    const needsNewEntry =
      reply === 'timeout' || (entry ? reply === 'no_responders' : indicatesNodeDown(reply));
    if (needsNewEntry && entry === this.#entry)
      await (this.#findingEntry ??= this.#findEntry().finally(
        () => (this.#findingEntry = undefined),
      ));
    return entry && reply === 'no_responders' ? send(this.#entry ?? ANY) : reply;
  }

  /** Asks all nodes for their entries, and uses the first reply, since that node is reachable. */
  async #findEntry(): Promise<void> {
    const subject = subjects.entries(this.owner);
    const reply = await this.#send(
      { subject, method: 'entry', admin: false },
      {},
      ENTRY_TIMEOUT_MS,
    );
    this.#entry = typeof reply === 'object' && reply.ok ? Object(reply.result).target : undefined;
  }

  #send(
    { subject, method, admin, deadline }: OutgoingRequest,
    params: object,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<Reply | NoReplyReason> {
    if (this.closed || signal?.aborted) return Promise.resolve('interrupted');
    const body = pack(params);
    const limit = maxPayloadOf(this.connection) - (deadline ? HEADER_BYTES + deadline.length : 0);
    if (body.length > limit) {
      throw new HoldfastError(
        'payload_too_large',
        `${method}: the request is ${body.length} bytes, and the NATS server accepts at most ${limit}.`,
        because('too_many_bytes', { limit }),
      );
    }
    const inbox = admin ? (this.#adminInbox ??= this.#openInbox('_INBOX')) : this.#inbox;
    const reply = `${inbox}.${++this.#lastId}`;
    const header = deadline === undefined ? undefined : headers();
    header?.set(DEADLINE_HEADER, deadline ?? '');
    this.connection.publish(subject, body, { reply, headers: header });
    return new Promise((resolve) => {
      const settle = (outcome: Reply | NoReplyReason): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', interrupt);
        this.#pending.delete(reply);
        resolve(outcome);
      };
      const interrupt = (): void => settle('interrupted');
      const timer = setTimeout(settle, timeoutMs, 'timeout');
      signal?.addEventListener('abort', interrupt);
      this.#pending.set(reply, { subject, settle });
    });
  }

  /** Sends a request without waiting for a reply. */
  notify(target: string, method: string, params: object): void {
    const to = target === ANY ? (this.#entry ?? ANY) : target;
    if (!this.closed)
      this.connection.publish(subjects.command(this.owner, to, method), pack(params));
  }

  follow(sessionId: string): LiveFeed | undefined {
    if (this.closed) return undefined;
    const subject = subjects.output(this.owner, sessionId);
    const feed = new LiveFeed(this.connection, subject, () => this.#feeds.delete(feed));
    this.#feeds.add(feed);
    return feed;
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  #openInbox(prefix: string): string {
    const inbox = createInbox(prefix);
    this.connection.subscribe(`${inbox}.*`, {
      callback: (error, reply) => error ?? this.#receive(reply),
    });
    return inbox;
  }

  #receive({ subject, data, headers }: Msg): void {
    const noResponders = data.length === 0 && headers?.code === 503;
    // Only supervisors reply to this inbox, so the body is a `Reply`.
    this.#pending.get(subject)?.settle(noResponders ? 'no_responders' : (unpack(data) as Reply));
  }

  /**
   * The server drops a message that the user may not publish, and reports that only as a status
   * event.
   */
  async #watchPermissionErrors(): Promise<void> {
    for await (const { type, permissionContext } of this.connection.status()) {
      if (type !== Events.Error || permissionContext?.operation !== 'publish') continue;
      const error = new HoldfastError(
        'forbidden',
        `These NATS credentials may not publish on ${permissionContext.subject}.`,
      ).toJSON();
      for (const { subject, settle } of [...this.#pending.values()])
        if (subject === permissionContext.subject) settle({ ok: false, error });
    }
  }

  /** Ends all pending requests and feeds, so that the SDK sends them again. */
  #interrupt(): void {
    for (const { settle } of [...this.#pending.values()]) settle('interrupted');
    for (const feed of [...this.#feeds]) feed.close();
  }
}

/** A subscription to a session's live output. It ends if its reader falls a whole window behind. */
class LiveFeed {
  readonly #subscription: Subscription;
  readonly #chunks: Uint8Array[] = [];
  readonly #arrived = new Notifier();
  #consumed = 0;

  constructor(
    private readonly connection: NatsConnection,
    subject: string,
    private readonly onClose: () => void,
  ) {
    this.#subscription = connection.subscribe(subject, {
      max: WINDOW_CHUNKS,
      callback: (error, { data }) => {
        if (!error) this.#chunks.push(data);
        this.#arrived.notify();
      },
    });
  }

  get ended(): boolean {
    return this.connection.isClosed() || this.#subscription.isClosed();
  }

  /** Returns `undefined` after `ms` without output, on an abort, or once the feed has ended. */
  async next(ms: number, signal?: AbortSignal): Promise<LiveChunk | undefined> {
    if (this.#chunks.length === 0 && !this.ended) await this.#arrived.wait(ms, signal);
    const body = this.#chunks.shift();
    if (!body) return undefined;
    if (++this.#consumed % RENEW_EVERY_CHUNKS === 0 && !this.ended) this.#renew();
    // Only supervisors publish on the output subjects, so the body is a `LiveChunk`.
    return unpack(body) as LiveChunk;
  }

  close(): void {
    if (!this.ended) this.#subscription.unsubscribe();
    this.#arrived.notify();
    this.onClose();
  }

  /**
   * Moves the window forward. If the server reached the old limit first, it has dropped the
   * subscription. Everything it sent arrives before the flush completes, so the count received then
   * shows that.
   */
  #renew(): void {
    const oldLimit = this.#consumed - RENEW_EVERY_CHUNKS + WINDOW_CHUNKS;
    this.#subscription.unsubscribe(this.#consumed + WINDOW_CHUNKS);
    this.connection.flush().then(
      () => {
        if (this.#subscription.getReceived() === oldLimit) this.close();
      },
      () => this.close(),
    );
  }
}
