// Finds the conflicts that are left in a worktree, so that none is committed as if it were resolved.
import { startOfOwnWork } from '../review/diff-range.js';
import { adminDirectory, isMerging, NO_SUBMODULES } from '../worktrees/checkout.js';
import { ShipFailure, type ShipJob } from './ship-job.js';

const MARKER = '^<{7} ';
const NAMES = [
  '-z',
  '--name-only',
  '--no-renames',
  '--no-ext-diff',
  '--no-textconv',
  NO_SUBMODULES,
];

/** Returns the stages that the index has for each unmerged path: 2 is ours, and 3 is theirs. */
export async function unmergedStages({ gits }: ShipJob): Promise<Map<string, string>> {
  const stages = new Map<string, string>();
  for (const line of await gits.git.fields(['ls-files', '-z', '--unmerged'])) {
    const tab = line.indexOf('\t');
    const path = line.slice(tab + 1);
    stages.set(path, `${stages.get(path) ?? ''}${line[tab - 1]}`);
  }
  return stages;
}

/** An edit resolves a conflict of lines. Any other kind leaves no sign in the file, and needs `git add`. */
async function untouchedConflicts(job: ShipJob): Promise<string[]> {
  const unmerged = [...(await unmergedStages(job))];
  if (unmerged.length === 0) return [];
  const edited = new Set(await job.gits.git.fields(['diff', ...NAMES, 'HEAD', '--']));
  return unmerged.flatMap(([path, stages]) =>
    stages.endsWith('23') && edited.has(path) ? [] : path,
  );
}

/** Returns the files that the worktree's own work has added markers to, committed or not. */
async function markedFiles({ gits: { git }, record }: ShipJob): Promise<string[]> {
  const since = (commit: string): Promise<string[]> =>
    git.fields(['diff', ...NAMES, `-G${MARKER}`, commit, '--']);
  let changed = await since(await startOfOwnWork(git, record));
  if (changed.length > 0 && isMerging(adminDirectory(record))) {
    const notTheirs = new Set(await since('MERGE_HEAD'));
    changed = changed.filter((path) => notTheirs.has(path));
  }
  if (changed.length === 0) return [];
  // The change may also have removed a marker.
  const { stdout } = await git.run(['grep', '-l', '-z', '--no-textconv', '-E', MARKER]);
  const marked = new Set(stdout.toString('latin1').split('\0'));
  return changed.filter((path) => marked.has(path));
}

export async function requireNoConflicts(job: ShipJob): Promise<void> {
  const marked = job.shipment.noVerify ? [] : await markedFiles(job);
  if (marked.length > 0)
    throw new ShipFailure(
      'conflict',
      'The worktree has conflict markers in FILES. If they are meant to be there, use --no-verify.',
      marked,
    );
  const untouched = await untouchedConflicts(job);
  if (untouched.length > 0)
    throw new ShipFailure(
      'conflict',
      'The worktree has unresolved conflicts in FILES. Resolve each with "git add" or "git rm".',
      untouched,
    );
}
