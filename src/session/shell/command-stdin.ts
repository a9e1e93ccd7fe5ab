// The pipe that a command can have as its stdin.
import { mkdirSync } from 'node:fs';
import type { Parsed } from '../../protocol/methods.js';
import { removeIfPresent } from '../../system/files.js';
import { makeNamedPipe } from '../../system/named-pipe.js';
import { shellFolder, stdinPipe } from '../../terminal/shell/shell-files.js';
import type { Acting, Proof } from '../handler.js';
import { keeperError, operate, reachKeeper } from '../keeper-operation.js';
import type { TerminalSession } from '../terminal-session.js';

function pathOf({ folder }: TerminalSession, commandId: string): string {
  return `${shellFolder(folder)}/${stdinPipe(commandId)}`;
}

export async function openStdin(session: TerminalSession, commandId: string): Promise<void> {
  const path = pathOf(session, commandId);
  await reachKeeper(session, 'terminal.exec');
  mkdirSync(shellFolder(session.folder), { recursive: true, mode: 0o700 });
  makeNamedPipe(path);
  await session.link.request({ type: 'pipe', path, open: true }).catch(async (error: unknown) => {
    throw await keeperError(session, 'terminal.exec', error);
  });
}

export function dropStdin(session: TerminalSession, commandId: string): void {
  const path = pathOf(session, commandId);
  removeIfPresent(path);
  // A keeper that does not hear of it closes the pipe at the next write, or with the session.
  session.link.request({ type: 'pipe', path, open: false }).catch(() => {});
}

export async function feedStdin(
  session: TerminalSession,
  { commandId, text = '', data = Buffer.from(text), eof, caller }: Parsed<'terminal.stdin'>,
  call: Acting,
): Promise<Proof> {
  await reachKeeper(session, 'terminal.stdin');
  // Whoever ran the command may finish its input, though a person has since taken the terminal.
  if (session.shell.commands.find(commandId)?.caller?.id !== session.callerOf(caller).id)
    session.lease.require(caller);
  const queueLimit = session.host.settings['limits.inputQueue'];
  const feed = { type: 'feed', path: pathOf(session, commandId), data, queueLimit } as const;
  return operate(session, 'terminal.stdin', { ...feed, eof: eof === true }, call);
}
