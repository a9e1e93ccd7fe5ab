// The part of a log that the page holds: consecutive pages of lines, which grow at either end.
import type { OutputLine, OutputPosition, Result } from 'holdfast/browser';

export type LinesReply = Omit<Result<'terminal.lines'>, 'session'>;

export interface LogPage {
  key: number;
  lines: OutputLine[];
  start: OutputPosition;
  end: OutputPosition;
  /** Roughly what the page costs to render, in short plain lines. */
  weight: number;
  /** The output between the previous page and this one was evicted before it was read. */
  afterGap?: boolean;
}

export interface LogWindow {
  /** Never empty. */
  pages: LogPage[];
  /** The lines after the last page that may still change. */
  unfinished: OutputLine[];
  retained: LinesReply['retained'];
  /** If the window reaches the end of the output, the offset of that end when it was read. */
  readTo?: number;
}

const CHARACTERS_PER_WEIGHT = 200;
const RUNS_PER_WEIGHT = 4;

let lastKey = 0;

/** How many bytes the two streams together had printed at a position. */
export function offsetOf({ stdout, stderr }: OutputPosition): number {
  return stdout + stderr;
}

export function startOf({ pages, retained }: LogWindow): OutputPosition {
  return pages[0]?.start ?? retained.start;
}

export function endOf({ pages, retained }: LogWindow): OutputPosition {
  return pages.at(-1)?.end ?? retained.end;
}

export function isAtStart(window: LogWindow): boolean {
  const [start, first] = [startOf(window), window.retained.start];
  return start.stdout <= first.stdout && start.stderr <= first.stderr;
}

export function weightOf({ pages }: LogWindow): number {
  return pages.reduce((sum, { weight }) => sum + weight, 0);
}

function pageOf({ lines, range }: LinesReply): LogPage {
  const weight = lines.reduce(
    (sum, { text, runs = [] }) =>
      sum + 1 + text.length / CHARACTERS_PER_WEIGHT + runs.length / RUNS_PER_WEIGHT,
    0,
  );
  return { key: ++lastKey, lines, weight, ...range };
}

export function windowOf(reply: LinesReply): LogWindow {
  const { unfinished, retained, atEnd } = reply;
  const readTo = atEnd ? offsetOf(retained.end) : undefined;
  return { pages: [pageOf(reply)], unfinished, retained, readTo };
}

export function withEarlier(window: LogWindow, reply: LinesReply): LogWindow {
  const [first, ...rest] = window.pages;
  const pages =
    first && reply.lines.length === 0
      ? [{ ...first, start: reply.range.start }, ...rest]
      : [pageOf(reply), ...window.pages];
  return { ...window, pages, retained: reply.retained };
}

export function withLater(window: LogWindow, reply: LinesReply): LogWindow {
  const last = window.pages.at(-1);
  const afterGap = offsetOf(reply.range.start) > offsetOf(endOf(window));
  const pages =
    last && reply.lines.length === 0 && !afterGap
      ? window.pages.with(-1, { ...last, end: reply.range.end })
      : [...window.pages, { ...pageOf(reply), afterGap }];
  return { ...windowOf(reply), pages };
}

/** Drops pages outside `first` to `last`, the farthest first, until the weight is within a limit. */
export function trimmed(
  window: LogWindow,
  { first, last }: { first: number; last: number },
  maxWeight: number,
): LogWindow {
  const { pages } = window;
  let [start, end, weight] = [0, pages.length - 1, weightOf(window)];
  while (weight > maxWeight && (start < first || end > last))
    weight -= pages[first - start >= end - last ? start++ : end--]?.weight ?? 0;
  if (end - start + 1 === pages.length) return window;
  const kept = { ...window, pages: pages.slice(start, end + 1) };
  return end < pages.length - 1 ? { ...kept, unfinished: [], readTo: undefined } : kept;
}

export function linesOf({ pages, unfinished }: LogWindow): OutputLine[] {
  return [...pages.flatMap(({ lines }) => lines), ...unfinished];
}

/** The position before one of `linesOf(window)`. */
export function positionOfLine(window: LogWindow, index: number): OutputPosition {
  const position = { ...endOf(window) };
  for (const { stream, cursor } of linesOf(window).slice(index).reverse())
    position[stream] = cursor;
  return position;
}

/** The index in `linesOf(window)` of the first line after a position, or else of the last line. */
export function lineAt(window: LogWindow, position: OutputPosition): number {
  const lines = linesOf(window);
  const index = lines.findIndex(({ stream, cursor }) => cursor >= position[stream]);
  return index < 0 ? lines.length - 1 : index;
}
