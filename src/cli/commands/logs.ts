// `holdfast logs`: prints or follows a session's stored output.
import { fstatSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Option } from 'commander';
import type { TerminalHandle } from '../../client/session-handle.js';
import { streamEnd } from '../../protocol/lifecycle.js';
import { STREAMS } from '../../protocol/session.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { GATHER_MS, OutputPrinter, type ReadPosition } from '../io/output-printer.js';
import { UsageError } from '../io/usage-error.js';
import { parseWholeNumber } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';

interface Options {
  follow?: boolean;
  raw?: boolean;
  text?: boolean;
  tail?: number;
  from?: number;
  stream?: ReadPosition['stream'];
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
    STREAMS.map(async (stream) => {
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

async function follow(printer: OutputPrinter, raw: boolean, tailLines?: number): Promise<void> {
  for (; ; tailLines = undefined) {
    // A waiting text read would hold back an unfinished line, so text reads do not wait. The
    // exception is a replica, where a read that does not wait would skip the missing output.
    const waits = raw || printer.fromReplica;
    const more = await printer.printPage({ tailLines, waitMs: waits ? Infinity : 1 });
    if (printer.done) return;
    if (more || waits || printer.fromReplica) continue;
    await printer.awaitOutput();
    await sleep(GATHER_MS);
  }
}

export const logs: CliCommand<Options> = {
  usage: 'logs <session>',
  summary: "print a session's output",
  details:
    "A terminal's output is printed as plain text, without escape sequences. For a session with pipes, prints the exact bytes of stdout and stderr, in their original order.",
  examples: [
    'holdfast logs build',
    'holdfast logs -f --tail 20 web',
    'holdfast logs --raw build > build.out',
  ],
  configure(command) {
    command
      .option('-f, --follow', 'keep printing until the process exits')
      .addOption(new Option('--raw', 'print the exact bytes').conflicts('text'))
      .option('--text', 'print plain text, as it appeared on screen')
      .option(
        '-n, --tail <lines>',
        'start this many lines from the end (at most one page of output)',
        parseWholeNumber,
      )
      .option('--from <cursor>', 'start at this cursor (byte offset)', parseWholeNumber)
      .addOption(
        new Option('--stream <name>', 'print this stream, or both, on stdout').choices([
          'stdout',
          'stderr',
          'both',
        ]),
      );
  },
  async run(context, [target], options) {
    const session = await context.terminal(target, { retryForever: options.follow ?? false });
    if (options.follow) await rejectFeedbackLoop(await context.client(), session);
    const { tail, from } = options;
    const { pty } = session.facts;
    // A cursor belongs to one stream.
    if (options.stream === 'both' && from !== undefined)
      throw new UsageError('--from applies to one stream. Use --stream stdout or --stream stderr.');
    const named = options.stream ?? (from === undefined ? 'both' : 'stdout');
    const stream = pty && named === 'both' ? 'stdout' : named;
    const format = options.raw || (!options.text && !pty) ? 'raw' : 'text';
    const end = endOf(session, stream);
    const allOnStdout = options.stream !== undefined;
    // If stdout and stderr go to different files, each gets its own last lines.
    const tailEachStream = stream === 'both' && !allOnStdout && stderrGoesElsewhere();
    const tails = tail && tailEachStream ? await tailsOf(session, tail) : undefined;
    const start = tail === 0 ? end : (tails ?? { stream, cursor: from ?? 0 });
    const tailLines = tail && !tailEachStream ? tail : undefined;
    const printer = new OutputPrinter(context, session, { ...start, format, allOnStdout });
    if (!options.follow) return printStored(printer, end, tailLines);
    await follow(printer, format === 'raw', tailLines);
    const { lostReason } = session.facts;
    if (lostReason) context.notify(`The session is lost (${lostReason}).`);
  },
};
