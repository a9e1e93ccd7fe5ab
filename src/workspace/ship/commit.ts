// The steps of a shipment that commit the worktree's files, and sign a commit outside the sandbox.
import { readFileSync } from 'node:fs';
import {
  adminDirectory,
  decodeGitText,
  isMerging,
  NO_SUBMODULES,
  summarizePaths,
} from '../worktrees/checkout.js';
import { removeStaleLocks } from '../worktrees/stale-locks.js';
import { baseCommitOf } from './check.js';
import { failureOf, FIND_HOOKS, runInTerminal, wasKilled } from './git-terminal.js';
import { OUTSIDE_PRELUDE, outsideRepository } from './sandboxed-settings.js';
import { addWarning, worktreeHead, type ShipJob, type ShipStep } from './ship-job.js';

/** What is staged may only undo what is changed, and there is then nothing to commit. */
const COMMIT = `${FIND_HOOKS}
printf %s "$SHIP_PATHS" | git add --all --pathspec-from-file=-
[ -e "$(git rev-parse --git-path MERGE_HEAD)" ] || ! git diff --cached --quiet --no-ext-diff || exit 0
git -c core.hooksPath="$hooks" commit $SHIP_OPTIONS -m "$SHIP_MESSAGE"`;

const SIGN = `${OUTSIDE_PRELUDE}
parents=$(git rev-parse "$SHIP_COMMIT^@" | sed 's/^/-p /')
git cat-file commit "$SHIP_COMMIT" | sed '1,/^$/d' >message
signed=$(git commit-tree -S $parents -F message "$SHIP_COMMIT^{tree}")
git cat-file commit "$signed" >signed`;

export function verifyOption({ shipment }: ShipJob): string {
  return shipment.noVerify ? '--no-verify' : '';
}

/**
 * A merge changes which commit a submodule should be at, but not its checkout. So a submodule that
 * is at another commit counts as work only once that has been staged.
 */
export async function listUncommitted({
  gits,
}: ShipJob): Promise<{ paths: string[]; movedSubmodules: string[] }> {
  const options = [
    '--porcelain=v2',
    '-z',
    '--no-renames',
    '--untracked-files=normal',
    NO_SUBMODULES,
  ];
  const [paths, movedSubmodules]: [string[], string[]] = [[], []];
  for (const line of await gits.git.fields(['status', ...options])) {
    // The path follows this many fields, by the kind of entry.
    const skipped = { '1': 8, u: 10, '?': 1 }[line.charAt(0)];
    const path = line.split(' ').slice(skipped).join(' ');
    // `SC` is a submodule at another commit. A dot for its staged state means that nothing is staged.
    const [, staged] = /^1 (.)M SC/.exec(line) ?? [];
    if (staged) movedSubmodules.push(path);
    if (skipped && staged !== '.') paths.push(path);
  }
  return { paths, movedSubmodules };
}

export function unlockWorktree({ gits, record, shipment }: ShipJob): Promise<void> {
  return removeStaleLocks(gits.confined, adminDirectory(record), `refs/heads/${shipment.branch}`);
}

export const commit: ShipStep = async (job) => {
  const { record, shipment } = job;
  const { paths, movedSubmodules } = await listUncommitted(job);
  if (movedSubmodules.length > 0)
    addWarning(
      job,
      `The submodule ${summarizePaths(movedSubmodules)} is checked out at another commit, which was left out. In the worktree, "git submodule update" drops that, and "git add" includes it.`,
    );
  const isNeeded =
    shipment.terminals.commit ??
    (job.resumed || isMerging(adminDirectory(record)) || paths.length > 0);
  if (!isNeeded) {
    if (shipment.hasMessage && !shipment.squash && shipment.action !== 'commit')
      addWarning(job, 'Everything was committed already, so the message was not used.');
    return;
  }
  const excluded = movedSubmodules.map((path) =>
    JSON.stringify(`:(exclude,literal)${decodeGitText(path)}`),
  );
  const script = {
    name: 'commit',
    label: 'git commit',
    source: COMMIT,
    variables: {
      MESSAGE: shipment.message,
      OPTIONS: verifyOption(job),
      PATHS: ['.', ...excluded].join('\n'),
    },
  };
  const end = await runInTerminal(job, script);
  if (end.exitCode === 0) return;
  if (wasKilled(end)) await unlockWorktree(job);
  await uncommitIfUnsigned(job);
  throw failureOf(script, end);
};

/** Otherwise the next attempt would find nothing to commit, and ship the commit unsigned. */
async function uncommitIfUnsigned(job: ShipJob): Promise<void> {
  const {
    gits: { git, confined },
    record,
    shipment: { signsOutside, head = '' },
  } = job;
  if (!signsOutside || (await worktreeHead(job)) === head) return;
  const merged = await git.resolveCommit('HEAD^2');
  await confined.text(['reset', '--quiet', '--soft', head, '--']);
  if (merged) await confined.script('echo "$1" >"$2/MERGE_HEAD"', [merged, adminDirectory(record)]);
}

/** Replaces HEAD's commit with a signed one. */
export async function signHead(job: ShipJob, name: string): Promise<void> {
  const outside = outsideRepository(job, name, 'signing');
  const script = {
    name,
    label: 'git commit -S',
    source: SIGN,
    outside,
    variables: { COMMIT: await worktreeHead(job) },
  };
  const end = await runInTerminal(job, script);
  if (end.exitCode !== 0) throw failureOf(script, end);
  const { confined } = job.gits;
  if (job.resumed) await unlockWorktree(job);
  const signed = await confined.text(['hash-object', '-t', 'commit', '-w', '--stdin'], {
    input: readFileSync(`${outside}/signed`),
  });
  await confined.text(['update-ref', '-m', 'sign', 'HEAD', signed]);
}

export const signCommit: ShipStep = async (job) => {
  const { action, signsOutside, head: before } = job.shipment;
  try {
    if (signsOutside && (await worktreeHead(job)) !== before) await signHead(job, 'sign-commit');
  } catch (error) {
    await uncommitIfUnsigned(job);
    throw error;
  }
  const head = await worktreeHead(job);
  if (action === 'merge' || action === 'update') return { head, base: await baseCommitOf(job) };
  return { head, result: head, upToDate: (action === 'commit' && head === before) || undefined };
};
