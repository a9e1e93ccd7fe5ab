// Builds the pages of `terminal.read` from the replica of a session's output in JetStream.
import type { JetStream } from '../../bus/jetstream.js';
import { OutputReplica } from '../../bus/output-replica.js';
import { isFinished, streamEnd } from '../../protocol/lifecycle.js';
import type { Parsed } from '../../protocol/methods.js';
import type { Stream, TerminalFacts } from '../../protocol/session.js';
import { concatPages } from '../../terminal/output/merged-page.js';
import { readPage, upTo, type Page, type ReadableLog } from '../../terminal/output/output-page.js';

/**
 * A page of text may need this much more input, to finish an escape sequence or follow a redraw.
 */
const LOOKAHEAD_BYTES = 64 << 10;

type ReadParams = Parsed<'terminal.read'>;

/** Builds a page of at most `size` bytes from output that has already been fetched. */
type PageBuilder = (size: number) => Page;

interface ReadOptions {
  maxBytes: number;
  /**
   * If so, output missing from the replica's end is a gap. Otherwise the node may still serve it.
   */
  nodeForgotten: boolean;
}

export function emptyPage({ format }: ReadParams, cursor: number): Page {
  const content = format === 'raw' ? { data: new Uint8Array() } : { text: '', partial: '' };
  return { ...content, range: { start: cursor, end: cursor } };
}

async function readStream(
  jetStream: JetStream,
  facts: TerminalFacts,
  params: ReadParams & { stream: Stream },
  { maxBytes, nodeForgotten }: ReadOptions,
): Promise<PageBuilder> {
  const { cursor, stream, tailLines } = params;
  const replica = await OutputReplica.open(jetStream, facts, stream);
  const from = tailLines ? Math.max(cursor, replica.end - maxBytes) : cursor;
  const { start, data } = await replica.read(from, maxBytes + LOOKAHEAD_BYTES);
  if (data.length === 0) {
    const end = nodeForgotten ? Math.max(cursor, streamEnd(facts, stream)) : cursor;
    const gap = end > cursor ? { start: cursor, end } : undefined;
    return () => ({ ...emptyPage(params, end), gap });
  }
  const end = start + data.length;
  const fetched: ReadableLog = {
    end,
    retainedFrom: start > from ? start : Math.min(start, replica.start),
    read(at, size) {
      const first = Math.max(at, start);
      return { start: first, data: data.subarray(first - start, first - start + size) };
    },
  };
  // The last line is complete if the stream ends here, or if a gap in the replica follows.
  const finished =
    end < replica.end
      ? data.length < maxBytes + LOOKAHEAD_BYTES
      : nodeForgotten || (isFinished(facts.lifecycle) && end >= streamEnd(facts, stream));
  // Earlier terminal sizes are not replicated.
  const sizes = facts.pty ? [{ cursor: 0, rows: facts.rows, cols: facts.cols }] : [];
  const source = upTo({ log: fetched, finished, sizesIn: () => sizes }, params.end);
  return (size) => readPage(source, params, size);
}

/**
 * The order between stdout and stderr is not replicated, so with both, each gets half of the page.
 */
export async function readOutputReplica(
  jetStream: JetStream,
  facts: TerminalFacts,
  params: ReadParams,
  options: ReadOptions,
): Promise<PageBuilder> {
  const read = (stream: Stream, cursor = 0): Promise<PageBuilder> =>
    readStream(jetStream, facts, { ...params, stream, cursor }, options);
  if (params.stream !== 'both') return read(params.stream, params.cursor);
  const [stdout, stderr] = await Promise.all([
    read('stdout', params.cursor),
    read('stderr', params.stderrCursor),
  ]);
  return (size) => {
    const half = Math.ceil(size / 2);
    return concatPages({ stdout: stdout(half), stderr: stderr(half) });
  };
}
