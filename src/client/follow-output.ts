// Follows one output stream, yielding every byte exactly once. Live chunks are the fast path. The
// log fills in what they skip, and only the log decides where the output ends.
import { isFinished, streamEnd } from '../protocol/lifecycle.js';
import type { Result } from '../protocol/methods.js';
import type { Range, Stream } from '../protocol/session.js';
import { steadyNow } from '../system/clock.js';
import type { OutputFeed } from './transport.js';

/** After this long without a live chunk, check the log. */
const HEARTBEAT_MS = 2000;

/** If the log had output that never arrived live, long-poll the log for this long instead. */
const POLL_MS = 10_000;

/** A piece of a session's output. */
export interface OutputChunk {
  /** The cursor (byte offset in the stream) of the first byte of `data`. */
  offset: number;
  data: Uint8Array;
  /** Set if the output just before this chunk was evicted before it could be read. */
  gap?: Range;
  /** With `stream: 'both'`, the stream that this chunk belongs to. */
  stream?: Stream;
  /** With `timestamps`, when the chunk was printed, in ms since 1970. A replica's chunks lack it. */
  at?: number;
}

export interface OutputOptions {
  /** The cursor to start from. Default: 0. */
  cursor?: number;
  /** Default: `stdout`. `both` interleaves stdout and stderr in their original order. */
  stream?: Stream | 'both';
  /** With `stream: 'both'`, the cursor to start from in stderr. `cursor` then applies to stdout. */
  stderrCursor?: number;
  /** Skip the lines that were printed before this time, in ms since 1970. */
  since?: number;
  /** Give each chunk the time `at` which it was printed. */
  timestamps?: boolean;
  signal?: AbortSignal;
}

interface OutputSource {
  read(cursor: number, waitMs: number | undefined): Promise<Result<'terminal.read'>>;
  follow(cursor: number): OutputFeed | undefined;
}

export async function* followOutput(
  source: OutputSource,
  { cursor = 0, stream = 'stdout', signal }: OutputOptions & { stream?: Stream },
): AsyncGenerator<OutputChunk, void> {
  // Subscribe before the first read, so that no output falls between the two.
  let live = source.follow(cursor);
  let liveTimedOut = false;
  let pollUntil = 0;
  let fromReplica = false;
  try {
    for (;;) {
      const polling = fromReplica || steadyNow() < pollUntil;
      const page = await source.read(cursor, polling ? HEARTBEAT_MS : undefined);
      const { data = new Uint8Array(), range, gap, session, incomplete = false } = page;
      // Output that a replica lacks may still be on the node's disk. A long poll reports only
      // permanent gaps, so read again that way.
      fromReplica = incomplete;
      if (incomplete && !polling) continue;
      if (data.length > 0 || gap) yield { offset: range.start, data, ...(gap && { gap }) };
      cursor = range.end;
      const behind = cursor < streamEnd(session, stream);
      if (!behind && isFinished(session.lifecycle)) return;
      if (liveTimedOut && data.length > 0) pollUntil = steadyNow() + POLL_MS;
      liveTimedOut = false;
      const wantsLive = !behind && !fromReplica && steadyNow() >= pollUntil;
      if (!wantsLive || !live || live.ended) {
        live?.close();
        live = wantsLive ? source.follow(cursor) : undefined;
        continue;
      }
      for (;;) {
        const chunk = await live.next(HEARTBEAT_MS, signal);
        liveTimedOut = !chunk && !live.ended;
        if (!chunk) break;
        if ((chunk.stream ?? 'stdout') !== stream) continue;
        // A skipped range or an empty chunk (the end of output) sends the loop back to the log.
        if (chunk.offset > cursor || chunk.data.length === 0) break;
        const unseen = chunk.data.subarray(cursor - chunk.offset);
        if (unseen.length > 0) yield { offset: cursor, data: unseen };
        cursor += unseen.length;
        signal?.throwIfAborted();
      }
    }
  } finally {
    live?.close();
  }
}
