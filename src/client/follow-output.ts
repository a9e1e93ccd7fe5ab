// A session's output with no byte missing or doubled. Live chunks are the quick way; whatever they
// skip is read from the log, and only the log says where the output ends.
import { isFinished, streamEnd } from '../protocol/lifecycle.js';
import type { Result } from '../protocol/methods.js';
import type { Range, Stream } from '../protocol/session.js';
import { steadyNow } from '../system/clock.js';
import type { OutputFeed } from './transport.js';

/** After this long without a live chunk, the log is asked. */
const HEARTBEAT_MS = 2000;

/** Once live chunks have failed to come, reads that wait take their place for this long. */
const PULL_MS = 10_000;

export interface OutputChunk {
  /** The cursor of `data`'s first byte. */
  offset: number;
  data: Uint8Array;
  /** Output just before this chunk that was evicted before it could be read. */
  gap?: Range;
  /** With `both`: whose bytes and cursors these are. */
  stream?: Stream;
}

export interface OutputOptions {
  /** Where to begin. By default 0. */
  cursor?: number;
  /** `both` is stdout and stderr in the order in which they came. */
  stream?: Stream | 'both';
  /** With `both`, where `cursor` is that of stdout. */
  stderrCursor?: number;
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
  // Subscribed before the read, it misses nothing that comes after.
  let live = source.follow(cursor);
  let silent = false;
  let pullUntil = 0;
  let fromCopy = false;
  try {
    for (;;) {
      const pulling = fromCopy || steadyNow() < pullUntil;
      const page = await source.read(cursor, pulling ? HEARTBEAT_MS : undefined);
      const { data = new Uint8Array(), range, gap, session, incomplete = false } = page;
      // A copy's gap may be on the node's disk. A read that waits gives only those that are for good.
      fromCopy = incomplete;
      if (incomplete && !pulling) continue;
      if (data.length > 0 || gap) yield { offset: range.start, data, ...(gap && { gap }) };
      cursor = range.end;
      const behind = cursor < streamEnd(session, stream);
      if (!behind && isFinished(session.lifecycle)) return;
      if (silent && data.length > 0) pullUntil = steadyNow() + PULL_MS;
      silent = false;
      const wantsLive = !behind && !fromCopy && steadyNow() >= pullUntil;
      if (!wantsLive || !live || live.ended) {
        live?.close();
        live = wantsLive ? source.follow(cursor) : undefined;
        continue;
      }
      for (;;) {
        const chunk = await live.next(HEARTBEAT_MS, signal);
        silent = !chunk && !live.ended;
        if (!chunk) break;
        if ((chunk.stream ?? 'stdout') !== stream) continue;
        if (chunk.offset > cursor || chunk.data.length === 0) break;
        const fresh = chunk.data.subarray(cursor - chunk.offset);
        if (fresh.length > 0) yield { offset: cursor, data: fresh };
        cursor += fresh.length;
        signal?.throwIfAborted();
      }
    }
  } finally {
    live?.close();
  }
}
