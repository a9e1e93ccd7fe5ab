// Path helpers: containment, symlink resolution, and paths that refer to open descriptors.
import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

/** Both paths must be absolute and normalised. A directory is within itself. */
export function isWithin(path: string, directory: string): boolean {
  return directory === '/' || path === directory || path.startsWith(`${directory}/`);
}

/** The most symlinks that Linux follows in one path. */
export const MAX_LINKS = 40;

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    // The path is not a symlink, or does not exist.
    return undefined;
  }
}

/** Like `realpath`, but also resolves paths that don't exist yet and follows dangling symlinks. */
export function realPath(path: string): string {
  let links = 0;
  const follow = (given: string): string => {
    try {
      return realpathSync.native(given);
    } catch {
      // Part of the path is missing: resolve the parent, then the last component.
      if (dirname(given) === given) return given;
      const directory = follow(dirname(given));
      const candidate = join(directory, basename(given));
      const target = links < MAX_LINKS && linkTarget(candidate);
      if (!target) return candidate;
      links++;
      return follow(isAbsolute(target) ? target : `${directory}/${target}`);
    }
  };
  return follow(path);
}

/** `/a/b/c` yields `/a`, `/a/b` and `/a/b/c`. */
export function pathPrefixes(path: string): string[] {
  return path === '/' ? [] : [...pathPrefixes(dirname(path)), path];
}

/** Linux's flag to open a file as a handle only, with no side effect on a device or a pipe. */
export const O_PATH = 0o10000000;

/**
 * Returns a path that keeps referring to the file open as `fd`, whatever is renamed or relinked.
 * Only Linux has such paths. Elsewhere this returns `path`, the name that was opened.
 */
export function pathOfDescriptor(fd: number, path: string): string {
  return process.platform === 'linux' ? `/proc/self/fd/${fd}` : path;
}
