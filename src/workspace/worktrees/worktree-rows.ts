// Reads and changes a workspace's records of its worktrees.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { WorktreeRecord } from '../records.js';
import type { WorkspaceStore } from '../workspace-store.js';

export type WorktreeRows = Pick<WorkspaceStore, 'table' | 'requireUsable' | 'commit'>;

export function existingWorktrees(workspace: Pick<WorkspaceStore, 'rows'>): WorktreeRecord[] {
  return workspace.rows('worktrees').filter(({ value }) => value !== 'removed');
}

export function requireWorktree(
  workspace: Omit<WorktreeRows, 'commit'>,
  worktreeId: string,
): WorktreeRecord {
  workspace.requireUsable();
  const record = workspace.table('worktrees').get(worktreeId);
  if (record) return record;
  throw new HoldfastError(
    'not_found',
    `The workspace has no worktree ${quote(worktreeId)}. worktree.list shows the existing worktrees.`,
    because('no_such_object', { kind: 'worktree' }),
  );
}

export function updateWorktree(
  workspace: WorktreeRows,
  worktreeId: string,
  changes: Partial<WorktreeRecord>,
): WorktreeRecord {
  const record = { ...requireWorktree(workspace, worktreeId), ...changes };
  workspace.commit({ rows: [['worktrees', worktreeId, record]] });
  return record;
}
