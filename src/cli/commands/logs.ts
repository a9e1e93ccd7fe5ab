// `holdfast logs`: prints or follows a session's stored output.
import { Option } from 'commander';
import type { TerminalHandle } from '../../client/session-handle.js';
import { isFinished, streamEnd } from '../../protocol/lifecycle.js';
import type { Stream } from '../../protocol/session.js';
import type { CliCommand } from '../command.js';
import type { Context } from '../context.js';
import { gapNotice } from '../gap-notice.js';
import { wholeNumber } from '../option-values.js';

interface Options {
  follow?: boolean;
  raw?: boolean;
  text?: boolean;
  tail?: number;
  from?: number;
  stream?: Stream;
}

async function printStream(
  context: Context,
  session: TerminalHandle,
  stream: Stream,
  options: Options,
): Promise<void> {
  const { follow, tail } = options;
  const format = options.raw || (!options.text && !session.facts.pty) ? 'raw' : 'text';
  const destination = options.stream ? process.stdout : process[stream];
  const endAtStart = streamEnd(session.facts, stream);
  let cursor = tail === 0 ? endAtStart : (options.from ?? 0);
  let fromCopy: boolean | undefined;
  for (let tailLines = tail || undefined; ; tailLines = undefined) {
    const waitMs = follow ? Infinity : undefined;
    const { session: facts, ...page } = await session.read({
      cursor,
      format,
      stream,
      tailLines,
      waitMs,
    });
    if (page.incomplete && !fromCopy)
      context.say(`The node ${facts.node} is away. This is its copy, which may lack the end.`);
    fromCopy = page.incomplete;
    const stuck = page.range.end === cursor;
    cursor = page.range.end;
    const done = follow
      ? isFinished(facts.lifecycle) && cursor >= streamEnd(facts, stream)
      : stuck || cursor >= endAtStart || Boolean(page.partial);
    if (page.gap) context.say(gapNotice(stream, page.gap, page.incomplete));
    if (!context.json) {
      const lastLine = done && page.partial ? `${page.partial}\n` : '';
      await context.write(page.data ?? `${page.text}${lastLine}`, destination);
    } else if (!stuck || done) await context.print({ stream, ...page });
    if (done && follow && facts.lostReason && stream === 'stdout')
      context.say(`The session is lost (${facts.lostReason}).`);
    if (done) return;
  }
}

export const logs: CliCommand<Options> = {
  usage: 'logs <session>',
  summary: "print a session's output",
  details:
    "A terminal's output comes as text, without escape sequences. A session with pipes gives its " +
    'exact bytes, its errors on stderr.',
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
        wholeNumber,
      )
      .option('--from <cursor>', 'begin at this cursor', wholeNumber)
      .addOption(
        new Option('--stream <name>', 'only this one, on stdout').choices(['stdout', 'stderr']),
      );
  },
  async run(context, [target], options) {
    const session = await context.terminal(target, { patient: options.follow ?? false });
    // A cursor belongs to one stream.
    const both = !session.facts.pty && !options.stream && options.from === undefined;
    const streams: Stream[] = both ? ['stdout', 'stderr'] : [options.stream ?? 'stdout'];
    const print = (stream: Stream): Promise<void> => printStream(context, session, stream, options);
    if (options.follow) await Promise.all(streams.map(print));
    else for (const stream of streams) await print(stream);
  },
};
