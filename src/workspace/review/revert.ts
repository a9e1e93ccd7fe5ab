// Carries out a revert. It is stored, with the checkpoint that undoes it, before any file changes.
// After a crash it is completed. The caller must hold the worktree's lock.
import { HoldfastError, messageOf } from '../../protocol/errors.js';
import type { WorktreeRecord } from '../records.js';
import { adminDirectory, decodeGitText, isMidOperation } from '../worktrees/checkout.js';
import { LONG_TIMEOUT_MS } from '../worktrees/git-process.js';
import { nulTerminated } from '../worktrees/git.js';
import { removeStaleLocks } from '../worktrees/stale-locks.js';
import { updateWorktree, type WorktreeRows } from '../worktrees/worktree-rows.js';
import {
  addCheckpoint,
  checkpointById,
  useSnapshotJob,
  type CheckpointContext,
  type Usable,
} from './checkpoints.js';
import { filesInTheWay, restoreFiles } from './restore.js';
import {
  ReviewStore,
  type Checkpoint,
  type Manifest,
  type RevertRecord,
  type Snapshot,
} from './review-store.js';
import { takeSnapshot, type SnapshotJob } from './snapshot.js';

const FILES_LISTED = 100;
const FILES_TOLD = 20;

type RevertContext = CheckpointContext & WorktreeRows;

/**
 * Commits normally stay. But if they brought in the base branch's work, reverting only the files
 * would make the next merge undo that work.
 */
async function mustMoveBranch(
  { gits: { git }, record }: SnapshotJob,
  now: Snapshot,
  target: Snapshot,
): Promise<boolean> {
  if (!now.head || !target.head || now.ref !== target.ref) return false;
  if (now.head === target.head) return now.mergeHead !== target.mergeHead;
  if (!(await git.resolveCommit(target.head))) return false;
  const { baseBranch, merged } = record;
  const has = async (head = '', commit = ''): Promise<boolean> =>
    (await git.mergeBase(commit, head)) === commit;
  const [shared, sharedThen] = await Promise.all(
    [now.head, target.head].map(
      (each) => baseBranch && git.mergeBase(each, `refs/heads/${baseBranch}`),
    ),
  );
  if (merged && (await has(now.head, merged.head)) && !(await has(target.head, merged.head))) {
    // Moving the branch can't take back work that is merged. Changing the files can, if that is all.
    if (shared === merged.head && (await has(target.head, merged.shared))) return false;
    throw new HoldfastError(
      'invalid_lifecycle',
      `Nothing was reverted. That work has been merged into ${baseBranch}, and going back would undo other work there too. Use "git revert" in your checkout.`,
    );
  }
  if (now.mergeHead !== target.mergeHead || shared !== sharedThen) return true;
  return Boolean(
    await git.text(['rev-list', '-n1', '--merges', `${target.head}...${now.head}`, '--']),
  );
}

/** Takes a snapshot that includes every file that a restore of `target` would replace. */
async function snapshotBeforeRestore(
  job: SnapshotJob,
  target: Manifest,
): ReturnType<typeof takeSnapshot> {
  const first = await takeSnapshot(job);
  const ignored = await filesInTheWay(job, first.manifest, target);
  if (ignored.length === 0) return first;
  const second = await takeSnapshot(job, ignored);
  return { ...second, newBytes: first.newBytes + second.newBytes };
}

function noteFor({ reason, turn }: Checkpoint, files: string[], movedBranch: boolean): string {
  const when =
    reason === 'turn_start' && turn
      ? `before turn ${turn.number} (${JSON.stringify(turn.prompt)})`
      : reason === 'revert'
        ? 'before an earlier revert'
        : 'at an earlier checkpoint';
  const more = files.length > FILES_TOLD ? `, and ${files.length - FILES_TOLD} more` : '';
  const listed = files.slice(0, FILES_TOLD).map((each) => JSON.stringify(decodeGitText(each)));
  return [
    `The user reverted this worktree's files to how they were ${when}.`,
    files.length > 0
      ? `These changed, so read them again before you rely on them: ${listed.join(', ')}${more}.`
      : 'No file had to change.',
    movedBranch
      ? 'The branch was moved to where it was then.'
      : "Commits and git's index were left as they are.",
  ].join(' ');
}

async function apply(
  context: RevertContext,
  job: SnapshotJob,
  undo: Checkpoint,
  revert: RevertRecord,
  current: Manifest,
): Promise<RevertRecord> {
  const { store, gits, record } = job;
  const target = checkpointById(store.state, revert.targetId);
  const { manifestId, head, mergeHead, unmerged, baseCommit } = target.snapshot;
  const end = (ending: Partial<RevertRecord>, note: string): RevertRecord => {
    const ended = { ...revert, ...ending };
    store.addNote(note);
    store.update(({ checkpoints }) => ({
      checkpoints: checkpoints.map((each) =>
        each.id === undo.id ? { ...each, revert: ended } : each,
      ),
    }));
    return ended;
  };
  try {
    const files = await restoreFiles(job, current, store.readManifest(manifestId), target.at);
    if (revert.movesBranch && head) {
      await gits.confined.text(['reset', '--quiet', '--mixed', head, '--'], {
        timeoutMs: LONG_TIMEOUT_MS,
      });
      if (mergeHead)
        await gits.confined.script('echo "$1" >"$2/MERGE_HEAD"', [
          mergeHead,
          adminDirectory(record),
        ]);
      if (unmerged) {
        const removals = unmerged.map((entry) =>
          entry.replace(/^[^\t]*/, `0 ${'0'.repeat(head.length)}`),
        );
        await gits.confined.text(['update-index', '-z', '--index-info'], {
          input: nulTerminated([...removals, ...unmerged]),
        });
      }
      updateWorktree(context, record.id, { baseCommit });
    }
    const result = {
      files: files.slice(0, FILES_LISTED).map(decodeGitText),
      fileCount: files.length,
    };
    return end({ result }, noteFor(target, files, revert.movesBranch));
  } catch (error) {
    return end(
      { error: messageOf(error) },
      "The user began to revert this worktree's files, and that failed midway. Check the files before you rely on them.",
    );
  }
}

/** Returns the checkpoint that undoes the revert, with the revert's outcome. */
export function revertTo(
  context: RevertContext,
  record: WorktreeRecord,
  target: Usable,
  key: RevertRecord['key'],
): Promise<Checkpoint> {
  if (isMidOperation(adminDirectory(record)))
    throw new HoldfastError(
      'invalid_lifecycle',
      'A rebase or a similar git operation is in progress in the worktree. Finish or abort it first.',
    );
  return useSnapshotJob(context, record, async (job) => {
    const wanted = job.store.readManifest(target.snapshot.manifestId);
    const { snapshot, manifest, newBytes } = await snapshotBeforeRestore(job, wanted);
    const revert = {
      targetId: target.id,
      key,
      movesBranch: await mustMoveBranch(job, snapshot, target.snapshot),
    };
    const undo = addCheckpoint(job.store, { reason: 'revert', snapshot, revert }, newBytes);
    return { ...undo, revert: await apply(context, job, undo, revert, manifest) };
  });
}

/** Completes a revert that a crash interrupted, if there is one. */
export async function finishRevert(context: RevertContext, record: WorktreeRecord): Promise<void> {
  const { state } = new ReviewStore(context, record);
  const undo = state.checkpoints.findLast(({ revert }) => revert);
  const { revert } = undo ?? {};
  if (!undo || !revert || revert.result || revert.error) return;
  await useSnapshotJob(context, record, async (job) => {
    const { store, gits } = job;
    const wanted = store.readManifest(checkpointById(state, revert.targetId).snapshot.manifestId);
    // The user may have edited files since the crash.
    const { snapshot, manifest, newBytes } = await snapshotBeforeRestore(job, wanted);
    addCheckpoint(store, { reason: 'recovery', snapshot }, newBytes);
    if (revert.movesBranch)
      await removeStaleLocks(gits.confined, adminDirectory(record), snapshot.ref);
    await apply(context, job, undo, revert, manifest);
  });
}
