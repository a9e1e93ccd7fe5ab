// The two moments at which git's settings become trusted: before a first agent, and on the user's word.
import { HoldfastError, revisionConflict } from '../../../protocol/errors.js';
import type { Call, Result } from '../../../protocol/methods.js';
import { hashOf } from '../../../system/hash.js';
import type { WorkspaceStore } from '../../workspace-store.js';
import { decodeGitText } from '../checkout.js';
import type { GitContext } from '../git.js';
import { repositoryAt, repositoryOf } from '../repository.js';
import { checkTrust } from './check-trust.js';
import {
  snapshotSettings,
  writeTrustRecord,
  ensureTrustRecord,
  previewTrustRecord,
} from './trust-record.js';

/** To be called before an agent or a sandbox starts in `directory`, which has no links in it. */
export async function recordSettings(user: GitContext, directory: string): Promise<void> {
  try {
    await ensureTrustRecord(user, await repositoryAt(user, directory));
  } catch (error) {
    // Mostly there is no repository. Whatever is written from now on stays untrusted anyway.
    if (!(error instanceof HoldfastError)) throw error;
  }
}

export async function trustSettings(
  workspace: WorkspaceStore,
  call: Call<'worktree.trust'>,
): Promise<Result<'worktree.trust'>> {
  const { cwdRelative, dryRun, expectedRevision } = call.params;
  const repository = await repositoryOf(workspace, cwdRelative);
  const present = await snapshotSettings(workspace, repository);
  const before = await previewTrustRecord(workspace, repository);
  const { untrusted } = await checkTrust(workspace, present.settings, before, repository);
  const revision = hashOf(JSON.stringify(present));
  const changes = present.settings
    .filter((each) => untrusted.includes(each))
    .map(({ key, value = 'true', files }) => ({
      ...{ key: decodeGitText(key), value: decodeGitText(value) },
      files: files.map(({ from, path }) => (from ? `${repository[from]}/${path}` : path)),
    }));
  const answer = { repository: repository.top, revision, changes };
  if (dryRun) return answer;
  // A late repeat must not trust what has been written since.
  const { replayed } = await workspace.runOnce(call, (commit) => {
    if (revision !== (expectedRevision ?? revision))
      throw revisionConflict("git's configuration", revision);
    writeTrustRecord(workspace, repository.commonDir, present);
    return commit({});
  });
  return replayed ? { ...answer, changes: [], replayed } : answer;
}
