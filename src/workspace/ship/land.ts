// A merge's last step: fast-forwards the base branch, and the user's checkout of it, to the merge's
// commit. If git is killed in the middle of that, this completes it.
import { existsSync } from 'node:fs';
import type { TerminalEnd } from '../host.js';
import { LONG_TIMEOUT_MS } from '../worktrees/git-process.js';
import { GitFailed } from '../worktrees/git.js';
import { removeStaleLocks } from '../worktrees/stale-locks.js';
import { updateWorktree } from '../worktrees/worktree-rows.js';
import { baseCommitOf } from './check.js';
import { failureOf, FATAL_EXIT_CODE, runInTerminal, wasKilled } from './git-terminal.js';
import { repairCheckout } from './repair-checkout.js';
import { addWarning, ShipFailure, type ShipJob, type ShipStep } from './ship-job.js';
import {
  findCheckout,
  requireCleanCheckout,
  useCheckout,
  useRepository,
  type Checkout,
} from './user-checkout.js';

const FAST_FORWARD = [
  '-c',
  'submodule.recurse=false',
  'merge',
  '--ff-only',
  '--no-autostash',
  '--no-overwrite-ignore',
];

const LABEL = 'git merge --ff-only';

/** The user may have switched branches since the checkout was found. */
const SCRIPT = `[ "$(git symbolic-ref HEAD)" = "$SHIP_REF" ]
git ${FAST_FORWARD.join(' ')} "$SHIP_RESULT"`;

/** For a sandboxed agent no hook runs, since a hook could run the agent's code in the user's checkout. */
async function fastForward(job: ShipJob, checkout: Checkout): Promise<TerminalEnd> {
  const { baseBranch, result = '' } = job.shipment;
  const ref = `refs/heads/${baseBranch}`;
  if (!job.profile)
    return runInTerminal(job, {
      name: 'land',
      label: LABEL,
      source: SCRIPT,
      outside: checkout.top,
      variables: { REF: ref, RESULT: result },
    });
  return useCheckout(job, checkout, async (git) => {
    if (job.resumed) {
      await removeStaleLocks(git, checkout.gitDir, ref);
      await repairCheckout(git, checkout.top, job.shipment);
    }
    if ((await git.currentBranch()) !== baseBranch) return { exitCode: 1, output: '' };
    const ran = await git.run([...FAST_FORWARD, result], { timeoutMs: LONG_TIMEOUT_MS });
    if (ran.outcome !== 0) job.save({ output: GitFailed.causeOf(ran) });
    return { exitCode: typeof ran.outcome === 'number' ? ran.outcome : undefined, output: '' };
  });
}

async function moveBranch(job: ShipJob): Promise<void> {
  const { baseBranch = '', base = '', result = '' } = job.shipment;
  await useRepository(job, async (git) => {
    if (job.resumed)
      await git.script('rm -f -- "$1"', [`${job.record.commonDir}/refs/heads/${baseBranch}.lock`]);
    // This moves nothing, but fails if a rebase or a bisection of the branch is in progress.
    await git.text([
      'branch',
      '--force',
      '--no-track',
      '--',
      baseBranch,
      `refs/heads/${baseBranch}`,
    ]);
    await git.text([
      'update-ref',
      '-m',
      `merge ${job.shipment.branch}`,
      `refs/heads/${baseBranch}`,
      result,
      base,
    ]);
  });
}

async function advanceBase(job: ShipJob, hasLanded: () => Promise<boolean>): Promise<void> {
  const { baseBranch, base, result } = job.shipment;
  let checkout = job.shipment.landing;
  if (!checkout) {
    if (await hasLanded()) return;
    if ((await baseCommitOf(job)) !== base)
      throw new ShipFailure(
        'refused',
        `${baseBranch} moved during the merge, so nothing was merged. Try again.`,
      );
    checkout = await findCheckout(job);
    if (!checkout) return moveBranch(job);
    await requireCleanCheckout(job, checkout, result);
    job.save({ landing: checkout });
  }
  const { top, gitDir } = checkout;
  const end = await fastForward(job, checkout);
  // git's other exit codes mean that it refused before it changed anything.
  if (wasKilled(end) || end.exitCode === FATAL_EXIT_CODE)
    await useCheckout(job, checkout, async (git) => {
      if (await hasLanded()) return;
      if (wasKilled(end)) await removeStaleLocks(git, gitDir, `refs/heads/${baseBranch}`);
      await repairCheckout(git, top, job.shipment);
    });
  if (!(await hasLanded())) throw failureOf({ label: LABEL }, end);
}

export const land: ShipStep = async (job) => {
  const { workspace, record, gits, profile } = job;
  const { head = '', base = '', result = '', upToDate } = job.shipment;
  await advanceBase(job, async () => gits.git.isAncestor(result, await baseCommitOf(job)));
  if (upToDate) return { sessionId: undefined };
  const shared = (await gits.git.mergeBase(head, base)) ?? base;
  updateWorktree(workspace, record.id, { merged: { head, commit: result, shared } });
  if (profile && existsSync(`${record.commonDir}/hooks/post-merge`))
    addWarning(
      job,
      "The post-merge hook was not run, because it could run the sandboxed agent's code in your checkout.",
    );
  return { sessionId: undefined };
};
