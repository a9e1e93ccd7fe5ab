// The work in a worktree: how it differs from its base, and what of it a cleanup would lose.
import { existsSync, lstatSync } from 'node:fs';
import { basename } from 'node:path';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { CleanupBlocker } from '../../protocol/workspace.js';
import { realPath } from '../../system/paths.js';
import type { Fit } from '../read-files.js';
import type { WorkspaceRecord, WorktreeRecord } from '../record.js';
import { checkRelative } from '../scope.js';
import { Git, GitFailed } from './git.js';

const MAX_FILES = 1000;
const LF = 0x0a;

/** Looking into a submodule would run git with that one's settings. */
const NO_SUBMODULES = '--ignore-submodules=dirty';

export interface Blocked {
  cleanupBlocker: CleanupBlocker;
  reason: string;
}

/** git names it for the worktree's folder. */
export function adminFolder({ commonDir, path }: WorktreeRecord): string {
  return `${commonDir}/worktrees/${basename(path)}`;
}

export function inPlace({ path }: WorktreeRecord): boolean {
  return existsSync(path) && realPath(path) === path;
}

function some(paths: string[]): string {
  const more = paths.length > 3 ? ` and ${paths.length - 3} more` : '';
  return paths.slice(0, 3).map(quote).join(', ') + more;
}

async function unsavedFiles(git: Git, { path: top }: WorktreeRecord): Promise<Blocked | undefined> {
  const has = (path: string): boolean =>
    lstatSync(`${top}/${path}`, { throwIfNoEntry: false }) !== undefined;
  const status = await git.fields([
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=normal',
    NO_SUBMODULES,
  ]);
  const index = await git.fields(['ls-files', '-z', '-v', '--stage']);
  const pathsOf = (lines: string[]): string[] =>
    lines.map((line) => line.slice(line.indexOf('\t') + 1));
  const [changed = [], untracked = []] = [false, true].map((isNew) =>
    status.filter((line) => line.startsWith('??') === isNew).map((line) => line.slice(3)),
  );
  const unwatched = pathsOf(index.filter((line) => /^[a-zS]/.test(line))).filter(has);
  const nested = pathsOf(index.filter((line) => line.startsWith('160000', 2))).filter((path) =>
    has(`${path}/.git`),
  );
  const found: [CleanupBlocker, string[], string][] = [
    [
      'uncommitted_changes',
      changed,
      `It has uncommitted changes: ${some(changed)}. Commit or discard them.`,
    ],
    [
      'untracked_files',
      untracked,
      `It has untracked files: ${some(untracked)}. Commit or delete them.`,
    ],
    [
      'uncommitted_changes',
      unwatched,
      `git was told to overlook changes to ${some(unwatched)}. Undo that with "git update-index".`,
    ],
    [
      'submodules',
      nested,
      `It holds repositories, which may have work of their own: ${some(nested)}. Save that, and run "git submodule deinit".`,
    ],
  ];
  const [cleanupBlocker, , reason = ''] = found.find(([, paths]) => paths.length > 0) ?? [];
  return cleanupBlocker && { cleanupBlocker, reason };
}

/** Those of its HEAD and its branch that no other branch, tag or remote has. */
async function lonelyCommits(
  git: Git,
  { branch, path }: WorktreeRecord,
  keepBranch: boolean,
): Promise<Blocked | undefined> {
  const names = [`worktrees/${basename(path)}/HEAD`, `refs/heads/${branch}`];
  const [head, tip] = await Promise.all(names.map((name) => git.commitOf(name)));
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
  const reason = detached
    ? `Its HEAD, ${head?.slice(0, 12)}, has commits that no branch has (${detached}). Make a branch of it.`
    : `Its branch, ${branch}, has commits that no other branch, tag or remote has (${onBranch}). Merge or push it, or keep the branch (keepBranch).`;
  return { cleanupBlocker: 'unreachable_commits', reason };
}

export async function blockerOf(
  workspace: WorkspaceRecord,
  record: WorktreeRecord,
  keepBranch: boolean,
): Promise<Blocked | undefined> {
  const { commonDir, path } = record;
  const user = workspace.host.userOf(workspace.owner, workspace.id, record.id);
  if (user || record.value === 'preparing')
    return {
      cleanupBlocker: 'in_use',
      reason: `The session ${user ?? record.sessionId} runs in it. Close that first.`,
    };
  if (existsSync(`${adminFolder(record)}/locked`))
    return { cleanupBlocker: 'locked', reason: 'It is locked. "git worktree unlock" ends that.' };
  const unreadable = (cause: string): Blocked => ({
    cleanupBlocker: 'unreadable',
    reason: `Its work can't be judged (${cause}). Save what you need, and delete ${quote(path)} yourself.`,
  });
  const files = inPlace(record) ? path : undefined;
  if (!existsSync(commonDir)) return files ? unreadable('its repository is gone') : undefined;
  try {
    return await Git.use(
      workspace,
      { commonDir, gitDir: commonDir, files },
      async (git) =>
        (files
          ? await unsavedFiles(await git.inWorktree(adminFolder(record)), record)
          : undefined) ?? lonelyCommits(git, record, keepBranch),
    );
  } catch (error) {
    if (error instanceof GitFailed) return unreadable(error.message);
    throw error;
  }
}

type Changes = Result<'worktree.diff'>['files'];

/** From `git diff --raw --numstat -z`: each file's status and path, and then each one's counts. */
function changesIn(fields: string[]): Changes {
  const count = fields.length / 3;
  return fields.slice(2 * count).map((counts, at) => {
    const [additions, deletions] = counts
      .split('\t', 2)
      .map((each) => (each === '-' ? undefined : Number(each)));
    const letter = fields[2 * at]?.at(-1);
    const status = letter === 'A' ? 'added' : letter === 'D' ? 'deleted' : 'modified';
    return { path: fields[2 * at + 1] ?? '', status, additions, deletions };
  });
}

export async function diffOf(
  workspace: WorkspaceRecord,
  record: WorktreeRecord,
  { path, offset }: Parsed<'worktree.diff'>,
  fit: Fit,
): Promise<Result<'worktree.diff'>> {
  const { commonDir, baseCommit } = record;
  const only = checkRelative(path ?? '.');
  if (record.value !== 'ready' || !inPlace(record))
    throw new HoldfastError(
      'invalid_lifecycle',
      'The worktree is being prepared, or its folder is gone.',
    );
  const place = { commonDir, gitDir: commonDir, files: record.path };
  const { files, patch } = await Git.use(workspace, place, async (repository) => {
    const git = await repository.inWorktree(adminFolder(record));
    // New files are noted in a copy of the index, so that the agent's own stays as it is.
    const env = { GIT_INDEX_FILE: `${git.scratch}/index` };
    // With its time, by which git knows which files it must read to be sure.
    await git.program('/bin/cp', ['-p', '--', `${adminFolder(record)}/index`, env.GIT_INDEX_FILE]);
    const untracked = await git.fields(
      ['ls-files', '-z', '--others', '--exclude-standard', '--', only],
      env,
    );
    // Each is given as an empty file that is yet to be read. A repository inside it ends with a slash.
    const fresh = untracked.filter((each) => !each.endsWith('/'));
    if (fresh.length > 0) {
      const empty = await git.text(['hash-object', '-w', '--stdin']);
      await git.text(
        ['update-index', '-z', '--index-info'],
        env,
        fresh.map((each) => `100644 ${empty}\t${each}\0`).join(''),
      );
    }
    const diff = (...form: string[]): string[] => [
      ...[
        'diff',
        ...form,
        '--no-renames',
        '--no-ext-diff',
        '--no-textconv',
        '--no-color',
        '--no-relative',
      ],
      ...[
        NO_SUBMODULES,
        '--submodule=short',
        '--src-prefix=a/',
        '--dst-prefix=b/',
        baseCommit,
        '--',
        only,
      ],
    ];
    return {
      files: changesIn(await git.fields(diff('--raw', '--numstat', '-z'), env)),
      patch: await git.try(diff('--patch'), env),
    };
  });
  const truncated = patch.status === 'overflow';
  if (patch.status !== 0 && !truncated) throw new GitFailed(patch);
  const most = workspace.host.settings['limits.read'];
  return fit(most, (size) => {
    const page = patch.output.subarray(offset, offset + Math.max(size, 4));
    const more = offset + page.length < patch.output.length;
    let end = (more && page.lastIndexOf(LF) + 1) || page.length;
    // A line that is longer than the page is cut between characters.
    while (end > 1 && page[end - 1] !== LF && ((patch.output[offset + end] ?? 0) & 0xc0) === 0x80)
      end--;
    return {
      ...{ baseCommit, truncated, fileCount: files.length },
      files: offset > 0 ? [] : files.slice(0, Math.ceil((MAX_FILES * size) / most)),
      patch: page.toString('utf8', 0, end),
      nextOffset: more ? offset + end : undefined,
    };
  });
}
