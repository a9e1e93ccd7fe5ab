// Finds a program as `execvp` would.
import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';

function isExecutable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    // Any failure means that the file can't be executed.
    return false;
  }
}

/** `isVisible` excludes files that a sandbox would not see. */
export function findProgram(
  name: string,
  searchPath = '',
  cwd = '.',
  isVisible = (_path: string): boolean => true,
): string | undefined {
  const directories = name.includes('/') ? [''] : searchPath.split(':');
  return directories
    .map((directory) => resolve(cwd, directory, name))
    .find((path) => isExecutable(path) && isVisible(path));
}

export const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin';
