// Adds checkpoints to a worktree's list, and finds them there. The caller must hold the worktree's lock.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import { storageFull } from '../../store/disk-reserve.js';
import type { WorktreeRecord } from '../records.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { requireFiles } from '../worktrees/checkout.js';
import type { TrustContext } from '../worktrees/settings/trust-record.js';
import { useWorktreeGit } from '../worktrees/worktree-git.js';
import { ReviewStore, type Checkpoint, type ReviewState, type Snapshot } from './review-store.js';
import { takeSnapshot, type SnapshotJob } from './snapshot.js';

export type CheckpointContext = TrustContext & Pick<WorkspaceStore, 'directory'>;

export type Usable = Checkpoint & { snapshot: Snapshot };

/** The changed files are stored in two forms, and the two newest checkpoints are always kept. */
const SHARE_OF_ONE = 1 / 4;

export function useSnapshotJob<T>(
  context: CheckpointContext,
  record: WorktreeRecord,
  work: (job: SnapshotJob) => Promise<T>,
): Promise<T> {
  const { settings, disk } = context.host;
  requireFiles(record);
  if (disk.full) throw storageFull();
  const store = new ReviewStore(context, record);
  store.create();
  const maxBytes = Math.floor(settings['limits.checkpoints'] * SHARE_OF_ONE);
  return useWorktreeGit(context, record, store.objects, (gits) =>
    work({ gits, record, store, maxBytes }),
  );
}

/** `more` changes the rest of the state in the same write. */
export function addCheckpoint(
  store: ReviewStore,
  fields: Omit<Checkpoint, 'id' | 'at'> & { at?: number },
  newBytes = 0,
  more?: (state: ReviewState) => Partial<ReviewState>,
): Checkpoint {
  const checkpoint = { id: store.state.lastId + 1, at: Date.now(), ...fields };
  store.update((state) => {
    const changes = more?.(state);
    const checkpoints = [...(changes?.checkpoints ?? state.checkpoints), checkpoint];
    return { ...changes, checkpoints, lastId: checkpoint.id, bytes: state.bytes + newBytes };
  });
  return checkpoint;
}

/** Keeps whatever is in the worktree, before a recovery overwrites some of it. Returns the manifest's id. */
export async function checkpointForRecovery(job: SnapshotJob): Promise<string> {
  const { snapshot, newBytes } = await takeSnapshot(job);
  addCheckpoint(job.store, { reason: 'recovery', snapshot }, newBytes);
  return snapshot.manifestId;
}

function notKept(message: string): HoldfastError {
  return new HoldfastError('not_found', message, because('no_such_object', { kind: 'checkpoint' }));
}

function requireUsable(checkpoint: Checkpoint): Usable {
  const { snapshot, turn, error } = checkpoint;
  if (snapshot) return { ...checkpoint, snapshot };
  throw notKept(`The checkpoint of turn ${turn?.number} failed. ${error}`);
}

export function checkpointById({ checkpoints }: ReviewState, id: number): Usable {
  const found = checkpoints.find((each) => each.id === id);
  if (found) return requireUsable(found);
  throw notKept(`The worktree has no checkpoint ${id}. The oldest are dropped.`);
}

/** Without `turnId`, that is the last turn. */
export function checkpointBefore({ checkpoints }: ReviewState, turnId?: string): Usable {
  const found = checkpoints.findLast(
    ({ reason, turn }) => reason === 'turn_start' && turn?.turnId === (turnId ?? turn?.turnId),
  );
  if (found) return requireUsable(found);
  throw notKept(
    turnId
      ? 'That turn has no checkpoint. The oldest are dropped.'
      : 'The worktree has no checkpoint of a turn yet.',
  );
}

/**
 * If the checkpoint at a turn's end failed or was never taken, the next one stands in. Returns
 * `undefined` if there is none, and the files are still as the turn has left them.
 */
export function checkpointAfter(
  { checkpoints }: ReviewState,
  start: Checkpoint,
): Usable | undefined {
  const found = checkpoints.find(
    ({ id, reason, snapshot }) => id > start.id && snapshot && reason !== 'review',
  );
  return found && requireUsable(found);
}
