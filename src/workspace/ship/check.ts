// A shipment's first step: refuses it, before anything changes, if it can't be done safely.
import { existsSync } from 'node:fs';
import { messageOf, quote } from '../../protocol/errors.js';
import type { ShipmentRecord } from '../records.js';
import { adminDirectory, decodeGitText, isMidOperation } from '../worktrees/checkout.js';
import { repositoryAt } from '../worktrees/find-repository.js';
import { requireIdleAgent } from '../worktrees/require-idle.js';
import { booleanOf, subsectionOf, valueOf } from '../worktrees/settings/config.js';
import { HOW_TO_TRUST, summarizeKeys } from '../worktrees/settings/trusted-git.js';
import { updateWorktree } from '../worktrees/worktree-rows.js';
import { requireNoConflicts } from './conflicts.js';
import { invisibleHooksWarning, outsideSettings } from './sandboxed-settings.js';
import { hasOutside, ShipFailure, worktreeHead, type ShipJob, type ShipStep } from './ship-job.js';
import { findCheckout, requireCleanCheckout } from './user-checkout.js';

function refuse(message: string, paths?: string[]): never {
  throw new ShipFailure('refused', message, paths);
}

/** A sandboxed agent, this one or another, can write these pointers, and git would read its config. */
async function requireOwnRepository({ workspace, record, profile }: ShipJob): Promise<void> {
  const { commonDir, path } = record;
  const found = profile
    ? undefined
    : await repositoryAt(workspace, path).catch((error: unknown) => refuse(messageOf(error)));
  const isRedirected =
    found && (found.commonDir !== commonDir || found.gitDir !== adminDirectory(record));
  if (isRedirected || existsSync(`${commonDir}/commondir`))
    refuse(
      `git is being sent to another repository than ${quote(commonDir)}, by a file named .git or commondir. An agent may have done that.`,
    );
}

async function requireCommittable(job: ShipJob): Promise<void> {
  const { git, untrusted } = job.gits;
  const filters = untrusted.filter(({ key }) => key.startsWith('filter.'));
  if (filters.length > 0)
    refuse(`The filter ${summarizeKeys(filters)} is new or has changed. ${HOW_TO_TRUST}`);
  // No diff shows these, and a commit would have only a broken link to each.
  const nested = (await git.fields(['ls-files', '-z', '--others', '--exclude-standard'])).filter(
    (path) => path.endsWith('/'),
  );
  if (nested.length > 0)
    refuse(
      'The worktree contains other git repositories: FILES. Ignore them, or remove their .git.',
      nested,
    );
  await requireNoConflicts(job);
}

function chooseRemote({ gits: { current }, record, shipment }: ShipJob, branch: string): string {
  const remotes = [
    ...new Set(
      current.flatMap(({ key }) =>
        /^remote\..*\.(?:push)?url$/s.test(key) ? decodeGitText(subsectionOf(key)) : [],
      ),
    ),
  ];
  const keys = [
    `branch.${branch}.pushremote`,
    'remote.pushdefault',
    `branch.${branch}.remote`,
    `branch.${record.baseBranch}.pushremote`,
    `branch.${record.baseBranch}.remote`,
  ];
  const usual = [
    ...keys.map((key) => valueOf(current, key)),
    'origin',
    remotes.length === 1 ? remotes[0] : undefined,
  ];
  const chosen = (shipment.remote ? [shipment.remote] : usual).find(
    (each) => each && remotes.includes(each),
  );
  if (chosen) return chosen;
  return refuse(
    remotes.length > 0
      ? `Choose one of the repository's remotes: ${remotes.join(', ')}.`
      : 'The repository has no remote. Add one with "git remote add".',
  );
}

export async function baseCommitOf({ gits, shipment: { baseBranch } }: ShipJob): Promise<string> {
  // Only a branch's own name will do, and not an expression such as `main~1`.
  const { outcome, stdout } = await gits.git.run([
    'show-ref',
    '--verify',
    '--hash',
    `refs/heads/${baseBranch}`,
  ]);
  return outcome === 0
    ? stdout.toString().trim()
    : refuse(`The repository has no local branch ${quote(baseBranch ?? '')}.`);
}

/** Refuses a merge whose result would surprise the user. */
async function requireSoundHistory(job: ShipJob, base: string): Promise<void> {
  const { git } = job.gits;
  const { baseCommit, merged } = job.record;
  const { squash, baseBranch } = job.shipment;
  const head = await worktreeHead(job);
  const hasOnly = async (commit: string, one: string, other: string): Promise<boolean> =>
    (await git.mergeBase(commit, one)) === commit &&
    (await git.mergeBase(commit, other)) !== commit;
  if (squash && (await hasOnly(baseCommit, head, base)))
    refuse(
      `The worktree began at ${baseCommit.slice(0, 8)}, which ${baseBranch} does not have, so a squash would take in other commits too. Update ${baseBranch} first, or merge without squashing.`,
    );
  // git would merge the squashed work again, and miss what has been taken back since.
  if (
    merged &&
    (await hasOnly(merged.head, head, base)) &&
    (await hasOnly(merged.commit, base, head))
  )
    refuse(
      `The worktree's branch still has commits that were squashed. Commit its work, and run "git rebase --onto ${merged.commit.slice(0, 12)} ${merged.head.slice(0, 12)}" in it.`,
    );
}

export const check: ShipStep = async (job) => {
  const {
    workspace,
    record,
    gits,
    shipment: { action, baseBranch },
  } = job;
  await requireIdleAgent(workspace, record);
  await requireOwnRepository(job);
  if (isMidOperation(adminDirectory(record)))
    refuse(
      'A rebase or a similar git operation is in progress in the worktree. Finish or abort it first.',
    );
  const branch =
    (await gits.git.currentBranch()) ??
    refuse(`The worktree is on no branch. Run "git switch -C ${record.branch}" in it.`);
  await requireCommittable(job);
  const signsOutside = hasOutside(job) && booleanOf(gits.current, 'commit.gpgsign');
  if (signsOutside) outsideSettings(job, 'signing');
  const found: Partial<ShipmentRecord> = {
    branch,
    head: await worktreeHead(job),
    signsOutside,
    warning: job.profile && invisibleHooksWarning(job),
  };
  if (action === 'push') {
    found.remote = chooseRemote(job, branch);
    if (hasOutside(job)) outsideSettings(job, 'pushing');
  } else if (action !== 'commit') {
    if (branch === baseBranch) refuse(`The worktree is on ${baseBranch} itself.`);
    await requireSoundHistory(job, await baseCommitOf(job));
    if (!record.baseBranch) updateWorktree(workspace, record.id, { baseBranch });
  }
  const checkout = action === 'merge' && (await findCheckout(job));
  if (checkout) await requireCleanCheckout(job, checkout);
  return found;
};
