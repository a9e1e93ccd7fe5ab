// Where one path lies with respect to another.
import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

/** Both are absolute and normal. A directory is within itself. */
export function isWithin(path: string, directory: string): boolean {
  return directory === '/' || path === directory || path.startsWith(`${directory}/`);
}

/** As many as Linux follows. */
export const MAX_LINKS = 40;

function targetOf(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    // It is no link, or is not there.
    return undefined;
  }
}

/** Where a file of that name is, or would be made: links are followed, also those that lead to nothing. */
export function realPath(path: string): string {
  let links = 0;
  const follow = (given: string): string => {
    try {
      return realpathSync.native(given);
    } catch {
      if (dirname(given) === given) return given;
      const directory = follow(dirname(given));
      const place = join(directory, basename(given));
      const target = links < MAX_LINKS && targetOf(place);
      if (!target) return place;
      links++;
      return follow(isAbsolute(target) ? target : `${directory}/${target}`);
    }
  };
  return follow(path);
}

/** From the outermost to the path itself, without the root. */
export function pathPrefixes(path: string): string[] {
  return path === '/' ? [] : [...pathPrefixes(dirname(path)), path];
}

/** Linux's flag that opens a file only to name it, so that a device or a pipe notices nothing. */
export const O_PATH = 0o10000000;

/**
 * A name for what is open as `fd`, which stays that file whatever is renamed or linked meanwhile.
 * Only Linux has one. Elsewhere it is `path`, by which the file was opened.
 */
export function pathOfDescriptor(fd: number, path: string): string {
  return process.platform === 'linux' ? `/proc/self/fd/${fd}` : path;
}
