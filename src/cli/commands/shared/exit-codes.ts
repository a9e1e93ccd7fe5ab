// The exit status that a wait's outcome gives.
import type { Condition, Outcome } from '../../../protocol/conditions.js';
import type { SessionFacts } from '../../../protocol/session.js';
import { exitCodeForSignal } from '../../../system/signals.js';
import { EXIT } from './command.js';
import type { Context } from './context.js';
import { nameOf } from '../../resolve-session.js';

/** Also says why, if the status is not the child's own, or the child ended before its time. */
export function exitCodeOfWait(
  context: Context,
  outcome: Outcome,
  session: SessionFacts,
  until: Condition[] = [],
): number {
  const name = nameOf(session);
  switch (outcome.kind) {
    case 'started':
    case 'condition_met':
      return 0;
    case 'exited':
    case 'signal':
      if (until.length > 0 && !until.some(({ kind }) => kind === 'exit')) {
        context.notify(`${name} ended before the condition was met.`);
      }
      return outcome.signal
        ? exitCodeForSignal(outcome.signal)
        : (outcome.exitCode ?? EXIT.failure);
    case 'timeout':
      context.notify(`The time is up, and ${name} is still running.`);
      return EXIT.timeout;
    case 'lost':
      context.notify(
        `${name} is lost (${session.lostReason}). What is kept of its output can be read.`,
      );
      return EXIT.failure;
    case 'cancelled':
      context.notify('The wait was cancelled.');
      return EXIT.failure;
  }
}

/** For a command that waits by the way: a process that ends too soon is no success, whatever its status. */
export function exitCodeOfReadiness(
  context: Context,
  outcome: Outcome,
  session: SessionFacts,
  until: Condition[] = [],
): number {
  const early = outcome.kind === 'exited' && !until.some(({ kind }) => kind === 'exit');
  return exitCodeOfWait(context, outcome, session, until) || Number(early);
}
