// `holdfast wait`: waits for a condition in one or more sessions, and reports the outcome as the
// exit code.
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { SessionHandle } from '../../client/session-handle.js';
import type { Outcome } from '../../protocol/conditions.js';
import { steadyNow } from '../../system/clock.js';
import { errorText } from '../io/error-text.js';
import { EXIT, exitCodeOfWait } from '../io/exit-codes.js';
import { printable } from '../io/printable.js';
import { UsageError } from '../io/usage-error.js';
import { parseWholeNumber } from '../options/option-values.js';
import {
  addWaitOptions,
  conditionsOf,
  deadlineSignal,
  REPLY_GRACE_MS,
  type WaitOptions,
} from '../options/wait-options.js';
import { nameOf, terminalOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import { errorTextFor, SESSION_CONCURRENCY } from './common/for-each-session.js';
import {
  addSelector,
  checkSelection,
  selectSessions,
  type SelectorOptions,
} from './common/select-sessions.js';

const NO_REPLY = 'Timed out: the supervisor did not respond.';

function describeOutcome({ kind, match, exitCode, signal }: Outcome): string {
  if (kind === 'condition_met') return match ? printable(match) : 'condition met';
  return kind === 'exited' || kind === 'signal' ? `exited (${signal ?? exitCode})` : kind;
}

/** Holdfast's own failure outranks a timeout, which outranks the first program that failed. */
function combineExitCodes(codes: number[]): number {
  const own = [EXIT.failure, EXIT.timeout].find((code) => codes.includes(code));
  return own ?? codes.find((code) => code !== 0) ?? 0;
}

export const wait: CliCommand<WaitOptions & SelectorOptions & { from?: number }> = {
  usage: 'wait [sessions...]',
  summary: 'wait for sessions to exit or meet a condition',
  purpose: 'read',
  details:
    "Returns when any one condition is met, and prints the matching text. With no condition, waits for the process to exit. With several sessions or --label, waits for every one, and prints a line as each is done.\n\nExit code: 0 if a condition is met; the process's own code (or 128 plus its signal) if it exits first; 124 after --timeout; 125 if the session is lost or Holdfast failed. For several sessions: 125 if any has that code, else 124 if any has, else the first that is not 0.",
  examples: [
    'holdfast wait build',
    "holdfast wait web --regex 'port \\d+' --timeout 30s",
    'holdfast wait --label run=42',
  ],
  passesExitCode: true,
  configure(command) {
    addSelector(addWaitOptions(command)).option(
      '--from <cursor>',
      'match from this cursor (default: the last input)',
      parseWholeNumber,
    );
  },
  async run(context, targets, options) {
    const { from, timeout, label } = options;
    checkSelection(targets, label);
    const several = label !== undefined || targets.length > 1;
    if (several && from !== undefined) throw new UsageError('--from applies to one session.');
    await context.client({ retryForever: true });
    const until = conditionsOf(options) ?? [{ kind: 'exit' }];
    const deadline = steadyNow() + (timeout ?? Infinity);
    const signal = deadlineSignal(timeout, REPLY_GRACE_MS);
    if (signal) setMaxListeners(0, signal);

    const waitFor = async (target: SessionHandle | Error): Promise<number> => {
      if (target instanceof Error) throw target;
      const session = terminalOf(target);
      const timeoutMs = Math.max(0, Math.ceil(deadline - steadyNow()));
      const outcome = await session.wait(until, { from, timeoutMs, signal });
      const line = several
        ? `${nameOf(session.facts)}: ${describeOutcome(outcome)}`
        : outcome.match;
      await context.print({ outcome, session: session.facts }, line);
      return exitCodeOfWait(context, outcome, session.facts, until);
    };
    const reportFailure = (error: unknown, target?: SessionHandle | Error): number => {
      if (!signal?.aborted && !(several && target)) throw error;
      const cause = signal?.aborted ? new Error(NO_REPLY) : error;
      const isNamed = several && target && !(target instanceof Error);
      context.notify(isNamed ? errorTextFor(target, cause) : errorText(cause));
      return signal?.aborted ? EXIT.timeout : EXIT.failure;
    };

    const selection = await selectSessions(context, targets, label, {
      signal,
      terminalsOnly: true,
    }).catch(reportFailure);
    if (typeof selection === 'number') return selection;
    const codes = await pLimit(SESSION_CONCURRENCY).map(selection.found, (target) =>
      waitFor(target).catch((error: unknown) => reportFailure(error, target)),
    );
    return selection.incomplete ? EXIT.failure : combineExitCodes(codes);
  },
};
