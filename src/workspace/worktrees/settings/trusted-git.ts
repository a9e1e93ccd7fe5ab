// git as it is run on a worktree's files: with the settings that the user trusts.
import { HoldfastError, quote } from '../../../protocol/errors.js';
import { readCallerEnvironment } from '../../../store/caller-environment.js';
import type { WorktreeRecord } from '../../workspace-store.js';
import { adminDirectory } from '../checkout.js';
import { GitFailed, type Git, type GitContext } from '../git.js';
import type { Repository } from '../repository.js';
import { activeSettings, CONVERTER, type GitSetting } from './config.js';
import { withPrivateConfig } from './private-config.js';
import { keysOf, checkTrust, type TrustCheck } from './check-trust.js';
import { ensureTrustRecord } from './trust-record.js';

export const HOW_TO_TRUST =
  'An agent may have written that. If it is yours, run "holdfast worktree trust".';

export function summarizeKeys(settings: GitSetting[]): string {
  const keys = keysOf(settings);
  const more = keys.length > 3 ? ` and ${keys.length - 3} more` : '';
  return keys.slice(0, 3).map(quote).join(', ') + more;
}

export interface TrustedGit extends TrustCheck {
  git: Git;
}

/** `plain` is the repository's git. `source` is the checkout that the worktree is being made from. */
export async function trustedWorktreeGit(
  user: GitContext,
  plain: Git,
  record: WorktreeRecord,
  source?: Repository,
): Promise<TrustedGit> {
  const { commonDir, branch, filtered } = record;
  const top = commonDir.replace(/\/\.git$/, '');
  const trusted = await ensureTrustRecord(
    user,
    source ?? { commonDir, gitDir: commonDir, top, prefix: '' },
  );
  // The worktree's own `commondir` file could name any repository.
  const git = plain.with({ gitDir: adminDirectory(record), env: { GIT_COMMON_DIR: commonDir } });
  const present = (await activeSettings(git)).filter(
    ({ key, local }) => filtered || !local || !CONVERTER.test(key),
  );
  const found = await checkTrust(user, present, trusted, source ?? { commonDir, top: trusted.top });
  // An open session still has all that its caller gave it.
  const session = user.host.layout.session({ sessionId: record.sessionId, owner: user.owner });
  const callerEnv = source ? undefined : { ...record.env, ...readCallerEnvironment(session) };
  return { ...found, git: withPrivateConfig(git.with({ callerEnv }), found.allowed, branch) };
}

/** Says why, if git failed for want of a download. git's own words rarely do. */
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
      ? 'The repository is a partial clone, and what it lacks could not be fetched from its remote.'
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
