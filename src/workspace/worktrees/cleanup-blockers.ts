// Finds the reason, if any, why removing a worktree would lose work or disrupt its users.
import { existsSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { quote } from '../../protocol/errors.js';
import type { CleanupBlocker } from '../../protocol/workspace.js';
import { isWithin } from '../../system/paths.js';
import type { WorktreeRecord } from '../records.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { pathExists } from '../path-exists.js';
import {
  adminDirectory,
  existsInWorktree,
  indexPaths,
  isInPlace,
  NO_SUBMODULES,
  assumedUnchangedPaths,
  isMerging,
  isMidOperation,
  summarizePaths,
} from './checkout.js';
import { Git, GitFailed } from './git.js';
import { changedCopies } from './included-files.js';
import { isInTurn, isRunning, type IdleContext } from './require-idle.js';
import { originalStateDirectory } from './ownership.js';
import { trustedWorktreeGit } from './settings/trusted-git.js';
import type { OwnerContext } from '../host.js';
import type { TrustContext } from './settings/trust-record.js';

const KEEP_OR_DISCARD = 'Commit them (worktree.commit), or discard them.';

const MANUAL_REMOVAL =
  'Save that work, remove the worktree with "git worktree remove --force", and then clean it up.';

export type CleanupContext = TrustContext &
  IdleContext &
  OwnerContext<'sessionsIn' | 'descendsFrom' | 'workspaceIn'> &
  Pick<WorkspaceStore, 'directory'>;

export interface CleanupOptions {
  keepBranch: boolean;
  /** The worktree's own agent and its tasks are about to be closed. */
  close?: boolean;
  discard?: boolean;
}

interface Blocked {
  cleanupBlocker: CleanupBlocker;
  reason: string;
}

function blocked(cleanupBlocker: CleanupBlocker, reason: string): Blocked {
  return { cleanupBlocker, reason };
}

function checkInUse(
  workspace: CleanupContext,
  record: WorktreeRecord,
  close = false,
): Blocked | undefined {
  const { host, owner } = workspace;
  const original = originalStateDirectory(workspace, record);
  if (original)
    return blocked(
      'in_use',
      `This state directory is a copy. Clean the worktree up from the original, ${quote(original)}.`,
    );
  if (isRunning(record.shipment))
    return blocked('in_use', `A ${record.shipment.action} is running in the worktree.`);
  const sessionId =
    record.value === 'preparing'
      ? record.sessionId
      : host
          .sessionsIn(owner, record.path)
          .findLast((each) => !close || !host.descendsFrom(each, record.sessionId));
  if (sessionId)
    return blocked(
      'in_use',
      `The session ${sessionId} is running in the worktree. Close it first.`,
    );
  const workspaceId = host.workspaceIn(owner, record.path);
  return workspaceId
    ? blocked('in_use', `The workspace ${workspaceId} is inside the worktree. Remove it first.`)
    : undefined;
}

/** Checks the worktree's admin directory, which is deleted along with it. */
function checkAdminDirectory(record: WorktreeRecord, discard = false): Blocked | undefined {
  const admin = adminDirectory(record);
  const isFilled = (name: string): boolean =>
    existsSync(`${admin}/${name}/.`) && readdirSync(`${admin}/${name}`).length > 0;
  if (pathExists(`${admin}/locked`))
    return blocked('locked', 'The worktree is locked. Run "git worktree unlock" first.');
  if (!discard && (isMerging(admin) || isMidOperation(admin) || isFilled('refs/worktree')))
    return blocked(
      'unfinished_operation',
      'A rebase, merge or similar git operation is in progress in the worktree. Finish or abort it.',
    );
  return isFilled('modules')
    ? blocked(
        'submodules',
        `The worktree has its own clones of submodules, which may hold work. ${MANUAL_REMOVAL}`,
      )
    : undefined;
}

async function checkUnsavedFiles(git: Git, record: WorktreeRecord): Promise<Blocked | undefined> {
  const status = await git.fields([
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=normal',
    NO_SUBMODULES,
  ]);
  const [changed = [], untracked = []] = [false, true].map((isNew) =>
    status.filter((line) => line.startsWith('??') === isNew).map((line) => line.slice(3)),
  );
  if (changed.length > 0)
    return blocked(
      'uncommitted_changes',
      `The worktree has uncommitted changes: ${summarizePaths(changed)}. ${KEEP_OR_DISCARD}`,
    );
  if (untracked.length > 0)
    return blocked(
      'untracked_files',
      `The worktree has untracked files: ${summarizePaths(untracked)}. ${KEEP_OR_DISCARD}`,
    );

  const index = await git.fields(['ls-files', '-z', '-v', '--stage']);
  const assumedUnchanged = assumedUnchangedPaths(record, index);
  if (assumedUnchanged.length > 0)
    return blocked(
      'uncommitted_changes',
      `git is set to ignore changes to ${summarizePaths(assumedUnchanged)} (assume-unchanged or skip-worktree). Undo that with "git update-index".`,
    );
  const nested = indexPaths(index, /^. 160000/).filter((path) =>
    existsInWorktree(record, `${path}/.git`),
  );
  return nested.length > 0
    ? blocked(
        'submodules',
        `The worktree contains repositories that may hold work of their own: ${summarizePaths(nested)}. ${MANUAL_REMOVAL}`,
      )
    : undefined;
}

async function checkCopies(
  workspace: CleanupContext,
  record: WorktreeRecord,
): Promise<Blocked | undefined> {
  const changed = await changedCopies(workspace, record);
  return changed.length > 0
    ? blocked(
        'changed_copies',
        `Ignored files that were copied into the worktree have changed: ${summarizePaths(changed)}. Copy them back to your checkout, or delete them.`,
      )
    : undefined;
}

/** A worktree nested in an ignored directory does not show up in `git status`. */
async function checkNestedWorktree(
  git: Git,
  { path }: WorktreeRecord,
): Promise<Blocked | undefined> {
  const paths =
    (await git.text(['worktree', 'list', '--porcelain'])).match(/(?<=^worktree ).*/gm) ?? [];
  const inner = paths.find((each) => each !== path && isWithin(each, path) && pathExists(each));
  return inner
    ? blocked(
        'in_use',
        `Another worktree is inside this one, at ${quote(inner)}. Move or remove it first.`,
      )
    : undefined;
}

/**
 * Looks for commits on the worktree's HEAD or branch that no other branch, tag or remote has, and
 * that were not squashed into a commit that one has.
 */
async function checkUnreachableCommits(
  git: Git,
  { branch, path, merged }: WorktreeRecord,
  keepBranch: boolean,
): Promise<Blocked | undefined> {
  const names = [`worktrees/${basename(path)}/HEAD`, `refs/heads/${branch}`];
  const [head, tip] = await Promise.all(names.map((name) => git.resolveCommit(name)));
  const others = [
    ...(keepBranch ? [] : [`--exclude=${branch}`]),
    '--branches',
    '--tags',
    '--remotes',
  ];
  const count = async (commit: string | undefined): Promise<number> =>
    commit ? Number(await git.text(['rev-list', '--count', commit, '--not', ...others, '--'])) : 0;
  const squash =
    merged && (await git.resolveCommit(merged.head)) && (await git.resolveCommit(merged.commit));
  if (merged && squash && (await count(squash)) === 0) others.push(merged.head);
  const onBranch = await count(tip);
  const detached = head === tip ? 0 : await count(head);
  if (onBranch + detached === 0) return undefined;
  return blocked(
    'unreachable_commits',
    detached
      ? `The worktree's HEAD, ${head?.slice(0, 12)}, has commits that are on no branch (${detached}). Create a branch for them.`
      : `The worktree's branch, ${branch}, has commits that no other branch, tag or remote has (${onBranch}). Merge or push it, or keep the branch (keepBranch).`,
  );
}

export async function findCleanupBlocker(
  workspace: CleanupContext,
  record: WorktreeRecord,
  { keepBranch, discard, close = discard }: CleanupOptions,
): Promise<Blocked | undefined> {
  const { commonDir, path } = record;
  const unreadable = (cause: string): Blocked =>
    blocked(
      'unreadable',
      `Holdfast can't check the worktree for unsaved work (${cause}). Save what you need, and delete ${quote(path)} yourself.`,
    );
  const withoutGit = checkInUse(workspace, record, close) ?? checkAdminDirectory(record, discard);
  if (withoutGit) return withoutGit;
  if (close && !discard && (await isInTurn(workspace, record)))
    return blocked('in_use', 'The agent is in a turn. Wait for it to end, or cancel it.');
  const files = isInPlace(record) ? path : undefined;
  if (!files && pathExists(path)) return unreadable('its path now goes through a symbolic link');
  if (!existsSync(commonDir)) return files ? unreadable('its repository is gone') : undefined;
  try {
    const found = await Git.use(workspace, { commonDir, gitDir: commonDir, files }, async (git) => {
      if (discard) return checkNestedWorktree(git, record);
      const unsaved = files
        ? ((await checkUnsavedFiles(
            (await trustedWorktreeGit(workspace, git, record)).git,
            record,
          )) ?? (await checkCopies(workspace, record)))
        : undefined;
      return (
        unsaved ??
        (await checkNestedWorktree(git, record)) ??
        checkUnreachableCommits(git, record, keepBranch)
      );
    });
    // A session may have started in the worktree while git was running.
    return found ?? checkInUse(workspace, record, close);
  } catch (error) {
    if (error instanceof GitFailed) return unreadable(error.message);
    throw error;
  }
}
