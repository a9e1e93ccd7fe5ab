// Lets a secret through only to a program that is asking for one, and won't echo it into the log.
import { HoldfastError } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';
import { readArguments } from '../../system/process-identity.js';
import { foregroundGroup } from '../../system/process-table.js';
import { readLineDiscipline, type LineDiscipline } from './line-discipline.js';
import { interactiveKindOf } from '../shell/dialects.js';
import type { TerminalSession } from '../terminal-session.js';

/** A program turns the echo off and prints its question a moment before it reads. */
const READER_MS = 300;

export function secretRefused(reason: string): HoldfastError {
  return new HoldfastError('terminal_busy', `The secret was not sent: ${reason}.`);
}

async function isShellReading({ program }: TerminalSession): Promise<boolean> {
  const job = await program.foregroundJob();
  return job.length > 0 && job.every(({ pid }) => interactiveKindOf(readArguments(pid) ?? []));
}

/** Gives the terminal's modes, and the process group that must still have it at the write. */
export async function checkSecretReader(
  session: TerminalSession,
  secret: Buffer,
  force: boolean,
): Promise<{ discipline?: LineDiscipline; onlyTo?: number }> {
  const { activity, link, chart: actor } = session;
  // Pipes echo nothing.
  if (!link.terminal) return {};
  const typed = secret.toString('latin1');
  // eslint-disable-next-line no-control-regex -- each of these would end the reading, and leave the rest to the shell
  if (/[\x03\x04\x1a\x1c]|[\r\n][^]/.test(typed)) {
    throw new HoldfastError(
      'invalid_request',
      'A secret is one line. What followed its end would be run as a command.',
    );
  }
  // A keeper that could not identify itself can't tell who has the terminal either.
  const isChecked = link.readRecord()?.keeper?.boot !== undefined;
  const onlyTo = isChecked ? foregroundGroup(actor.context.pid ?? 0) : undefined;
  const deadline = steadyNow() + READER_MS;
  await activity.refresh({ anew: true });
  while (activity.current.state === 'busy' && steadyNow() < deadline) {
    await session.changed.wait(10);
    await activity.refresh({ anew: true });
  }
  const discipline = await readLineDiscipline(link.terminal);
  const { state } = activity.current;
  if (
    state === 'prompt' ||
    session.stored.typed.continued ||
    (!discipline?.lineMode && (await isShellReading(session)))
  )
    throw secretRefused('the shell is at its prompt, and would run it as a command');
  if (!discipline) throw secretRefused("the terminal's modes could not be read");
  if (discipline.echo)
    throw secretRefused('the terminal would echo it, so nothing is asking for a password');
  if (state === 'busy') throw secretRefused('nothing is reading the terminal');
  if (!discipline.lineMode && !force) {
    throw secretRefused(
      'the terminal is in raw mode, where a password prompt looks like any other. Give force if it is one',
    );
  }
  if (discipline.lineMode && !/[\r\n]$/.test(typed)) {
    throw new HoldfastError(
      'invalid_request',
      'Send a secret with enter. Half a line would be left to the shell if the program gave up.',
    );
  }
  return { discipline, onlyTo };
}
