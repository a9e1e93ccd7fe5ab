// The options that say what to wait for, and for how long.
import { InvalidArgumentError, type Command } from 'commander';
import type { Condition } from '../../protocol/conditions.js';
import { steadyNow } from '../../system/clock.js';
import { atTime } from '../../system/timers.js';
import { collectValues, parseDuration } from './option-values.js';

export interface WaitOptions {
  match?: string[];
  regex?: string[];
  screen?: string[];
  prompt?: boolean;
  input?: boolean;
  port?: Condition[];
  quiet?: number;
  exit?: boolean;
  timeout?: number;
}

function ports(text: string, earlier: Condition[] = []): Condition[] {
  const [, host, digits] = /^(?:(.+):)?(\d+)$/.exec(text) ?? [];
  const port = Number(digits);
  if (port >= 1 && port <= 65_535) return [...earlier, { kind: 'port', host, port }];
  throw new InvalidArgumentError('It must be a port from 1 to 65535, or HOST:PORT.');
}

export function addWaitOptions(command: Command): Command {
  return command
    .option('--match <text>', 'wait until the output holds this (repeatable)', collectValues)
    .option(
      '--regex <pattern>',
      'wait until it matches this RE2 expression (repeatable)',
      collectValues,
    )
    .option('--screen <text>', 'wait until the screen shows this (repeatable)', collectValues)
    .option('--prompt', 'wait until the shell is ready for a command')
    .option('--input', 'wait until the program waits for input')
    .option('--port <[host:]port>', 'wait until the port takes a connection (repeatable)', ports)
    .option('--quiet <time>', 'wait until nothing was printed for so long', parseDuration)
    .option('--exit', 'wait until the process ends')
    .option('--timeout <time>', 'give up after so long, with status 124', parseDuration);
}

export function conditionsOf({
  match = [],
  regex = [],
  screen = [],
  prompt,
  input,
  port = [],
  quiet,
  exit,
}: WaitOptions): Condition[] | undefined {
  const until: Condition[] = [
    ...match.map((pattern) => ({ kind: 'match', pattern }) as const),
    ...regex.map((pattern) => ({ kind: 'match', pattern, regex: true }) as const),
    ...screen.map((pattern) => ({ kind: 'screen', pattern }) as const),
    ...port,
  ];
  if (prompt) until.push({ kind: 'prompt' });
  if (input) until.push({ kind: 'input' });
  if (quiet !== undefined) until.push({ kind: 'quiet', durationMs: quiet });
  if (exit) until.push({ kind: 'exit' });
  return until.length > 0 ? until : undefined;
}

/** How long past --timeout the supervisor may take to answer. */
export const REPLY_GRACE_MS = 3000;

export function deadlineSignal(ms: number | undefined, graceMs = 0): AbortSignal | undefined {
  if (ms === undefined) return undefined;
  const controller = new AbortController();
  atTime(steadyNow() + ms + graceMs, () => controller.abort());
  return controller.signal;
}
