// `terminal.read` from JetStream's copy of the output.
import type { JetStream } from '../../bus/jetstream.js';
import { OutputReplica } from '../../bus/output-replica.js';
import { isFinished, streamEnd } from '../../protocol/lifecycle.js';
import type { Parsed } from '../../protocol/methods.js';
import type { Stream, TerminalFacts } from '../../protocol/session.js';
import { concatPages } from '../../terminal/output/merged-page.js';
import { readPage, upTo, type Page, type ReadableLog } from '../../terminal/output/output-page.js';

/** A page of text grows past its size to hold one whole escape sequence, or to follow a redrawing. */
const SLACK_BYTES = 64 << 10;

type Read = Parsed<'terminal.read'>;

interface Limits {
  maxBytes: number;
  forgotten: boolean;
}

export function emptyPage({ format }: Read, cursor: number): Page {
  const nothing = format === 'raw' ? { data: new Uint8Array() } : { text: '', partial: '' };
  return { ...nothing, range: { start: cursor, end: cursor } };
}

/**
 * Fetches what a page of up to `maxBytes` needs, and gives the function that cuts it. What the copy
 * lacks at its end is a gap only if the node is `forgotten`, since else it may yet be read.
 */
async function readStream(
  jetStream: JetStream,
  facts: TerminalFacts,
  params: Read & { stream: Stream },
  { maxBytes, forgotten }: Limits,
): Promise<(size: number) => Page> {
  const { cursor, stream, tailLines } = params;
  const copy = await OutputReplica.open(jetStream, facts, stream);
  const from = tailLines ? Math.max(cursor, copy.end - maxBytes) : cursor;
  const { start, data } = await copy.read(from, maxBytes + SLACK_BYTES);
  if (data.length === 0) {
    const end = forgotten ? Math.max(cursor, streamEnd(facts, stream)) : cursor;
    const gap = end > cursor ? { start: cursor, end } : undefined;
    return () => ({ ...emptyPage(params, end), gap });
  }
  const end = start + data.length;
  const window: ReadableLog = {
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
  // The copy has no record of earlier sizes.
  const sizes = facts.pty ? [{ cursor: 0, rows: facts.rows, cols: facts.cols }] : [];
  const source = upTo({ log: window, finished: last, sizesIn: () => sizes }, params.end);
  return (size) => readPage(source, params, size);
}

/** The copy has no order, so each of two streams gets half of the page. */
export async function readOutputReplica(
  jetStream: JetStream,
  facts: TerminalFacts,
  params: Read,
  limits: Limits,
): Promise<(size: number) => Page> {
  const read = (stream: Stream, cursor = 0): Promise<(size: number) => Page> =>
    readStream(jetStream, facts, { ...params, stream, cursor }, limits);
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
