// Sets up git to work on a worktree's files with only the settings that the user trusts.
import { HoldfastError, quote } from '../../../protocol/errors.js';
import { readCallerEnvironment } from '../../../store/caller-environment.js';
import type { WorktreeRecord } from '../../records.js';
import { adminDirectory } from '../checkout.js';
import { GitFailed, type Git } from '../git.js';
import type { Repository } from '../find-repository.js';
import { activeSettings, CONVERTER, type GitSetting } from './config.js';
import { withPrivateConfig } from './private-config.js';
import { keysOf, checkTrust, type TrustCheck } from './check-trust.js';
import { ensureTrustRecord, type TrustContext } from './trust-record.js';

export const HOW_TO_TRUST =
  'An agent may have made that change. If it is yours, run "holdfast worktree trust".';

export function summarizeKeys(settings: GitSetting[]): string {
  const keys = keysOf(settings);
  const more = keys.length > 3 ? ` and ${keys.length - 3} more` : '';
  return keys.slice(0, 3).map(quote).join(', ') + more;
}

export interface TrustedGit extends TrustCheck {
  git: Git;
  /** The settings that git itself would use now, trusted or not. */
  current: GitSetting[];
}

/**
 * `source` is the checkout that the worktree is being created from. It is absent for an existing
 * worktree.
 */
export async function trustedWorktreeGit(
  context: TrustContext,
  repositoryGit: Git,
  record: WorktreeRecord,
  source?: Repository,
): Promise<TrustedGit> {
  const { commonDir, branch, filtered } = record;
  const top = commonDir.replace(/\/\.git$/, '');
  const trusted = await ensureTrustRecord(
    context,
    source ?? { commonDir, gitDir: commonDir, top, prefix: '' },
  );
  // Set the common directory explicitly, since the worktree's `commondir` file could point to any
  // repository.
  const git = repositoryGit.with({
    gitDir: adminDirectory(record),
    env: { GIT_COMMON_DIR: commonDir },
  });
  const current = (await activeSettings(git)).filter(
    ({ key, local }) => filtered || !local || !CONVERTER.test(key),
  );
  const trust = await checkTrust(
    context,
    current,
    trusted,
    source ?? { commonDir, top: trusted.top },
  );
  // While the session is open, its caller's full environment is still stored.
  const session = context.host.layout.session({
    sessionId: record.sessionId,
    owner: context.owner,
  });
  const callerEnv = source ? undefined : { ...record.env, ...readCallerEnvironment(session) };
  return {
    ...trust,
    current,
    git: withPrivateConfig(git.with({ callerEnv }), trust.allowed, branch),
  };
}

/**
 * Adds the cause to the error if git failed because of a download. git's own message rarely says
 * so.
 */
export function explainDownloadFailure(
  error: unknown,
  { allowed, untrusted }: TrustCheck,
): unknown {
  if (!(error instanceof GitFailed)) return error;
  const isPartial = [...allowed, ...untrusted].some(({ key }) =>
    /^(?:remote\..*\.promisor|extensions\.partialclone)$/s.test(key),
  );
  const cause = /Error downloading|smudge filter lfs failed/.test(error.stderr)
    ? 'Git LFS could not download a file.'
    : isPartial && /promisor|fetch|remote|unable to read|bad (?:tree )?object/.test(error.stderr)
      ? 'The repository is a partial clone, and missing objects could not be fetched from its remote.'
      : undefined;
  if (!cause) return error;
  const unused = untrusted.filter(({ key }) => !CONVERTER.test(key));
  const advice =
    unused.length > 0
      ? ` The change to ${summarizeKeys(unused)} was not used. ${HOW_TO_TRUST}`
      : '';
  return error.withCause(cause + advice);
}

export function untrustedFilter(settings: GitSetting[], path: string): HoldfastError {
  return new HoldfastError(
    'forbidden',
    `${quote(path)} needs a filter that is not trusted: ${summarizeKeys(settings)}, or a file that it names, is new or has changed. ${HOW_TO_TRUST}`,
    { untrusted: keysOf(settings) },
  );
}
