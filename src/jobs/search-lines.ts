// `terminal.search`: goes through a stream's lines, as `terminal.read` gives them.
import type { SearchMatch } from '../protocol/insight-methods.js';
import type { Range } from '../protocol/session.js';
import type { LogReader } from '../store/log-reader.js';
import { LineRenderer } from '../terminal/line-renderer.js';
import { compilePattern } from '../terminal/pattern.js';
import { textPage } from '../terminal/text-page.js';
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
  cursor: number;
}

function* linesOf(log: LogReader, from: number): Generator<Line, void> {
  for (let cursor = from; cursor < log.end;) {
    const { start, data } = log.read(cursor, PAGE_BYTES);
    const lines: Line[] = [];
    cursor = start;
    new LineRenderer(PAGE_BYTES, (text, end) => {
      lines.push({ text, cursor });
      cursor = start + end;
    }).push(data);
    yield* lines;
    if (lines.length > 0 || data.length === 0) continue;
    const read = (size: number): Uint8Array => log.read(start, size).data;
    const { text, length } = textPage(
      { read, available: log.end - start, finished: true },
      PAGE_BYTES,
    );
    yield { text, cursor };
    cursor += length || data.length;
  }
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
  const log = openStream(search.source);
  const locate = locator(search);
  const { start } = log.read(from, 1);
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
  for (const { text, cursor } of context > 0 ? linesBefore(log, start) : []) {
    if (cursor < start) before.push(shown(text));
  }
  for (const { text, cursor } of linesOf(log, start)) {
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
    over = found.matches.length >= limit || room < 0 || performance.now() > deadline;
  }
  return found;
}

function linesBefore(log: LogReader, cursor: number): Line[] {
  const from = Math.max(0, cursor - PAGE_BYTES);
  const lines: Line[] = [];
  for (const line of linesOf(log, from)) if (line.cursor >= cursor || !lines.push(line)) break;
  return from > 0 ? lines.slice(1) : lines;
}
