// Makes and removes a workspace's worktrees, by their chart.
import { existsSync, lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { initialTransition, transition } from 'xstate';
import { worktreeMachine, type WorktreeInput } from '../../../machines/worktree.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import type { Worktree } from '../../protocol/workspace.js';
import { keyedLimit } from '../../system/keyed-limit.js';
import { newId } from '../../system/new-id.js';
import { newDirectoryPath, slugify } from '../directories.js';
import type { WorkspaceEntry, WorkspaceStore, WorktreeRecord } from '../workspace-store.js';
import { findCleanupBlocker } from './cleanup-blockers.js';
import { adminDirectory, isInPlace, pathExists } from './checkout.js';
import { Git, GitFailed, filterEnv, removeTrees } from './git.js';
import { markUsed, originalStateDirectory, wasUsed } from './ownership.js';
import { populate } from './populate.js';
import { resolveBaseCommit, repositoryOf } from './repository.js';
import { ensureTrustRecord } from './settings/trust-record.js';

const REMOVED_KEPT = 256;

/**
 * git stumbles over a worktree that is half made, and two cleanups could each count on the other's
 * branch. So a repository's changes take turns.
 */
const serializeByRepository = keyedLimit(1);

/** Gives the record as it is after the input, which the chart may ignore. */
function send(
  workspace: WorkspaceStore,
  record: WorktreeRecord,
  input: WorktreeInput,
  commit = (entry: WorkspaceEntry): unknown => workspace.commit(entry),
): WorktreeRecord {
  const before = worktreeMachine.resolveState({ value: record.value, context: {} });
  const next = { ...record, value: transition(worktreeMachine, before, input)[0].value };
  const old = workspace
    .rows('worktrees')
    .filter(({ value }) => value === 'removed')
    .slice(0, -REMOVED_KEPT);
  const rows: WorkspaceEntry['rows'] = old.map(({ id }) => ['worktrees', id]);
  commit({
    rows: [...rows, ['worktrees', record.id, next.value === 'discarded' ? undefined : next]],
  });
  return next;
}

export function worktreeFacts(workspace: WorkspaceStore, record: WorktreeRecord): Worktree {
  const { id, sessionId, path, branch, baseCommit, createdAt, value, warning } = record;
  const shown =
    value === 'ready' && !isInPlace(record)
      ? 'missing'
      : value === 'discarding'
        ? 'removing'
        : value;
  // The chart's other states are the protocol's.
  const state = shown as Worktree['state'];
  const workspaceId = workspace.id;
  return { id, sessionId, workspaceId, path, branch, baseCommit, state, createdAt, warning };
}

export function existingWorktrees(workspace: WorkspaceStore): WorktreeRecord[] {
  return workspace.rows('worktrees').filter(({ value }) => value !== 'removed');
}

export function requireWorktree(workspace: WorkspaceStore, worktreeId: string): WorktreeRecord {
  workspace.requireUsable();
  const record = workspace.journal.table('worktrees').get(worktreeId);
  if (record) return record;
  throw new HoldfastError(
    'not_found',
    `The workspace has no worktree ${quote(worktreeId)}. worktree.list shows those that it has.`,
  );
}

/** It has been moved by `git worktree move`, and is no longer Holdfast's to remove. */
function wasMoved(record: WorktreeRecord): boolean {
  const pointer = `${adminDirectory(record)}/gitdir`;
  if (!lstatSync(pointer, { throwIfNoEntry: false })?.isFile()) return false;
  const target = resolve(adminDirectory(record), readFileSync(pointer, 'utf8').trim());
  return (
    target !== `${record.path}/.git` && target !== adminDirectory(record) && existsSync(target)
  );
}

/** Its files go out of place at one stroke, so that nobody sees half of them. It can be repeated. */
async function detach(workspace: WorkspaceStore, record: WorktreeRecord): Promise<void> {
  const { path, commonDir, branch } = record;
  if (pathExists(path)) await rename(path, `${path}.removed`);
  if (!existsSync(commonDir) || wasMoved(record)) return;
  await removeTrees(
    workspace.owner,
    adminDirectory(record),
    `${commonDir}/refs/heads/${branch}.lock`,
  );
  if (record.keepBranch) return;
  // git keeps one that is checked out elsewhere, and may never have made it.
  await Git.use(workspace, { commonDir, gitDir: commonDir }, (git) =>
    git.run(['branch', '-D', '--', branch]),
  );
}

async function erase(workspace: WorkspaceStore, record: WorktreeRecord): Promise<void> {
  await serializeByRepository(record.commonDir, () => detach(workspace, record));
  await removeTrees(workspace.owner, `${record.path}.removed`);
  send(workspace, record, { type: 'erased' });
}

interface Prepared {
  record: WorktreeRecord;
  /** The directory in it that stands for the one in the workspace. */
  cwd: string;
  /** To be called once it is known whether the session exists. */
  settle(created: boolean): Promise<void>;
}

export async function prepareWorktree(
  workspace: WorkspaceStore,
  sessionId: string,
  params: Parsed<'agent.create'>,
): Promise<Prepared> {
  const { settings } = workspace.host;
  const { name, cwdRelative, worktree, callerEnv } = params;
  const repository = { ...(await repositoryOf(workspace, cwdRelative)), callerEnv };
  await ensureTrustRecord(workspace, repository);
  const { commonDir, top, prefix } = repository;
  const baseCommit = await Git.use(workspace, repository, (git) =>
    resolveBaseCommit(workspace, git, repository, worktree?.baseRef),
  );
  const limit = settings['limits.worktrees'];
  if (existingWorktrees(workspace).length >= limit)
    throw new HoldfastError(
      'capacity_exceeded',
      `The workspace has ${limit} worktrees (limits.worktrees). Clean one up first.`,
      { limit },
    );

  const id = newId('wt');
  const path = newDirectoryPath(settings, workspace.owner, 'worktrees', {
    label: basename(top),
    id,
  });
  const branch = `holdfast/${name ? `${slugify(name)}-` : ''}${id.slice(-8)}`;
  const [{ value }] = initialTransition(worktreeMachine);
  const record: WorktreeRecord = {
    id,
    sessionId,
    path,
    branch,
    baseCommit,
    commonDir,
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
      ? new HoldfastError('startup_failed', `The worktree can't be made. ${error.message}`)
      : error;
  }
  return { record, cwd: join(path, prefix), settle };
}

export async function recoverWorktrees(workspace: WorkspaceStore): Promise<void> {
  const cutOff = existingWorktrees(workspace)
    .filter(({ value }) => value !== 'ready')
    .map((record) => {
      const held =
        record.value === 'preparing'
          ? workspace.host.hasSession(record.sessionId) ||
            wasUsed(record) ||
            originalStateDirectory(workspace, record) !== undefined
          : pathExists(record.path);
      return send(workspace, record, { type: 'recover', held });
    });
  await Promise.all(
    cutOff.filter(({ value }) => value !== 'ready').map((record) => erase(workspace, record)),
  );
}

export async function inspectWorktree(
  workspace: WorkspaceStore,
  { worktreeId, keepBranch, restricted }: Parsed<'worktree.inspect'>,
): Promise<Result<'worktree.inspect'>> {
  const record = requireWorktree(workspace, worktreeId);
  const stands = record.value === 'ready' || record.value === 'preparing';
  const blocked = stands ? await findCleanupBlocker(workspace, record, keepBranch) : undefined;
  return {
    worktree: worktreeFacts(workspace, record),
    canCleanup: record.value !== 'removed' && !blocked,
    ...blocked,
    // The reason names files, and may quote git.
    ...(restricted && { reason: undefined }),
  };
}

export async function cleanUpWorktree(
  workspace: WorkspaceStore,
  call: Call<'worktree.cleanup'>,
): Promise<Result<'worktree.cleanup'>> {
  const { worktreeId, keepBranch } = call.params;
  const { replayed } = await workspace.runOnce(call, async (commit) => {
    let record = requireWorktree(workspace, worktreeId);
    await serializeByRepository(record.commonDir, async () => {
      record = requireWorktree(workspace, worktreeId);
      // An earlier attempt failed. If its files are still there, they may have been worked on since.
      if (record.value === 'removing')
        record = send(
          workspace,
          { ...record, keepBranch: record.keepBranch || keepBranch },
          { type: 'recover', held: pathExists(record.path) },
        );
      if (record.value === 'ready' || record.value === 'preparing') {
        const { cleanupBlocker, reason } =
          (await findCleanupBlocker(workspace, record, keepBranch)) ?? {};
        if (cleanupBlocker)
          throw new HoldfastError('invalid_lifecycle', `The worktree stays. ${reason}`, {
            cleanupBlocker,
          });
        record = send(workspace, { ...record, keepBranch }, { type: 'worktree.cleanup' });
      }
      if (record.value === 'removed') return;
      await detach(workspace, record).catch((error: unknown) => {
        send(workspace, record, { type: 'recover', held: pathExists(record.path) });
        throw error;
      });
    });
    await removeTrees(workspace.owner, `${record.path}.removed`);
    send(workspace, record, { type: 'erased' }, commit);
    return {};
  });
  return { worktree: worktreeFacts(workspace, requireWorktree(workspace, worktreeId)), replayed };
}
