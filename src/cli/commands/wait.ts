// `holdfast wait`: waits for a condition, and reports the outcome as the exit code.
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Outcome } from '../../protocol/conditions.js';
import { EXIT, exitCodeOfWait } from '../io/exit-codes.js';
import { parseWholeNumber } from '../options/option-values.js';
import {
  addWaitOptions,
  conditionsOf,
  deadlineSignal,
  REPLY_GRACE_MS,
  type WaitOptions,
} from '../options/wait-options.js';
import { resolveSession, terminalOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';

export const wait: CliCommand<WaitOptions & { from?: number }> = {
  usage: 'wait <session>',
  summary: 'wait for a session to exit or meet a condition',
  details:
    "Returns when any one condition is met, and prints the matching text. With no condition, waits for the process to exit.\n\nExit code: 0 if a condition is met; the process's own code (or 128 plus its signal) if it exits first; 124 after --timeout; 125 if the session is lost or Holdfast failed.",
  examples: ['holdfast wait build', "holdfast wait web --regex 'port \\d+' --timeout 30s"],
  passesExitCode: true,
  configure(command) {
    addWaitOptions(command).option(
      '--from <cursor>',
      'match from this cursor (default: the last input)',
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
      context.notify('Timed out: the supervisor did not respond.');
      return EXIT.timeout;
    }
    await context.print({ outcome, session: session.facts }, outcome.match);
    return exitCodeOfWait(context, outcome, session.facts, until);
  },
};
