// An existence check that does not follow symbolic links.
import { lstatSync } from 'node:fs';

/** Unlike `existsSync`, returns true for a dangling link. */
export function pathExists(path: string | Buffer): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    // A parent of the path is not a directory, or can't be searched.
    return false;
  }
}
