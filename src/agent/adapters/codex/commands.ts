// Unwraps the command line from the `sh -c` that Codex runs it in.
import { parseShellLine, UNKNOWN } from '../../policy/shell-line.js';

/**
 * Codex skips the approval if its own allow rules cover every command in a line. So a hook prefixes
 * each line with this no-op, which no allow rule covers.
 */
export const NO_OP_PREFIX = ': holdfast; ';

const SYSTEM_SHELL = /^(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/bin\/(?:ba|z|da)?sh$/;

/**
 * The model can choose the shell. Any shell other than the system's or the user's stays in the
 * line, so that the policy checks it too.
 */
export function unwrapCommand(wrapped: string, userShell?: string): string {
  const { commands, opaque, hasEffects } = parseShellLine(wrapped);
  const [[shell = '', flag = '', line = '', ...rest] = [], ...others] = commands;
  const isPlain =
    !opaque && !hasEffects && rest.length + others.length === 0 && !line.includes(UNKNOWN);
  const isKnown = SYSTEM_SHELL.test(shell) || (shell === userShell && /\/(?:ba|z)sh$/.test(shell));
  if (!isPlain || !isKnown || !/^-l?c$/.test(flag)) return wrapped;
  return line.startsWith(NO_OP_PREFIX) ? line.slice(NO_OP_PREFIX.length) : line;
}
