// The errors that explain why a shell can't accept an exec's command.
//
// src/mcp/server-messages.ts matches on their text: "start-up files", "argv" and a final "Wait for it".
import { keeperUnavailable } from '../../keeper/client/keeper-link.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { isEnding, readArguments, readStat } from '../../system/process-identity.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import type { SessionProgram } from '../process/session-program.js';
import type { TerminalStore } from '../stored-state.js';
import type { ShellCommands } from './shell-commands.js';
import type { ShellLine } from './shell-line.js';
import type { ShellTracker } from './shell-tracker.js';

export interface ShellErrorDeps {
  readonly store: Pick<TerminalStore, 'state' | 'description'>;
  readonly shell: Pick<ShellTracker, 'state' | 'kind' | 'atPrompt'>;
  readonly commands: Pick<ShellCommands, 'own' | 'nested'>;
  readonly line: Pick<ShellLine, 'state' | 'looksUntouched'>;
  readonly activity: Pick<ActivityWatch, 'current' | 'isSampled'>;
  readonly program: Pick<SessionProgram, 'pid' | 'foregroundJob'>;
}

const busy = (message: string, details?: Record<string, unknown>): HoldfastError =>
  new HoldfastError('terminal_busy', message, details);

const UNFINISHED =
  'The shell is waiting for the rest of a typed command. Finish it, or send Ctrl-C.';

/** `isNext` means that no queued exec is ahead of this one. */
export async function busyError(
  deps: ShellErrorDeps,
  { nested, isNext }: { nested: boolean; isNext: boolean },
): Promise<HoldfastError> {
  const { store, shell, commands, line, program, activity } = deps;
  const { typed } = store.state;
  const running = commands.nested ?? (nested ? undefined : commands.own);
  if (running) {
    const { commandId, command } = running;
    const label = command ? quote(command) : 'a typed command';
    return busy(
      `The shell is running ${label}. Wait for it by its commandId, ${commandId}, or interrupt it.`,
      { commandId, command },
    );
  }
  if (!isNext) return busy('Earlier commands are still queued for the shell.');
  if (typed.continued) return busy(UNFINISHED);
  if (line.state === 'unresponsive') {
    return busy(
      "The shell's line editor does not answer: it is asking something, is in a search, or was stopped by Ctrl-S. " +
        'Look at the screen, or send Ctrl-C.',
    );
  }
  if (line.state === 'text' && typed.entered) return busy(UNFINISHED);
  if (line.state === 'text' || (nested && !line.looksUntouched))
    return busy('Half a line is typed at the prompt. Finish it, or clear it with Ctrl-C.');
  if (!nested && !shell.kind) return notAShell(deps);
  // The marks say that the shell is free, but the keeper has not provided the sample that would
  // confirm it.
  if (!nested && shell.atPrompt && !activity.isSampled) return keeperUnavailable();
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
        : 'The shell is asking something, or is waiting for the rest of a typed command. Answer it, or send Ctrl-C.',
    );
  }
  return busy(
    'The shell has not reached its prompt: it is busy, or Ctrl-S has stopped its output. Wait, or send Ctrl-C.',
  );
}

export function notAShell({ store, shell, program }: ShellErrorDeps): HoldfastError {
  // The process has not exec'd its program yet, or has just ended and the keeper has not reported
  // that.
  if (readStat(program.pid)?.onlyForked || isEnding(program.pid)) return keeperUnavailable();
  const replacement = store.description.hooked && readArguments(program.pid)?.join(' ');
  const cause =
    shell.state.phase === 'starting' ? "The shell's start-up files have" : 'A command has';
  return new HoldfastError(
    'unsupported',
    replacement
      ? `${cause} replaced the shell with ${quote(replacement)}, which is not an interactive bash, zsh, fish or sh. ` +
          'Start another shell, or use nested if a POSIX shell runs inside it.'
      : 'The session is not an interactive bash, zsh, fish or sh. Start one with neither argv nor command, ' +
          'or use nested if a POSIX shell runs inside it.',
  );
}
