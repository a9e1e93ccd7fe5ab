// What Holdfast keeps in JetStream, and the calls that everything there is made of.
import {
  headers,
  nanos,
  NatsError,
  RetentionPolicy,
  StorageType,
  DiscardPolicy,
  type JetStreamManager,
  type NatsConnection,
  type StoredMsg,
} from 'nats';
import { HoldfastError, messageOf } from '../protocol/errors.js';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';

/** Each session's last known facts, by `<owner>.<sessionId>`. A copy. */
export const DIRECTORY = 'HOLDFAST_SESSIONS';

/** Claims, by `<owner>.<name>` and `<owner>.<hash of the key>`. */
export const NAMES = 'HOLDFAST_NAMES';
export const KEYS = 'HOLDFAST_KEYS';

/** The hashes of the gateway's tokens, by id. These are originals, to be backed up. */
export const TOKENS = 'HOLDFAST_TOKENS';

export const CREATION_KEY_MS = 24 * 3_600_000;

const BUCKETS = {
  [DIRECTORY]: { max_bytes: 256 << 20 },
  [NAMES]: { max_bytes: 64 << 20 },
  [TOKENS]: { max_bytes: 64 << 20 },
  [KEYS]: { max_bytes: 256 << 20, ttl: CREATION_KEY_MS },
};

export type Bucket = keyof typeof BUCKETS;

const TIMEOUT_MS = 3000;

const STREAM_NOT_FOUND = 10059;
const MESSAGE_NOT_FOUND = 10037;
const WRONG_LAST_SEQUENCE = 10071;

function hasCode(error: unknown, code: number): boolean {
  return error instanceof NatsError && error.api_error?.err_code === code;
}

export function jetStreamAway(need: string, cause: unknown): HoldfastError {
  const said = messageOf(cause).replace(/^503$/, 'no answer');
  return new HoldfastError(
    'unavailable',
    `${need} needs JetStream, which is away (${said}). Running sessions still work.`,
  );
}

export class JetStream {
  readonly #manager: Promise<JetStreamManager>;

  constructor(readonly connection: NatsConnection) {
    this.#manager = connection.jetstreamManager({ timeout: TIMEOUT_MS, checkAPI: false });
  }

  /** Creates what is missing. Gives the epoch, which changes whenever the copies were wiped. */
  async prepare(eventBytes: number): Promise<string> {
    const { streams } = await this.#manager;
    const events = await streams.info(EVENT_STREAM).catch((error: unknown) => {
      if (!hasCode(error, STREAM_NOT_FOUND)) throw error;
      return streams.add({
        name: EVENT_STREAM,
        subjects: [subjects.event('*', '*', '>')],
        storage: StorageType.File,
        retention: RetentionPolicy.Limits,
        discard: DiscardPolicy.Old,
        max_bytes: eventBytes,
        duplicate_window: nanos(120_000),
      });
    });
    const { views } = this.connection.jetstream({ timeout: TIMEOUT_MS });
    for (const [bucket, limits] of Object.entries(BUCKETS)) await views.kv(bucket, limits);
    const directory = await streams.info(`KV_${DIRECTORY}`);
    return [events, directory].map(({ created }) => Date.parse(created).toString(36)).join('-');
  }

  /** A message with an id is stored once, however often it is sent within two minutes. */
  async publish(subject: string, body: Uint8Array, msgID: string): Promise<void> {
    await this.connection.jetstream({ timeout: TIMEOUT_MS }).publish(subject, body, { msgID });
  }

  /** Reaches subscribers, but no stream takes it, where it could land ahead of earlier ones. */
  publishUnstored(subject: string, body: Uint8Array): void {
    const refusal = headers();
    refusal.set('Nats-Expected-Stream', 'none');
    if (!this.connection.isClosed()) this.connection.publish(subject, body, { headers: refusal });
  }

  async streamState(stream: string): Promise<{ created: number; first: number; last: number }> {
    const { created, state } = await (await this.#manager).streams.info(stream);
    return { created: Date.parse(created), first: state.first_seq, last: state.last_seq };
  }

  /** The first message on `filter` from sequence `seq` on. */
  next(stream: string, filter: string, seq: number): Promise<StoredMsg | undefined> {
    // The server takes `next_by_subj`, though the client's types lack it.
    const query = { seq, next_by_subj: filter };
    return this.#message(stream, query);
  }

  async purge(stream: string, filter: string): Promise<void> {
    await (await this.#manager).streams.purge(stream, { filter });
  }

  // The client's own key-value calls read from any replica and leave markers behind a delete.

  async get<Value>(bucket: Bucket, key: string): Promise<{ value?: Value; revision: number }> {
    const stored = await this.#message(`KV_${bucket}`, { last_by_subj: `$KV.${bucket}.${key}` });
    // A delete by the NATS tools leaves an empty message.
    return { value: stored?.data.length ? stored.json() : undefined, revision: stored?.seq ?? 0 };
  }

  /** With `revision`, stores only over that one, 0 meaning none, and else gives false. */
  async put(bucket: Bucket, key: string, value: object, revision?: number): Promise<boolean> {
    const expected = headers();
    if (revision !== undefined)
      expected.set('Nats-Expected-Last-Subject-Sequence', String(revision));
    try {
      await this.connection
        .jetstream({ timeout: TIMEOUT_MS })
        .publish(`$KV.${bucket}.${key}`, JSON.stringify(value), { headers: expected });
      return true;
    } catch (error) {
      if (hasCode(error, WRONG_LAST_SEQUENCE)) return false;
      throw error;
    }
  }

  /** With `revision`, leaves anything newer in place. */
  async remove(bucket: Bucket, key: string, revision?: number): Promise<void> {
    const upTo = revision === undefined ? {} : { seq: revision + 1 };
    await (
      await this.#manager
    ).streams.purge(`KV_${bucket}`, { filter: `$KV.${bucket}.${key}`, ...upTo });
  }

  async #message(
    stream: string,
    query: { seq: number } | { last_by_subj: string },
  ): Promise<StoredMsg | undefined> {
    try {
      return await (await this.#manager).streams.getMessage(stream, query);
    } catch (error) {
      if (hasCode(error, MESSAGE_NOT_FOUND)) return undefined;
      throw error;
    }
  }
}
