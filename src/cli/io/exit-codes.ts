// The CLI's own exit codes, and the exit code for each outcome of a wait.
import type { Condition, Outcome } from '../../protocol/conditions.js';
import type { SessionFacts } from '../../protocol/session.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { nameOf } from '../resolve-session.js';
import type { Notices } from './output.js';

/** Used by commands that pass on a program's exit code. The values are those of timeout(1). */
export const EXIT = { timeout: 124, failure: 125 } as const;

/** Also prints the reason, unless the exit code is the program's own and no condition was missed. */
export function exitCodeOfWait(
  output: Notices,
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
        output.notify(`${name} ended before the condition was met.`);
      }
      return outcome.signal
        ? exitCodeForSignal(outcome.signal)
        : (outcome.exitCode ?? EXIT.failure);
    case 'timeout':
      output.notify(`Timed out. ${name} is still running.`);
      return EXIT.timeout;
    case 'lost':
      output.notify(
        `${name} is lost (${session.lostReason}). Read its stored output with "holdfast logs ${name}".`,
      );
      return EXIT.failure;
    case 'cancelled':
      output.notify(
        session.kind === 'terminal' && session.activity.state === 'prompt'
          ? `${name} is at its shell prompt, and no agent is running in it.`
          : 'The wait was cancelled.',
      );
      return EXIT.failure;
  }
}

/**
 * For `start` and `send`: a process that exits before the condition is met has failed, even with
 * code 0.
 */
export function exitCodeOfReadiness(
  output: Notices,
  outcome: Outcome,
  session: SessionFacts,
  until: Condition[] = [],
): number {
  const exitedEarly = outcome.kind === 'exited' && !until.some(({ kind }) => kind === 'exit');
  return exitCodeOfWait(output, outcome, session, until) || Number(exitedEarly);
}
