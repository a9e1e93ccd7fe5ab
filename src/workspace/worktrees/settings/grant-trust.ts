// The two ways in which git settings become trusted: automatically before the first agent starts,
// and explicitly through `worktree.trust`.
import { HoldfastError, revisionConflict } from '../../../protocol/errors.js';
import type { Call, Result } from '../../../protocol/methods.js';
import { hashOf } from '../../../system/hash.js';
import type { WorkspaceStore } from '../../workspace-store.js';
import { decodeGitText } from '../checkout.js';
import { repositoryAt, repositoryOf } from '../find-repository.js';
import { checkTrust } from './check-trust.js';
import {
  snapshotSettings,
  writeTrustRecord,
  ensureTrustRecord,
  previewTrustRecord,
  type TrustContext,
} from './trust-record.js';

/**
 * Call this before an agent or a sandbox starts in `directory`, which must have its links resolved.
 */
export async function recordSettings(context: TrustContext, directory: string): Promise<void> {
  try {
    await ensureTrustRecord(context, await repositoryAt(context, directory));
  } catch (error) {
    // Usually there is no repository. Either way, settings written from now on stay untrusted.
    if (!(error instanceof HoldfastError)) throw error;
  }
}

export async function trustSettings(
  workspace: TrustContext & Pick<WorkspaceStore, 'scope' | 'runOnce'>,
  call: Call<'worktree.trust'>,
): Promise<Result<'worktree.trust'>> {
  const { cwdRelative, dryRun, expectedRevision } = call.params;
  const repository = await repositoryOf(workspace, cwdRelative);
  const current = await snapshotSettings(workspace, repository);
  const before = await previewTrustRecord(workspace, repository);
  const { untrusted } = await checkTrust(workspace, current.settings, before, repository);
  const revision = hashOf(JSON.stringify(current));
  const changes = current.settings
    .filter((each) => untrusted.includes(each))
    .map(({ key, value = 'true', files }) => ({
      key: decodeGitText(key),
      value: decodeGitText(value),
      files: files.map(({ from, path }) => (from ? `${repository[from]}/${path}` : path)),
    }));
  const result = { repository: repository.top, revision, changes };
  if (dryRun) return result;
  // Idempotent, so that a late retry does not trust what was written in the meantime.
  const { replayed } = await workspace.runOnce(call, (commit) => {
    if (expectedRevision !== undefined && expectedRevision !== revision)
      throw revisionConflict("git's configuration", revision);
    writeTrustRecord(workspace, repository.commonDir, current);
    return commit({}, {});
  });
  return replayed ? { ...result, changes: [], replayed } : result;
}
