// Chooses the interactive shell for a start that does not name one.
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';

/**
 * Major × 100 + minor. Before 4.4, bash has no `PS0`, so the hooks can't mark typed commands or
 * check the line.
 */
const MIN_BASH_VERSION = 404;

/** bash is about 1 MiB, and twice that when it is built for two processors. */
const MAX_READ_BYTES = 8 << 20;
const MAX_CACHED = 64;

const VERSION_LABEL = '@(#)Bash version ';

/** Cached results, by inode and change time. */
const isOldByFile = new Map<string, boolean>();

/**
 * Reads the version from the binary. It came from the caller's PATH, so it must not run outside the
 * sandbox.
 */
function isOldBash(path: string): boolean {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const { dev, ino, ctimeMs, size } = fstatSync(fd);
    const key = `${dev}:${ino}:${ctimeMs}`;
    const cached = isOldByFile.get(key);
    if (cached !== undefined) return cached;
    const bytes = Buffer.alloc(Math.min(size, MAX_READ_BYTES));
    readSync(fd, bytes, 0, bytes.length, 0);
    const at = bytes.indexOf(VERSION_LABEL);
    const label = at < 0 ? '' : bytes.toString('latin1', at, at + 32);
    const [, major, minor] = /(\d+)\.(\d+)/.exec(label) ?? [];
    const isOld = Number(major) * 100 + Number(minor) < MIN_BASH_VERSION;
    if (isOldByFile.size >= MAX_CACHED) isOldByFile.clear();
    isOldByFile.set(key, isOld);
    return isOld;
  } catch {
    // A program may be executable and not readable.
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** `find` returns the first program of that name on the PATH that passes `accepts`. */
export function defaultShell(
  find: (name: string, accepts?: (path: string) => boolean) => string | undefined,
): string | undefined {
  const first = find('bash');
  if (!first || !isOldBash(first)) return first;
  return find('bash', (path) => !isOldBash(path)) ?? find('zsh') ?? first;
}
