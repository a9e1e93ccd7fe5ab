// What a write leaves typed at a session's shell.
import type { LineDiscipline } from '../input/line-discipline.js';
import { afterTyping, type TypedInput } from './typed-input.js';
import type { TerminalSession } from '../terminal-session.js';

/** While a command runs, keys in raw mode are taken to be its own, and not the next prompt's. */
export function typedAfter(
  { stored, output, activity }: TerminalSession,
  parts: Uint8Array[],
  wasText: boolean,
  discipline?: LineDiscipline,
): TypedInput {
  const { typed, shell } = stored;
  const next = afterTyping(typed, parts, output.logs.stdout.end);
  // To an editor, Enter need not end the line. Its marks say when a continuation is over.
  if (shell.keys && shell.phase === 'prompt') return { ...next, continued: typed.continued };
  const taken = !wasText || discipline?.lineMode === false || output.scanner?.modes.alternateScreen;
  const startupAsks = shell.phase === 'starting' && activity.current.state === 'needs_input';
  const commandRuns = shell.phase === 'running' || typed.entered || startupAsks;
  if (!commandRuns || !taken) return next;
  const stray = next.stray || next.chars > 0 || discipline?.lineMode === false;
  return { ...next, chars: Math.min(typed.chars, next.chars), stray };
}
