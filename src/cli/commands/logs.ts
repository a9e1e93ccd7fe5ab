// `holdfast logs`: prints or follows a session's stored output.
import { fstatSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Option } from 'commander';
import type { TerminalHandle } from '../../client/session-handle.js';
import { streamEnd } from '../../protocol/lifecycle.js';
import { STREAMS } from '../../protocol/session.js';
import { UsageError, type CliCommand } from './shared/command.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { parseWholeNumber } from '../options/option-values.js';
import { GATHER_MS, OutputPrinter, type ReadPosition } from '../io/output-printer.js';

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

/** Where the last lines of each stream begin. */
async function tailsOf(session: TerminalHandle, tailLines: number): Promise<ReadPosition> {
  const [cursor = 0, stderrCursor] = await Promise.all(
    STREAMS.map(async (stream) => {
      const { gap, range } = await session.read({ stream, tailLines, format: 'raw', peek: true });
      return (gap ?? range).start;
    }),
  );
  return { stream: 'both', cursor, stderrCursor };
}

/** It stops at `end` or soon after, however much more is printed meanwhile. */
async function printStored(
  printer: OutputPrinter,
  end: ReadPosition,
  tailLines?: number,
): Promise<void> {
  const { position: place } = printer;
  const isBehind = (): boolean =>
    place.cursor < end.cursor || (place.stderrCursor ?? 0) < (end.stderrCursor ?? 0);
  while ((await printer.printPage({ tailLines })) && isBehind()) tailLines = undefined;
  await printer.printUnfinished('\n');
}

async function follow(printer: OutputPrinter, raw: boolean, tailLines?: number): Promise<void> {
  for (; ; tailLines = undefined) {
    // A read of text that waits would sit on an unfinished line. One that doesn't would skip what a copy lacks.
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
    "A terminal's output comes as text, without escape sequences. A session with pipes gives its " +
    'exact bytes, its errors on stderr, in the order in which they came.',
  examples: [
    'holdfast logs build',
    'holdfast logs -f --tail 20 web',
    'holdfast logs --raw build > build.out',
  ],
  configure(command) {
    command
      .option('-f, --follow', 'go on until the process ends')
      .addOption(new Option('--raw', 'the exact bytes').conflicts('text'))
      .option('--text', 'lines as a person would have seen them')
      .option(
        '-n, --tail <lines>',
        'begin so many lines before the end, within one read',
        parseWholeNumber,
      )
      .option('--from <cursor>', 'begin at this cursor', parseWholeNumber)
      .addOption(
        new Option('--stream <name>', 'only this one, or both, on stdout').choices([
          'stdout',
          'stderr',
          'both',
        ]),
      );
  },
  async run(context, [target], options) {
    const session = await context.terminal(target, { retryForever: options.follow ?? false });
    if (options.follow) await rejectFeedbackLoop(context, session);
    const { tail, from } = options;
    const { pty } = session.facts;
    // A cursor belongs to one stream.
    if (options.stream === 'both' && from !== undefined)
      throw new UsageError('--from is a cursor of one stream. Give --stream stdout or stderr.');
    const named = options.stream ?? (from === undefined ? 'both' : 'stdout');
    const stream = pty && named === 'both' ? 'stdout' : named;
    const format = options.raw || (!options.text && !pty) ? 'raw' : 'text';
    const end = endOf(session, stream);
    const allOnStdout = options.stream !== undefined;
    // Each place that is written to gets so many lines.
    const apart = stream === 'both' && !allOnStdout && stderrGoesElsewhere();
    const tails = tail && apart ? await tailsOf(session, tail) : undefined;
    const start = tail === 0 ? end : (tails ?? { stream, cursor: from ?? 0 });
    const tailLines = tail && !apart ? tail : undefined;
    const printer = new OutputPrinter(context, session, { ...start, format, allOnStdout });
    if (!options.follow) return printStored(printer, end, tailLines);
    await follow(printer, format === 'raw', tailLines);
    const { lostReason } = session.facts;
    if (lostReason) context.notify(`The session is lost (${lostReason}).`);
  },
};
