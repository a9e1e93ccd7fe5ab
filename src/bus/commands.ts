// The supervisor's side of the command subjects: receives requests and sends replies.
import { Match, type Msg, type NatsConnection, type Subscription } from 'nats';
import { encode, encodingOf, type Encoding, type Reply } from '../protocol/codec.js';
import { HoldfastError } from '../protocol/errors.js';
import { ANY, isOwnReplySubject, parseCommandSubject, subjects } from '../protocol/subjects.js';
import { maxPayloadOf, watchConnection } from './connection.js';
import { DEADLINE_HEADER, readClock } from './deadline.js';

/**
 * Where a reply goes. This is plain data, so a shard or another node can send the reply instead.
 */
export interface ReplyTo {
  /** Empty if the caller wants no reply. */
  subject: string;
  encoding: Encoding;
  /** The caller uses deadlines, and so needs a reading of the clock. */
  withClock?: boolean;
}

/** Nodes forward this to each other, so keep the field names here and in `ReplyTo`. */
export interface IncomingRequest {
  /** Empty for a request on an admin subject. */
  owner: string;
  method: string;
  body: Uint8Array;
  replyTo: ReplyTo;
  /** The deadline header, unparsed. */
  deadline?: string;
}

function toRequest(owner: string, method: string, message: Msg): IncomingRequest {
  const { data: body, reply: subject = '', headers } = message;
  const deadline = headers?.get(DEADLINE_HEADER, Match.IgnoreCase) || undefined;
  const replyTo = { subject, encoding: encodingOf(body), withClock: deadline !== undefined };
  return { owner, method, body, replyTo, deadline };
}

/**
 * Larger replies use the bulk connection, so that a caller that stops reading cannot delay small
 * ones.
 */
const BULK_BYTES = 32 << 10;

export class CommandBus {
  readonly #disconnected = new Set<NatsConnection>();

  constructor(
    /** This run of the supervisor. */
    private readonly instance: string,
    private readonly connection: NatsConnection,
    private readonly bulk: NatsConnection = connection,
  ) {
    for (const each of new Set([connection, bulk]))
      watchConnection(each, (up) =>
        up ? this.#disconnected.delete(each) : this.#disconnected.add(each),
      );
  }

  /** False while a connection is down, since messages sent on it would be dropped silently. */
  get canReply(): boolean {
    return this.#disconnected.size === 0;
  }

  get maxPayload(): number {
    return maxPayloadOf(this.connection);
  }

  /**
   * Joins the queue groups of the target `any` and of the admin subjects. The server's permissions
   * decide who may publish on them. Returns a function that unsubscribes.
   *
   * For minutes after a node loses its network, the server still sends it a share of the requests.
   * So each node also listens on a target of its own, its "entry", which a client uses after a
   * timeout.
   */
  listenAsNode(onRequest: (request: IncomingRequest) => void): () => Promise<unknown> {
    const entry = this.instance;
    const subscriptions = [
      this.#listen(subjects.command('*', ANY, '>'), onRequest, 'holdfast'),
      this.#listen(subjects.command('*', entry, '>'), onRequest),
      this.#listen(subjects.entries('*'), ({ replyTo }) =>
        this.responder(replyTo).succeed({ target: entry }),
      ),
      this.#listenAsAdmin(subjects.admin(''), onRequest, 'holdfast'),
      this.#listenAsAdmin(subjects.adminVia(entry, ''), onRequest),
    ];
    return () => Promise.allSettled(subscriptions.map((each) => each.drain()));
  }

  #listenAsAdmin(
    prefix: string,
    onRequest: (request: IncomingRequest) => void,
    queue?: string,
  ): Subscription {
    return this.connection.subscribe(`${prefix}*.*`, {
      queue,
      callback: (error, message) => {
        if (error) return;
        const { subject, reply } = message;
        // An owner's NATS user can read that owner's whole inbox, so an admin reply must not go
        // there.
        if (reply && !reply.startsWith('_INBOX.')) return;
        onRequest(toRequest('', subject.slice(prefix.length), message));
      },
    });
  }

  /** Subscribes to a session's own subject. Returns a function that unsubscribes. */
  listenAsSession(
    owner: string,
    id: string,
    onRequest: (request: IncomingRequest) => void,
  ): () => void {
    const subscription = this.#listen(subjects.command(owner, id, '>'), onRequest);
    // Draining still delivers the requests in flight. It fails only if the connection has failed.
    return () => void subscription.drain().catch(() => subscription.unsubscribe());
  }

  /**
   * Tells the owner's clients that requests may have been lost, so that they resend them at once.
   */
  publishResumed(owner: string): void {
    this.connection.publish(subjects.resumed(owner));
  }

  /** Resolves once the server has received everything sent so far, or the connection has failed. */
  async flush(): Promise<void> {
    await Promise.allSettled([this.connection.flush(), this.bulk.flush()]);
  }

  responder(replyTo: ReplyTo): Responder {
    const send = (body: Uint8Array): void => {
      const connection = body.length > BULK_BYTES ? this.bulk : this.connection;
      if (replyTo.subject && !connection.isClosed()) connection.publish(replyTo.subject, body);
    };
    const clock = replyTo.withClock ? (): string => readClock(this.instance) : undefined;
    return new Responder(replyTo.encoding, this.maxPayload, send, clock);
  }

  #listen(
    subject: string,
    onRequest: (request: IncomingRequest) => void,
    queue?: string,
  ): Subscription {
    return this.connection.subscribe(subject, {
      queue,
      callback: (error, message) => {
        const parsed = !error && parseCommandSubject(message.subject);
        if (!parsed) return;
        const { owner, method } = parsed;
        // The reply is published with the supervisor's permissions, so its subject must be the
        // caller's own.
        if (message.reply && !isOwnReplySubject(message.reply, owner)) return;
        onRequest(toRequest(owner, method, message));
      },
    });
  }
}

/** Replies to one request, within the server's payload limit. */
export class Responder {
  /** The last page that `fit` encoded, kept so that `succeed` need not encode it again. */
  #fitted?: { result: object; body: Uint8Array };

  constructor(
    private readonly encoding: Encoding,
    readonly maxPayload: number,
    private readonly send: (body: Uint8Array) => void,
    private readonly clock?: () => string,
  ) {}

  /** Builds a page, with a smaller `size` each time until it fits. */
  fit<Result extends object>(size: number, build: (size: number) => Result): Result {
    for (;;) {
      const result = build(size);
      const body = this.#encode({ ok: true, result });
      this.#fitted = { result, body };
      if (body.length <= this.maxPayload || size === 1) return result;
      size = Math.max(1, Math.floor((size * 0.9 * this.maxPayload) / body.length));
    }
  }

  succeed(result: object): void {
    const fitted = this.#fitted?.result === result ? this.#fitted.body : undefined;
    const body = fitted ?? this.#encode({ ok: true, result });
    if (body.length <= this.maxPayload) return this.send(body);
    const sizes = `${body.length} bytes, and the NATS server accepts at most ${this.maxPayload}`;
    this.fail(
      new HoldfastError(
        'payload_too_large',
        `The reply is ${sizes}. Raise the server's max_payload.`,
      ),
    );
  }

  fail(error: HoldfastError): void {
    const body = this.#encode({ ok: false, error: error.toJSON() });
    if (body.length <= this.maxPayload) this.send(body);
  }

  #encode(reply: Reply): Uint8Array {
    return encode(this.clock ? { ...reply, clock: this.clock() } : reply, this.encoding);
  }
}
