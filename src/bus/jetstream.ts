// A thin JetStream client: publishing, direct reads, and key-value operations with compare-and-set.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  headers,
  NatsError,
  type JetStreamManager,
  type NatsConnection,
  type StoredMsg,
} from 'nats';
import { HoldfastError, messageOf } from '../protocol/errors.js';
import { steadyNow } from '../system/clock.js';
import { creationTimeOf, type Bucket } from './streams.js';

const TIMEOUT_MS = 3000;

/**
 * A scan reads up to this many ranges of a bucket concurrently, each of at least this many sequence
 * numbers.
 */
const SCAN_RANGES = 16;
const MIN_RANGE_LENGTH = 64;

export const STREAM_NOT_FOUND = 10059;
const MESSAGE_NOT_FOUND = 10037;
const WRONG_LAST_SEQUENCE = 10071;

/**
 * Since NATS 2.11, a replicated stream returns this while another write to the subject is being
 * committed.
 */
const WRITE_IN_FLIGHT = 10164;

/**
 * Transient write errors, in this order: the one above; a write with the same message id is being
 * committed; a new leader has not yet applied its log; the stream's queue is full.
 */
const TRANSIENT_ERRORS = [WRITE_IN_FLIGHT, 10158, 10163, 10167];

const MIN_BACKOFF_MS = 4;
const MAX_BACKOFF_MS = 250;

/** The account's storage, the server's, or the stream's own `max_bytes` is used up. */
const STORAGE_FULL_ERRORS = [10002, 10023, 10028, 10047];
const STORE_FAILED = 10077;

export function hasCode(error: unknown, code: number): boolean {
  return error instanceof NatsError && error.api_error?.err_code === code;
}

/** The backoff has jitter, so that two writers that collide do not collide again. */
async function retryTransient<T>(write: () => Promise<T>): Promise<T> {
  const giveUpAt = steadyNow() + TIMEOUT_MS;
  for (let backoffMs = MIN_BACKOFF_MS; ; backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS)) {
    try {
      return await write();
    } catch (error) {
      if (!TRANSIENT_ERRORS.some((code) => hasCode(error, code)) || steadyNow() >= giveUpAt)
        throw error;
    }
    await sleep(backoffMs * (0.5 + Math.random()));
  }
}

/**
 * Describes a JetStream error. The NATS client's own message for any status 503 is just that
 * number.
 */
export function causeOf(error: unknown): string {
  const description = error instanceof NatsError ? error.api_error?.description : undefined;
  return description ?? messageOf(error).replace(/^503$/, 'no response');
}

function isFull(error: unknown): boolean {
  if (hasCode(error, STORE_FAILED)) return /maximum|no space/.test(causeOf(error));
  return STORAGE_FULL_ERRORS.some((code) => hasCode(error, code));
}

/** How far a bucket has been read. */
export interface ScanPosition {
  created: number;
  seq: number;
}

/** `operation` is the subject of the message, such as a method's name. */
export function jetStreamUnavailable(operation: string, cause: unknown): HoldfastError {
  const state = isFull(cause) ? 'full' : 'unavailable';
  return new HoldfastError(
    'unavailable',
    `${operation} needs JetStream, which is ${state} (${causeOf(cause)}). Running sessions still work.`,
  );
}

export class JetStream {
  readonly manager: Promise<JetStreamManager>;

  constructor(readonly connection: NatsConnection) {
    this.manager = connection.jetstreamManager({ timeout: TIMEOUT_MS, checkAPI: false });
  }

  /** A message with an id is stored once, however often it is sent within two minutes. */
  async publish(subject: string, body: Uint8Array, msgID?: string): Promise<void> {
    const write = (): Promise<unknown> =>
      this.connection.jetstream({ timeout: TIMEOUT_MS }).publish(subject, body, { msgID });
    // Messages without an id are ordered by their position in the stream, which a retry would
    // change.
    await (msgID ? retryTransient(write) : write());
  }

  /**
   * Publishes to live subscribers only. If it were stored, it could land ahead of earlier messages.
   */
  publishUnstored(subject: string, body: Uint8Array): void {
    // No stream has this name, so every stream rejects the message.
    const unstorable = headers();
    unstorable.set('Nats-Expected-Stream', 'none');
    if (!this.connection.isClosed())
      this.connection.publish(subject, body, { headers: unstorable });
  }

  async streamState(stream: string): Promise<{ created: number; first: number; last: number }> {
    const info = await (await this.manager).streams.info(stream);
    return {
      created: creationTimeOf(info),
      first: info.state.first_seq,
      last: info.state.last_seq,
    };
  }

  /** The first message on `filter` from sequence `seq` on. */
  next(stream: string, filter: string, seq: number): Promise<StoredMsg | undefined> {
    // The server accepts `next_by_subj`, though the client's types lack it.
    const query = { seq, next_by_subj: filter };
    return this.#message(stream, query);
  }

  last(stream: string, filter: string): Promise<StoredMsg | undefined> {
    return this.#message(stream, { last_by_subj: filter });
  }

  async purge(stream: string, filter: string): Promise<void> {
    await (await this.manager).streams.purge(stream, { filter });
  }

  // The NATS client's key-value API is not used: it reads from any replica, and leaves a marker
  // after a delete.

  async get<Value>(bucket: Bucket, key: string): Promise<{ value?: Value; revision: number }> {
    const stored = await this.last(`KV_${bucket}`, `$KV.${bucket}.${key}`);
    // A delete by the NATS tools leaves an empty message.
    return { value: stored?.data.length ? stored.json() : undefined, revision: stored?.seq ?? 0 };
  }

  /**
   * Returns the new revision. With `revision` (0 for a new key), it is a compare-and-set that
   * returns 0 on a conflict.
   */
  async put(bucket: Bucket, key: string, value: object, revision?: number): Promise<number> {
    const expected = headers();
    if (revision !== undefined)
      expected.set('Nats-Expected-Last-Subject-Sequence', String(revision));
    try {
      // A competing write that is still in flight may fail, so only a retry shows which one won.
      const { seq } = await retryTransient(() =>
        this.connection
          .jetstream({ timeout: TIMEOUT_MS })
          .publish(`$KV.${bucket}.${key}`, JSON.stringify(value), { headers: expected }),
      );
      return seq;
    } catch (error) {
      if (hasCode(error, WRONG_LAST_SEQUENCE)) return 0;
      throw error;
    }
  }

  /** With `revision`, leaves anything newer in place. */
  async remove(bucket: Bucket, key: string, revision?: number): Promise<void> {
    const upTo = revision === undefined ? {} : { seq: revision + 1 };
    await (
      await this.manager
    ).streams.purge(`KV_${bucket}`, { filter: `$KV.${bucket}.${key}`, ...upTo });
  }

  /**
   * Visits the records stored since `from` whose keys contain a dot, in no particular order. If the
   * bucket has been recreated since `from`, calls `onWipe` and visits every record. A consumer
   * would be faster, but it has state on the server that a change of leader can lose.
   */
  async scan<Value>(
    bucket: Bucket,
    from: ScanPosition | undefined,
    visit: (key: string, value: Value, revision: number) => void,
    onWipe?: () => void,
  ): Promise<ScanPosition> {
    const [stream, prefix] = [`KV_${bucket}`, `$KV.${bucket}.`];
    const { created, first, last } = await this.streamState(stream);
    const sameBucket = from?.created === created && from.seq <= last;
    if (from && !sameBucket) onWipe?.();
    const start = Math.max(sameBucket ? from.seq + 1 : 1, first);
    const length = Math.max(Math.ceil((last + 1 - start) / SCAN_RANGES), MIN_RANGE_LENGTH);
    const scanRange = async (seq: number, end: number): Promise<void> => {
      for (let stored; seq < end && (stored = await this.next(stream, '>', seq));) {
        seq = stored.seq + 1;
        const key = stored.subject.slice(prefix.length);
        if (stored.seq < end && stored.data.length > 0 && key.includes('.'))
          visit(key, stored.json(), stored.seq);
      }
    };
    const ranges: Promise<void>[] = [];
    for (let seq = start; seq <= last; seq += length)
      ranges.push(scanRange(seq, Math.min(seq + length, last + 1)));
    await Promise.all(ranges);
    return { created, seq: last };
  }

  async #message(
    stream: string,
    query: { seq: number } | { last_by_subj: string },
  ): Promise<StoredMsg | undefined> {
    try {
      return await (await this.manager).streams.getMessage(stream, query);
    } catch (error) {
      if (hasCode(error, MESSAGE_NOT_FOUND)) return undefined;
      throw error;
    }
  }
}
