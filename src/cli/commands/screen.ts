// `holdfast screen`: what a terminal shows now.
import { Option } from 'commander';
import type { CliCommand } from './shared/command.js';
import { parseWholeNumber } from '../options/option-values.js';

export const screen: CliCommand<{ format: 'text' | 'cells' | 'ansi'; scrollback: number }> = {
  usage: 'screen <session>',
  summary: "print what a session's terminal shows now",
  details:
    'The ansi format also sets the modes, so it is for a terminal that you can reset. cells is JSON.',
  examples: ['holdfast screen editor', 'holdfast screen shell --scrollback 200'],
  configure(command) {
    command
      .addOption(
        new Option('--format <format>', 'how to give it')
          .choices(['text', 'cells', 'ansi'])
          .default('text'),
      )
      .option('--scrollback <rows>', 'add so many rows from above the screen', parseWholeNumber, 0);
  },
  async run(context, [target], { format, scrollback }) {
    const session = await context.terminal(target);
    const shown = await session.screen({ format, scrollback });
    if (!shown.exact) context.notify('Some output was passed over, so parts may be missing.');
    if (shown.ansi && !context.json) return context.write(shown.ansi);
    const text = shown.text?.replace(/\n+$/, '') ?? JSON.stringify(shown.cells);
    await context.print({ screen: shown, session: session.facts }, text);
  },
};
