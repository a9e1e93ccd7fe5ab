// Delivers a message by running a program, with the title and the body as its last two arguments, and
// the whole message as JSON on its stdin.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename } from 'node:path';
import type { CommandReceiver } from '../../config/notify-entry.js';
import { codeOf } from '../../protocol/errors.js';
import { findProgram, SYSTEM_PATH } from '../../system/find-program.js';
import { startTethered } from '../../system/tethered.js';
import { waitAtMost } from '../../system/timers.js';
import { headOf } from '../../system/truncate-text.js';
import { bodyOf, plainLine, type Message } from '../message.js';
import { ATTEMPT_TIMEOUT_MS, type AttemptOptions, type Failure } from './failure.js';

const MAX_STDERR_LENGTH = 200;

/** A configured argument of this length may be a credential, so errors do not repeat it. */
const MIN_HIDDEN_LENGTH = 8;

/** The supervisor's `HOLDFAST_*` variables hold its settings, and so every entry's secrets. */
function environmentFor(home: string): Record<string, string> {
  const env: Record<string, string> = { HOLDFAST_HOME: home };
  for (const [name, value] of Object.entries(process.env))
    if (value !== undefined && !name.startsWith('HOLDFAST_')) env[name] = value;
  return env;
}

/** notify-send reads C escapes in the body, and the desktop then reads markup in it. */
function escapeForNotifySend(body: string): string {
  return body
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('\\', '\\\\');
}

/** A leading space keeps text from being read as an option, whichever way the program parses them. */
function asOperand(text: string): string {
  return /^[-+@]/.test(text) ? ` ${text}` : text;
}

function lastWordsOf(stderr: string, configuredArgs: string[]): string {
  const hidden = configuredArgs
    .filter((arg) => arg.length >= MIN_HIDDEN_LENGTH)
    .reduce((text, arg) => text.replaceAll(arg, '***'), stderr.split('\n').at(-1) ?? '')
    .replace(/hfa_[\w.-]+|(?<=:\/\/)\S+/g, '***');
  return hidden && `: ${headOf(plainLine(hidden), MAX_STDERR_LENGTH)}`;
}

export async function runCommand(
  { command: [program, ...args] }: CommandReceiver,
  message: Message,
  { signal, home, timeoutMs = ATTEMPT_TIMEOUT_MS }: AttemptOptions & { home: string },
): Promise<Failure | undefined> {
  const [name, env] = [basename(program), environmentFor(home)];
  const file = findProgram(program, env.PATH ?? SYSTEM_PATH);
  if (!file) return { kind: 'unavailable', error: `${name} was not found, or is not executable` };
  const body = name === 'notify-send' ? escapeForNotifySend(bodyOf(message)) : bodyOf(message);
  const operands = [message.data.title, body].map(asOperand);
  const cwd = existsSync(homedir()) ? homedir() : '/';
  let running;
  try {
    running = await startTethered({ file, args: [...args, ...operands], env, cwd });
  } catch (error) {
    return { kind: 'unavailable', error: `${name} could not be started (${codeOf(error)})` };
  }
  running.child.stdout.resume();
  running.child.stdin.end(`${JSON.stringify(message)}\n`);
  const ended = await waitAtMost(timeoutMs, running.ended, signal);
  running.kill();
  // A daemon that the program started can hold its pipes open after it has exited.
  const outcome = ended ?? running.child.exitCode ?? undefined;
  if (outcome === 0) return undefined;
  if (outcome === undefined)
    return { kind: 'refused', error: `${name} did not exit within ${timeoutMs / 1000} s` };
  const how = typeof outcome === 'number' ? `exited with ${outcome}` : `was killed by ${outcome}`;
  return { kind: 'refused', error: `${name} ${how}${lastWordsOf(running.stderrTail(), args)}` };
}
