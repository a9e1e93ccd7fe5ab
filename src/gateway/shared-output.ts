// Sessions' output for any number of clients. One follower of each stream keeps its last chunks, at
// the pace of the quickest client. A client that is further behind reads the log, a page at a time.
import { createClient } from '../client/client.js';
import type { OutputChunk } from '../client/follow-output.js';
import { ofKind, type TerminalHandle } from '../client/session-handle.js';
import type { RawParams } from '../client/transport.js';
import { HoldfastError } from '../protocol/errors.js';
import { streamEnd } from '../protocol/lifecycle.js';
import type { TerminalFacts, Stream } from '../protocol/session.js';
import { Notifier, waitAtMost } from '../system/timers.js';
import type { GatewayMetrics } from './metrics.js';
import type { Upstreams } from './upstreams.js';

/** Of one stream, and of all together. The newest chunk of each is always kept. */
const KEPT_BYTES = 4 << 20;
const ALL_KEPT_BYTES = 64 << 20;
const KEPT_CHUNKS = 256;

/** The follower gets at most this far ahead of the quickest client. */
const AHEAD_BYTES = 512 << 10;

const PAGE_BYTES = 128 << 10;

/** More clients than this that are behind take turns at the log. */
const PAGES_AT_ONCE = 8;

/** A read that takes longer is waiting for a service, and gives up its turn. */
const TURN_MS = 500;

const SILENT_NODE_MS = 2000;

export function checkOutputCursor(facts: TerminalFacts, stream: Stream, cursor: number): void {
  if (stream === 'stderr' && facts.pty)
    throw new HoldfastError('unsupported', 'A terminal has one stream.');
  const end = streamEnd(facts, stream);
  if (cursor > end && facts.reachable)
    throw new HoldfastError('cursor_gap', `"cursor" is ${cursor}, but the output ends at ${end}.`, {
      cursor: end,
    });
}

interface Budget {
  bytes: number;
}

class Follower {
  readers = 0;
  /** The chunks, which have no holes between them, run from `start` to `end`. */
  start: number;
  end: number;
  over?: { error?: unknown };
  readonly changed = new Notifier();
  readonly #chunks: OutputChunk[] = [];
  readonly #stop = new AbortController();
  readonly #taken = new Notifier();
  #furthest: number;

  constructor(
    open: (signal: AbortSignal) => Promise<TerminalHandle>,
    stream: Stream,
    cursor: number,
    private readonly budget: Budget,
  ) {
    this.start = this.end = this.#furthest = cursor;
    const finish = (over: Follower['over']): void => {
      this.over = over;
      this.changed.notify();
    };
    this.#follow(open, stream).then(
      () => finish({}),
      (error: unknown) => finish({ error }),
    );
  }

  /** The rest of the chunk that holds the cursor. */
  at(cursor: number): OutputChunk | undefined {
    const chunk =
      cursor < this.end ? this.#chunks.findLast(({ offset }) => offset <= cursor) : undefined;
    return !chunk || chunk.offset === cursor
      ? chunk
      : { offset: cursor, data: chunk.data.subarray(cursor - chunk.offset) };
  }

  reached(cursor: number): void {
    if (cursor <= this.#furthest) return;
    this.#furthest = cursor;
    this.#taken.notify();
    // A client that is alone needs nothing that it has had.
    if (this.readers === 1) this.#dropWhile(({ offset, data }) => offset + data.length <= cursor);
  }

  close(): void {
    this.#stop.abort();
    this.#dropWhile(() => true);
  }

  async #follow(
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
      if (offset > this.end) {
        this.#dropWhile(() => true);
        this.start = offset;
      }
      if (data.length > 0) this.#chunks.push({ offset, data });
      this.budget.bytes += data.length;
      this.end = offset + data.length;
      const crowded = (): boolean =>
        this.end - this.start > KEPT_BYTES ||
        this.budget.bytes > ALL_KEPT_BYTES ||
        this.#chunks.length > KEPT_CHUNKS;
      this.#dropWhile(() => this.#chunks.length > 1 && crowded());
      this.changed.notify();
      while (this.end - this.#furthest > AHEAD_BYTES && (await this.#taken.wait(Infinity, signal)));
    }
  }

  #dropWhile(test: (oldest: OutputChunk) => boolean): void {
    for (let oldest; (oldest = this.#chunks[0]) && test(oldest); this.#chunks.shift()) {
      this.budget.bytes -= oldest.data.length;
      this.start = oldest.offset + oldest.data.length;
    }
  }
}

export class SharedOutputs {
  readonly #followers = new Map<string, Follower>();
  readonly #budget: Budget = { bytes: 0 };
  #pages = 0;
  readonly #waitingForPage = new Set<Notifier>();

  constructor(
    private readonly upstreams: Upstreams,
    private readonly metrics: GatewayMetrics,
  ) {
    metrics.sharedBytes = () => this.#budget.bytes;
  }

  /**
   * Every byte from `cursor` on, once and in order, until the session has finished. The caller has
   * been allowed to read `session`. Clients at the same place are given the very same chunks.
   */
  async *read(
    session: TerminalHandle,
    stream: Stream,
    cursor: number,
    signal: AbortSignal,
  ): AsyncGenerator<OutputChunk, void> {
    const key = `${session.facts.owner} ${session.id} ${stream}`;
    const existing = this.#followers.get(key);
    // One that a slow client has held back is left to that client.
    const fits = existing && !existing.over?.error && cursor <= existing.end + AHEAD_BYTES;
    const follower = fits ? existing : this.#follow(session, stream);
    this.#followers.set(key, follower);
    follower.readers++;
    this.metrics.readers.inc();
    try {
      for (;;) {
        signal.throwIfAborted();
        follower.reached(cursor);
        const chunk =
          cursor < follower.start
            ? await this.#page(session, stream, cursor, signal)
            : follower.at(cursor);
        if (chunk) {
          cursor = chunk.offset + chunk.data.length;
          if (chunk.data.length > 0 || chunk.gap) yield chunk;
        } else if (follower.over?.error) throw follower.over.error;
        else if (follower.over) return;
        else await follower.changed.wait(Infinity, signal);
      }
    } finally {
      this.metrics.readers.dec();
      if (--follower.readers === 0) follower.close();
      if (follower.readers === 0 && this.#followers.get(key) === follower)
        this.#followers.delete(key);
    }
  }

  #follow({ id, facts }: TerminalHandle, stream: Stream): Follower {
    const prepare = (method: string, params: RawParams): RawParams =>
      method === 'terminal.read' ? { ...params, peek: true } : params;
    const client = createClient(
      this.upstreams.of(facts.owner, { patient: true, prepare }),
      facts.owner,
    );
    return new Follower(
      (signal) => client.session(id, { signal }).then((session) => ofKind(session, 'terminal')),
      stream,
      streamEnd(facts, stream),
      this.#budget,
    );
  }

  async #page(
    session: TerminalHandle,
    stream: Stream,
    cursor: number,
    signal: AbortSignal,
  ): Promise<OutputChunk> {
    const turn = new Notifier();
    if (this.#pages < PAGES_AT_ONCE) this.#pages++;
    else {
      this.#waitingForPage.add(turn);
      await turn.wait(Infinity, signal);
      // It is still there only if it was not given a turn.
      if (this.#waitingForPage.delete(turn)) signal.throwIfAborted();
    }
    // With a wait, a silent node's copy gives no gap for what the node still has.
    const reading = session.read(
      { format: 'raw', stream, cursor, maxBytes: PAGE_BYTES, peek: true, waitMs: SILENT_NODE_MS },
      { signal },
    );
    await waitAtMost(TURN_MS, Promise.allSettled([reading]));
    const [next] = this.#waitingForPage;
    if (next && this.#waitingForPage.delete(next)) next.notify();
    else this.#pages--;
    const { data = new Uint8Array(), range, gap } = await reading;
    return { offset: range.start, data, ...(gap && { gap }) };
  }
}
