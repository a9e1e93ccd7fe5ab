// The git repository that holds a workspace's directory, and the commit from which a worktree starts.
import { relative } from 'node:path';
import { codeOf, HoldfastError, messageOf, quote } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { isWithin, realPath } from '../../system/paths.js';
import { requireInRoots } from '../directories.js';
import type { WorkspaceStore } from '../workspace-store.js';
import {
  FAILED_FOR_VIEWERS,
  Git,
  GitFailed,
  queryGit,
  type GitLocation,
  type GitContext,
} from './git.js';
import { activeSettings } from './settings/config.js';
import { withPrivateConfig } from './settings/private-config.js';
import { keysOf, checkTrust } from './settings/check-trust.js';
import { hookSetting, previewTrustRecord } from './settings/trust-record.js';
import { explainDownloadFailure } from './settings/trusted-git.js';

const MAX_BRANCHES = 500;

export interface Repository extends GitLocation {
  /** Of its checkout. A bare repository has none, and this is then the directory that stands for it. */
  top: string;
  /** The directory that was asked about, from the top. */
  prefix: string;
}

export async function repositoryOf(
  workspace: WorkspaceStore,
  cwdRelative?: string,
): Promise<Repository> {
  return repositoryAt(workspace, (await workspace.scope().subdirectory(cwdRelative)).root);
}

/** `root` has no links in it. */
export async function repositoryAt({ host, owner }: GitContext, root: string): Promise<Repository> {
  const ask = (...options: string[]): ReturnType<typeof queryGit> =>
    queryGit(owner, root, [
      'rev-parse',
      '--path-format=absolute',
      '--git-dir',
      '--git-common-dir',
      ...options,
    ]);
  let ran = await ask('--show-toplevel');
  const isBare = ran.stderr.includes('must be run in a work tree');
  if (isBare) ran = await ask();
  if (/not a git repository|invalid gitfile/.test(ran.stderr))
    throw new HoldfastError(
      'unsupported',
      `${quote(root)} is not in a git repository, so it can have no worktree.`,
    );
  if (ran.outcome !== 0) throw new GitFailed(ran);
  const paths = ran.stdout.toString().split('\n').slice(0, -1);
  const [gitDir = '', commonDir = '', top = isWithin(root, gitDir) ? gitDir : root] =
    paths.map(realPath);
  if (paths.length !== (isBare ? 2 : 3) || !isWithin(gitDir, commonDir) || !isWithin(root, top))
    throw new HoldfastError(
      'unsupported',
      "Worktrees need git 2.31 or later, and a repository that holds the workspace's directory.",
    );
  for (const each of [top, commonDir])
    requireInRoots(host.settings, owner, each, "The workspace's repository");
  return { top, gitDir, commonDir, prefix: isBare ? '' : relative(top, root) };
}

/** Only the commit's id goes on to other commands, and never the caller's text. */
export async function resolveBaseCommit(
  user: GitContext,
  git: Git,
  repository: Repository,
  baseRef?: string,
): Promise<string> {
  const { prefix } = repository;
  const commit = await git.resolveCommit(baseRef ?? 'HEAD');
  if (!commit)
    throw baseRef === undefined
      ? new HoldfastError('unsupported', 'The repository has no commit yet. Make one first.')
      : new HoldfastError(
          'not_found',
          `The repository has no commit ${quote(baseRef)}. worktree.options lists its branches.`,
        );
  if (!prefix) return commit;
  // A partial clone may have to fetch the tree.
  const found = await checkTrust(
    user,
    await activeSettings(git),
    await previewTrustRecord(user, repository),
    repository,
  );
  const entry = await withPrivateConfig(git, found.allowed)
    .text(['ls-tree', '--full-tree', commit, '--', prefix])
    .catch((error: unknown) => {
      throw explainDownloadFailure(error, found);
    });
  if (entry.startsWith('040000 tree')) return commit;
  throw new HoldfastError(
    'unsupported',
    `The directory ${quote(prefix)} is not in that commit, so a worktree would lack it.`,
  );
}

export async function worktreeOptions(
  workspace: WorkspaceStore,
  { cwdRelative, baseRef, restricted }: Parsed<'worktree.options'>,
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
      const active = await activeSettings(git);
      const { untrusted } = await checkTrust(
        workspace,
        [...active, ...hookSetting(active, repository)],
        await previewTrustRecord(workspace, repository),
        repository,
      );
      return {
        supported: true,
        baseCommit: await resolveBaseCommit(workspace, git, repository, baseRef),
        untrusted: untrusted.length > 0 && !restricted ? keysOf(untrusted) : undefined,
        ...known,
      };
    });
  } catch (error) {
    if (codeOf(error) !== 'unsupported') throw error;
    const reason = restricted && error instanceof GitFailed ? FAILED_FOR_VIEWERS : messageOf(error);
    return { supported: false, reason, ...known };
  }
}
