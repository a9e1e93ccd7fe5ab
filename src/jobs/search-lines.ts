// `terminal.search`: goes through a stream's lines, as `terminal.read` gives them.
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

const SHOWN_LENGTH = 1024;

/** After this long, or this much text, the caller is told where to go on. */
const SEARCH_MS = 1000;
const RESULT_LENGTH = 1 << 20;

interface Line {
  text: string;
  /** Lines that were redrawn in turns share the cursor of the first of them. */
  cursor: number;
}

interface Output {
  log: LogReader;
  /** The terminal's sizes, by the log's cursors. */
  sizes: Resize[];
}

// eslint-disable-next-line no-control-regex -- these are escape sequences
const MOVES_UP = /\x1b(?:\[\d*[AFu]|[M8])/;

/** The first line that was printed whole and is wanted, whatever was later drawn over it. */
function printedLine(bytes: Buffer, isWanted: (text: string) => boolean): string | undefined {
  if (!MOVES_UP.test(bytes.toString('latin1'))) return undefined;
  return stripVTControlCharacters(bytes.toString())
    .split(/\r*\n/)
    .slice(0, -1)
    .map((line) => line.slice(line.lastIndexOf('\r') + 1))
    .find(isWanted);
}

/** With `isWanted`, a page that has no such line also gives one that a redrawing has covered. */
function* linesOf(
  { log, sizes }: Output,
  from: number,
  isWanted?: (text: string) => boolean,
): Generator<Line, void> {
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
    const covered = isWanted && printedLine(log.read(start, page.length).data, isWanted);
    if (covered && !lines.some(({ text }) => isWanted(text.replace(/\n$/, ''))))
      yield { text: covered, cursor };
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

function shown(text: string, around = 0): string {
  if (text.length <= SHOWN_LENGTH) return text;
  const start = Math.max(0, Math.min(around - SHOWN_LENGTH / 4, text.length - SHOWN_LENGTH));
  return text.slice(start, start + SHOWN_LENGTH).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
}

/** Gives where in the line the pattern is found, or -1. */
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
  /** The matches that still lack lines after them. */
  let open: string[][] = [];
  let room = RESULT_LENGTH;
  let over = false;
  // The lines before `from` are only context, and the first of them may be the end of one.
  for (const { text, cursor } of context > 0 ? linesBefore(output, start) : []) {
    if (cursor < start) before.push(shown(text));
  }
  let spent = false;
  let previous = -1;
  for (const { text, cursor } of linesOf(output, start, (each) => locate(each) >= 0)) {
    // The next search can begin only at a cursor of its own.
    over ||= spent && cursor > previous;
    previous = cursor;
    if (over) found.nextFrom ??= cursor;
    open = open.filter((after) => after.push(shown(text)) < context);
    if (over && open.length === 0) break;
    if (over) continue;
    before.splice(0, before.length - context);
    const at = locate(text);
    if (at >= 0) {
      const after: string[] = [];
      found.matches.push({
        line: shown(text, at),
        cursor,
        ...(context > 0 && { before: [...before], after }),
      });
      if (context > 0) open.push(after);
      room -= Math.min(text.length, SHOWN_LENGTH) + 2 * before.join('').length;
    }
    if (context > 0) before.push(shown(text));
    spent = found.matches.length >= limit || room < 0 || performance.now() > deadline;
  }
  return found;
}

function linesBefore(output: Output, cursor: number): Line[] {
  const from = Math.max(0, cursor - PAGE_BYTES);
  const lines: Line[] = [];
  for (const line of linesOf(output, from)) if (line.cursor >= cursor || !lines.push(line)) break;
  return from > 0 ? lines.slice(1) : lines;
}
