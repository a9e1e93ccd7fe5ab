// The job behind `terminal.search`: searches a session's lines, rendered as `terminal.read` does.
import { stripVTControlCharacters } from 'node:util';
import type { SearchMatch } from '../protocol/inspection-methods.js';
import type { Range, Stream } from '../protocol/session.js';
import type { Cursors } from '../store/order-reader.js';
import { compilePattern } from '../vt/text/pattern.js';
import { byStream, OutputLines } from './output-lines.js';
import type { StoredOutput } from './stored-stream.js';
import { PAGE_BYTES, type LineGroup } from './stream-lines.js';

interface LineSearch {
  /** A stream that is not to be searched ends at 0. */
  source: StoredOutput;
  pattern: string;
  regex: boolean;
  ignoreCase: boolean;
  context: number;
  limit: number;
  from: Cursors;
}

interface LinesFound {
  matches: (SearchMatch & { position: Cursors })[];
  next?: Cursors;
  gaps: Record<Stream, Range | undefined>;
}

const MAX_LINE_LENGTH = 1024;

/** After this much time or result text, the search stops and returns `next`. */
const SEARCH_MS = 1000;
const RESULT_LENGTH = 1 << 20;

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

function textsOf({ lines }: LineGroup): string[] {
  return lines.map(({ text }) => (text.endsWith('\n') ? text.slice(0, -1) : text));
}

/** If no line of the page that `group` starts `matches`, returns a match that was overwritten. */
function findOverwrittenLine(
  { streams }: OutputLines,
  { stream, start, page }: LineGroup,
  matches: (text: string) => boolean,
): string | undefined {
  if (start > page.start) return undefined;
  const { data } = streams[stream].log.read(page.start, page.end - page.start);
  const printed = findPrintedLine(data, matches);
  if (!printed) return undefined;
  for (const group of streams[stream].after(page.start)) {
    if (textsOf(group).some(matches)) return undefined;
    if (group.end >= page.end) break;
  }
  return printed;
}

/** Cuts a long line to the part around an index, and returns where that part starts. */
function clip(text: string, around = 0): { line: string; start: number } {
  if (text.length <= MAX_LINE_LENGTH) return { line: text, start: 0 };
  let start = Math.max(0, Math.min(around - MAX_LINE_LENGTH / 4, text.length - MAX_LINE_LENGTH));
  const end = start + MAX_LINE_LENGTH;
  if (/[\udc00-\udfff]/.test(text.charAt(start))) start++;
  return { line: text.slice(start, end).replace(/[\ud800-\udbff]$/, ''), start };
}

/** Returns a function that finds the pattern's first match in a line. */
function locator({ pattern, regex, ignoreCase }: LineSearch): (text: string) => Range | undefined {
  if (!regex && ignoreCase) {
    // For a literal the native engine is safe, and many times faster than RE2.
    const literal = new RegExp(pattern.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'iu');
    return (text) => {
      const found = literal.exec(text);
      return found ? { start: found.index, end: found.index + found[0].length } : undefined;
    };
  }
  if (!regex) {
    return (text) => {
      const start = text.indexOf(pattern);
      return start < 0 ? undefined : { start, end: start + pattern.length };
    };
  }
  const compiled = compilePattern(ignoreCase ? `(?i)${pattern}` : pattern, true);
  return (text) => {
    const bytes = Buffer.from(text);
    const found = compiled.find(bytes, 0);
    const indexAt = (offset: number): number => bytes.toString('utf8', 0, offset).length;
    return found && { start: indexAt(found.start), end: indexAt(found.end) };
  };
}

export function searchLines(search: LineSearch): LinesFound {
  const { context, limit, from } = search;
  const output = new OutputLines(search.source);
  const locate = locator(search);
  const matches = (text: string): boolean => locate(text) !== undefined;
  const position = byStream((stream) => output.streams[stream].log.read(from[stream], 1).start);
  const found: LinesFound = {
    matches: [],
    gaps: byStream((stream) =>
      position[stream] > from[stream] ? { start: from[stream], end: position[stream] } : undefined,
    ),
  };
  const deadline = performance.now() + SEARCH_MS;
  // Lines before `from` serve only as context.
  const earlier = context > 0 ? output.before(position, context, PAGE_BYTES).groups : [];
  const before = earlier.flatMap(textsOf).map((text) => clip(text).line);
  /** The `after` lists of the matches that still need context lines. */
  let awaitingContext: string[][] = [];
  let remainingLength = RESULT_LENGTH;
  let limitReached = false;
  // The search stops only between groups, so that `next` does not repeat a line.
  for (const group of output.after({ ...position })) {
    const { stream, start: cursor } = group;
    if (limitReached) found.next ??= { ...position };
    if (limitReached && awaitingContext.length === 0) break;
    const texts = textsOf(group);
    const overwritten = findOverwrittenLine(output, group, matches);
    if (overwritten) texts.unshift(overwritten);
    for (const text of texts) {
      if (awaitingContext.length > 0)
        awaitingContext = awaitingContext.filter((after) => after.push(clip(text).line) < context);
      if (limitReached) continue;
      if (before.length > context) before.splice(0, before.length - context);
      const span = locate(text);
      if (span) {
        const after: string[] = [];
        const { line, start } = clip(text, span.start);
        found.matches.push({
          line,
          span: { start: span.start - start, end: Math.min(span.end - start, line.length) },
          stream,
          cursor,
          position: { ...position, [stream]: cursor },
          ...(context > 0 && { before: [...before], after }),
        });
        if (context > 0) awaitingContext.push(after);
        remainingLength -= line.length + 2 * before.join('').length;
      }
      if (context > 0) before.push(clip(text).line);
    }
    position[stream] = group.end;
    limitReached ||=
      found.matches.length >= limit || remainingLength < 0 || performance.now() > deadline;
  }
  return found;
}
