// A session's stdout and stderr in the order in which they came. Only the log has that order, so
// this follows by reads that wait, and not by live chunks.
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
  const place = { stream: 'both' as const, cursor, stderrCursor };
  const readOn = (): ReturnType<ReadBoth> => read({ ...place, format: 'raw', waitMs: WAIT_MS });
  for (let ahead: ReturnType<ReadBoth> | undefined; ;) {
    const page = await (ahead ?? readOn());
    const { session } = page;
    place.cursor = page.range.end;
    place.stderrCursor = page.stderrRange?.end ?? 0;
    // In a flood the next page is on its way while this one is consumed. Such a read does not wait.
    const behind =
      place.cursor < session.cursor || place.stderrCursor < (session.stderrCursor ?? 0);
    ahead = behind && !page.incomplete ? readOn() : undefined;
    // Its failure is met where it is awaited, or else nobody is reading any more.
    ahead?.catch(() => {});
    const { data = new Uint8Array(), parts = [] } = page;
    for (const [stream, gap] of [
      ['stdout', page.gap] as const,
      ['stderr', page.stderrGap] as const,
    ])
      if (gap) yield { stream, offset: gap.end, data: new Uint8Array(), gap };
    let at = 0;
    for (const { stream, range, bytes } of parts)
      yield { stream, offset: range.start, data: data.subarray(at, (at += bytes)) };
    if (isReadToEnd(session, place)) return;
  }
}
