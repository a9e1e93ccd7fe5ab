// A push's last step.
import { valueOf } from '../worktrees/settings/config.js';
import { verifyOption } from './commit.js';
import { failureOf, FIND_HOOKS, runInTerminal, type GitScript } from './git-terminal.js';
import { OUTSIDE_PRELUDE, outsideRepository } from './sandboxed-settings.js';
import { hasOutside, type ShipJob, type ShipStep } from './ship-job.js';

const PUSH = `${FIND_HOOKS}
git -c core.hooksPath="$hooks" push $SHIP_OPTIONS -- "$SHIP_REMOTE" "$SHIP_REF:$SHIP_REF"`;

/** Gives the hook what git would, taking the remote's commit from the last push or fetch. */
const RUN_HOOK = `${FIND_HOOKS}
[ -x "$hooks/pre-push" ] || exit 0
echo "$SHIP_REF $SHIP_HEAD $SHIP_REF $SHIP_KNOWN" | "$hooks/pre-push" "$SHIP_REMOTE" "$(git remote get-url --push -- "$SHIP_REMOTE")"`;

const PUSH_OUTSIDE = `${OUTSIDE_PRELUDE}
git push --no-verify -- "$SHIP_REMOTE" "$SHIP_HEAD:$SHIP_REF"`;

async function run(job: ShipJob, script: GitScript): Promise<void> {
  const end = await runInTerminal(job, script);
  if (end.exitCode !== 0) throw failureOf(script, end);
}

export const push: ShipStep = async (job) => {
  const {
    gits,
    profile,
    shipment: { remote, branch, head = '', noVerify },
  } = job;
  const [label, variables] = [
    'git push',
    { REMOTE: remote, REF: `refs/heads/${branch}`, HEAD: head },
  ];
  if (!hasOutside(job)) {
    // A sandbox can't write the repository's config.
    const OPTIONS = `${verifyOption(job)} ${profile ? '' : '--set-upstream'}`;
    return run(job, { name: 'push', label, source: PUSH, variables: { ...variables, OPTIONS } });
  }
  const tracking = `refs/remotes/${remote}/${branch}`;
  const KNOWN = (await gits.git.resolveCommit(tracking)) ?? '0'.repeat(head.length);
  if (!noVerify)
    await run(job, {
      name: 'pre-push',
      label: 'The pre-push hook',
      source: RUN_HOOK,
      variables: { ...variables, KNOWN },
    });
  await run(job, {
    name: 'push',
    label,
    source: PUSH_OUTSIDE,
    variables,
    outside: outsideRepository(job, 'push', 'pushing'),
  });
  // Cleanup counts a commit as saved once a remote-tracking branch has it.
  if (valueOf(gits.current, `remote.${remote}.fetch`))
    await gits.confined.text(['update-ref', '-m', 'update by push', tracking, head]);
};
