// The `worktree.options` method: whether a workspace can have a worktree, and from which branches.
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { resolveBaseCommit } from './base-commit.js';
import { repositoryOf } from './find-repository.js';
import { FAILED_FOR_VIEWERS, Git, GitFailed } from './git.js';
import { checkTrust, keysOf } from './settings/check-trust.js';
import { activeSettings } from './settings/config.js';
import { hookSetting, previewTrustRecord, type TrustContext } from './settings/trust-record.js';

const MAX_BRANCHES = 500;

export async function worktreeOptions(
  workspace: TrustContext & Pick<WorkspaceStore, 'scope'>,
  { cwdRelative, baseRef, restricted }: Parsed<'worktree.options'>,
): Promise<Result<'worktree.options'>> {
  // Filled in step by step, so that the branches are also returned if a later step fails.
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
      known.currentBranch = await git.currentBranch();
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
