// Prints or follows one session's output for `holdfast logs`.
import { fstatSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TerminalHandle } from '../../../client/session-handle.js';
import { streamEnd } from '../../../protocol/lifecycle.js';
import { paintFor } from '../../conversation/styles.js';
import { GATHER_MS, OutputPrinter, type ReadPosition } from '../../io/output-printer.js';
import type { Output } from '../../io/output.js';

/** Stands in for a time that is not known, as with output from a replica. */
const NO_TIME = '-'.padEnd(new Date(0).toISOString().length);

export interface LogOptions {
  follow?: boolean;
  raw?: boolean;
  text?: boolean;
  tail?: number;
  from?: number;
  since?: number;
  timestamps?: boolean;
  stream?: ReadPosition['stream'];
}

/** What a session shares with the others that are printed with it. */
export interface Group {
  /** The text before each of the session's lines. */
  prefix(destination: NodeJS.WriteStream): string;
  /** Runs a step that makes a request, and may wait for its turn first. */
  inTurn<T>(step: () => Promise<T>): Promise<T>;
  /** How long one wait for output may hold a turn. */
  maxWaitMs(): number;
  pageBytes: number;
}

function endOf({ facts }: TerminalHandle, stream: ReadPosition['stream']): ReadPosition {
  if (stream !== 'both') return { stream, cursor: streamEnd(facts, stream) };
  return { stream, cursor: facts.cursor, stderrCursor: streamEnd(facts, 'stderr') };
}

function stderrGoesElsewhere(): boolean {
  const [stdout, stderr] = [fstatSync(1), fstatSync(2)];
  return stdout.dev !== stderr.dev || stdout.ino !== stderr.ino;
}

/** Returns the position where the last lines of each stream start. */
async function tailsOf(session: TerminalHandle, tailLines: number): Promise<ReadPosition> {
  const [cursor = 0, stderrCursor] = await Promise.all(
    (['stdout', 'stderr'] as const).map(async (stream) => {
      const { gap, range } = await session.read({ stream, tailLines, format: 'raw', peek: true });
      return (gap ?? range).start;
    }),
  );
  return { stream: 'both', cursor, stderrCursor };
}

/** Stops at `end` or soon after, even if the program keeps printing. */
async function printStored(
  printer: OutputPrinter,
  end: ReadPosition,
  tailLines?: number,
): Promise<void> {
  const { position } = printer;
  const isBehind = (): boolean =>
    position.cursor < end.cursor || (position.stderrCursor ?? 0) < (end.stderrCursor ?? 0);
  while ((await printer.printPage({ tailLines })) && isBehind()) tailLines = undefined;
  await printer.printUnfinished('\n');
}

async function follow(
  printer: OutputPrinter,
  raw: boolean,
  tailLines: number | undefined,
  group: Group | undefined,
): Promise<void> {
  const inTurn: Group['inTurn'] = group?.inTurn ?? ((step) => step());
  const maxWaitMs = (): number => group?.maxWaitMs() ?? Infinity;
  for (; ; tailLines = undefined) {
    // A waiting text read would hold back an unfinished line, so text reads do not wait. The
    // exception is a replica, where a read that does not wait would skip the missing output.
    const waits = raw || printer.fromReplica;
    const maxBytes = tailLines ? undefined : group?.pageBytes;
    const more = await inTurn(() =>
      printer.printPage({ tailLines, maxBytes, waitMs: waits ? maxWaitMs() : 1 }),
    );
    if (printer.done) return printer.flushLines();
    if (more || waits || printer.fromReplica) continue;
    await inTurn(() => printer.awaitOutput(maxWaitMs()));
    await sleep(GATHER_MS);
  }
}

function prefixFor(
  { timestamps }: LogOptions,
  group: Group | undefined,
): ((destination: NodeJS.WriteStream, at: number | undefined) => string) | undefined {
  if (!timestamps) return group && ((destination) => group.prefix(destination));
  const [paintOut, paintErrors] = [paintFor(process.stdout), paintFor(process.stderr)];
  return (destination, at) => {
    const time = at === undefined ? NO_TIME : new Date(at).toISOString();
    const paint = destination === process.stdout ? paintOut : paintErrors;
    return `${group?.prefix(destination) ?? ''}${paint('gray', time)} `;
  };
}

export async function printSession(
  output: Output,
  session: TerminalHandle,
  options: LogOptions,
  group?: Group,
): Promise<void> {
  const { tail, from, since, timestamps } = options;
  const { pty } = session.facts;
  const named = options.stream ?? (from === undefined ? 'both' : 'stdout');
  // A terminal has no stderr, which is no reason to fail for a whole group.
  if (group && pty && named === 'stderr') return;
  const stream = pty && named === 'both' ? 'stdout' : named;
  // Among other sessions' lines, a program's escape sequences could overwrite theirs.
  const format = options.raw || (!options.text && !pty && !group) ? 'raw' : 'text';
  const end = endOf(session, stream);
  const allOnStdout = options.stream !== undefined;
  // If stdout and stderr go to different files, each gets its own last lines.
  const tailEachStream = stream === 'both' && !allOnStdout && stderrGoesElsewhere();
  const findTails = (lines: number): Promise<ReadPosition> =>
    group ? group.inTurn(() => tailsOf(session, lines)) : tailsOf(session, lines);
  const tails = tail && tailEachStream ? await findTails(tail) : undefined;
  const start = tail === 0 ? end : (tails ?? { stream, cursor: from ?? 0 });
  const tailLines = tail && !tailEachStream ? tail : undefined;
  const prefix = output.json ? undefined : prefixFor(options, group);
  const printer = new OutputPrinter(output, session, {
    ...start,
    ...{ format, allOnStdout, since, timestamps, prefix },
  });
  if (!options.follow) return printStored(printer, end, tailLines);
  await follow(printer, format === 'raw', tailLines, group);
  const { lostReason } = session.facts;
  if (lostReason) output.notify(`The session is lost (${lostReason}).`);
}
