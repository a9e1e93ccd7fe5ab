// Where a worktree's files and git's notes on it are, and how git names those files.
import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { realPath } from '../../system/paths.js';
import type { WorktreeRecord } from '../workspace-store.js';

/** Looking into a submodule would run git with that one's settings. */
export const NO_SUBMODULES = '--ignore-submodules=dirty';

/** git names it for the worktree's directory. */
export function adminDirectory({ commonDir, path }: WorktreeRecord): string {
  return `${commonDir}/worktrees/${basename(path)}`;
}

export function isInPlace({ path }: WorktreeRecord): boolean {
  return existsSync(path) && realPath(path) === path;
}

/** Also a link that leads nowhere. */
export function pathExists(path: string | Buffer): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    // A file is where a directory on its way should be.
    return false;
  }
}

/** For a person to read. Like those below, it takes a path as `Git.fields` gives it. */
export function decodeGitText(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}

export function existsInWorktree({ path: top }: WorktreeRecord, path: string): boolean {
  return pathExists(Buffer.concat([Buffer.from(`${top}/`), Buffer.from(path, 'latin1')]));
}

/** From the lines of `git ls-files -v --stage`: the paths of those that fit. */
export function indexPaths(lines: string[], pattern: RegExp): string[] {
  return lines.flatMap((line) => (pattern.test(line) ? line.slice(line.indexOf('\t') + 1) : []));
}

/** Those that git was told to assume unchanged, or to skip, though they are there. */
export function unwatchedPaths(record: WorktreeRecord, lines: string[]): string[] {
  // A sparse checkout skips whole directories, and one look at each settles all of its files.
  const directories = new Map([['.', true]]);
  const isPresent = (path: string): boolean => {
    const directory = dirname(path);
    if (!directories.has(directory)) directories.set(directory, isPresent(directory));
    return directories.get(directory) === true && existsInWorktree(record, path);
  };
  return [...indexPaths(lines, /^h/), ...indexPaths(lines, /^[sS]/).filter(isPresent)];
}
