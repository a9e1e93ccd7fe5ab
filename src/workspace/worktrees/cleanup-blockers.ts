// What a cleanup of a worktree would lose.
import { existsSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { quote } from '../../protocol/errors.js';
import type { CleanupBlocker } from '../../protocol/workspace.js';
import { isWithin } from '../../system/paths.js';
import type { WorkspaceStore, WorktreeRecord } from '../workspace-store.js';
import {
  adminDirectory,
  existsInWorktree,
  indexPaths,
  isInPlace,
  pathExists,
  NO_SUBMODULES,
  unwatchedPaths,
  decodeGitText,
} from './checkout.js';
import { Git, GitFailed } from './git.js';
import { originalStateDirectory } from './ownership.js';
import { trustedWorktreeGit } from './settings/trusted-git.js';

/** What git keeps for a worktree in the middle of something, which may hold stashed changes. */
const IN_PROGRESS_MARKERS = [
  'rebase-merge',
  'rebase-apply',
  'sequencer',
  'MERGE_HEAD',
  'MERGE_AUTOSTASH',
  'CHERRY_PICK_HEAD',
  'REVERT_HEAD',
];

const MANUAL_REMOVAL =
  'Save that, and remove the worktree with "git worktree remove --force"; then clean it up.';

interface Blocked {
  cleanupBlocker: CleanupBlocker;
  reason: string;
}

function blocked(cleanupBlocker: CleanupBlocker, reason: string): Blocked {
  return { cleanupBlocker, reason };
}

function summarizePaths(paths: string[]): string {
  const more = paths.length > 3 ? ` and ${paths.length - 3} more` : '';
  return paths.slice(0, 3).map(decodeGitText).map(quote).join(', ') + more;
}

function checkInUse(workspace: WorkspaceStore, record: WorktreeRecord): Blocked | undefined {
  const { host, owner } = workspace;
  const original = originalStateDirectory(workspace, record);
  if (original)
    return blocked(
      'in_use',
      `This state directory is a copy. Clean it up from the original, ${quote(original)}.`,
    );
  const sessionId =
    record.value === 'preparing' ? record.sessionId : host.sessionIn(owner, record.path);
  if (sessionId) return blocked('in_use', `The session ${sessionId} runs in it. Close that first.`);
  const workspaceId = host.workspaceIn(owner, record.path);
  return workspaceId
    ? blocked('in_use', `The workspace ${workspaceId} is in it. Remove that first.`)
    : undefined;
}

/** All that git keeps for it goes with it. */
function checkAdminDirectory(record: WorktreeRecord): Blocked | undefined {
  const admin = adminDirectory(record);
  const isFilled = (name: string): boolean =>
    existsSync(`${admin}/${name}/.`) && readdirSync(`${admin}/${name}`).length > 0;
  if (pathExists(`${admin}/locked`))
    return blocked('locked', 'It is locked. "git worktree unlock" ends that.');
  if (
    IN_PROGRESS_MARKERS.some((name) => pathExists(`${admin}/${name}`)) ||
    isFilled('refs/worktree')
  )
    return blocked(
      'unfinished_operation',
      'git is in the middle of a rebase, a merge or the like there. Finish or abort that.',
    );
  return isFilled('modules')
    ? blocked(
        'submodules',
        `It has its own clones of submodules, which may hold work. ${MANUAL_REMOVAL}`,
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
      `It has uncommitted changes: ${summarizePaths(changed)}. Commit or discard them.`,
    );
  if (untracked.length > 0)
    return blocked(
      'untracked_files',
      `It has untracked files: ${summarizePaths(untracked)}. Commit or delete them.`,
    );

  const index = await git.fields(['ls-files', '-z', '-v', '--stage']);
  const unwatched = unwatchedPaths(record, index);
  if (unwatched.length > 0)
    return blocked(
      'uncommitted_changes',
      `git was told to overlook changes to ${summarizePaths(unwatched)}. Undo that with "git update-index".`,
    );
  const nested = indexPaths(index, /^. 160000/).filter((path) =>
    existsInWorktree(record, `${path}/.git`),
  );
  return nested.length > 0
    ? blocked(
        'submodules',
        `It holds repositories, which may have work of their own: ${summarizePaths(nested)}. ${MANUAL_REMOVAL}`,
      )
    : undefined;
}

/** One in a directory that git ignores shows nowhere else. */
async function checkNestedWorktree(
  git: Git,
  { path }: WorktreeRecord,
): Promise<Blocked | undefined> {
  const paths =
    (await git.text(['worktree', 'list', '--porcelain'])).match(/(?<=^worktree ).*/gm) ?? [];
  const inner = paths.find((each) => each !== path && isWithin(each, path) && pathExists(each));
  return inner
    ? blocked('in_use', `Another worktree is in it, at ${quote(inner)}. Move or remove that first.`)
    : undefined;
}

/** Those of its HEAD and its branch that no other branch, tag or remote has. */
async function checkUnreachableCommits(
  git: Git,
  { branch, path }: WorktreeRecord,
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
  const onBranch = await count(tip);
  const detached = head === tip ? 0 : await count(head);
  if (onBranch + detached === 0) return undefined;
  return blocked(
    'unreachable_commits',
    detached
      ? `Its HEAD, ${head?.slice(0, 12)}, has commits that no branch has (${detached}). Make a branch of it.`
      : `Its branch, ${branch}, has commits that no other branch, tag or remote has (${onBranch}). Merge or push it, or keep the branch (keepBranch).`,
  );
}

export async function findCleanupBlocker(
  workspace: WorkspaceStore,
  record: WorktreeRecord,
  keepBranch: boolean,
): Promise<Blocked | undefined> {
  const { commonDir, path } = record;
  const unreadable = (cause: string): Blocked =>
    blocked(
      'unreadable',
      `Its work can't be judged (${cause}). Save what you need, and delete ${quote(path)} yourself.`,
    );
  const obvious = checkInUse(workspace, record) ?? checkAdminDirectory(record);
  if (obvious) return obvious;
  const files = isInPlace(record) ? path : undefined;
  if (!files && pathExists(path)) return unreadable('a link has come on the way to it');
  if (!existsSync(commonDir)) return files ? unreadable('its repository is gone') : undefined;
  try {
    const found = await Git.use(workspace, { commonDir, gitDir: commonDir, files }, async (git) => {
      const unsaved = files
        ? await checkUnsavedFiles((await trustedWorktreeGit(workspace, git, record)).git, record)
        : undefined;
      return (
        unsaved ??
        (await checkNestedWorktree(git, record)) ??
        checkUnreachableCommits(git, record, keepBranch)
      );
    });
    // A session may have started there meanwhile.
    return found ?? checkInUse(workspace, record);
  } catch (error) {
    if (error instanceof GitFailed) return unreadable(error.message);
    throw error;
  }
}
