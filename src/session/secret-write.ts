// Lets a secret through only to a program that is asking for one, and won't echo it into the log.
import { HoldfastError } from '../protocol/errors.js';
import { HAS_PROC, readStat } from '../system/process-identity.js';
import { readDiscipline, type Discipline } from '../terminal/line-discipline.js';
import type { Session } from './session.js';

/** A program turns the echo off and prints its question a moment before it reads. */
const READER_MS = 300;

export function secretRefused(reason: string): HoldfastError {
  return new HoldfastError('terminal_busy', `The secret was not sent: ${reason}.`);
}

/** Gives the terminal's modes, and the process group that must still have it at the write. */
export async function checkSecretReader(
  session: Session,
  force: boolean,
): Promise<{ discipline?: Discipline; onlyTo?: number }> {
  const { activity, link, actor } = session;
  // Pipes echo nothing.
  if (!link.terminal) return {};
  const onlyTo = HAS_PROC ? readStat(actor.context.pid ?? 0)?.foreground : undefined;
  const deadline = Date.now() + READER_MS;
  await activity.refresh({ anew: true });
  while (activity.current.state === 'busy' && Date.now() < deadline) {
    await session.changed.next(10);
    await activity.refresh({ anew: true });
  }
  const discipline = await readDiscipline(link.terminal);
  const { state } = activity.current;
  if (state === 'prompt')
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
  return { discipline, onlyTo };
}
