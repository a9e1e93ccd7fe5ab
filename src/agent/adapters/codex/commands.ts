// What Codex's commands really are: the line inside the shell that wraps it.
import { parseShellLine, UNKNOWN } from '../../policy/shell-line.js';

/**
 * Codex asks unless its own allow rules cover every command of a line. So a hook puts this
 * command, which does nothing and which no such rule names, before each line.
 */
export const NO_OP_PREFIX = ': holdfast; ';

const SYSTEM_SHELL = /^(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/bin\/(?:ba|z|da)?sh$/;

/** The model can name the shell. Any but the system's or the user's stays in the line, to be judged. */
export function unwrapCommand(wrapped: string, usersShell?: string): string {
  const { commands, opaque, hasEffects } = parseShellLine(wrapped);
  const [[shell = '', flag = '', line = '', ...rest] = [], ...others] = commands;
  const isPlain =
    !opaque && !hasEffects && rest.length + others.length === 0 && !line.includes(UNKNOWN);
  const isKnown = SYSTEM_SHELL.test(shell) || (shell === usersShell && /\/(?:ba|z)sh$/.test(shell));
  if (!isPlain || !isKnown || !/^-l?c$/.test(flag)) return wrapped;
  return line.startsWith(NO_OP_PREFIX) ? line.slice(NO_OP_PREFIX.length) : line;
}
