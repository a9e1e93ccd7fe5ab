// Builds a page of `terminal.read` that holds stdout and stderr in the order in which they were
// printed.
import { STREAMS, type Range, type Stream } from '../../protocol/session.js';
import type { Cursors, StreamRun } from '../../store/order-reader.js';
import {
  partialTime,
  piecesOf,
  tailStart,
  textFrom,
  type Page,
  type PageParams,
  type PageSource,
} from './output-page.js';
import { PageTimes } from './page-times.js';

const MAX_PARTS = 4096;

const LF = 0x0a;

type Part = NonNullable<Page['parts']>[number];

interface MergedSource extends Record<Stream, PageSource> {
  /** The consecutive stretches of each stream from these cursors on, in the order of printing. */
  runs(from: Cursors): Iterable<StreamRun>;
}

function byStream<T>(valueFor: (stream: Stream) => T): Record<Stream, T> {
  return { stdout: valueFor('stdout'), stderr: valueFor('stderr') };
}

/**
 * Combines a page of each stream. Each of the `parts` continues where its stream's previous part
 * ended.
 */
function joinPages(pages: Record<Stream, Page>, parts: Part[], content: Partial<Page>): Page {
  const { stdout, stderr } = pages;
  return {
    ...content,
    parts,
    range: stdout.range,
    stderrRange: stderr.range,
    gap: stdout.gap,
    stderrGap: stderr.gap,
    partial: stdout.partial,
    stderrPartial: stderr.partial,
    partialAt: stdout.partialAt,
    stderrPartialAt: stderr.partialAt,
  };
}

/** For when the order is unknown: stdout's page, then stderr's. */
export function concatPages(pages: Record<Stream, Page>): Page {
  const { stdout, stderr } = pages;
  const parts = STREAMS.flatMap((stream) => {
    const { range, data, text = '' } = pages[stream];
    return range.end > range.start ? { stream, range, bytes: Buffer.byteLength(data ?? text) } : [];
  });
  const content = stdout.data
    ? { data: Buffer.concat([stdout.data, stderr.data ?? new Uint8Array()]) }
    : { text: `${stdout.text}${stderr.text}` };
  return joinPages(pages, parts, content);
}

/** Collects a page's `parts`, and merges neighbours of the same stream. */
class PartList {
  readonly parts: Part[] = [];
  readonly ranges: Record<Stream, Range>;
  bytes = 0;

  constructor(starts: Cursors) {
    this.ranges = byStream((stream) => ({ start: starts[stream], end: starts[stream] }));
  }

  /** Returns false if the page has no room for another part. */
  add(stream: Stream, end: number, bytes: number): boolean {
    let part = this.parts.at(-1);
    if (part?.stream !== stream) {
      if (this.parts.length === MAX_PARTS) return false;
      this.parts.push(
        (part = { stream, range: { start: this.ranges[stream].end, end }, bytes: 0 }),
      );
    }
    part.range.end = this.ranges[stream].end = end;
    part.bytes += bytes;
    this.bytes += bytes;
    return true;
  }
}

function rawPage(source: MergedSource, from: Cursors, maxBytes: number): Page {
  const read = byStream((stream) => source[stream].log.read(from[stream], maxBytes));
  const starts = byStream((stream) => read[stream].start);
  const list = new PartList(starts);
  const pieces: Buffer[] = [];
  for (const { stream, end } of source.runs(starts)) {
    const { start, data } = read[stream];
    const offset = list.ranges[stream].end - start;
    const piece = data.subarray(offset, Math.min(end - start, offset + maxBytes - list.bytes));
    const reached = start + offset + piece.length;
    if (piece.length === 0 || !list.add(stream, reached, piece.length)) break;
    pieces.push(piece);
    if (reached < end) break;
  }
  const pages = byStream((stream) => ({
    range: list.ranges[stream],
    gap: starts[stream] > from[stream] ? { start: from[stream], end: starts[stream] } : undefined,
  }));
  const times = source.stdout.timesIn && new PageTimes();
  if (times) {
    const marks = byStream((stream) => source[stream].timesIn?.(list.ranges[stream]) ?? []);
    for (const { stream, range } of list.parts) times.addRaw(marks[stream], range);
  }
  return joinPages(pages, list.parts, { data: Buffer.concat(pieces), times: times?.list });
}

/** A line is placed where it ends, so that no line of the other stream splits it. */
function textPage(
  source: MergedSource,
  from: Cursors,
  maxBytes: number,
  atCharacterStart: boolean,
): Page {
  const read = byStream((stream) =>
    textFrom(source[stream], from[stream], maxBytes, atCharacterStart),
  );
  const pieces = byStream((stream) => piecesOf(read[stream]));
  const starts = byStream((stream) => read[stream].start);
  const list = new PartList(starts);
  const times = source.stdout.timesIn && new PageTimes();
  const marks = byStream((stream) => {
    const { start, length } = read[stream];
    return source[stream].timesIn?.({ start, end: start + length }) ?? [];
  });
  let text = '';
  // Returns false if the page ends here.
  const appendRun = ({ stream, end }: StreamRun): boolean => {
    for (let piece; (piece = pieces[stream].at(-1)); pieces[stream].pop()) {
      if (piece.end > end) return true;
      const bytes = Buffer.byteLength(piece.text);
      if (list.bytes > 0 && list.bytes + bytes > maxBytes) return false;
      if (!list.add(stream, piece.end, bytes)) return false;
      text += piece.text;
      times?.addText(marks[stream], piece.end, bytes);
    }
    return read[stream].atEnd;
  };
  let complete = true;
  for (const run of source.runs(starts)) if (!(complete = appendRun(run))) break;
  const pages = byStream((stream) => {
    const partial = complete && pieces[stream].length === 0 ? read[stream].partial : '';
    const partialAt = partialTime(source[stream], partial);
    return { range: list.ranges[stream], gap: read[stream].gap, partial, partialAt };
  });
  return joinPages(pages, list.parts, { text, times: times?.list });
}

/**
 * Where the last `count` merged lines start. It takes that many from each stream, and drops the
 * oldest.
 */
function tailStarts(source: MergedSource, from: Cursors, count: number, maxBytes: number): Cursors {
  const starts = byStream((stream) => tailStart(source[stream].log, from[stream], count, maxBytes));
  const read = byStream((stream) => source[stream].log.read(starts[stream], maxBytes));
  const next = byStream((stream) => read[stream].start);
  const lines: { stream: Stream; start: number; end: number }[] = [];
  for (const { stream, end } of source.runs(next)) {
    const { start, data } = read[stream];
    const upToEnd = data.subarray(0, end - start);
    while (next[stream] < start + upToEnd.length) {
      const lineEnd = upToEnd.indexOf(LF, next[stream] - start) + 1;
      if (lineEnd === 0 && upToEnd.length < data.length) break;
      lines.push({
        stream,
        start: next[stream],
        end: (next[stream] = start + (lineEnd || data.length)),
      });
    }
  }
  let bytes = lines.reduce((sum, { start, end }) => sum + end - start, 0);
  for (const [index, { stream, start, end }] of lines.entries()) {
    if (lines.length - index <= count && bytes <= maxBytes) break;
    starts[stream] = end;
    bytes -= end - start;
  }
  return starts;
}

export function readMergedPage(
  source: MergedSource,
  { format, tailLines }: Omit<PageParams, 'cursor'>,
  from: Cursors,
  maxBytes: number,
): Page {
  if (tailLines) from = tailStarts(source, from, tailLines, maxBytes);
  if (format === 'raw') return rawPage(source, from, maxBytes);
  return textPage(source, from, maxBytes, !tailLines);
}
