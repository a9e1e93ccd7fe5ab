// Says why a shell can't take an exec's command.
import { HoldfastError, quote } from '../../protocol/errors.js';
import { isEnding, readArguments, readStat } from '../../system/process-identity.js';
import { keeperUnavailable } from '../../keeper/client/keeper-link.js';
import type { TerminalSession } from '../terminal-session.js';

const busy = (message: string, details?: Record<string, unknown>): HoldfastError =>
  new HoldfastError('terminal_busy', message, details);

const UNFINISHED = 'The shell waits for the rest of a typed command. Finish it, or send Ctrl-C.';

export async function busyError(
  session: TerminalSession,
  { nested, isTurn }: { nested: boolean; isTurn: boolean },
): Promise<HoldfastError> {
  const { shell, stored, program, activity } = session;
  const running = shell.commands.nested ?? (nested ? undefined : shell.commands.own);
  if (running) {
    const { commandId, command } = running;
    const named = command ? quote(command) : 'a typed command';
    return busy(
      `The shell is running ${named}. Wait for it by its commandId, ${commandId}, or interrupt it.`,
      { commandId, command },
    );
  }
  if (!isTurn) return busy('Earlier commands are still queued for the shell.');
  if (stored.typed.continued) return busy(UNFINISHED);
  if (shell.line.state === 'silent') {
    return busy(
      "The shell's line editor does not answer: it is asking something, is in a search, or was stopped by Ctrl-S. " +
        'Look at the screen, or send Ctrl-C.',
    );
  }
  if (shell.line.state === 'text' && stored.typed.entered) return busy(UNFINISHED);
  if (shell.line.state === 'text' || (nested && !shell.line.looksUntouched))
    return busy('Half a line is typed at the prompt. Finish it, or clear it with Ctrl-C.');
  if (!nested && !shell.kind) return notAShell(session);
  // By its marks it is free, and only the look that would confirm that is missing.
  if (!nested && shell.ready && !activity.isSampled) return keeperUnavailable();
  const starting = shell.state.phase === 'starting';
  const job = (await program.foregroundJob()).find((each) => each.pid !== program.pid);
  const command = job && (readArguments(job.pid)?.join(' ') || job.name);
  if (command) {
    const message = starting
      ? `The shell's start-up files are running ${quote(command)}. Wait for it, end it, or start a shell that does not read them.`
      : `The shell is running ${quote(command)}. Wait for it, or interrupt it.`;
    return busy(message, { command });
  }
  if (activity.current.state === 'needs_input') {
    return busy(
      starting
        ? "The shell's start-up files are asking something. Answer it, or send Ctrl-C."
        : 'The shell is asking something, or waits for the rest of a typed command. Answer it, or send Ctrl-C.',
    );
  }
  return busy(
    'The shell has not come to its prompt: it is busy, or Ctrl-S has stopped its output. Wait, or send Ctrl-C.',
  );
}

export function notAShell({ program, description, stored }: TerminalSession): HoldfastError {
  // It has yet to run its program, or has just ended and its keeper has not said so.
  if (readStat(program.pid)?.onlyForked || isEnding(program.pid)) return keeperUnavailable();
  const replacement = description.hooked && readArguments(program.pid)?.join(' ');
  const cause =
    stored.shell.phase === 'starting' ? "The shell's start-up files have" : 'A command has';
  return new HoldfastError(
    'unsupported',
    replacement
      ? `${cause} replaced the shell with ${quote(replacement)}, which is not an interactive bash, zsh, fish or sh. ` +
          'Start another shell, or give nested if a POSIX shell runs inside it.'
      : 'The session is not an interactive bash, zsh, fish or sh. Start one with neither argv nor command, ' +
          'or give nested if a POSIX shell runs inside it.',
  );
}
