// Locates a worktree's files and its git admin directory, and parses the paths that git prints.
import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { realPath } from '../../system/paths.js';
import type { WorktreeRecord } from '../records.js';
import { pathExists } from '../path-exists.js';

/** Inspecting a submodule would run git with the submodule's untrusted settings. */
export const NO_SUBMODULES = '--ignore-submodules=dirty';

/** git's metadata directory for the worktree, which is named after the worktree's directory. */
export function adminDirectory({ commonDir, path }: WorktreeRecord): string {
  return `${commonDir}/worktrees/${basename(path)}`;
}

/** Whether the worktree's directory exists, with no symbolic link in its path. */
export function isInPlace({ path }: WorktreeRecord): boolean {
  return existsSync(path) && realPath(path) === path;
}

/** Decodes text from `Git.fields`, which has one character per byte, as UTF-8. */
export function decodeGitText(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}

/** `path` is in the form that `Git.fields` returns. */
export function existsInWorktree({ path: top }: WorktreeRecord, path: string): boolean {
  return pathExists(Buffer.concat([Buffer.from(`${top}/`), Buffer.from(path, 'latin1')]));
}

/** Returns the paths of the lines of `git ls-files -v --stage` that match the pattern. */
export function indexPaths(lines: string[], pattern: RegExp): string[] {
  return lines.flatMap((line) => (pattern.test(line) ? line.slice(line.indexOf('\t') + 1) : []));
}

/**
 * Returns the files whose changes git ignores: those marked assume-unchanged, or skip-worktree yet
 * present.
 */
export function assumedUnchangedPaths(record: WorktreeRecord, lines: string[]): string[] {
  // A sparse checkout skips whole directories, so one check per directory covers all of its files.
  const directories = new Map([['.', true]]);
  const isPresent = (path: string): boolean => {
    const directory = dirname(path);
    if (!directories.has(directory)) directories.set(directory, isPresent(directory));
    return directories.get(directory) === true && existsInWorktree(record, path);
  };
  return [...indexPaths(lines, /^h/), ...indexPaths(lines, /^[sS]/).filter(isPresent)];
}
