// Resolves and validates the commit that a new worktree starts from.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Repository } from './find-repository.js';
import type { Git } from './git.js';
import { checkTrust } from './settings/check-trust.js';
import { activeSettings } from './settings/config.js';
import { withPrivateConfig } from './settings/private-config.js';
import { previewTrustRecord, type TrustContext } from './settings/trust-record.js';
import { explainDownloadFailure } from './settings/trusted-git.js';

/** Returns the local branch that `baseRef` names, or whose remote counterpart it names. */
export async function resolveBaseBranch(git: Git, baseRef = 'HEAD'): Promise<string | undefined> {
  const { stdout } = await git.run([
    'rev-parse',
    '--verify',
    '--quiet',
    '--symbolic-full-name',
    '--end-of-options',
    baseRef,
  ]);
  const branch = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(stdout.toString())?.[1];
  return branch && (await git.resolveCommit(`refs/heads/${branch}`)) ? branch : undefined;
}

/** Returns the commit's id. Later git commands receive only that id, never the caller's text. */
export async function resolveBaseCommit(
  context: TrustContext,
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
  const trust = await checkTrust(
    context,
    await activeSettings(git),
    await previewTrustRecord(context, repository),
    repository,
  );
  const entry = await withPrivateConfig(git, trust.allowed)
    .text(['ls-tree', '--full-tree', commit, '--', prefix])
    .catch((error: unknown) => {
      throw explainDownloadFailure(error, trust);
    });
  if (entry.startsWith('040000 tree')) return commit;
  throw new HoldfastError(
    'unsupported',
    `The directory ${quote(prefix)} is not in that commit, so the worktree would not contain it.`,
  );
}
