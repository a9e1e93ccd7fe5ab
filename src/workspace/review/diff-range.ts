// Works out the two sides of a `worktree.diff`: a commit or a checkpoint, and a later checkpoint or
// the files as they are now.
import { mkdirSync } from 'node:fs';
import type { Parsed } from '../../protocol/methods.js';
import type { WorktreeRecord } from '../records.js';
import { nulTerminated, type Git } from '../worktrees/git.js';
import { withStoredObjects } from './base-index.js';
import { checkpointAfter, checkpointBefore, checkpointById, type Usable } from './checkpoints.js';
import type { ReviewStore } from './review-store.js';

export type RangeParams = Pick<Parsed<'worktree.diff'>, 'turnId' | 'since'>;

export interface DiffRange {
  /** Can read the objects of both sides. */
  git: Git;
  /** The id of a commit or a tree. */
  from: string;
  /** If set, this git's index is the new side. */
  to?: Git;
  baseCommit: string;
}

export function needsCheckpoints({ turnId, since }: RangeParams): boolean {
  return turnId !== undefined || typeof since === 'number';
}

/** The commit after which the work is the worktree's own, and is not yet in the base branch. */
export async function startOfOwnWork(
  git: Git,
  { baseCommit, baseBranch }: WorktreeRecord,
): Promise<string> {
  const shared = baseBranch && (await git.mergeBase('HEAD', `refs/heads/${baseBranch}`));
  const isLater =
    shared && shared !== baseCommit && (await git.mergeBase(baseCommit, shared)) === baseCommit;
  return isLater ? shared : baseCommit;
}

/** Returns a git whose index has the checkpoint's files. */
async function loadCheckpoint(
  git: Git,
  store: ReviewStore,
  { id, snapshot }: Usable,
): Promise<Git> {
  const index = `${git.scratch.pathForGit}/checkpoint-${id}`;
  await git.script('cp -p -- "$1" "$2"', [`${git.store}/index`, index]);
  const loaded = git.with({ env: { GIT_INDEX_FILE: index } });
  const removal = `0 ${'0'.repeat(snapshot.baseCommit.length)}`;
  // Removals come first, since a directory may have replaced a file.
  const entries = [...store.readManifest(snapshot.manifestId)].sort(
    ([, a], [, b]) => Number(!b.clean) - Number(!a.clean),
  );
  const input = nulTerminated(entries.map(([path, { clean = removal }]) => `${clean}\t${path}`));
  await loaded.text(['update-index', '-z', '--index-info'], { input });
  return loaded;
}

export async function resolveRange(
  git: Git,
  record: WorktreeRecord,
  store: ReviewStore,
  { turnId, since }: RangeParams,
): Promise<DiffRange> {
  if (!needsCheckpoints({ turnId, since })) {
    const from = since
      ? ((await git.resolveCommit('HEAD')) ?? record.baseCommit)
      : await startOfOwnWork(git, record);
    return { git, from, baseCommit: from };
  }
  const { state } = store;
  const start =
    typeof since === 'number' ? checkpointById(state, since) : checkpointBefore(state, turnId);
  const end = turnId === undefined ? undefined : checkpointAfter(state, start);
  // The trees are written to the temporary directory, so a diff changes neither store nor repository.
  mkdirSync(`${git.scratch.pathOnHost}/trees`);
  const reader = withStoredObjects(git, `${git.scratch.pathForGit}/trees`);
  const from = await (
    await loadCheckpoint(reader, store, start)
  ).text(['write-tree', '--missing-ok']);
  const to = end && (await loadCheckpoint(reader, store, end));
  return { git: reader, from, to, baseCommit: start.snapshot.head ?? record.baseCommit };
}
