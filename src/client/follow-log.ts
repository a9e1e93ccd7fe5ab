// Follows output by long-polling the log. Live chunks are faster, but only the log records the order
// of stdout and stderr, and when they were printed.
import { isReadToEnd, streamEnd } from '../protocol/lifecycle.js';
import type { Params, Result } from '../protocol/methods.js';
import type { OutputChunk, OutputOptions } from './follow-output.js';

const WAIT_MS = 10_000;

type Page = Result<'terminal.read'>;

export type ReadLog = (params: Omit<Params<'terminal.read'>, 'sessionId'>) => Promise<Page>;

/** Cuts a page's data where its stream or its time changes. */
function* chunksOf(page: Page): Generator<OutputChunk, void> {
  const { data = new Uint8Array(), times = [], gap } = page;
  const parts = page.parts ?? [{ stream: undefined, range: page.range, bytes: data.length }];
  if (gap)
    yield { ...(page.parts && { stream: 'stdout' }), offset: gap.end, data: new Uint8Array(), gap };
  if (page.stderrGap)
    yield {
      stream: 'stderr',
      offset: page.stderrGap.end,
      data: new Uint8Array(),
      gap: page.stderrGap,
    };
  let [done, next] = [0, 0];
  for (const { stream, range, bytes } of parts) {
    for (const start = done; done < start + bytes;) {
      while ((times[next]?.offset ?? Infinity) <= done) next++;
      const end = Math.min(start + bytes, times[next]?.offset ?? Infinity);
      const at = times[next - 1]?.at;
      const chunk = { offset: range.start + done - start, data: data.subarray(done, end) };
      yield { ...(stream && { stream }), ...chunk, ...(at !== undefined && { at }) };
      done = end;
    }
  }
}

export async function* followLog(
  read: ReadLog,
  { stream = 'stdout', cursor = 0, stderrCursor = 0, since, timestamps }: OutputOptions,
): AsyncGenerator<OutputChunk, void> {
  const both = stream === 'both';
  const position = { stream, cursor, stderrCursor: both ? stderrCursor : undefined };
  const readNext = (): Promise<Page> =>
    read({ ...position, since, timestamps, format: 'raw', waitMs: WAIT_MS });
  for (let prefetched: Promise<Page> | undefined; ;) {
    const page = await (prefetched ?? readNext());
    const { session } = page;
    position.cursor = page.range.end;
    if (both) position.stderrCursor = page.stderrRange?.end ?? 0;
    // The cursors have now passed that time. Without `since`, a replica can serve the reads too.
    if (page.data?.length) since = undefined;
    // When behind, prefetch the next page while this one is consumed. That read returns at once.
    const behind =
      position.cursor < streamEnd(session, both ? 'stdout' : stream) ||
      (position.stderrCursor ?? Infinity) < streamEnd(session, 'stderr');
    prefetched = behind && !page.incomplete ? readNext() : undefined;
    // A failure is thrown where the promise is awaited, unless the consumer has stopped by then.
    prefetched?.catch(() => {});
    yield* chunksOf(page);
    if (isReadToEnd(session, position)) return;
  }
}
