// The git repository that holds a workspace's folder, and the commit from which a worktree starts.
import { relative } from 'node:path';
import { codeOf, HoldfastError, messageOf, quote } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { isWithin, realPath } from '../../system/paths.js';
import { requireInRoots } from '../folders.js';
import type { WorkspaceRecord } from '../record.js';
import { Git, GitFailed, lookFrom, type GitPlace } from './git.js';

const MAX_BRANCHES = 500;

interface Repository extends GitPlace {
  top: string;
  /** The folder that was asked about, from the top. */
  prefix: string;
}

export async function repositoryOf(
  workspace: WorkspaceRecord,
  cwdRelative?: string,
): Promise<Repository> {
  const { root } = await workspace.scope().narrowed(cwdRelative);
  const asked = ['--show-toplevel', '--git-dir', '--git-common-dir'];
  const ran = await lookFrom(workspace.owner, root, [
    'rev-parse',
    '--path-format=absolute',
    ...asked,
  ]);
  if (ran.errors.includes('not a git repository'))
    throw new HoldfastError(
      'unsupported',
      `${quote(root)} is not in a git repository, so it can have no worktree.`,
    );
  if (ran.status !== 0) throw new GitFailed(ran);
  const paths = ran.output.toString().split('\n').slice(0, -1);
  const [top = '', gitDir = '', commonDir = ''] = paths.map(realPath);
  if (paths.length !== asked.length || !isWithin(gitDir, commonDir) || !isWithin(root, top))
    throw new HoldfastError(
      'unsupported',
      "Worktrees need git 2.31 or later, and a repository that holds the workspace's folder.",
    );
  for (const each of [top, commonDir])
    requireInRoots(workspace.host.settings, workspace.owner, each, "The workspace's repository");
  return { top, gitDir, commonDir, prefix: relative(top, root) };
}

/** Only the commit's id goes on to other commands, and never the caller's text. */
export async function baseCommitOf(
  git: Git,
  { prefix }: Repository,
  baseRef?: string,
): Promise<string> {
  const commit = await git.commitOf(baseRef ?? 'HEAD');
  if (!commit)
    throw baseRef === undefined
      ? new HoldfastError('unsupported', 'The repository has no commit yet. Make one first.')
      : new HoldfastError(
          'not_found',
          `The repository has no commit ${quote(baseRef)}. worktree.options lists its branches.`,
        );
  const type =
    prefix && (await git.try(['cat-file', '-t', `${commit}:${prefix}`])).output.toString();
  if (!prefix || type === 'tree\n') return commit;
  throw new HoldfastError(
    'unsupported',
    `The folder ${quote(prefix)} is not in that commit, so a worktree would lack it.`,
  );
}

export async function worktreeOptions(
  workspace: WorkspaceRecord,
  { cwdRelative, baseRef }: Parsed<'worktree.options'>,
): Promise<Result<'worktree.options'>> {
  const known: Pick<Result<'worktree.options'>, 'branches' | 'currentBranch'> = { branches: [] };
  try {
    const repository = await repositoryOf(workspace, cwdRelative);
    return await Git.use(workspace, repository, async (git) => {
      const order = ['--sort=-committerdate', `--count=${MAX_BRANCHES}`];
      const names = await git.text([
        'for-each-ref',
        ...order,
        '--format=%(refname:lstrip=2)',
        'refs/heads',
      ]);
      known.branches = names.split('\n').filter(Boolean);
      known.currentBranch = (await git.text(['branch', '--show-current'])) || undefined;
      return {
        supported: true,
        baseCommit: await baseCommitOf(git, repository, baseRef),
        ...known,
      };
    });
  } catch (error) {
    if (codeOf(error) !== 'unsupported') throw error;
    return { supported: false, reason: messageOf(error), ...known };
  }
}
