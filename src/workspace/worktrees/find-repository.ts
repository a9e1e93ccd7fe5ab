// Finds the git repository that contains a directory.
import { relative } from 'node:path';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { isWithin, realPath } from '../../system/paths.js';
import { requireInRoots } from '../directories.js';
import type { OwnerContext } from '../host.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { queryGit } from './git-process.js';
import { GitFailed, type GitLocation } from './git.js';

export interface Repository extends GitLocation {
  /**
   * The checkout's top-level directory. A bare repository has none, so this is the directory that
   * represents it.
   */
  top: string;
  /** The requested directory, relative to `top`. */
  prefix: string;
}

export async function repositoryOf(
  workspace: OwnerContext<'settings'> & Pick<WorkspaceStore, 'scope'>,
  cwdRelative?: string,
): Promise<Repository> {
  return repositoryAt(workspace, (await workspace.scope().subdirectory(cwdRelative)).root);
}

/** `root` must have its symbolic links resolved. */
export async function repositoryAt(
  { host, owner }: OwnerContext<'settings'>,
  root: string,
): Promise<Repository> {
  const revParse = (...options: string[]): ReturnType<typeof queryGit> =>
    queryGit(owner, root, [
      'rev-parse',
      '--path-format=absolute',
      '--git-dir',
      '--git-common-dir',
      ...options,
    ]);
  let result = await revParse('--show-toplevel');
  const isBare = result.stderr.includes('must be run in a work tree');
  if (isBare) result = await revParse();
  if (/not a git repository|invalid gitfile/.test(result.stderr))
    throw new HoldfastError(
      'unsupported',
      `${quote(root)} is not in a git repository, so it can't have a worktree.`,
      because('not_a_repository', { path: root }),
    );
  if (result.outcome !== 0) throw new GitFailed(result);
  const paths = result.stdout.toString().split('\n').slice(0, -1);
  const [gitDir = '', commonDir = '', top = isWithin(root, gitDir) ? gitDir : root] =
    paths.map(realPath);
  if (paths.length !== (isBare ? 2 : 3) || !isWithin(gitDir, commonDir) || !isWithin(root, top))
    throw new HoldfastError(
      'unsupported',
      "Worktrees require git 2.31 or later, and a repository that contains the workspace's directory.",
    );
  for (const each of [top, commonDir])
    requireInRoots(host.settings, owner, each, "The workspace's repository");
  return { top, gitDir, commonDir, prefix: isBare ? '' : relative(top, root) };
}
