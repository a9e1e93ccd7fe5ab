// Fans a session's output out to any number of clients. One follower per stream buffers the latest
// chunks, at the pace of the fastest client. A client that is further behind reads the session's
// log, one page at a time.
import { createClient } from '../client/client.js';
import type { OutputChunk } from '../client/follow-output.js';
import { ofKind, type TerminalHandle } from '../client/session-handle.js';
import type { RawParams } from '../client/transport.js';
import { HoldfastError } from '../protocol/errors.js';
import { streamEnd } from '../protocol/lifecycle.js';
import type { TerminalFacts, Stream } from '../protocol/session.js';
import { Notifier, waitAtMost } from '../system/timers.js';
import type { GatewayMetrics } from './metrics.js';
import { Semaphore } from './semaphore.js';
import type { Upstreams } from './upstreams.js';

/** Buffer limits for one stream and for all streams. A stream's newest chunk is always kept. */
const MAX_STREAM_BYTES = 4 << 20;
const MAX_TOTAL_BYTES = 64 << 20;
const MAX_STREAM_CHUNKS = 256;

/** Backpressure: the follower stays at most this far ahead of the fastest client. */
const READ_AHEAD_BYTES = 512 << 10;

const PAGE_BYTES = 128 << 10;

/** The most log reads that run at once. Further clients queue for a slot. */
const MAX_CONCURRENT_PAGES = 8;

/** A read that takes longer is waiting for an unavailable service, so it gives up its slot. */
const SLOT_TIMEOUT_MS = 500;

const UNREACHABLE_NODE_WAIT_MS = 2000;

/** Throws unless `stream` exists and `cursor` is within it. */
export function checkOutputCursor(facts: TerminalFacts, stream: Stream, cursor: number): void {
  if (stream === 'stderr' && facts.pty)
    throw new HoldfastError(
      'unsupported',
      'A terminal has one stream. Only a session with pipes has stderr.',
    );
  const end = streamEnd(facts, stream);
  if (cursor > end && facts.reachable)
    throw new HoldfastError('cursor_gap', `"cursor" is ${cursor}, but the output ends at ${end}.`, {
      cursor: end,
    });
}

interface ByteCounter {
  bytes: number;
}

class Follower {
  readers = 0;
  /** The buffered chunks are contiguous, and run from `start` to `end`. */
  start: number;
  end: number;
  /** Set once the follower has stopped. */
  outcome?: { status: 'ended' } | { status: 'failed'; error: unknown };
  readonly changed = new Notifier();
  readonly #chunks: OutputChunk[] = [];
  readonly #stop = new AbortController();
  readonly #progress = new Notifier();
  #furthest: number;

  constructor(
    open: (signal: AbortSignal) => Promise<TerminalHandle>,
    stream: Stream,
    cursor: number,
    private readonly buffered: ByteCounter,
  ) {
    this.start = this.end = this.#furthest = cursor;
    const finish = (outcome: Follower['outcome']): void => {
      this.outcome = outcome;
      this.changed.notify();
    };
    this.#bufferOutput(open, stream).then(
      () => finish({ status: 'ended' }),
      (error: unknown) => finish({ status: 'failed', error }),
    );
  }

  /** Returns the part of a buffered chunk from `cursor` on. */
  at(cursor: number): OutputChunk | undefined {
    const chunk =
      cursor < this.end ? this.#chunks.findLast(({ offset }) => offset <= cursor) : undefined;
    return !chunk || chunk.offset === cursor
      ? chunk
      : { offset: cursor, data: chunk.data.subarray(cursor - chunk.offset) };
  }

  /** Records a reader's progress, which may let the follower read on. */
  reached(cursor: number): void {
    if (cursor <= this.#furthest) return;
    this.#furthest = cursor;
    this.#progress.notify();
    // A single reader never needs a chunk twice.
    if (this.readers === 1) this.#dropWhile(({ offset, data }) => offset + data.length <= cursor);
  }

  close(): void {
    this.#stop.abort();
    this.#dropWhile(() => true);
  }

  async #bufferOutput(
    open: (signal: AbortSignal) => Promise<TerminalHandle>,
    stream: Stream,
  ): Promise<void> {
    const { signal } = this.#stop;
    for await (const { offset, data } of (await open(signal)).output({
      stream,
      cursor: this.end,
      signal,
    })) {
      if (signal.aborted) return;
      // The stream skipped output that is no longer kept. The buffer must stay contiguous, so it
      // restarts after the gap.
      if (offset > this.end) {
        this.#dropWhile(() => true);
        this.start = offset;
      }
      if (data.length > 0) this.#chunks.push({ offset, data });
      this.buffered.bytes += data.length;
      this.end = offset + data.length;
      const isOverLimit = (): boolean =>
        this.end - this.start > MAX_STREAM_BYTES ||
        this.buffered.bytes > MAX_TOTAL_BYTES ||
        this.#chunks.length > MAX_STREAM_CHUNKS;
      this.#dropWhile(() => this.#chunks.length > 1 && isOverLimit());
      this.changed.notify();
      // Backpressure: read no further until the fastest client is close enough.
      while (this.end - this.#furthest > READ_AHEAD_BYTES) {
        const progressed = await this.#progress.wait(Infinity, signal);
        if (!progressed) break;
      }
    }
  }

  #dropWhile(test: (oldest: OutputChunk) => boolean): void {
    for (let oldest; (oldest = this.#chunks[0]) && test(oldest); this.#chunks.shift()) {
      this.buffered.bytes -= oldest.data.length;
      this.start = oldest.offset + oldest.data.length;
    }
  }
}

export type OutputReader = Pick<SharedOutputs, 'read'>;

export class SharedOutputs {
  readonly #followers = new Map<string, Follower>();
  readonly #buffered: ByteCounter = { bytes: 0 };
  readonly #pageSlots = new Semaphore(MAX_CONCURRENT_PAGES);

  constructor(
    private readonly upstreams: Pick<Upstreams, 'of'>,
    private readonly metrics: Pick<GatewayMetrics, 'readers' | 'sharedBytes'>,
  ) {
    metrics.sharedBytes = () => this.#buffered.bytes;
  }

  /**
   * Yields every byte from `cursor` on, once and in order, until the session has finished. The
   * caller must already be authorized to read `session`. Clients at the same offset get the same
   * chunk objects, so each chunk is encoded once.
   */
  async *read(
    session: TerminalHandle,
    stream: Stream,
    cursor: number,
    signal: AbortSignal,
  ): AsyncGenerator<OutputChunk, void> {
    const key = `${session.facts.owner} ${session.id} ${stream}`;
    const existing = this.#followers.get(key);
    // If slow clients have held the follower far behind `cursor`, start a new one instead of waiting.
    // The old follower keeps serving its own clients.
    const isReusable =
      existing &&
      existing.outcome?.status !== 'failed' &&
      cursor <= existing.end + READ_AHEAD_BYTES;
    const follower = isReusable ? existing : this.#startFollower(session, stream);
    this.#followers.set(key, follower);
    follower.readers++;
    this.metrics.readers.inc();
    try {
      for (;;) {
        signal.throwIfAborted();
        follower.reached(cursor);
        const chunk =
          cursor < follower.start
            ? await this.#readPage(session, stream, cursor, signal)
            : follower.at(cursor);
        if (chunk) {
          cursor = chunk.offset + chunk.data.length;
          if (chunk.data.length > 0 || chunk.gap) yield chunk;
        } else if (follower.outcome?.status === 'failed') throw follower.outcome.error;
        else if (follower.outcome) return;
        else await follower.changed.wait(Infinity, signal);
      }
    } finally {
      this.metrics.readers.dec();
      if (--follower.readers === 0) follower.close();
      if (follower.readers === 0 && this.#followers.get(key) === follower)
        this.#followers.delete(key);
    }
  }

  #startFollower({ id, facts }: TerminalHandle, stream: Stream): Follower {
    // `peek` leaves the session's `unread` range alone, since these reads are no one client's.
    const prepare = (method: string, params: RawParams): RawParams =>
      method === 'terminal.read' ? { ...params, peek: true } : params;
    const client = createClient(
      this.upstreams.of(facts.owner, { retryForever: true, prepare }),
      facts.owner,
    );
    return new Follower(
      (signal) => client.session(id, { signal }).then((session) => ofKind(session, 'terminal')),
      stream,
      streamEnd(facts, stream),
      this.#buffered,
    );
  }

  async #readPage(
    session: TerminalHandle,
    stream: Stream,
    cursor: number,
    signal: AbortSignal,
  ): Promise<OutputChunk> {
    if (!this.#pageSlots.tryAcquire()) await this.#pageSlots.waitForSlot(signal);
    // `waitMs` waits for an unreachable node. Without it, a replica would report a gap for output
    // that the node still has.
    const reading = session.read(
      {
        format: 'raw',
        stream,
        cursor,
        maxBytes: PAGE_BYTES,
        // Streaming does not mark output as read.
        peek: true,
        waitMs: UNREACHABLE_NODE_WAIT_MS,
      },
      { signal },
    );
    await waitAtMost(SLOT_TIMEOUT_MS, Promise.allSettled([reading]));
    this.#pageSlots.release();
    const { data = new Uint8Array(), range, gap } = await reading;
    return { offset: range.start, data, ...(gap && { gap }) };
  }
}
