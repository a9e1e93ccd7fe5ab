// Finds the checkout that has a shipment's base branch, and checks that a merge would lose nothing there.
import { existsSync } from 'node:fs';
import { quote } from '../../protocol/errors.js';
import { guardedGitPaths } from '../../sandbox/guarded-git-paths.js';
import { realPath } from '../../system/paths.js';
import type { ShipmentRecord } from '../records.js';
import { statOf } from '../review/scan.js';
import { isMerging, isMidOperation, parentsOf, pathIn } from '../worktrees/checkout.js';
import { repositoryAt, repositoryOf } from '../worktrees/find-repository.js';
import { Git } from '../worktrees/git.js';
import { withPrivateConfig } from '../worktrees/settings/private-config.js';
import { sandboxOf } from '../worktrees/worktree-git.js';
import { existingWorktrees } from '../worktrees/worktree-rows.js';
import { ShipFailure, type ShipJob } from './ship-job.js';

export type Checkout = NonNullable<ShipmentRecord['landing']>;

/** Runs git on the repository alone, with no hooks, and in a sandbox if the agent has one. */
export function useRepository<T>(
  { workspace, record: { commonDir }, profile }: ShipJob,
  work: (git: Git) => Promise<T>,
): Promise<T> {
  return Git.use(
    workspace,
    { commonDir, gitDir: commonDir, profile, readOnly: guardedGitPaths(commonDir) },
    work,
  );
}

/** The same, on a checkout's files and with the trusted filters. */
export function useCheckout<T>(
  job: ShipJob,
  { top, gitDir }: Checkout,
  work: (git: Git) => Promise<T>,
): Promise<T> {
  const {
    workspace,
    record: { commonDir },
    profile,
    gits,
    shipment,
  } = job;
  const location = {
    commonDir,
    gitDir,
    files: top,
    profile,
    readOnly: guardedGitPaths(commonDir),
    callerEnv: gits.git.location.callerEnv,
  };
  return Git.use(workspace, location, (git) =>
    work(withPrivateConfig(git, gits.allowed, shipment.baseBranch)),
  );
}

/** Returns `undefined` if the branch is not checked out. */
export async function findCheckout(job: ShipJob): Promise<Checkout | undefined> {
  const {
    workspace,
    record,
    profile,
    shipment: { baseBranch },
  } = job;
  const listing = await Git.use(
    workspace,
    { commonDir: record.commonDir, gitDir: record.commonDir },
    (git) => git.text(['worktree', 'list', '--porcelain']),
  );
  const entry = listing
    .split('\n\n')
    .find((each) => each.split('\n').includes(`branch refs/heads/${baseBranch}`));
  const listed = entry && /^worktree (.*)/.exec(entry)?.[1];
  if (!listed) return undefined;
  const source = record.source ?? (await repositoryOf(workspace));
  // git lists the main checkout of a submodule, or of a separate git directory, by that directory.
  const top = realPath(listed) === source.gitDir ? source.top : realPath(listed);
  // A sandboxed agent can make git list any directory as a checkout, and controls its own.
  const isAgents = existingWorktrees(workspace).some(
    (each) => each.path === top && sandboxOf(workspace, each),
  );
  if (top === source.top && !isAgents) return { top, gitDir: source.gitDir };
  const found =
    !profile && !isAgents && existsSync(top) ? await repositoryAt(workspace, top) : undefined;
  if (found?.commonDir === record.commonDir) return { top, gitDir: found.gitDir };
  throw new ShipFailure(
    'refused',
    `${baseBranch} is checked out at ${quote(top)}, which Holdfast can't safely change. Merge it there with git.`,
  );
}

/** Returns the untracked or ignored files that going from one commit to the other would overwrite. */
export async function untrackedInTheWay(
  git: Git,
  top: string,
  from: string,
  to: string,
): Promise<string[]> {
  const changes = await git.fields([
    'diff-tree',
    '-r',
    '-z',
    '--name-status',
    '--no-renames',
    from,
    to,
    '--',
  ]);
  const pathsWith = (letter: string): string[] =>
    changes.filter((_, at) => at % 2 === 1 && changes[at - 1] === letter);
  const [added, deleted] = [pathsWith('A'), new Set(pathsWith('D'))];
  const found: string[] = [];
  for (const path of new Set([...added, ...added.flatMap(parentsOf)])) {
    const isReplaced = deleted.has(path) || parentsOf(path).some((each) => deleted.has(each));
    const stats = isReplaced ? undefined : await statOf(pathIn(top, path));
    if (stats && !stats.isDirectory()) found.push(path);
  }
  return found;
}

/** With `result`, also checks the files that the merge would add. */
export async function requireCleanCheckout(
  job: ShipJob,
  checkout: Checkout,
  result?: string,
): Promise<void> {
  const { top, gitDir } = checkout;
  const { base = '' } = job.shipment;
  if (isMerging(gitDir) || isMidOperation(gitDir))
    throw new ShipFailure(
      'dirty_checkout',
      `A merge or a similar git operation is in progress in ${top}. Finish or abort it first.`,
    );
  await useCheckout(job, checkout, async (git) => {
    const status = await git.fields([
      'status',
      '--porcelain',
      '-z',
      '--no-renames',
      '--untracked-files=no',
      '--ignore-submodules=all',
    ]);
    if (status.length > 0)
      throw new ShipFailure(
        'dirty_checkout',
        `Your checkout has uncommitted changes: FILES. Commit or stash them in ${top} first.`,
        status.map((line) => line.slice(3)),
      );
    const inTheWay = result ? await untrackedInTheWay(git, top, base, result) : [];
    if (inTheWay.length > 0)
      throw new ShipFailure(
        'dirty_checkout',
        `The merge would overwrite untracked files in your checkout: FILES. Move them out of ${top} first.`,
        inTheWay,
      );
  });
}
