// The options that say what to wait for, and the exit status that an outcome gives.
import type { Command } from 'commander';
import type { SessionFacts } from '../protocol/session.js';
import type { Condition, Outcome } from '../protocol/conditions.js';
import { signalStatus } from '../system/signal-status.js';
import { atTime } from '../system/timers.js';
import { EXIT } from './command.js';
import type { Context } from './context.js';
import { repeated, time } from './option-values.js';
import { shortId } from './resolve-session.js';

export interface WaitOptions {
  match?: string[];
  regex?: string[];
  screen?: string[];
  prompt?: boolean;
  input?: boolean;
  quiet?: number;
  exit?: boolean;
  timeout?: number;
}

export function addWaitOptions(command: Command): Command {
  return command
    .option('--match <text>', 'wait until the output holds this (repeatable)', repeated)
    .option('--regex <pattern>', 'wait until it matches this RE2 expression (repeatable)', repeated)
    .option('--screen <text>', 'wait until the screen shows this (repeatable)', repeated)
    .option('--prompt', 'wait until the shell is ready for a command')
    .option('--input', 'wait until the program waits for input')
    .option('--quiet <time>', 'wait until nothing was printed for so long', time)
    .option('--exit', 'wait until the process ends')
    .option('--timeout <time>', 'give up after so long, with status 124', time);
}

export function conditionsOf({
  match = [],
  regex = [],
  screen = [],
  prompt,
  input,
  quiet,
  exit,
}: WaitOptions): Condition[] | undefined {
  const until: Condition[] = [
    ...match.map((pattern) => ({ kind: 'match', pattern }) as const),
    ...regex.map((pattern) => ({ kind: 'match', pattern, regex: true }) as const),
    ...screen.map((pattern) => ({ kind: 'screen', pattern }) as const),
  ];
  if (prompt) until.push({ kind: 'prompt' });
  if (input) until.push({ kind: 'input' });
  if (quiet !== undefined) until.push({ kind: 'quiet', durationMs: quiet });
  if (exit) until.push({ kind: 'exit' });
  return until.length > 0 ? until : undefined;
}

/** How long past --timeout the supervisor may take to answer. */
export const ANSWER_MS = 3000;

export function deadlineSignal(ms: number | undefined, graceMs = 0): AbortSignal | undefined {
  if (ms === undefined) return undefined;
  const controller = new AbortController();
  atTime(Date.now() + ms + graceMs, () => controller.abort());
  return controller.signal;
}

export function nameOf({ name, sessionId }: SessionFacts): string {
  return name ?? shortId(sessionId);
}

/** Also says why, if the status is not the child's own, or the child ended before its time. */
export function statusOf(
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
        context.say(`${name} ended before the condition was met.`);
      }
      return outcome.signal ? signalStatus(outcome.signal) : (outcome.exitCode ?? EXIT.failure);
    case 'timeout':
      context.say(`The time is up, and ${name} is still running.`);
      return EXIT.timeout;
    case 'lost':
      context.say(`${name} is lost (${session.lostReason}). Its output can still be read.`);
      return EXIT.failure;
    case 'cancelled':
      context.say('The wait was cancelled.');
      return EXIT.failure;
  }
}

/** For a command that waits by the way: a process that ends too soon is no success, whatever its status. */
export function readinessOf(
  context: Context,
  outcome: Outcome,
  session: SessionFacts,
  until: Condition[] = [],
): number {
  const early = outcome.kind === 'exited' && !until.some(({ kind }) => kind === 'exit');
  return statusOf(context, outcome, session, until) || Number(early);
}
