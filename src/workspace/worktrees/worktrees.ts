// Creates, recovers and erases a workspace's worktrees, driven by the worktree chart.
import { existsSync, lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { StateValue } from 'xstate';
import { ChartDriver } from '../../../machines/driver.js';
import { worktreeMachine, type WorktreeInput } from '../../../machines/worktree.js';
import { chooseProfile } from '../../sandbox/session-sandbox.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import type { Worktree } from '../../protocol/workspace.js';
import { keyedLimit } from '../../system/keyed-limit.js';
import { newId } from '../../system/new-id.js';
import { newDirectoryPath, slugify } from '../directories.js';
import type { WorkspaceEntry, WorktreeRecord } from '../records.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { ReviewStore } from '../review/review-store.js';
import type { CleanupContext } from './cleanup-blockers.js';
import { exclusively, type ExclusiveContext } from './exclusive.js';
import { existingWorktrees } from './worktree-rows.js';
import { pathExists } from '../path-exists.js';
import { adminDirectory, isInPlace } from './checkout.js';
import { removeTrees } from './git-process.js';
import { Git, GitFailed, filterEnv, type GitContext } from './git.js';
import { markUsed, originalStateDirectory, wasUsed } from './ownership.js';
import { populate } from './populate.js';
import { resolveBaseBranch, resolveBaseCommit } from './base-commit.js';
import { repositoryOf } from './find-repository.js';
import { ensureTrustRecord } from './settings/trust-record.js';
import type { OwnerContext } from '../host.js';

/** How many removed worktrees keep their record, so that a repeated cleanup still succeeds. */
const REMOVED_KEPT = 256;

export type WorktreeWorkspace = CleanupContext &
  ExclusiveContext &
  OwnerContext<'hasSession'> &
  Pick<WorkspaceStore, 'id' | 'table' | 'rows' | 'commit' | 'runOnce' | 'requireUsable' | 'scope'>;

const chart = new ChartDriver(worktreeMachine);

/**
 * Changes to a repository are serialized. git fails on a half-created worktree, and two concurrent
 * cleanups could each rely on the other's branch to keep their commits.
 */
export const serializeByRepository = keyedLimit(1);

/**
 * Sends an input to a worktree's chart, and stores and returns the updated record. It commits even if
 * the chart ignores the input, since `record` or `commit` may carry other changes, such as a receipt.
 */
export function send(
  workspace: Pick<WorkspaceStore, 'rows' | 'commit'>,
  record: WorktreeRecord,
  input: WorktreeInput,
  commit = (entry: WorkspaceEntry): unknown => workspace.commit(entry),
): WorktreeRecord {
  const next = { ...record };
  const store = ({ value }: { value: StateValue }): void => {
    next.value = value;
    const expired: WorkspaceEntry['rows'] = workspace
      .rows('worktrees')
      .filter((each) => each.value === 'removed')
      .slice(0, -REMOVED_KEPT)
      .map(({ id }) => ['worktrees', id]);
    commit({
      rows: [...expired, ['worktrees', next.id, value === 'discarded' ? undefined : next]],
    });
  };
  if (!chart.send({ value: record.value, context: {} }, input, store)) store(record);
  return next;
}

export function worktreeFacts(
  workspace: Pick<WorkspaceStore, 'id'>,
  record: WorktreeRecord,
): Worktree {
  const { id, sessionId, path, branch, baseCommit, baseBranch, createdAt, value, warning } = record;
  const publicState =
    value === 'ready' && !isInPlace(record)
      ? 'missing'
      : value === 'discarding'
        ? 'removing'
        : value;
  // The chart's remaining states have the same names in the protocol.
  const state = publicState as Worktree['state'];
  const workspaceId = workspace.id;
  return {
    id,
    sessionId,
    workspaceId,
    path,
    branch,
    baseCommit,
    baseBranch,
    mergedAs: record.merged?.commit,
    state,
    createdAt,
    warning,
  };
}

/**
 * Whether `git worktree move` has moved the worktree, in which case Holdfast must not remove it.
 */
function wasMoved(record: WorktreeRecord): boolean {
  const pointer = `${adminDirectory(record)}/gitdir`;
  if (!lstatSync(pointer, { throwIfNoEntry: false })?.isFile()) return false;
  const target = resolve(adminDirectory(record), readFileSync(pointer, 'utf8').trim());
  return (
    target !== `${record.path}/.git` && target !== adminDirectory(record) && existsSync(target)
  );
}

/**
 * Unregisters the worktree from git, after renaming its directory so that nobody sees it half
 * deleted. Idempotent.
 */
export async function detach(workspace: GitContext, record: WorktreeRecord): Promise<void> {
  const { path, commonDir, branch } = record;
  if (pathExists(path)) await rename(path, `${path}.removed`);
  if (!existsSync(commonDir) || wasMoved(record)) return;
  await removeTrees(
    workspace.owner,
    adminDirectory(record),
    `${commonDir}/refs/heads/${branch}.lock`,
  );
  if (record.keepBranch) return;
  // A failure is fine: the branch may be checked out elsewhere, or may never have been created.
  await Git.use(workspace, { commonDir, gitDir: commonDir }, (git) =>
    git.run(['branch', '-D', '--', branch]),
  );
}

/** Removes what `detach` has left: the renamed directory, and the checkpoints. */
export async function removeRemains(
  workspace: WorktreeWorkspace,
  record: WorktreeRecord,
): Promise<void> {
  await removeTrees(workspace.owner, `${record.path}.removed`);
  await rm(new ReviewStore(workspace, record).directory, { recursive: true, force: true });
}

async function erase(workspace: WorktreeWorkspace, record: WorktreeRecord): Promise<void> {
  await serializeByRepository(record.commonDir, () => detach(workspace, record));
  await removeRemains(workspace, record);
  send(workspace, record, { type: 'erased' });
}

interface PreparedWorktree {
  record: WorktreeRecord;
  /** The directory in the worktree that corresponds to the requested directory in the workspace. */
  cwd: string;
  /**
   * Call this once it is known whether the session was created. If not, the worktree is discarded.
   */
  settle(created: boolean): Promise<void>;
}

export async function prepareWorktree(
  workspace: WorktreeWorkspace,
  sessionId: string,
  params: Parsed<'agent.create'>,
): Promise<PreparedWorktree> {
  const { settings } = workspace.host;
  const { name, cwdRelative, worktree, callerEnv } = params;
  const repository = { ...(await repositoryOf(workspace, cwdRelative)), callerEnv };
  await ensureTrustRecord(workspace, repository);
  const { commonDir, gitDir, top, prefix } = repository;
  const [baseCommit, baseBranch] = await Git.use(
    workspace,
    repository,
    async (git) =>
      [
        await resolveBaseCommit(workspace, git, repository, worktree?.baseRef),
        await resolveBaseBranch(git, worktree?.baseRef),
      ] as const,
  );
  const limit = settings['limits.worktrees'];
  if (existingWorktrees(workspace).length >= limit)
    throw new HoldfastError(
      'capacity_exceeded',
      `The workspace has ${limit} worktrees (limits.worktrees). Clean one up first.`,
      because('limit_reached', { kind: 'worktree', limit }),
    );

  const id = newId('wt');
  const path = newDirectoryPath(settings, workspace.owner, 'worktrees', {
    label: basename(top),
    id,
  });
  const branch = `holdfast/${name ? `${slugify(name)}-` : ''}${id.slice(-8)}`;
  const { value } = chart.initial(undefined);
  const record: WorktreeRecord = {
    id,
    sessionId,
    path,
    branch,
    baseCommit,
    baseBranch,
    commonDir,
    source: { top, gitDir },
    sandbox: chooseProfile(params.sandbox, settings) ?? null,
    value,
    filtered: true,
    home: workspace.host.layout.home,
    env: filterEnv(callerEnv ?? {}, (name) => /^(?:PATH|LANG|LC_[A-Z]+)$/.test(name)),
    createdAt: Date.now(),
  };
  workspace.commit({ rows: [['worktrees', id, { ...record }]] });
  const settle = async (created: boolean): Promise<void> => {
    const next = send(workspace, record, { type: created ? 'session_created' : 'session_failed' });
    if (created) markUsed(record);
    else await erase(workspace, next);
  };
  try {
    mkdirSync(path);
    await Git.use(workspace, { ...repository, files: path }, async (git) => {
      await serializeByRepository(commonDir, () =>
        git.text([
          'worktree',
          'add',
          '--no-checkout',
          '--no-track',
          '-b',
          branch,
          '--',
          path,
          baseCommit,
        ]),
      );
      record.warning = await populate(workspace, git, repository, record, params);
    });
  } catch (error) {
    await settle(false);
    throw error instanceof GitFailed
      ? new HoldfastError('startup_failed', `Can't create the worktree. ${error.message}`)
      : error;
  }
  return { record, cwd: join(path, prefix), settle };
}

export async function recoverWorktrees(workspace: WorktreeWorkspace): Promise<void> {
  const interrupted = existingWorktrees(workspace)
    .filter(({ value }) => value !== 'ready')
    .map((record) => {
      const keep =
        record.value === 'preparing'
          ? workspace.host.hasSession(record.sessionId) ||
            wasUsed(record) ||
            originalStateDirectory(workspace, record) !== undefined
          : pathExists(record.path);
      return send(workspace, record, { type: 'recover', keep });
    });
  // A shipment may wait for a person, so this is not awaited.
  for (const { id } of existingWorktrees(workspace).filter(({ value }) => value === 'ready'))
    exclusively(workspace, id, () => {}).catch((error: unknown) =>
      workspace.host.log.error(
        { err: error, worktreeId: id },
        'failed to complete a revert or a shipment',
      ),
    );
  await Promise.all(
    interrupted.filter(({ value }) => value !== 'ready').map((record) => erase(workspace, record)),
  );
}
