// `holdfast search`: the lines of output that hold a pattern.
import type { CliCommand } from './shared/command.js';
import { gapNotice } from '../io/gap-notice.js';
import { parseWholeNumber } from '../options/option-values.js';

interface Options {
  regex?: boolean;
  context: number;
  limit?: number;
  from?: number;
  stderr?: boolean;
}

export const search: CliCommand<Options> = {
  usage: 'search <session> <pattern>',
  summary: "print the lines of a session's output that hold a pattern",
  details:
    'Each comes after its cursor, which "logs --from" takes. The status is 1 if there is none.',
  examples: [
    'holdfast search build error -C 2',
    "holdfast search web --regex '(?i)status=5\\d\\d'",
  ],
  configure(command) {
    command
      .option('-E, --regex', 'the pattern is an RE2 expression')
      .option('-C, --context <lines>', 'also print so many lines around each', parseWholeNumber, 0)
      .option('--limit <n>', 'stop after so many', parseWholeNumber)
      .option('--from <cursor>', 'begin here', parseWholeNumber)
      .option('--stderr', 'search the errors of a session with pipes');
  },
  async run(context, [target, pattern = ''], { regex, context: lines, limit, from, stderr }) {
    const session = await context.terminal(target);
    const stream = stderr ? 'stderr' : 'stdout';
    const matches = session.search(
      { pattern, regex, context: lines, limit, from, stream },
      { onGap: (gap) => context.notify(gapNotice(stream, gap)) },
    );
    let found = 0;
    for await (const match of matches) {
      const { line, cursor, before = [], after = [] } = match;
      const around = (text: string): string => `${' '.repeat(String(cursor).length)}  ${text}`;
      const separator = found++ > 0 && lines > 0 ? ['--'] : [];
      await context.print(
        match,
        [...separator, ...before.map(around), `${cursor}: ${line}`, ...after.map(around)].join(
          '\n',
        ),
      );
    }
    return found > 0 ? 0 : 1;
  },
};
