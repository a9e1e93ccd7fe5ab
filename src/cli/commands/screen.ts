// `holdfast screen`: prints a terminal's current screen.
import { Option } from 'commander';
import { parseWholeNumber } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';

export const screen: CliCommand<{ format: 'text' | 'cells' | 'ansi'; scrollback: number }> = {
  usage: 'screen <session>',
  summary: "print a session's current screen",
  purpose: 'read',
  details:
    'The ansi format also sets terminal modes, so you may need to run "reset" afterwards. The cells format is JSON.',
  examples: ['holdfast screen editor', 'holdfast screen shell --scrollback 200'],
  configure(command) {
    command
      .addOption(
        new Option('--format <format>', 'output format')
          .choices(['text', 'cells', 'ansi'])
          .default('text'),
      )
      .option('--scrollback <rows>', 'include this many rows of scrollback', parseWholeNumber, 0);
  },
  async run(context, [target], { format, scrollback }) {
    const session = await context.terminal(target);
    const shown = await session.screen({ format, scrollback });
    if (!shown.exact)
      context.notify('Some output was skipped, so parts of the screen may be missing.');
    if (shown.ansi && !context.json) return context.write(shown.ansi);
    const text = shown.text?.replace(/\n+$/, '') ?? JSON.stringify(shown.cells);
    await context.print({ screen: shown, session: session.facts }, text);
  },
};
