// The job behind `terminal.search`: searches a stream's lines, rendered as `terminal.read` does.
import { stripVTControlCharacters } from 'node:util';
import type { SearchMatch } from '../protocol/inspection-methods.js';
import type { Range } from '../protocol/session.js';
import type { LogReader } from '../store/log-reader.js';
import { sizesIn, type Resize } from '../store/timing-reader.js';
import { compilePattern } from '../vt/text/pattern.js';
import { textPage } from '../vt/text/text-page.js';
import { openStream, type StoredStream } from './stored-stream.js';

interface LineSearch {
  source: StoredStream;
  pattern: string;
  regex: boolean;
  context: number;
  limit: number;
  from: number;
}

interface LinesFound {
  matches: SearchMatch[];
  nextFrom?: number;
  gap?: Range;
}

/** A longer line is searched in parts. */
const PAGE_BYTES = 64 << 10;

const MAX_LINE_LENGTH = 1024;

/** After this much time or result text, the search stops and returns `nextFrom`. */
const SEARCH_MS = 1000;
const RESULT_LENGTH = 1 << 20;

interface SearchLine {
  text: string;
  /** Lines that were redrawn together share the cursor of the first one. */
  cursor: number;
}

interface Output {
  log: LogReader;
  /** The terminal's sizes, with absolute cursors. */
  sizes: Resize[];
}

// eslint-disable-next-line no-control-regex -- these are escape sequences
const MOVES_UP = /\x1b(?:\[\d*[AFu]|[M8])/;

/** Returns the first matching line as it was printed, even if a later redraw overwrote it. */
function findPrintedLine(bytes: Buffer, matches: (text: string) => boolean): string | undefined {
  if (!MOVES_UP.test(bytes.toString('latin1'))) return undefined;
  return stripVTControlCharacters(bytes.toString())
    .split(/\r*\n/)
    .slice(0, -1)
    .map((line) => line.slice(line.lastIndexOf('\r') + 1))
    .find(matches);
}

/** Yields rendered lines. If none on a page `matches`, also yields a match that was overwritten. */
function* linesOf(
  { log, sizes }: Output,
  from: number,
  matches?: (text: string) => boolean,
): Generator<SearchLine, void> {
  for (let next = from; next < log.end;) {
    const { start, data } = log.read(next, 1);
    const page = textPage(
      {
        read: (size) => log.read(start, size).data,
        available: log.end - start,
        finished: true,
        sizes: sizesFrom(sizes, start),
      },
      PAGE_BYTES,
    );
    let cursor = start;
    const lines = [...page.lines()];
    const overwritten = matches && findPrintedLine(log.read(start, page.length).data, matches);
    if (overwritten && !lines.some(({ text }) => matches(text.replace(/\n$/, ''))))
      yield { text: overwritten, cursor };
    for (const { text, cut } of lines) {
      if (cut < page.length) cursor = Math.max(cursor, start + cut);
      yield { text: text.endsWith('\n') ? text.slice(0, -1) : text, cursor };
    }
    next = start + (page.length || data.length);
  }
}

function sizesFrom(sizes: Resize[], start: number): Resize[] {
  const first = sizes.findLastIndex(({ cursor }) => cursor <= start);
  return sizes.slice(Math.max(0, first)).map((size) => ({ ...size, cursor: size.cursor - start }));
}

function openOutput(source: StoredStream, from: number): Output {
  const { directory, size, end } = source;
  const start = Math.max(0, from - PAGE_BYTES);
  const sizes = size ? sizesIn(directory, { start, end }, size) : [];
  return { log: openStream(source), sizes: sizesFrom(sizes, -start) };
}

function clip(text: string, around = 0): string {
  if (text.length <= MAX_LINE_LENGTH) return text;
  const start = Math.max(0, Math.min(around - MAX_LINE_LENGTH / 4, text.length - MAX_LINE_LENGTH));
  return text
    .slice(start, start + MAX_LINE_LENGTH)
    .replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
}

/** Returns a function that finds the pattern's index in a line, or -1. */
function locator({ pattern, regex }: LineSearch): (text: string) => number {
  if (!regex) return (text) => text.indexOf(pattern);
  const compiled = compilePattern(pattern, true);
  return (text) => {
    const bytes = Buffer.from(text);
    const found = compiled.find(bytes, 0);
    return found ? bytes.toString('utf8', 0, found.start).length : -1;
  };
}

export function searchLines(search: LineSearch): LinesFound {
  const { context, limit, from } = search;
  const output = openOutput(search.source, from);
  const locate = locator(search);
  const { start } = output.log.read(from, 1);
  const found: LinesFound = {
    matches: [],
    gap: start > from ? { start: from, end: start } : undefined,
  };
  const deadline = performance.now() + SEARCH_MS;
  const before: string[] = [];
  /** The `after` lists of the matches that still need context lines. */
  let awaitingContext: string[][] = [];
  let remainingLength = RESULT_LENGTH;
  let stopped = false;
  // Lines before `from` serve only as context.
  for (const { text, cursor } of context > 0 ? linesBefore(output, start) : []) {
    if (cursor < start) before.push(clip(text));
  }
  let limitReached = false;
  let previous = -1;
  for (const { text, cursor } of linesOf(output, start, (each) => locate(each) >= 0)) {
    // Stop only where the cursor advances, so that `nextFrom` does not repeat a line.
    stopped ||= limitReached && cursor > previous;
    previous = cursor;
    if (stopped) found.nextFrom ??= cursor;
    awaitingContext = awaitingContext.filter((after) => after.push(clip(text)) < context);
    if (stopped && awaitingContext.length === 0) break;
    if (stopped) continue;
    before.splice(0, before.length - context);
    const at = locate(text);
    if (at >= 0) {
      const after: string[] = [];
      found.matches.push({
        line: clip(text, at),
        cursor,
        ...(context > 0 && { before: [...before], after }),
      });
      if (context > 0) awaitingContext.push(after);
      remainingLength -= Math.min(text.length, MAX_LINE_LENGTH) + 2 * before.join('').length;
    }
    if (context > 0) before.push(clip(text));
    limitReached =
      found.matches.length >= limit || remainingLength < 0 || performance.now() > deadline;
  }
  return found;
}

function linesBefore(output: Output, cursor: number): SearchLine[] {
  const from = Math.max(0, cursor - PAGE_BYTES);
  const lines: SearchLine[] = [];
  for (const line of linesOf(output, from)) {
    if (line.cursor >= cursor) break;
    lines.push(line);
  }
  return from > 0 ? lines.slice(1) : lines;
}
