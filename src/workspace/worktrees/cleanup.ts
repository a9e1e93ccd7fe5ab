// Handles `worktree.inspect` and `worktree.cleanup`.
import { existsSync } from 'node:fs';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import { pathExists } from '../path-exists.js';
import type { WorktreeRecord } from '../records.js';
import { isMerged } from '../ship/merge.js';
import { findCleanupBlocker, type CleanupOptions } from './cleanup-blockers.js';
import { exclusively } from './exclusive.js';
import { Git } from './git.js';
import { isRunning } from './require-idle.js';
import { requireWorktree } from './worktree-rows.js';
import {
  detach,
  removeRemains,
  send,
  serializeByRepository,
  worktreeFacts,
  type WorktreeWorkspace,
} from './worktrees.js';

function hasFiles({ value }: WorktreeRecord): boolean {
  return value === 'ready' || value === 'preparing';
}

async function isInBaseBranch(
  workspace: WorktreeWorkspace,
  record: WorktreeRecord,
): Promise<boolean> {
  const { commonDir, branch, baseBranch } = record;
  if (!existsSync(commonDir)) return false;
  return Git.use(workspace, { commonDir, gitDir: commonDir }, async (git) => {
    const tip = await git.resolveCommit(`refs/heads/${branch}`);
    const base = baseBranch ? `refs/heads/${baseBranch}` : 'HEAD';
    return tip !== undefined && isMerged({ git }, record, tip, base);
  });
}

export async function inspectWorktree(
  workspace: WorktreeWorkspace,
  params: Parsed<'worktree.inspect'>,
): Promise<Result<'worktree.inspect'>> {
  const record = requireWorktree(workspace, params.worktreeId);
  const blocked = hasFiles(record)
    ? await findCleanupBlocker(workspace, record, params)
    : undefined;
  return {
    worktree: worktreeFacts(workspace, record),
    canCleanup: record.value !== 'removed' && !blocked,
    merged: hasFiles(record) && (await isInBaseBranch(workspace, record)),
    ...blocked,
    // Viewers don't get the reason, since it names files and may quote git.
    ...(params.restricted && { reason: undefined }),
  };
}

async function requireNoBlocker(
  workspace: WorktreeWorkspace,
  record: WorktreeRecord,
  options: CleanupOptions,
): Promise<void> {
  const { cleanupBlocker, reason } = (await findCleanupBlocker(workspace, record, options)) ?? {};
  if (cleanupBlocker)
    throw new HoldfastError('invalid_lifecycle', `Cleanup is blocked. ${reason}`, {
      cleanupBlocker,
    });
}

async function remove(
  workspace: WorktreeWorkspace,
  call: Call<'worktree.cleanup'>,
): Promise<{ replayed?: true }> {
  const { worktreeId, keepBranch, discard } = call.params;
  return workspace.runOnce(call, async (commit) => {
    let record = requireWorktree(workspace, worktreeId);
    await serializeByRepository(record.commonDir, async () => {
      record = requireWorktree(workspace, worktreeId);
      // An earlier cleanup failed. If the files are still there, they may have changed, so check
      // them again.
      if (record.value === 'removing')
        record = send(
          workspace,
          { ...record, keepBranch: record.keepBranch || keepBranch },
          { type: 'recover', keep: pathExists(record.path) },
        );
      if (hasFiles(record)) {
        await requireNoBlocker(workspace, record, { keepBranch, discard });
        record = send(
          workspace,
          { ...record, keepBranch, shipment: undefined },
          { type: 'worktree.cleanup' },
        );
      }
      if (record.value === 'removed') return;
      await detach(workspace, record).catch((error: unknown) => {
        send(workspace, record, { type: 'recover', keep: pathExists(record.path) });
        throw error;
      });
    });
    await removeRemains(workspace, record);
    send(workspace, record, { type: 'erased' }, (entry) => commit(entry, {}));
    return {};
  });
}

export async function cleanUpWorktree(
  workspace: WorktreeWorkspace,
  call: Call<'worktree.cleanup'>,
): Promise<Result<'worktree.cleanup'>> {
  const { worktreeId, keepBranch, discard, close = discard } = call.params;
  const record = requireWorktree(workspace, worktreeId);
  const closes = close && record.value === 'ready' && workspace.host.isUnfinished(record.sessionId);
  // The session is closed only if nothing else stands in the way.
  if (closes || isRunning(record.shipment))
    await requireNoBlocker(workspace, record, { keepBranch, discard, close });
  if (closes) await workspace.host.sessions.close(record.sessionId);
  const { replayed } = await exclusively(workspace, worktreeId, () => remove(workspace, call));
  return { worktree: worktreeFacts(workspace, requireWorktree(workspace, worktreeId)), replayed };
}
