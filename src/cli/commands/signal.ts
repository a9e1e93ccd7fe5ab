// `holdfast signal`: signals a session's foreground job.
import { quote } from '../../protocol/errors.js';
import { SIGNAL_NAMES, SIGNALS } from '../../protocol/signals.js';
import { suggestValues } from '../completion/suggested-values.js';
import { UsageError } from '../io/usage-error.js';
import type { CliCommand } from './common/command.js';

export const signal: CliCommand<{ job?: boolean }> = {
  usage: 'signal <session> <signal>',
  summary: "send a signal to a session's foreground job",
  purpose: 'end',
  details: `Signals: ${SIGNAL_NAMES.join(', ')}. Standard names such as INT or SIGINT also work.`,
  examples: ['holdfast signal build interrupt', 'holdfast signal web TERM'],
  configure(command) {
    suggestValues(command, 'signal', SIGNAL_NAMES);
    command.option('--job', 'never signal the interactive shell; fail if it has no job');
  },
  async run(context, [target, given = ''], { job }) {
    const standardName = given.toUpperCase().replace(/^(?:SIG)?/, 'SIG');
    const name = SIGNAL_NAMES.find(
      (each) => each === given.toLowerCase() || SIGNALS[each] === standardName,
    );
    if (!name)
      throw new UsageError(
        `Unsupported signal ${quote(given)}. Use one of: ${SIGNAL_NAMES.join(', ')}.`,
      );
    await context.print({
      session: await (await context.terminal(target)).signal(name, { jobOnly: job }),
    });
  },
};
