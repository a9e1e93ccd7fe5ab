// What a write leaves typed at a session's shell.
import type { Discipline } from '../../terminal/line-discipline.js';
import { afterTyping, type TypedInput } from '../../terminal/shell/typed-input.js';
import type { TerminalSession } from '../terminal-session.js';

/** While a command runs, keys in raw mode are taken to be its own, and not the next prompt's. */
export function typedAfter(
  session: TerminalSession,
  parts: Uint8Array[],
  wasText: boolean,
  discipline?: Discipline,
): TypedInput {
  const { typed, shell } = session.stored;
  const next = afterTyping(typed, parts);
  const taken =
    !wasText || discipline?.lineMode === false || session.output.scanner?.modes.alternateScreen;
  const commandRuns = shell.phase === 'running' || typed.entered;
  return commandRuns && taken ? { ...next, chars: Math.min(typed.chars, next.chars) } : next;
}
