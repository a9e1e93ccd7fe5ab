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
import { invisibleHooksWarning, outsideSettings } from './sandboxed-settings.js';
import { hasOutside, ShipFailure, worktreeHead, type ShipJob, type ShipStep } from './ship-job.js';
import { findCheckout, requireCleanCheckout } from './user-checkout.js';

const PATHS_PER_COMMAND = 200;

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

export async function unmergedPaths({ gits }: ShipJob): Promise<string[]> {
  const lines = await gits.git.fields(['ls-files', '-z', '--unmerged']);
  return [...new Set(lines.map((line) => line.slice(line.indexOf('\t') + 1)))];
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
  const marked: string[] = [];
  for (const unmerged = await unmergedPaths(job); unmerged.length > 0;) {
    const paths = unmerged.splice(0, PATHS_PER_COMMAND).map(decodeGitText);
    const { stdout } = await git.run([
      'grep',
      '-l',
      '-z',
      '--no-textconv',
      '-E',
      '^(<{7}|>{7}) ',
      '--',
      ...paths,
    ]);
    marked.push(...new Set(stdout.toString('latin1').split('\0').slice(0, -1)));
  }
  if (marked.length > 0)
    throw new ShipFailure('conflict', 'The worktree has unresolved conflicts: FILES.', marked);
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
    : refuse(`The repository has no branch ${quote(baseBranch ?? '')}.`);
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
    await baseCommitOf(job);
    if (!record.baseBranch) updateWorktree(workspace, record.id, { baseBranch });
  }
  const checkout = action === 'merge' && (await findCheckout(job));
  if (checkout) await requireCleanCheckout(job, checkout);
  return found;
};
