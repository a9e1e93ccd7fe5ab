// The steps of a shipment that make a merge commit. That happens in the worktree, where the project's
// hooks find their tools. For a merge into the base branch, HEAD is detached at that branch meanwhile.
import { existsSync } from 'node:fs';
import { ReviewStore } from '../review/review-store.js';
import { adminDirectory } from '../worktrees/checkout.js';
import { booleanOf } from '../worktrees/settings/config.js';
import { updateWorktree } from '../worktrees/worktree-rows.js';
import { listUncommitted, signHead, unlockWorktree, verifyOption } from './commit.js';
import { unmergedStages } from './conflicts.js';
import { failureOf, FIND_HOOKS, runInTerminal, wasKilled } from './git-terminal.js';
import { ShipFailure, worktreeHead, type ShipJob, type ShipStep } from './ship-job.js';
import { untrackedInTheWay } from './user-checkout.js';

/** Only the hooks that make a commit run here. `post-merge` runs in the user's checkout, later. */
const DETACH = `${FIND_HOOKS}
chosen=$(git rev-parse --absolute-git-dir)/holdfast-hooks
rm -rf "$chosen"; mkdir "$chosen"
for name in pre-merge-commit pre-commit prepare-commit-msg commit-msg post-commit; do
  [ -x "$hooks/$name" ] || continue
  printf '#!/bin/sh\\nexec "$SHIP_HOOKS/%s" "$@"\\n' $name >"$chosen/$name"; chmod +x "$chosen/$name"
done
export SHIP_HOOKS="$hooks"
git() { command git -c core.hooksPath="$chosen" "$@"; }`;

const COMMIT_SQUASH =
  'git diff --cached --quiet --no-ext-diff || git commit $SHIP_OPTIONS -m "$SHIP_MESSAGE"';

const SCRIPTS = {
  merge: `${DETACH}
git checkout --quiet --detach "$SHIP_BASE"
git merge --no-autostash --no-edit $SHIP_OPTIONS -m "$SHIP_MESSAGE" "$SHIP_HEAD"`,
  squash: `${DETACH}
git checkout --quiet --detach "$SHIP_BASE"
git merge --no-autostash --squash --ff "$SHIP_HEAD"
${COMMIT_SQUASH}`,
  // The files are already as they should be.
  squashInPlace: `${DETACH}
git checkout --quiet --detach
git reset --quiet --soft "$SHIP_BASE"
${COMMIT_SQUASH}`,
  update: `${FIND_HOOKS}
git -c core.hooksPath="$hooks" merge --no-autostash --ff --no-edit $SHIP_OPTIONS -m "$SHIP_MESSAGE" "$SHIP_BASE"`,
};

/** Whether the base branch has the worktree's commit, or a squash of it. */
export async function isMerged(
  { git }: Pick<ShipJob['gits'], 'git'>,
  { merged }: ShipJob['record'],
  head: string,
  base: string,
): Promise<boolean> {
  const has = async (commit: string): Promise<boolean> =>
    (await git.mergeBase(commit, base)) === commit;
  return (await has(head)) || (merged?.head === head && has(merged.commit));
}

async function requireNothingToLose(job: ShipJob, head: string, base: string): Promise<void> {
  const { paths: changed } = await listUncommitted(job);
  if (changed.length > 0)
    throw new ShipFailure(
      'refused',
      'Files changed during the commit, perhaps by a hook: FILES. Try again.',
      changed,
    );
  const ignored = await untrackedInTheWay(job.gits.git, job.record.path, head, base);
  if (ignored.length > 0)
    throw new ShipFailure(
      'refused',
      `${job.shipment.baseBranch} has files that would overwrite ignored ones in the worktree: FILES. Move those first.`,
      ignored,
    );
}

export const merge: ShipStep = async (job) => {
  const { gits, record, shipment } = job;
  const { action, squash, branch, baseBranch, head = '', base = '' } = shipment;
  const isAhead = await gits.git.isAncestor(base, head);
  if (action === 'update' ? isAhead : await isMerged(gits, record, head, base))
    return { upToDate: true, result: action === 'update' ? head : base };
  if (!shipment.changesWorktree) await requireNothingToLose(job, head, base);
  if (action === 'merge' && isAhead && !squash && booleanOf(gits.current, 'merge.ff') !== false)
    return { result: head };
  job.save({ changesWorktree: true });
  const kind =
    action === 'update' ? 'update' : !squash ? 'merge' : isAhead ? 'squashInPlace' : 'squash';
  const message =
    action === 'update'
      ? `Merge branch '${baseBranch}' into ${branch}`
      : squash
        ? shipment.message
        : `Merge branch '${branch}'`;
  const variables = { HEAD: head, BASE: base, MESSAGE: message, OPTIONS: verifyOption(job) };
  const script = {
    name: 'merge',
    label: squash ? 'git merge --squash' : 'git merge',
    source: SCRIPTS[kind],
    variables,
  };
  const end = await runInTerminal(job, script);
  if (end.exitCode === 0) return;
  if (wasKilled(end)) {
    if (existsSync(`${adminDirectory(record)}/index.lock`)) job.save({ isTorn: true });
    await unlockWorktree(job);
  }
  const conflicts = [...(await unmergedStages(job)).keys()];
  if (conflicts.length === 0) throw failureOf(script, end);
  job.save({ sessionId: undefined, output: undefined });
  throw new ShipFailure(
    'conflict',
    `The work conflicts with ${baseBranch} in FILES. Nothing was merged.`,
    conflicts,
  );
};

export const signMerge: ShipStep = async (job) => {
  const { workspace, record, shipment } = job;
  const { action, signsOutside, changesWorktree, base, baseBranch } = shipment;
  if (!changesWorktree) return;
  if (signsOutside && (await worktreeHead(job)) !== base) await signHead(job, 'sign-merge');
  const result = await worktreeHead(job);
  if (action === 'merge') return { result, upToDate: result === base || undefined };
  // A worktree with no work of its own is now as if it had been created from there.
  if (result === base) updateWorktree(workspace, record.id, { baseCommit: result });
  new ReviewStore(workspace, record).addNote(
    `The user committed this worktree's work, and merged ${baseBranch} into it. Files may have changed, so read them again before you rely on them.`,
  );
  return { result };
};
