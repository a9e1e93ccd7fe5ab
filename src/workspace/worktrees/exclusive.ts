// Runs the checkpoints, reverts, shipments and cleanup of a worktree one at a time. Whoever gets the
// lock first completes what is stored as unfinished, so starting and recovering are the same thing.
import { keyedLimit } from '../../system/keyed-limit.js';
import type { WorktreeRecord } from '../records.js';
import type { CheckpointContext } from '../review/checkpoints.js';
import { finishRevert } from '../review/revert.js';
import { runShipment } from '../ship/run-shipment.js';
import type { ShipContext } from '../ship/ship-job.js';
import { isInPlace } from './checkout.js';
import { originalStateDirectory } from './ownership.js';
import { requireWorktree } from './worktree-rows.js';

export type ExclusiveContext = CheckpointContext & ShipContext;

const serializeByWorktree = keyedLimit(1);

export function exclusively<T>(
  workspace: ExclusiveContext,
  worktreeId: string,
  work: (record: WorktreeRecord) => Promise<T> | T,
): Promise<T> {
  return serializeByWorktree(worktreeId, async () => {
    const record = requireWorktree(workspace, worktreeId);
    // What a copy of the state directory has as unfinished, the original has completed or will.
    if (record.value === 'ready' && !originalStateDirectory(workspace, record)) {
      if (isInPlace(record)) await finishRevert(workspace, record);
      await runShipment(workspace, worktreeId);
    }
    return work(requireWorktree(workspace, worktreeId));
  });
}
