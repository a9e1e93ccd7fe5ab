// The calls that everything in JetStream is made of.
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

/** A scan reads so many parts of a bucket at once, each of at least so many sequence numbers. */
const SCAN_LANES = 16;
const LANE_LENGTH = 64;

export const STREAM_NOT_FOUND = 10059;
const MESSAGE_NOT_FOUND = 10037;
const WRONG_LAST_SEQUENCE = 10071;

/** From 2.11 a replicated stream says this while another write to the subject is being committed. */
const WRITE_IN_FLIGHT = 10164;

/**
 * Refusals of a write that pass by themselves: that one; a write with the same message id is being
 * committed; a new leader has yet to apply its log; the stream's queue is full.
 */
const BUSY = [WRITE_IN_FLIGHT, 10158, 10163, 10167];

const FIRST_PAUSE_MS = 4;
const LAST_PAUSE_MS = 250;

/** The account's storage, the server's, or the stream's own `max_bytes` is used up. */
const NO_ROOM = [10002, 10023, 10028, 10047];
const STORE_FAILED = 10077;

export function hasCode(error: unknown, code: number): boolean {
  return error instanceof NatsError && error.api_error?.err_code === code;
}

/** The pauses are random, so that writers who collide do not do so again. */
async function whileBusy<T>(write: () => Promise<T>): Promise<T> {
  const giveUpAt = steadyNow() + TIMEOUT_MS;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LAST_PAUSE_MS)) {
    try {
      return await write();
    } catch (error) {
      if (!BUSY.some((code) => hasCode(error, code)) || steadyNow() >= giveUpAt) throw error;
    }
    await sleep(pauseMs * (0.5 + Math.random()));
  }
}

/** The client's message for any error with the status 503 is just that number. */
export function causeOf(error: unknown): string {
  const said = error instanceof NatsError ? error.api_error?.description : undefined;
  return said ?? messageOf(error).replace(/^503$/, 'no answer');
}

function isFull(error: unknown): boolean {
  if (hasCode(error, STORE_FAILED)) return /maximum|no space/.test(causeOf(error));
  return NO_ROOM.some((code) => hasCode(error, code));
}

/** How far a bucket has been read. */
export interface ScanPosition {
  created: number;
  seq: number;
}

export function jetStreamUnavailable(need: string, cause: unknown): HoldfastError {
  const state = isFull(cause) ? 'full' : 'away';
  return new HoldfastError(
    'unavailable',
    `${need} needs JetStream, which is ${state} (${causeOf(cause)}). Running sessions still work.`,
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
    // Without an id its place in the stream is its order, which a second attempt would lose.
    await (msgID ? whileBusy(write) : write());
  }

  /** Reaches subscribers, but no stream takes it, where it could land ahead of earlier ones. */
  publishUnstored(subject: string, body: Uint8Array): void {
    const refusal = headers();
    refusal.set('Nats-Expected-Stream', 'none');
    if (!this.connection.isClosed()) this.connection.publish(subject, body, { headers: refusal });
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
    // The server takes `next_by_subj`, though the client's types lack it.
    const query = { seq, next_by_subj: filter };
    return this.#message(stream, query);
  }

  last(stream: string, filter: string): Promise<StoredMsg | undefined> {
    return this.#message(stream, { last_by_subj: filter });
  }

  async purge(stream: string, filter: string): Promise<void> {
    await (await this.manager).streams.purge(stream, { filter });
  }

  // The client's own key-value calls read from any replica and leave markers behind a delete.

  async get<Value>(bucket: Bucket, key: string): Promise<{ value?: Value; revision: number }> {
    const stored = await this.last(`KV_${bucket}`, `$KV.${bucket}.${key}`);
    // A delete by the NATS tools leaves an empty message.
    return { value: stored?.data.length ? stored.json() : undefined, revision: stored?.seq ?? 0 };
  }

  /** Gives the new revision. With `revision`, stores only over that one, 0 meaning none, and else gives 0. */
  async put(bucket: Bucket, key: string, value: object, revision?: number): Promise<number> {
    const expected = headers();
    if (revision !== undefined)
      expected.set('Nats-Expected-Last-Subject-Sequence', String(revision));
    try {
      // The write that is in the way may yet fail, so only the next answer tells who has won.
      const { seq } = await whileBusy(() =>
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
   * Visits what was stored under the keys `<part>.<part>` since `from`, in no order. If the bucket is
   * not the one of `from`, `onWipe` is called and all of it is visited. A consumer would be quicker,
   * but has state on the server that a change of leader can lose.
   */
  async scan<Value>(
    bucket: Bucket,
    from: ScanPosition | undefined,
    visit: (key: string, value: Value, revision: number) => void,
    onWipe: () => void,
  ): Promise<ScanPosition> {
    const [stream, prefix] = [`KV_${bucket}`, `$KV.${bucket}.`];
    const { created, first, last } = await this.streamState(stream);
    const same = from?.created === created && from.seq <= last;
    if (from && !same) onWipe();
    const start = Math.max(same ? from.seq + 1 : 1, first);
    const length = Math.max(Math.ceil((last + 1 - start) / SCAN_LANES), LANE_LENGTH);
    const lane = async (seq: number, end: number): Promise<void> => {
      for (let stored; seq < end && (stored = await this.next(stream, '>', seq));) {
        seq = stored.seq + 1;
        const key = stored.subject.slice(prefix.length);
        if (stored.seq < end && stored.data.length > 0 && key.includes('.'))
          visit(key, stored.json(), stored.seq);
      }
    };
    const lanes: Promise<void>[] = [];
    for (let seq = start; seq <= last; seq += length)
      lanes.push(lane(seq, Math.min(seq + length, last + 1)));
    await Promise.all(lanes);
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
