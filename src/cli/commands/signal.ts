// `holdfast signal`: signals a session's foreground job.
import { quote } from '../../protocol/errors.js';
import { SIGNAL_NAMES, SIGNALS } from '../../protocol/signals.js';
import { UsageError, type CliCommand } from './shared/command.js';

export const signal: CliCommand<{ job?: boolean }> = {
  usage: 'signal <session> <signal>',
  summary: "send a signal to a session's foreground job",
  details: `The signal is one of ${SIGNAL_NAMES.join(', ')}, or its usual name, as INT or SIGINT.`,
  examples: ['holdfast signal build interrupt', 'holdfast signal web TERM'],
  configure(command) {
    command.option('--job', "spare the session's interactive shell, and fail if that runs nothing");
  },
  async run(context, [target, given = ''], { job }) {
    const usual = given.toUpperCase().replace(/^(?:SIG)?/, 'SIG');
    const name = SIGNAL_NAMES.find(
      (each) => each === given.toLowerCase() || SIGNALS[each] === usual,
    );
    if (!name)
      throw new UsageError(`${quote(given)} can't be sent. Use ${SIGNAL_NAMES.join(', ')}.`);
    await context.print({
      session: await (await context.terminal(target)).signal(name, { jobOnly: job }),
    });
  },
};
