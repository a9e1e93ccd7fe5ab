// Chooses the interactive shell for a start that names none.
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';

/** Before 4.4 bash has no `PS0`, so the hooks can't mark a typed command or ask what a line holds. */
const OLDEST_BASH = 404;

/** bash is about 1 MiB, and twice that when it is built for two processors. */
const MAX_READ_BYTES = 8 << 20;
const MAX_REMEMBERED = 64;

const VERSION_LABEL = '@(#)Bash version ';

/** By file and time of change. */
const verdicts = new Map<string, boolean>();

/** The version is read from the file. The caller's PATH led to it, so it must not run outside its sandbox. */
function isOldBash(path: string): boolean {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const { dev, ino, ctimeMs, size } = fstatSync(fd);
    const key = `${dev}:${ino}:${ctimeMs}`;
    const known = verdicts.get(key);
    if (known !== undefined) return known;
    const bytes = Buffer.alloc(Math.min(size, MAX_READ_BYTES));
    readSync(fd, bytes, 0, bytes.length, 0);
    const at = bytes.indexOf(VERSION_LABEL);
    const label = at < 0 ? '' : bytes.toString('latin1', at, at + 32);
    const [, major, minor] = /(\d+)\.(\d+)/.exec(label) ?? [];
    const isOld = Number(major) * 100 + Number(minor) < OLDEST_BASH;
    if (verdicts.size >= MAX_REMEMBERED) verdicts.clear();
    verdicts.set(key, isOld);
    return isOld;
  } catch {
    // A program may be executable and not readable.
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** `find` returns the first program of that name on the PATH that it accepts. */
export function defaultShell(
  find: (name: string, accepts?: (path: string) => boolean) => string | undefined,
): string | undefined {
  const first = find('bash');
  if (!first || !isOldBash(first)) return first;
  return find('bash', (path) => !isOldBash(path)) ?? find('zsh') ?? first;
}
