// `terminal.read`: one page of a session's output.
import { HoldfastError } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { Stream } from '../protocol/session.js';
import type { LogReader } from '../store/log-reader.js';
import { textPage } from '../terminal/text-page.js';
import { isContinuation } from '../terminal/utf8.js';
import type { Answering } from './handler.js';
import type { TerminalSession } from './terminal-session.js';

type Read = Parsed<'terminal.read'>;
type Page = Omit<Result<'terminal.read'>, 'session'>;

const LF = 0x0a;

export function checkCursor(param: string, cursor: number, { end }: LogReader): void {
  if (cursor <= end) return;
  throw new HoldfastError(
    'cursor_gap',
    `"${param}" is ${cursor}, but the output ends at ${end}. Use a cursor that this session gave.`,
    { cursor: end },
  );
}

export function logOf({ description, output, actor }: TerminalSession, stream: Stream): LogReader {
  if (stream === 'stderr' && description.pty) {
    throw new HoldfastError(
      'unsupported',
      'A terminal has one stream. To read errors apart, start the program with pty: false.',
    );
  }
  // No keeper reports to a damaged session, though one may still be recording it.
  if (actor.context.condition === 'damaged') output.logs[stream].refresh();
  return output.logs[stream];
}

/** Where the last `lines` lines begin, or as many of them as fit in a page. */
function tailStart(log: LogReader, cursor: number, lines: number, maxBytes: number): number {
  const { start, data } = log.read(Math.max(cursor, log.end - maxBytes), maxBytes);
  let at = data.length;
  for (let found; lines > 0 && at > 1 && (found = data.lastIndexOf(LF, at - 2)) >= 0; lines--) {
    at = found + 1;
  }
  if (lines === 0) return start + at;
  const cutByPage = start > Math.max(cursor, log.retainedFrom);
  return cutByPage ? start + (at < data.length ? at : 0) : cursor;
}

function readPage(session: TerminalSession, params: Read, maxBytes: number): Page {
  const log = session.output.logs[params.stream];
  const { tailLines } = params;
  const cursor = tailLines ? tailStart(log, params.cursor, tailLines, maxBytes) : params.cursor;
  let { start, data } = log.read(cursor, maxBytes);
  const evicted = start > cursor;
  if (params.format === 'text' && (evicted || cursor !== params.cursor)) {
    // This start was not a page's end, so it may be inside a character.
    const whole = log.read(start, 3).data.findIndex((byte) => !isContinuation(byte));
    if (whole !== 0)
      ({ start, data } = log.read(Math.min(log.end, start + (whole < 0 ? 3 : whole)), maxBytes));
  }
  const gap = evicted ? { start: cursor, end: start } : undefined;
  if (params.format === 'raw') return { data, range: { start, end: start + data.length }, gap };
  const source = {
    read: (size: number) => (size === maxBytes ? data : log.read(start, size).data),
    available: log.end - start,
    finished: session.finished,
  };
  const { text, partial, length } = textPage(source, maxBytes);
  return { text, partial, range: { start, end: start + length }, gap };
}

export async function readOutput(
  session: TerminalSession,
  params: Read,
  call: Answering,
): Promise<Result<'terminal.read'>> {
  const log = logOf(session, params.stream);
  checkCursor('cursor', params.cursor, log);
  if (params.holdMs !== undefined && session.link.attached) {
    const { stream, cursor, holdMs: ms } = params;
    const pauses = log.end >= cursor + session.description.keepBytes / 2;
    if (pauses) session.output.pausedUntil = Date.now() + ms;
    // A process that has ended needs no holding, and the reader's next call renews a lost hold.
    session.link.request({ type: 'hold', stream, cursor, ms }).catch(() => {});
  }
  const limit = Math.min(params.maxBytes ?? Infinity, session.host.settings['limits.read']);
  const read = (): Result<'terminal.read'> => {
    let takeBack: (() => void) | undefined;
    return call.fit(limit, (maxBytes) => {
      const page = readPage(session, params, maxBytes);
      const seenTo = page.partial ? log.end : page.range.end;
      takeBack?.();
      if (params.stream === 'stdout' && !params.peek) takeBack = session.noteRead(seenTo);
      return { ...page, session: session.facts() };
    });
  };
  const first = params.waitMs > 0 && params.cursor === log.end ? undefined : read();
  if (first && (params.waitMs === 0 || first.range.end > params.cursor)) return first;
  const { end } = log;
  const deadline = Date.now() + params.waitMs;
  while (log.end === end && !session.finished && Date.now() < deadline) {
    if (!(await session.changed.next(deadline - Date.now(), call.signal))) break;
  }
  return session.host.onBehalfOf(session.id, read);
}
