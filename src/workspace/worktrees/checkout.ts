// Locates a worktree's files and its git admin directory, and parses the paths that git prints.
import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { HoldfastError, quote } from '../../protocol/errors.js';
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

export function requireFiles(record: WorktreeRecord): void {
  // An agent's first turn may begin before its worktree is marked as ready.
  if (['ready', 'preparing'].includes(String(record.value)) && isInPlace(record)) return;
  throw new HoldfastError('invalid_lifecycle', 'The worktree has been removed.');
}

/** Decodes text from `Git.fields`, which has one character per byte, as UTF-8. */
export function decodeGitText(path: string): string {
  return Buffer.from(path, 'latin1').toString();
}

/** `path` is in the form that `Git.fields` returns, here and below. */
export function pathIn(top: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${top}/`), Buffer.from(path, 'latin1')]);
}

export function existsInWorktree({ path: top }: WorktreeRecord, path: string): boolean {
  return pathExists(pathIn(top, path));
}

/** Returns `a` and `a/b` for `a/b/c`. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

export function summarizePaths(paths: string[]): string {
  const more = paths.length > 3 ? ` and ${paths.length - 3} more` : '';
  return paths.slice(0, 3).map(decodeGitText).map(quote).join(', ') + more;
}

/** Files that git keeps during an unfinished operation, which may hold stashed changes. */
const IN_PROGRESS_MARKERS = [
  'rebase-merge',
  'rebase-apply',
  'sequencer',
  'CHERRY_PICK_HEAD',
  'REVERT_HEAD',
  'MERGE_AUTOSTASH',
];

export function isMerging(gitDir: string): boolean {
  return pathExists(`${gitDir}/MERGE_HEAD`);
}

/** Whether a rebase, a cherry-pick or the like is in progress. A plain merge does not count. */
export function isMidOperation(gitDir: string): boolean {
  return IN_PROGRESS_MARKERS.some((name) => pathExists(`${gitDir}/${name}`));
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
