// The steps that put a worktree on its branch after a merge: back where it was, and after a squash, on
// to the squash. Files that a hook or a person has edited meanwhile keep those edits.
import { checkpointForRecovery, useSnapshotJob } from '../review/checkpoints.js';
import { removeFiles, restoreFiles } from '../review/restore.js';
import { ReviewStore } from '../review/review-store.js';
import { takeSnapshot } from '../review/snapshot.js';
import { summarizePaths } from '../worktrees/checkout.js';
import { LONG_TIMEOUT_MS } from '../worktrees/git-process.js';
import { updateWorktree } from '../worktrees/worktree-rows.js';
import { unlockWorktree } from './commit.js';
import { unmergedStages } from './conflicts.js';
import { addWarning, type ShipJob, type ShipStep } from './ship-job.js';

const NAMES = ['-z', '--name-only', '--no-renames', '--no-ext-diff', '--ignore-submodules=all'];

type Step = 'returning' | 'following';

/** Returns the tracked files that are not as git left them. */
async function editedFiles(job: ShipJob): Promise<string[]> {
  const unmerged = await unmergedStages(job);
  return (await job.gits.git.fields(['diff', ...NAMES])).filter((path) => !unmerged.has(path));
}

/** Records the edits once, since after a crash they can't be told from a half-done checkout. */
async function keepEdits(job: ShipJob, step: Step, find: () => Promise<string[]>): Promise<void> {
  const { workspace, record, shipment } = job;
  const paths = shipment.edits?.[step] ? undefined : await find();
  const manifestId = await useSnapshotJob(workspace, record, checkpointForRecovery).catch(
    (error: unknown) => {
      if (paths?.length) throw error;
      workspace.host.log.warn(
        { err: error, worktreeId: record.id },
        'could not checkpoint a worktree after a merge',
      );
      return undefined;
    },
  );
  if (paths) job.save({ edits: { ...shipment.edits, [step]: { paths, manifestId } } });
}

async function restoreEdits(job: ShipJob, step: Step): Promise<void> {
  const { paths = [], manifestId } = job.shipment.edits?.[step] ?? {};
  if (paths.length === 0 || !manifestId) return;
  await useSnapshotJob(job.workspace, job.record, async (snapshotJob) => {
    const edited = snapshotJob.store.readManifest(manifestId);
    const { manifest: current } = await takeSnapshot(snapshotJob);
    const target = new Map(current);
    for (const path of paths) {
      const entry = edited.get(path);
      if (entry) target.set(path, entry);
      else target.delete(path);
    }
    await restoreFiles(snapshotJob, current, target, Date.now());
  });
  addWarning(
    job,
    `${summarizePaths(paths)} changed in the worktree during the merge, perhaps by a hook. That is uncommitted there, and was not merged.`,
  );
}

async function checkOutBranch(job: ShipJob, commit: string): Promise<void> {
  if (job.resumed) await unlockWorktree(job);
  await job.gits.confined.text(
    [
      'checkout',
      '--quiet',
      '--force',
      '--no-recurse-submodules',
      '-B',
      job.shipment.branch ?? '',
      commit,
      '--',
    ],
    { timeoutMs: LONG_TIMEOUT_MS },
  );
}

export const returnToBranch: ShipStep = async (job) => {
  const { git, confined } = job.gits;
  const { changesWorktree, isTorn, head = '', base = '' } = job.shipment;
  if (!changesWorktree) return;
  await keepEdits(job, 'returning', async () => (isTorn ? [] : editedFiles(job)));
  await checkOutBranch(job, head);
  // A git that was killed may have written files that its index does not list.
  const theirs = new Set(
    await git.fields(['diff-tree', '-r', ...NAMES, '--diff-filter=A', head, base, '--']),
  );
  const untracked =
    theirs.size > 0 ? await git.fields(['ls-files', '-z', '--others', '--exclude-standard']) : [];
  await removeFiles(
    confined,
    untracked.filter((path) => theirs.has(path)),
  );
  await restoreEdits(job, 'returning');
};

/**
 * git does not know what a squash was made of. A branch that stayed where it was would be merged from
 * its old start again, which misses a later change that takes some of the squashed work back.
 */
export const followSquash: ShipStep = async (job) => {
  const { workspace, record, gits, shipment } = job;
  const { squash, changesWorktree, baseBranch, head = '', base = '', result = '' } = shipment;
  if (!squash || !changesWorktree) return;
  await keepEdits(job, 'following', async () => {
    const edited = await editedFiles(job);
    const incoming = new Set(
      await gits.git.fields(['diff-tree', '-r', ...NAMES, head, result, '--']),
    );
    // The earlier edits were made on top of the squash. Any other would hide the base branch's changes.
    for (const path of shipment.edits?.returning?.paths ?? []) incoming.delete(path);
    const isMoved = (await gits.git.resolveCommit('HEAD')) !== head;
    if (isMoved || edited.some((path) => incoming.has(path)))
      throw new Error('The worktree changed during the merge.');
    return edited;
  });
  await checkOutBranch(job, result);
  await restoreEdits(job, 'following');
  const merged = record.merged && { head: result, commit: result, shared: base };
  updateWorktree(workspace, record.id, {
    baseCommit: result,
    merged: shipment.upToDate ? undefined : merged,
  });
  new ReviewStore(workspace, record).addNote(
    `The user squashed this worktree's work into ${baseBranch}, and your branch now starts from there. Files may have changed, so read them again before you rely on them.`,
  );
};
