// `holdfast wait`: waits for a condition, and tells the outcome by its exit status.
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Outcome } from '../../protocol/conditions.js';
import { EXIT, type CliCommand } from './shared/command.js';
import { exitCodeOfWait } from './shared/exit-codes.js';
import { parseWholeNumber } from '../options/option-values.js';
import { resolveSession, terminalOf } from '../resolve-session.js';
import {
  addWaitOptions,
  REPLY_GRACE_MS,
  conditionsOf,
  deadlineSignal,
  type WaitOptions,
} from '../options/wait-options.js';

export const wait: CliCommand<WaitOptions & { from?: number }> = {
  usage: 'wait <session>',
  summary: 'wait until a session ends, prints something, asks for input or goes quiet',
  details:
    'The first condition met gives status 0, and prints what matched. If the process ends first, the ' +
    'status is its own, or 128 plus its signal. It is 124 after --timeout, and 125 if the session ' +
    'is lost or Holdfast failed.',
  examples: ['holdfast wait build', "holdfast wait web --regex 'port \\d+' --timeout 30s"],
  passesExitCode: true,
  configure(command) {
    addWaitOptions(command).option(
      '--from <cursor>',
      'look from here (default: the last write)',
      parseWholeNumber,
    );
  },
  async run(context, [target], options) {
    const { from, timeout } = options;
    const client = await context.client({ retryForever: true });
    const until = conditionsOf(options) ?? [{ kind: 'exit' }];
    const signal = deadlineSignal(timeout, REPLY_GRACE_MS);
    let session: TerminalHandle, outcome: Outcome;
    try {
      session = terminalOf(await resolveSession(client, target ?? '', signal));
      outcome = await session.wait(until, { from, timeoutMs: timeout ?? Infinity, signal });
    } catch (error) {
      if (!signal?.aborted) throw error;
      context.notify('The time is up, and the supervisor has not answered.');
      return EXIT.timeout;
    }
    await context.print({ outcome, session: session.facts }, outcome.match);
    return exitCodeOfWait(context, outcome, session.facts, until);
  },
};
