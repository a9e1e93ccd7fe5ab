// Finds out what is on disk in a worktree, and which of an index's files have been touched.
import type { BigIntStats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { codeOf } from '../../protocol/errors.js';
import type { WorktreeRecord } from '../records.js';
import { parentsOf, pathIn } from '../worktrees/checkout.js';
import { GitFailed, type Git } from '../worktrees/git.js';

/** Returns `undefined` if there is nothing at the path. */
export function statOf(path: string | Buffer): Promise<BigIntStats | undefined> {
  return lstat(path, { bigint: true }).catch((error: unknown) => {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(codeOf(error) ?? '')) return undefined;
    throw error;
  });
}

/** Returns each file's `MODE OID`, except for those that a sparse checkout leaves out. */
export async function listIndex(git: Git): Promise<Map<string, string>> {
  const lines = await git.fields(['ls-files', '-z', '-t', '--stage']);
  return new Map(
    lines
      .filter((line) => !line.startsWith('S'))
      .map((line) => [line.slice(line.indexOf('\t') + 1), line.split(' ', 3).slice(1).join(' ')]),
  );
}

/** Leaves out the paths that lead through a symbolic link. */
export async function withRealParents(top: string, paths: string[]): Promise<string[]> {
  const isDirectory = new Map<string, boolean>();
  for (const parent of new Set(paths.flatMap(parentsOf)))
    isDirectory.set(parent, Boolean((await statOf(pathIn(top, parent)))?.isDirectory()));
  return paths.filter((path) => parentsOf(path).every((parent) => isDirectory.get(parent)));
}

/** Lists the base index's files whose times or sizes have changed, each with its `MODE OID` there. */
export async function touchedFiles(
  base: Git,
  { path: top }: WorktreeRecord,
): Promise<{ path: string; entry: string; isDeleted: boolean }[]> {
  const strictly = ['-c', 'core.trustctime=true', '-c', 'core.checkStat=default'];
  const options = ['-z', '--raw', '--no-abbrev', '--no-renames', '--ignore-submodules=all'];
  const result = await base.run([...strictly, 'diff-files', ...options]);
  if (result.outcome !== 0) throw new GitFailed(result);
  const fields = result.stdout.toString('latin1').split('\0').slice(0, -1);
  const touched = [];
  for (let at = 0; at < fields.length; at += 2) {
    // A status reads `:<old mode> <new mode> <old id> <new id> M`.
    const [mode, , id, , letter] = fields[at]?.slice(1).split(' ') ?? [];
    touched.push({ path: fields[at + 1] ?? '', entry: `${mode} ${id}`, isDeleted: letter === 'D' });
  }
  if (!result.stderr) return touched;
  // git only complains of the files whose directory has become a link that it can't follow.
  const entries = await listIndex(base);
  for (const path of await withRealParents(top, [...entries.keys()])) entries.delete(path);
  return [...touched, ...[...entries].map(([path, entry]) => ({ path, entry, isDeleted: true }))];
}
