// Follows stdout and stderr in their original order. Only the log records that order, so this
// long-polls the log and does not use live chunks.
import { isReadToEnd } from '../protocol/lifecycle.js';
import type { Params, Result } from '../protocol/methods.js';
import type { Stream } from '../protocol/session.js';
import type { OutputChunk, OutputOptions } from './follow-output.js';

const WAIT_MS = 10_000;

export type ReadBoth = (
  params: Omit<Params<'terminal.read'>, 'sessionId'>,
) => Promise<Result<'terminal.read'>>;

export async function* followBoth(
  read: ReadBoth,
  { cursor = 0, stderrCursor = 0 }: OutputOptions,
): AsyncGenerator<OutputChunk & { stream: Stream }, void> {
  const position = { stream: 'both' as const, cursor, stderrCursor };
  const readNext = (): ReturnType<ReadBoth> =>
    read({ ...position, format: 'raw', waitMs: WAIT_MS });
  for (let prefetched: ReturnType<ReadBoth> | undefined; ;) {
    const page = await (prefetched ?? readNext());
    const { session } = page;
    position.cursor = page.range.end;
    position.stderrCursor = page.stderrRange?.end ?? 0;
    // When behind, prefetch the next page while this one is consumed. That read returns at once.
    const behind =
      position.cursor < session.cursor || position.stderrCursor < (session.stderrCursor ?? 0);
    prefetched = behind && !page.incomplete ? readNext() : undefined;
    // A failure is thrown where the promise is awaited, unless the consumer has stopped by then.
    prefetched?.catch(() => {});
    const { data = new Uint8Array(), parts = [] } = page;
    for (const [stream, gap] of [
      ['stdout', page.gap] as const,
      ['stderr', page.stderrGap] as const,
    ])
      if (gap) yield { stream, offset: gap.end, data: new Uint8Array(), gap };
    let at = 0;
    for (const { stream, range, bytes } of parts)
      yield { stream, offset: range.start, data: data.subarray(at, (at += bytes)) };
    if (isReadToEnd(session, position)) return;
  }
}
