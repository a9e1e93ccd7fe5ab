// The transport between nodes: notices to all, and requests to one. It uses core NATS, without
// JetStream.
import { ErrorCode, type Msg, type NatsConnection } from 'nats';
import { codeOf, HoldfastError, type ErrorBody } from '../protocol/errors.js';
import { subjects } from '../protocol/subjects.js';
import { maxPayloadOf } from './connection.js';

const LF = 0x0a;
const EMPTY_BODY = new Uint8Array();

/** A request got no reply. Unless it had no responders, it may still be carried out. */
export class PeerUnresponsive extends Error {
  constructor(readonly noResponders: boolean) {
    super(noResponders ? 'no such node is connected' : 'the node did not reply in time');
  }
}

export type PeerHandler = (procedure: string, args: unknown, body: Uint8Array) => unknown;

/**
 * A request is a line of JSON, followed by the caller's unchanged body if a call is being
 * forwarded.
 */
export class Peers {
  constructor(private readonly connection: NatsConnection) {}

  get maxPayload(): number {
    return maxPayloadOf(this.connection);
  }

  broadcast(notice: object): void {
    if (!this.connection.isClosed())
      this.connection.publish(subjects.presence, JSON.stringify(notice));
  }

  /** A node receives its own notices too. */
  subscribe<Notice>(onNotice: (notice: Notice) => void, onError: (error: unknown) => void): void {
    this.connection.subscribe(subjects.presence, {
      callback: (error, message) => {
        try {
          if (!error) onNotice(message.json());
        } catch (thrown) {
          onError(thrown);
        }
      },
    });
  }

  serve(address: string, handle: PeerHandler, toError: (error: unknown) => HoldfastError): void {
    const respond = async (message: Msg): Promise<void> => {
      const data = Buffer.from(message.data.buffer, message.data.byteOffset, message.data.length);
      let reply: string;
      try {
        const end = data.indexOf(LF);
        const { procedure, args } = JSON.parse(data.toString('utf8', 0, end));
        reply = JSON.stringify({ value: await handle(procedure, args, data.subarray(end + 1)) });
        this.#checkSize(Buffer.byteLength(reply));
      } catch (error) {
        reply = JSON.stringify({ error: toError(error) });
      }
      if (!this.connection.isClosed()) message.respond(reply);
    };
    this.connection.subscribe(subjects.peer(address), {
      // If the reply itself cannot be sent, `toError` logs that.
      callback: (error, message) => error ?? respond(message).catch(toError),
    });
  }

  /** Requests to one node arrive in the order of these calls. */
  async ask(
    address: string,
    procedure: string,
    args: unknown,
    { timeoutMs, body = EMPTY_BODY }: { timeoutMs: number; body?: Uint8Array },
  ): Promise<unknown> {
    const request = Buffer.concat([Buffer.from(`${JSON.stringify({ procedure, args })}\n`), body]);
    this.#checkSize(request.length);
    const reply = await this.connection
      .request(subjects.peer(address), request, { timeout: timeoutMs })
      .catch((error: unknown) => {
        throw new PeerUnresponsive(codeOf(error) === ErrorCode.NoResponders);
      });
    const { value, error } = reply.json<{ value?: unknown; error?: ErrorBody }>();
    if (error) throw new HoldfastError(error.code, error.message, error.details);
    return value;
  }

  #checkSize(bytes: number): void {
    if (bytes <= this.maxPayload) return;
    throw new HoldfastError(
      'payload_too_large',
      `A message between nodes is ${bytes} bytes, and the NATS server accepts at most ${this.maxPayload}. Raise the server's max_payload.`,
    );
  }
}
