// `terminal.read`: one page of a session's output.
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { Stream } from '../../protocol/session.js';
import { RECENT_MS, type LogReader } from '../../store/log-reader.js';
import { runsBetween, type Cursors, type StreamRun } from '../../store/order-reader.js';
import { steadyNow } from '../../system/clock.js';
import type { ReplyContext } from '../../session/handler.js';
import { readMergedPage } from './merged-page.js';
import { readPage, upTo, type Page } from './output-page.js';
import type { TerminalSession } from '../terminal-session.js';

type Read = Parsed<'terminal.read'>;

export function checkCursor(param: string, cursor: number, { end }: LogReader): void {
  if (cursor <= end) return;
  throw new HoldfastError(
    'cursor_gap',
    `"${param}" is ${cursor}, but the output ends at ${end}. Use a cursor that this session gave.`,
    { cursor: end },
  );
}

export function noStderrStream(): HoldfastError {
  return new HoldfastError(
    'unsupported',
    'A terminal has one stream. To read errors apart, start the program with pty: false.',
  );
}

export function logOf(
  { description, output, chart: actor }: TerminalSession,
  stream: Stream,
): LogReader {
  if (stream === 'stderr' && description.pty) {
    throw noStderrStream();
  }
  // No keeper reports to a damaged session, though one may still be recording it.
  if (actor.context.condition === 'damaged') output.logs[stream].refresh();
  return output.logs[stream];
}

function hold(session: TerminalSession, stream: Stream, cursor: number, ms: number): void {
  const { output, description, link } = session;
  const pauses = output.logs[stream].end >= cursor + description.keepBytes / 2;
  if (pauses) output.pausedUntil = steadyNow() + ms;
  // A process that has ended needs no holding, and the reader's next call renews a lost hold.
  link.request({ type: 'hold', stream, cursor, ms }).catch(() => {});
}

function pageOf(session: TerminalSession, params: Read, maxBytes: number): Page {
  const { output, directory, finished } = session;
  if (params.stream !== 'both')
    return readPage(upTo(output.source(params.stream), params.end), params, maxBytes);
  const [stdout, stderr] = [output.source('stdout'), output.source('stderr')];
  const ends = { stdout: stdout.log.end, stderr: stderr.log.end };
  const runs = (from: Cursors): Iterable<StreamRun> => runsBetween(directory, from, ends, finished);
  const from = { stdout: params.cursor, stderr: params.stderrCursor ?? 0 };
  return readMergedPage({ stdout, stderr, runs }, params, from, maxBytes);
}

export async function readOutput(
  session: TerminalSession,
  params: Read,
  call: ReplyContext,
): Promise<Result<'terminal.read'>> {
  const { cursor, stderrCursor = 0, holdMs, waitMs } = params;
  const first = params.stream === 'both' ? 'stdout' : params.stream;
  const log = logOf(session, first);
  const both = params.stream === 'both';
  const { stderr } = session.output.logs;
  const errors = both && !session.description.pty ? logOf(session, 'stderr') : undefined;
  checkCursor('cursor', cursor, log);
  checkCursor('stderrCursor', stderrCursor, stderr);
  if (holdMs !== undefined && session.link.attached) {
    hold(session, first, cursor, holdMs);
    if (errors) hold(session, 'stderr', stderrCursor, holdMs);
  }
  const limit = Math.min(params.maxBytes ?? Infinity, session.host.settings['limits.read']);
  const read = (): Result<'terminal.read'> => {
    let takeBack: (() => void) | undefined;
    return call.fit(limit, (maxBytes) => {
      const page = pageOf(session, params, maxBytes);
      const seenTo = page.partial ? Math.min(log.end, params.end ?? Infinity) : page.range.end;
      takeBack?.();
      if (first === 'stdout' && !params.peek) takeBack = session.noteRead(seenTo);
      return { ...page, session: session.facts() };
    });
  };
  const stored = (): number => log.end + (errors?.end ?? 0);
  const page = waitMs > 0 && cursor + stderrCursor === stored() ? undefined : read();
  const reached = page && page.range.end + (page.stderrRange?.end ?? 0);
  if (page && (waitMs === 0 || reached !== cursor + stderrCursor)) return page;
  const end = stored();
  // Lines that wait in `partial` for another frame are text once none has come.
  const settling = [log, errors].flatMap((each) =>
    each && each.recentFrom < each.end ? each.lastOutputAt + RECENT_MS : [],
  );
  const holdsLines = `${page?.partial}${page?.stderrPartial}`.includes('\n');
  const deadline = Math.min(steadyNow() + waitMs, ...(holdsLines ? settling : []));
  while (stored() === end && !session.finished && steadyNow() < deadline) {
    if (!(await session.changed.wait(deadline - steadyNow(), call.signal))) break;
  }
  return session.host.runAs(session.id, read);
}
