// The supervisor's end of the command subjects: taking requests and replying.
import { Match, type Msg, type NatsConnection, type Subscription } from 'nats';
import { encode, encodingOf, type Encoding, type Reply } from '../protocol/codec.js';
import { HoldfastError } from '../protocol/errors.js';
import { ANY, isOwnReplySubject, parseCommandSubject, subjects } from '../protocol/subjects.js';
import { maxPayloadOf, watchConnection } from './connection.js';
import { DEADLINE_HEADER, readClock } from './deadline.js';

/** Where an answer goes. It is plain data, so a shard can answer what the main thread took. */
export interface ReplyTo {
  /** Empty if the caller wants no answer. */
  subject: string;
  encoding: Encoding;
  /** The caller uses deadlines, and so needs a reading of the clock. */
  withClock?: boolean;
}

export interface IncomingRequest {
  /** Empty on the operators' subjects. */
  owner: string;
  method: string;
  body: Uint8Array;
  replyTo: ReplyTo;
  /** The header, as it came. */
  deadline?: string;
}

function incoming(owner: string, method: string, message: Msg): IncomingRequest {
  const { data: body, reply: subject = '', headers } = message;
  const deadline = headers?.get(DEADLINE_HEADER, Match.IgnoreCase) || undefined;
  const replyTo = { subject, encoding: encodingOf(body), withClock: deadline !== undefined };
  return { owner, method, body, replyTo, deadline };
}

/** Larger replies are output, and could hold up others behind a caller that has stopped reading. */
const BULK_BYTES = 32 << 10;

export class CommandBus {
  readonly #away = new Set<NatsConnection>();

  constructor(
    /** This run of the supervisor. */
    private readonly instance: string,
    private readonly connection: NatsConnection,
    private readonly bulk: NatsConnection = connection,
  ) {
    for (const each of new Set([connection, bulk]))
      watchConnection(each, (up) => (up ? this.#away.delete(each) : this.#away.add(each)));
  }

  /** While a connection is away, what is sent on it is dropped without a word. */
  get canReply(): boolean {
    return this.#away.size === 0;
  }

  get maxPayload(): number {
    return maxPayloadOf(this.connection);
  }

  /**
   * Takes a share of the `any` path, and of the operators' methods, of which the server's
   * permissions say who may send them. Gives the function that leaves them.
   *
   * The server goes on giving a node that has lost its network a share, for minutes. So each node
   * also has an `entry` of its own, which a client asks for once a request has gone unanswered.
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
        // An owner's NATS user hears all of that owner's inbox.
        if (reply && !reply.startsWith('_INBOX.')) return;
        onRequest(incoming('', subject.slice(prefix.length), message));
      },
    });
  }

  /** Takes a session's direct path. Gives the function that leaves it. */
  listenAsSession(
    owner: string,
    id: string,
    onRequest: (request: IncomingRequest) => void,
  ): () => void {
    const subscription = this.#listen(subjects.command(owner, id, '>'), onRequest);
    // Draining still delivers what is on its way. It fails only if the connection has.
    return () => void subscription.drain().catch(() => subscription.unsubscribe());
  }

  publishResumed(owner: string): void {
    this.connection.publish(subjects.resumed(owner));
  }

  /** Resolves once the server has all that was sent, or the connection has failed. */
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
        if (message.reply && !isOwnReplySubject(message.reply, owner)) return;
        onRequest(incoming(owner, method, message));
      },
    });
  }
}

/** Answers one request, within the server's payload limit. */
export class Responder {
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
    const sizes = `${body.length} bytes, and the NATS server takes ${this.maxPayload}`;
    this.fail(new HoldfastError('payload_too_large', `The reply is ${sizes}. Raise max_payload.`));
  }

  fail(error: HoldfastError): void {
    const body = this.#encode({ ok: false, error: error.toJSON() });
    if (body.length <= this.maxPayload) this.send(body);
  }

  #encode(reply: Reply): Uint8Array {
    return encode(this.clock ? { ...reply, clock: this.clock() } : reply, this.encoding);
  }
}
