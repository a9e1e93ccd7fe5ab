// `terminal.read` from JetStream's copy of the output.
import type { JetStream } from '../../bus/jetstream.js';
import { OutputCopy } from '../../bus/output-copies.js';
import { isFinished, streamEnd } from '../../protocol/lifecycle.js';
import type { Parsed } from '../../protocol/methods.js';
import type { TerminalFacts } from '../../protocol/session.js';
import { readPage, type Page, type Readable } from '../../session/output-page.js';

/** A page of text grows past its size to hold one whole escape sequence. */
const SLACK_BYTES = 64 << 10;

/**
 * Fetches what a page of up to `maxBytes` needs, and gives the function that cuts it. What the copy
 * lacks at its end is a gap only if the node is `forgotten`, since else it may yet be read.
 */
export async function readCopy(
  jetStream: JetStream,
  facts: TerminalFacts,
  params: Parsed<'terminal.read'>,
  { maxBytes, forgotten }: { maxBytes: number; forgotten: boolean },
): Promise<(size: number) => Page> {
  const { cursor, stream, tailLines } = params;
  const copy = await OutputCopy.open(jetStream, facts, stream);
  const from = tailLines ? Math.max(cursor, copy.end - maxBytes) : cursor;
  const { start, data } = await copy.read(from, maxBytes + SLACK_BYTES);
  if (data.length === 0) {
    const end = forgotten ? Math.max(cursor, streamEnd(facts, stream)) : cursor;
    const nothing = params.format === 'raw' ? { data } : { text: '', partial: '' };
    const gap = end > cursor ? { start: cursor, end } : undefined;
    return () => ({ ...nothing, range: { start: end, end }, gap });
  }
  const end = start + data.length;
  const window: Readable = {
    end,
    retainedFrom: start > from ? start : Math.min(start, copy.start),
    read(at, size) {
      const first = Math.max(at, start);
      return { start: first, data: data.subarray(first - start, first - start + size) };
    },
  };
  // Before a hole, too, no more of the line is going to come.
  const last =
    end < copy.end
      ? data.length < maxBytes + SLACK_BYTES
      : forgotten || (isFinished(facts.lifecycle) && end >= streamEnd(facts, stream));
  return (size) => readPage(window, last, params, size);
}
