// `holdfast start`: starts a session in the background.
import { exitCodeOfReadiness } from '../io/exit-codes.js';
import { addStartOptions, startParams, type StartOptions } from '../options/start-options.js';
import { addWaitOptions, conditionsOf, type WaitOptions } from '../options/wait-options.js';
import type { CliCommand } from './common/command.js';

export const start: CliCommand<StartOptions & WaitOptions> = {
  usage: 'start [program...]',
  summary: 'start a session in the background and print its id',
  details:
    'With no program or --command, starts your interactive shell. Use a wait option, such as --match or --port, to return only when the program is ready.',
  examples: [
    'holdfast start --name shell',
    'holdfast start --name web --match Serving -- python3 -m http.server',
  ],
  configure: (command) => addWaitOptions(addStartOptions(command)),
  async run(context, argv, options) {
    const params = await startParams(context, argv, options, options.pty ?? true);
    const until = conditionsOf(options);
    const waiting = until && { until, timeoutMs: options.timeout ?? Infinity };
    const { id, facts, outcome } = await (await context.client()).start({ ...params, ...waiting });
    await context.print({ outcome, session: facts }, id);
    return exitCodeOfReadiness(context, outcome, facts, until);
  },
};
