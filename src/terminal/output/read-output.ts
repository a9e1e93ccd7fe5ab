// `terminal.read`: returns one page of a session's output, and waits for output if asked to.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { Stream, TerminalFacts } from '../../protocol/session.js';
import type { ReplyContext } from '../../session/handler.js';
import type { SessionServices } from '../../session/session-services.js';
import { RECENT_MS, type LogReader } from '../../store/log-reader.js';
import { runsBetween, type Cursors, type StreamRun } from '../../store/order-reader.js';
import { steadyNow } from '../../system/clock.js';
import type { TerminalStore } from '../stored-state.js';
import { readMergedPage } from './merged-page.js';
import { readPage, upTo, type Page, type PageSource } from './output-page.js';
import { outputTimes, type OutputTimes } from './output-times.js';
import type { ReadPosition } from './read-position.js';
import type { SessionOutput } from './session-output.js';

type ReadParams = Parsed<'terminal.read'>;

export interface ReadDeps {
  readonly store: Pick<
    TerminalStore,
    'id' | 'directory' | 'description' | 'chart' | 'finished' | 'changed'
  >;
  readonly host: Pick<SessionServices, 'settings' | 'runAs'>;
  readonly output: Pick<SessionOutput, 'logs' | 'source' | 'pausedUntil'>;
  readonly readPosition: Pick<ReadPosition, 'advanceTo'>;
  readonly keeper: Pick<KeeperLink, 'attached' | 'request'>;
  facts(): TerminalFacts;
}

export function noStderrStream(): HoldfastError {
  return new HoldfastError(
    'unsupported',
    'A terminal has one stream. To read stderr separately, start the program with pty: false.',
    because('needs_pipes'),
  );
}

export function checkCursor(param: string, cursor: number, { end }: { end: number }): void {
  if (cursor <= end) return;
  throw new HoldfastError(
    'cursor_gap',
    `"${param}" is ${cursor}, but the output ends at ${end}. Use a cursor that this session returned.`,
    { cursor: end },
  );
}

/** Returns the log of a stream that a caller asked for. Throws if the session has no such stream. */
export function logForReading(
  deps: {
    store: Pick<TerminalStore, 'description' | 'chart'>;
    output: Pick<SessionOutput, 'logs'>;
  },
  stream: Stream,
): LogReader {
  const { description, chart } = deps.store;
  if (stream === 'stderr' && description.pty) throw noStderrStream();
  const log = deps.output.logs[stream];
  // No keeper reports to a damaged session, although one may still be recording its output.
  if (chart.context.condition === 'damaged') log.refresh();
  return log;
}

/** Backpressure: for `ms`, the keeper pauses the program instead of evicting output after `cursor`. */
function holdOutput(deps: ReadDeps, stream: Stream, cursor: number, ms: number): void {
  const { store, output, keeper } = deps;
  const pauses = output.logs[stream].end >= cursor + store.description.keepBytes / 2;
  if (pauses) output.pausedUntil = steadyNow() + ms;
  // A process that has ended needs no hold, and the reader's next call renews a hold that was lost.
  keeper.request({ type: 'hold', stream, cursor, ms }).catch(() => {});
}

/** Moves the cursors past the output from before `since`. */
function skipEarlier(params: ReadParams, times: OutputTimes | undefined): ReadParams {
  const { since, stream, cursor, stderrCursor = 0, end = Infinity } = params;
  if (since === undefined || !times) return params;
  if (stream !== 'both')
    return { ...params, cursor: Math.min(times.cursorAt(stream, since, cursor), end) };
  return {
    ...params,
    cursor: times.cursorAt('stdout', since, cursor),
    stderrCursor: times.cursorAt('stderr', since, stderrCursor),
  };
}

function buildPage(
  { store, output }: ReadDeps,
  params: ReadParams,
  times: OutputTimes | undefined,
  maxBytes: number,
): Page {
  const sourceOf = (stream: Stream): PageSource =>
    times && params.timestamps
      ? { ...output.source(stream), timesIn: (range) => times.timesIn(stream, range) }
      : output.source(stream);
  if (params.stream !== 'both')
    return readPage(upTo(sourceOf(params.stream), params.end), params, maxBytes);
  const { directory, finished } = store;
  const [stdout, stderr] = [sourceOf('stdout'), sourceOf('stderr')];
  const ends = { stdout: stdout.log.end, stderr: stderr.log.end };
  const runs = (from: Cursors): Iterable<StreamRun> => runsBetween(directory, from, ends, finished);
  const from = { stdout: params.cursor, stderr: params.stderrCursor ?? 0 };
  return readMergedPage({ stdout, stderr, runs }, params, from, maxBytes);
}

export async function readOutput(
  deps: ReadDeps,
  params: ReadParams,
  call: ReplyContext,
): Promise<Result<'terminal.read'>> {
  const { store, host, output } = deps;
  const { holdMs, waitMs } = params;
  // The stream that `cursor` refers to.
  const stream = params.stream === 'both' ? 'stdout' : params.stream;
  const log = logForReading(deps, stream);
  const mergesStderr = params.stream === 'both' && !store.description.pty;
  const stderrLog = mergesStderr ? logForReading(deps, 'stderr') : undefined;
  checkCursor('cursor', params.cursor, log);
  checkCursor('stderrCursor', params.stderrCursor ?? 0, output.logs.stderr);
  const isTimed = params.since !== undefined || params.timestamps;
  let times = isTimed ? await outputTimes(deps) : undefined;
  params = skipEarlier(params, times);
  const { cursor, stderrCursor = 0 } = params;
  if (holdMs !== undefined && deps.keeper.attached) {
    holdOutput(deps, stream, cursor, holdMs);
    if (stderrLog) holdOutput(deps, 'stderr', stderrCursor, holdMs);
  }

  const limit = Math.min(params.maxBytes ?? Infinity, host.settings['limits.read']);
  const read = (): Result<'terminal.read'> => {
    let undoAdvance: (() => void) | undefined;
    // `fit` calls this again with a smaller size if the reply is too large.
    return call.fit(limit, (maxBytes) => {
      const page = buildPage(deps, params, times, maxBytes);
      const seenTo = page.partial ? Math.min(log.end, params.end ?? Infinity) : page.range.end;
      undoAdvance?.();
      if (stream === 'stdout' && !params.peek) undoAdvance = deps.readPosition.advanceTo(seenTo);
      return { ...page, session: deps.facts() };
    });
  };
  const totalBytes = (): number => log.end + (stderrLog?.end ?? 0);
  const page =
    waitMs > 0 && cursor + stderrCursor === totalBytes() ? undefined : host.runAs(store.id, read);
  const reached = page && page.range.end + (page.stderrRange?.end ?? 0);
  if (page && (waitMs === 0 || reached !== cursor + stderrCursor)) return page;

  // Lines that may still be redrawn stay in `partial`, and become text once no frame has come for a
  // while.
  const finalAt = [log, stderrLog].flatMap((each) =>
    each && each.recentFrom < each.end ? each.lastOutputAt + RECENT_MS : [],
  );
  const hasPendingLines = `${page?.partial}${page?.stderrPartial}`.includes('\n');
  const deadline = Math.min(steadyNow() + waitMs, ...(hasPendingLines ? finalAt : []));
  const bytesBefore = totalBytes();
  while (totalBytes() === bytesBefore && !store.finished && steadyNow() < deadline) {
    if (!(await store.changed.wait(deadline - steadyNow(), call.signal))) break;
  }
  if (isTimed) times = await outputTimes(deps);
  params = skipEarlier(params, times);
  return host.runAs(store.id, read);
}
