// `holdfast logs`: prints or follows the stored output of one or more sessions.
import { Option } from 'commander';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { UsageError } from '../io/usage-error.js';
import { parseWholeNumber } from '../options/option-values.js';
import { parseTime } from '../options/parse-time.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';
import {
  addSelector,
  checkSelection,
  describeLabels,
  handlesOf,
  selectSessions,
  type SelectorOptions,
} from './common/select-sessions.js';
import { laterSessions } from './logs/later-sessions.js';
import { LogGroup } from './logs/log-group.js';
import { printSession, type LogOptions } from './logs/print-session.js';

type Options = LogOptions & SelectorOptions;

async function printSeveral(
  context: Context,
  targets: string[],
  options: Options,
): Promise<number> {
  const { follow, label } = options;
  const client = await context.client();
  const { found, incomplete } = await selectSessions(context, targets, label, {
    terminalsOnly: true,
    mayBeEmpty: follow,
  });
  const group = new LogGroup(context, options, found);
  if (!follow) for (const session of found) await group.add(session);
  else if (!label) await Promise.all(found.map((session) => group.add(session)));
  else {
    if (found.length === 0)
      context.notify(`No terminal has ${describeLabels(label)} yet. Waiting.`);
    const known = found.flatMap((each) => (each instanceof Error ? [] : each.id));
    // This ends only with an error, such as a closed pipe.
    await new Promise((_, reject) => {
      for (const session of found) group.add(session).catch(reject);
      const addLater = async (): Promise<void> => {
        for await (const sessions of laterSessions(client, label, known))
          for (const session of await handlesOf(client, sessions))
            group.add(session, { tail: undefined }).catch(reject);
      };
      addLater().catch(reject);
    });
  }
  return group.failed || incomplete ? 1 : 0;
}

export const logs: CliCommand<Options> = {
  usage: 'logs [sessions...]',
  summary: "print sessions' output",
  purpose: 'read',
  details:
    "A terminal's output is printed as plain text, without escape sequences. For a session with pipes, prints the exact bytes of stdout and stderr, in their original order.\n\nWith several sessions or --label, prints whole lines of plain text, each after its session's name. With -f and --label, also follows sessions that start later, until you interrupt it.",
  examples: [
    'holdfast logs build',
    'holdfast logs -f --tail 20 web api',
    'holdfast logs -f --label team=web --since 10m --timestamps',
    'holdfast logs --raw build > build.out',
  ],
  configure(command) {
    addSelector(command)
      .option('-f, --follow', 'keep printing until the process exits')
      .addOption(new Option('--raw', 'print the exact bytes').conflicts('text'))
      .option('--text', 'print plain text, as it appeared on screen')
      .option(
        '-n, --tail <lines>',
        'start this many lines from the end (at most one page of output)',
        parseWholeNumber,
      )
      .option(
        '--since <time>',
        'start this long ago (10m), or at this time (14:30, 2026-01-31T14:30:00Z)',
        (text) => parseTime(text),
      )
      .option('-t, --timestamps', 'print the time before each line, in UTC')
      .option('--from <cursor>', 'start at this cursor (byte offset)', parseWholeNumber)
      .addOption(
        new Option('--stream <name>', 'print this stream, or both, on stdout').choices([
          'stdout',
          'stderr',
          'both',
        ]),
      );
  },
  async run(context, targets, options) {
    const { follow = false, from, label } = options;
    checkSelection(targets, label);
    const several = label !== undefined || targets.length > 1;
    // A cursor belongs to one stream of one session.
    if (several && from !== undefined) throw new UsageError('--from applies to one session.');
    if (options.stream === 'both' && from !== undefined)
      throw new UsageError('--from applies to one stream. Use --stream stdout or --stream stderr.');
    const client = await context.client({ retryForever: follow });
    if (several) return printSeveral(context, targets, options);
    const session = await context.terminal(targets[0]);
    if (follow) await rejectFeedbackLoop(client, session);
    await printSession(context, session, options);
  },
};
