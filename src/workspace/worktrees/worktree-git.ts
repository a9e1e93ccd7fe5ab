// Runs git on an existing worktree. Whatever writes there, or reads content that is later written
// there, runs in the agent's sandbox, so that a link that the agent swaps in leads nowhere.
import { mkdirSync, writeFileSync } from 'node:fs';
import { canSandbox } from '../../sandbox/session-sandbox.js';
import { readDescription } from '../../store/description.js';
import type { OwnerContext } from '../host.js';
import { guardedGitPaths } from '../../sandbox/guarded-git-paths.js';
import type { WorktreeRecord } from '../records.js';
import { adminDirectory } from './checkout.js';
import { Git } from './git.js';
import { withPrivateConfig } from './settings/private-config.js';
import type { TrustContext } from './settings/trust-record.js';
import { trustedWorktreeGit, type TrustedGit } from './settings/trusted-git.js';

/** Its `git` is for commands that write nothing in the worktree or the repository. */
export interface WorktreeGit extends TrustedGit {
  /** Like `git`, but in the agent's sandbox if it has one. */
  confined: Git;
  /** Confined, with an empty repository and no filters, so that files keep their exact bytes. */
  verbatim: Git;
}

/** The sandbox profile of the worktree's agent. */
export function sandboxOf(
  { host: { settings, layout }, owner }: OwnerContext<'settings' | 'layout'>,
  { sandbox, sessionId }: WorktreeRecord,
): string | undefined {
  let profile = sandbox ?? undefined;
  if (sandbox === undefined) {
    const description = readDescription(layout.session({ sessionId, owner }));
    // Once its session is deleted, nothing says whether an old worktree's agent was confined.
    profile = description
      ? description.sandbox?.profile
      : canSandbox(settings)
        ? 'offline'
        : undefined;
  }
  const required = settings['sandbox.required'];
  return !required || (profile && required.includes(profile)) ? profile : required[0];
}

/** Creates a repository with no objects or refs. `commit` is any id, which gives the hash function. */
export function writeEmptyRepository(
  directory: string,
  commit: string,
  config: string | Buffer,
): void {
  for (const name of ['objects/info', 'refs', 'info'])
    mkdirSync(`${directory}/${name}`, { recursive: true });
  const format =
    commit.length > 40 ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : '';
  writeFileSync(`${directory}/HEAD`, 'ref: refs/heads/none\n');
  writeFileSync(
    `${directory}/config`,
    Buffer.concat([Buffer.from(`[core]\n${format}`), Buffer.from(config)]),
  );
}

function verbatimGit(git: Git, { baseCommit }: WorktreeRecord): Git {
  const { pathOnHost, pathForGit } = git.scratch;
  writeEmptyRepository(`${pathOnHost}/verbatim`, baseCommit, 'protectNTFS = false\n');
  writeFileSync(
    `${pathOnHost}/verbatim/info/attributes`,
    '* -text !eol !ident !filter !working-tree-encoding\n',
  );
  return git.with({
    gitDir: `${pathForGit}/verbatim`,
    env: { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' },
  });
}

/** `store` is a directory of Holdfast's own that git may write to. */
export function useWorktreeGit<T>(
  context: TrustContext,
  record: WorktreeRecord,
  store: string | undefined,
  work: (gits: WorktreeGit) => Promise<T>,
): Promise<T> {
  const { commonDir, path: files, branch } = record;
  const location = { commonDir, gitDir: commonDir, files, store };
  const profile = sandboxOf(context, record);
  return Git.use(context, location, async (outer) => {
    const trusted = await trustedWorktreeGit(context, outer, record);
    if (!profile)
      return work({ ...trusted, confined: trusted.git, verbatim: verbatimGit(outer, record) });
    return Git.use(
      context,
      { ...location, profile, readOnly: guardedGitPaths(commonDir) },
      (inner) => {
        const inWorktree = inner.with({ gitDir: adminDirectory(record) });
        const confined = withPrivateConfig(inWorktree, trusted.allowed, branch);
        return work({ ...trusted, confined, verbatim: verbatimGit(inner, record) });
      },
    );
  });
}
