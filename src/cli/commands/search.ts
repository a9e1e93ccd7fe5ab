// `holdfast search`: prints the lines of output that match a pattern.
import { Option } from 'commander';
import { gapNotice } from '../io/gap-notice.js';
import { parseWholeNumber } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';

interface Options {
  regex?: boolean;
  ignoreCase?: boolean;
  context: number;
  limit?: number;
  from?: number;
  stdout?: boolean;
  stderr?: boolean;
}

export const search: CliCommand<Options> = {
  usage: 'search <session> <pattern>',
  summary: "search a session's output",
  purpose: 'read',
  details:
    'Each matching line is prefixed with its cursor, which you can pass to "holdfast logs --from". With pipes, both streams are searched, and a cursor in stderr is marked "stderr". Exits with 1 if nothing matches.',
  examples: [
    'holdfast search build error -C 2',
    "holdfast search web --regex '(?i)status=5\\d\\d'",
  ],
  configure(command) {
    command
      .option('-E, --regex', 'treat the pattern as an RE2 regular expression')
      .option('-i, --ignore-case', 'match upper and lower case alike')
      .option(
        '-C, --context <lines>',
        'print this many lines around each match',
        parseWholeNumber,
        0,
      )
      .option('--limit <n>', 'stop after this many matches', parseWholeNumber)
      .option(
        '--from <cursor>',
        'start at this cursor (byte offset) of stdout, or of stderr with --stderr',
        parseWholeNumber,
      )
      .addOption(new Option('--stdout', 'search only stdout').conflicts('stderr'))
      .option('--stderr', 'search only stderr (for a session with pipes)');
  },
  async run(context, [target, pattern = ''], { context: lines, stdout, stderr, ...params }) {
    const session = await context.terminal(target);
    const { regex, ignoreCase, limit, from } = params;
    // A terminal has one stream, and a cursor belongs to one.
    const isOneStream = stdout || from !== undefined || session.facts.pty;
    const stream = stderr ? 'stderr' : isOneStream ? 'stdout' : 'both';
    const matches = session.search(
      { pattern, regex, ignoreCase, context: lines, limit, from, stream },
      { onGap: (gap, name) => context.notify(gapNotice(name, gap)) },
    );
    let found = 0;
    for await (const match of matches) {
      const { line, cursor, before = [], after = [] } = match;
      const label = `${match.stream === 'stderr' ? 'stderr ' : ''}${cursor}`;
      const around = (text: string): string => `${' '.repeat(label.length)}  ${text}`;
      const separator = found++ > 0 && lines > 0 ? ['--'] : [];
      await context.print(
        match,
        [...separator, ...before.map(around), `${label}: ${line}`, ...after.map(around)].join('\n'),
      );
    }
    return found > 0 ? 0 : 1;
  },
};
