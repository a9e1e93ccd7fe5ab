// Fills a new worktree as `git worktree add` does: checks its files out, and runs the post-checkout hook.
import { existsSync, symlinkSync } from 'node:fs';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { chooseProfile } from '../../sandbox/session-sandbox.js';
import { isWithin } from '../../system/paths.js';
import type { WorktreeRecord } from '../workspace-store.js';
import { adminDirectory, decodeGitText } from './checkout.js';
import { Git, GitFailed, LONG_TIMEOUT_MS, type GitContext } from './git.js';
import type { Repository } from './repository.js';
import { activeSettings, subsectionOf } from './settings/config.js';
import { missingFrom, checkTrust, runsCommand, type TrustCheck } from './settings/check-trust.js';
import { filesOfSetting, hookSetting, ensureTrustRecord } from './settings/trust-record.js';
import {
  explainDownloadFailure,
  HOW_TO_TRUST,
  trustedWorktreeGit,
  untrustedFilter,
  type TrustedGit,
} from './settings/trusted-git.js';

type CreationParams = Pick<Parsed<'agent.create'>, 'callerEnv' | 'sandbox'>;

/** Without its filter a file would be left encoded, and be encoded again by the next commit. */
async function requireTrustedFilters(
  { git: own, untrusted }: TrustedGit,
  commit: string,
): Promise<void> {
  const filters = untrusted.filter(({ key }) => key.startsWith('filter.'));
  if (filters.length === 0) return;
  const git = own.with({ env: { GIT_INDEX_FILE: `${own.scratch.seen}/index` } });
  await git.text(['read-tree', commit], { timeoutMs: LONG_TIMEOUT_MS });
  const input = Buffer.from(await git.text(['ls-files', '-z'], {}, 'latin1'), 'latin1');
  const fields = await git.fields(['check-attr', '--cached', '-z', '--stdin', 'filter'], { input });
  for (let at = 0; at < fields.length; at += 3) {
    const needed = filters.filter(({ key }) => subsectionOf(key) === fields[at + 2]);
    if (needed.length > 0) throw untrustedFilter(needed, decodeGitText(fields[at] ?? ''));
  }
}

/** Returns why the hook was not run, if there is one and it was not. */
async function runHook(
  user: GitContext,
  source: Repository,
  { path, baseCommit, commonDir }: WorktreeRecord,
  { untrusted }: TrustCheck,
  { callerEnv, sandbox }: CreationParams,
): Promise<string | undefined> {
  const [hook] = hookSetting(await Git.use(user, source, activeSettings), source);
  if (!hook) return undefined;
  const file = decodeGitText(hook.value ?? '');
  const skipped = (why: string): string => `The post-checkout hook was not run, since ${why}`;
  const checked = await checkTrust(user, [hook], await ensureTrustRecord(user, source), source);
  if (checked.untrusted.length > 0)
    return skipped(`it, or a script that it names, is new or has changed. ${HOW_TO_TRUST}`);
  // The hook's own git commands read the repository's real config.
  if (untrusted.some(runsCommand))
    return skipped(`a command in git's config is new or has changed. ${HOW_TO_TRUST}`);
  const { files } = await filesOfSetting(user, hook, { commonDir, top: path });
  const [other] = missingFrom(checked.allowed[0]?.files ?? [], files);
  if (other) return skipped(`the base commit's ${other.path} is not the one that is trusted.`);
  const profile = chooseProfile(sandbox, user.host.settings);
  if (profile && !isWithin(file, commonDir)) return skipped('the sandbox does not see it.');

  const args = ['0'.repeat(baseCommit.length), baseCommit, '1'];
  const place = { commonDir, gitDir: commonDir, files: path, profile, callerEnv };
  const ran = await Git.use(user, place, (git) => git.runHook(file, args));
  if (ran.outcome === 0) return undefined;
  throw new HoldfastError(
    'startup_failed',
    `The worktree can't be made. Its post-checkout hook failed: ${GitFailed.causeOf(ran)}`,
  );
}

/** `plain` is the repository's git. Returns what the user should know of what was not run. */
export async function populate(
  user: GitContext,
  plain: Git,
  source: Repository,
  record: WorktreeRecord,
  caller: CreationParams,
): Promise<string | undefined> {
  // git-crypt looks for its keys in the worktree's own directory, where git puts none.
  if (existsSync(`${record.commonDir}/git-crypt/keys`))
    symlinkSync('../../git-crypt', `${adminDirectory(record)}/git-crypt`);
  const trusted = await trustedWorktreeGit(user, plain, record, source);
  const warnings: string[] = [];
  try {
    await requireTrustedFilters(trusted, record.baseCommit);
    const ran = await trusted.git.run(['reset', '--hard', '--quiet', '--no-recurse-submodules'], {
      timeoutMs: LONG_TIMEOUT_MS,
    });
    if (ran.outcome !== 0) throw new GitFailed(ran);
    // git goes on without a filter that is not `required`. That is right if the user lacks its program too.
    if (/external filter|initialization for subprocess/.test(ran.stderr)) {
      if (!/: (?:command )?not found$/m.test(ran.stderr))
        throw new GitFailed(ran, 'A filter failed, and its files would be left encoded.');
      warnings.push(
        "A filter's program was not found, so git checked its files out as they are stored.",
      );
    }
  } catch (error) {
    throw explainDownloadFailure(error, trusted);
  }
  const skipped = await runHook(user, source, record, trusted, caller);
  return warnings.concat(skipped ?? []).join(' ') || undefined;
}
