// Populates a new worktree like `git worktree add`: checks out its files, and runs the
// post-checkout hook. In between it copies the included files.
import { existsSync, symlinkSync } from 'node:fs';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { chooseProfile } from '../../sandbox/session-sandbox.js';
import { isWithin } from '../../system/paths.js';
import type { WorktreeRecord } from '../records.js';
import type { CheckpointContext } from '../review/checkpoints.js';
import { adminDirectory, decodeGitText } from './checkout.js';
import { LONG_TIMEOUT_MS } from './git-process.js';
import { Git, GitFailed } from './git.js';
import type { Repository } from './find-repository.js';
import { copyIncludedFiles } from './included-files.js';
import { activeSettings, subsectionOf } from './settings/config.js';
import { missingFrom, checkTrust, runsCommand, type TrustCheck } from './settings/check-trust.js';
import {
  filesOfSetting,
  hookSetting,
  ensureTrustRecord,
  type TrustContext,
} from './settings/trust-record.js';
import {
  explainDownloadFailure,
  HOW_TO_TRUST,
  trustedWorktreeGit,
  untrustedFilter,
  type TrustedGit,
} from './settings/trusted-git.js';

type CreationParams = Pick<Parsed<'agent.create'>, 'callerEnv' | 'sandbox'>;

/**
 * Throws if a file needs an untrusted filter. It would be left encoded, and the next commit would
 * encode it twice.
 */
async function requireTrustedFilters(
  { git: trustedGit, untrusted }: TrustedGit,
  commit: string,
): Promise<void> {
  const filters = untrusted.filter(({ key }) => key.startsWith('filter.'));
  if (filters.length === 0) return;
  const git = trustedGit.with({
    env: { GIT_INDEX_FILE: `${trustedGit.scratch.pathForGit}/index` },
  });
  await git.text(['read-tree', commit], { timeoutMs: LONG_TIMEOUT_MS });
  const input = Buffer.from(await git.text(['ls-files', '-z'], {}, 'latin1'), 'latin1');
  const fields = await git.fields(['check-attr', '--cached', '-z', '--stdin', 'filter'], { input });
  for (let index = 0; index < fields.length; index += 3) {
    const needed = filters.filter(({ key }) => subsectionOf(key) === fields[index + 2]);
    if (needed.length > 0) throw untrustedFilter(needed, decodeGitText(fields[index] ?? ''));
  }
}

/**
 * Runs the post-checkout hook if it is trusted. Returns a warning if the hook exists but was
 * skipped.
 */
async function runHook(
  context: TrustContext,
  source: Repository,
  { path, baseCommit, commonDir }: WorktreeRecord,
  { untrusted }: TrustCheck,
  { callerEnv, sandbox }: CreationParams,
): Promise<string | undefined> {
  const [hook] = hookSetting(await Git.use(context, source, activeSettings), source);
  if (!hook) return undefined;
  const file = decodeGitText(hook.value ?? '');
  const skipped = (why: string): string => `The post-checkout hook was not run, since ${why}`;
  const checked = await checkTrust(
    context,
    [hook],
    await ensureTrustRecord(context, source),
    source,
  );
  if (checked.untrusted.length > 0)
    return skipped(`it, or a script that it names, is new or has changed. ${HOW_TO_TRUST}`);
  // The hook's own git commands read the repository's real config.
  if (untrusted.some(runsCommand))
    return skipped(`a command in git's config is new or has changed. ${HOW_TO_TRUST}`);
  const { files } = await filesOfSetting(context, hook, { commonDir, top: path });
  const [changedFile] = missingFrom(checked.allowed[0]?.files ?? [], files);
  if (changedFile)
    return skipped(`the base commit's ${changedFile.path} differs from the trusted version.`);
  const profile = chooseProfile(sandbox, context.host.settings);
  if (profile && !isWithin(file, commonDir))
    return skipped('it is not visible inside the sandbox.');

  const args = ['0'.repeat(baseCommit.length), baseCommit, '1'];
  const location = { commonDir, gitDir: commonDir, files: path, profile, callerEnv };
  const result = await Git.use(context, location, (git) => git.runHook(file, args));
  if (result.outcome === 0) return undefined;
  throw new HoldfastError(
    'startup_failed',
    `Can't create the worktree. Its post-checkout hook failed: ${GitFailed.causeOf(result)}`,
  );
}

/** Returns a warning for the user if a filter or the hook was not run. */
export async function populate(
  context: CheckpointContext,
  repositoryGit: Git,
  source: Repository,
  record: WorktreeRecord,
  params: CreationParams,
): Promise<string | undefined> {
  // git-crypt looks for its keys in the worktree's admin directory, where git does not put them.
  if (existsSync(`${record.commonDir}/git-crypt/keys`))
    symlinkSync('../../git-crypt', `${adminDirectory(record)}/git-crypt`);
  const trusted = await trustedWorktreeGit(context, repositoryGit, record, source);
  const warnings: string[] = [];
  try {
    await requireTrustedFilters(trusted, record.baseCommit);
    const result = await trusted.git.run(
      ['reset', '--hard', '--quiet', '--no-recurse-submodules'],
      {
        timeoutMs: LONG_TIMEOUT_MS,
      },
    );
    if (result.outcome !== 0) throw new GitFailed(result);
    // git continues when a filter that is not `required` fails. That is acceptable only if its
    // program is not installed.
    if (/external filter|initialization for subprocess/.test(result.stderr)) {
      if (!/: (?:command )?not found$/m.test(result.stderr))
        throw new GitFailed(result, 'A filter failed, and its files would be left encoded.');
      warnings.push(
        "A filter's program was not found, so git checked its files out as they are stored.",
      );
    }
  } catch (error) {
    throw explainDownloadFailure(error, trusted);
  }
  const uncopied = await copyIncludedFiles(context, source, record);
  const skipped = await runHook(context, source, record, trusted, params);
  return warnings.concat(uncopied ?? [], skipped ?? []).join(' ') || undefined;
}
