// `terminal.read`: one page of a session's output.
import { HoldfastError } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { Stream } from '../protocol/session.js';
import type { LogReader } from '../store/log-reader.js';
import type { Answering } from './handler.js';
import { readPage } from './output-page.js';
import type { TerminalSession } from './terminal-session.js';

type Read = Parsed<'terminal.read'>;

export function checkCursor(param: string, cursor: number, { end }: LogReader): void {
  if (cursor <= end) return;
  throw new HoldfastError(
    'cursor_gap',
    `"${param}" is ${cursor}, but the output ends at ${end}. Use a cursor that this session gave.`,
    { cursor: end },
  );
}

export function oneStream(): HoldfastError {
  return new HoldfastError(
    'unsupported',
    'A terminal has one stream. To read errors apart, start the program with pty: false.',
  );
}

export function logOf({ description, output, actor }: TerminalSession, stream: Stream): LogReader {
  if (stream === 'stderr' && description.pty) {
    throw oneStream();
  }
  // No keeper reports to a damaged session, though one may still be recording it.
  if (actor.context.condition === 'damaged') output.logs[stream].refresh();
  return output.logs[stream];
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
      const page = readPage(log, session.finished, params, maxBytes);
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
