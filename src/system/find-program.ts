// Finds a program as `execvp` would.
import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';

function isRunnable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    // Whatever the reason, it can't be run.
    return false;
  }
}

/** `isSeen` leaves out what a sandbox would not see. */
export function findProgram(
  name: string,
  searchPath = '',
  cwd = '.',
  isSeen = (_path: string): boolean => true,
): string | undefined {
  const directories = name.includes('/') ? [''] : searchPath.split(':');
  return directories
    .map((directory) => resolve(cwd, directory, name))
    .find((path) => isRunnable(path) && isSeen(path));
}

export const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin';
