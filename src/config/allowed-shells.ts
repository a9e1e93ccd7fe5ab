// Enforces `sessions.shells`: the shells that a session may start.
import { basename, dirname, join, resolve } from 'node:path';
import { HoldfastError, quote } from '../protocol/errors.js';
import { findProgram } from '../system/find-program.js';
import { realPath } from '../system/paths.js';

/**
 * Returns the path of the allowed shell that `requested` names, or of the first allowed shell.
 * `searchPath` must be the supervisor's PATH, never the caller's.
 */
export function resolveAllowedShell(
  requested: string | undefined,
  shells: string[],
  searchPath = '',
): string {
  // A shell's behaviour depends on the name that it is run under, so only the directory is
  // resolved.
  const locationOf = (file: string): string => join(realPath(dirname(file)), basename(file));
  const isRequested = (file: string): boolean =>
    requested === undefined ||
    (requested.includes('/')
      ? locationOf(resolve('/', requested)) === locationOf(file)
      : requested === basename(file));
  const found = shells
    .flatMap((shell) => findProgram(shell, searchPath, '/') ?? [])
    .find(isRequested);
  if (found) return found;
  throw new HoldfastError(
    'forbidden',
    `The shell ${quote(requested ?? 'bash')} is not allowed, or not installed. Those allowed are ${shells.join(', ')}.`,
  );
}
