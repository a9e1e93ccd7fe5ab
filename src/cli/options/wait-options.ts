// The options that say what to wait for and for how long.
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
  idle?: boolean;
  blocked?: boolean;
  port?: Condition[];
  quiet?: number;
  exit?: boolean;
  timeout?: number;
}

function collectPorts(text: string, earlier: Condition[] = []): Condition[] {
  const [, host, digits] = /^(?:(.+):)?(\d+)$/.exec(text) ?? [];
  const port = Number(digits);
  if (port >= 1 && port <= 65_535) return [...earlier, { kind: 'port', host, port }];
  throw new InvalidArgumentError('It must be a port from 1 to 65535, or HOST:PORT.');
}

export function addWaitOptions(command: Command): Command {
  return command
    .option(
      '--match <text>',
      'wait until the output contains this text (repeatable)',
      collectValues,
    )
    .option(
      '--regex <pattern>',
      'wait until the output matches this RE2 pattern (repeatable)',
      collectValues,
    )
    .option('--screen <text>', 'wait until the screen shows this text (repeatable)', collectValues)
    .option('--prompt', 'wait until the shell is ready for a command')
    .option('--input', 'wait until the program asks for input')
    .option('--idle', 'wait until the agent in the terminal is ready for a prompt')
    .option('--blocked', 'wait until the agent in the terminal shows a dialog')
    .option(
      '--port <[host:]port>',
      'wait until the port accepts connections (repeatable)',
      collectPorts,
    )
    .option('--quiet <time>', 'wait until there is no output for this long', parseDuration)
    .option('--exit', 'wait until the process exits')
    .option('--timeout <time>', 'stop waiting after this long, with exit code 124', parseDuration);
}

export function conditionsOf({
  match = [],
  regex = [],
  screen = [],
  prompt,
  input,
  idle,
  blocked,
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
  if (idle) until.push({ kind: 'idle' });
  if (blocked) until.push({ kind: 'blocked' });
  if (quiet !== undefined) until.push({ kind: 'quiet', durationMs: quiet });
  if (exit) until.push({ kind: 'exit' });
  return until.length > 0 ? until : undefined;
}

/** How long after --timeout the supervisor's own reply may still arrive. */
export const REPLY_GRACE_MS = 3000;

export function deadlineSignal(ms: number | undefined, graceMs = 0): AbortSignal | undefined {
  if (ms === undefined) return undefined;
  const controller = new AbortController();
  atTime(steadyNow() + ms + graceMs, () => controller.abort());
  return controller.signal;
}
