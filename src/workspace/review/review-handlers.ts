// Handles the methods for reviewing a worktree: listing its turns, reverting, marking and commenting.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import { MAX_COMMENTS, type WorktreeTurn } from '../../protocol/review-methods.js';
import { fingerprintOf, idempotencyConflict } from '../../store/fingerprint.js';
import { hashOf } from '../../system/hash.js';
import { newId } from '../../system/new-id.js';
import { checkRelative } from '../scope.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { requireFiles } from '../worktrees/checkout.js';
import { exclusively, type ExclusiveContext } from '../worktrees/exclusive.js';
import { requireIdleAgent, requireNoShipment } from '../worktrees/require-idle.js';
import { requireWorktree } from '../worktrees/worktree-rows.js';
import { addCheckpoint, checkpointBefore, checkpointById, useSnapshotJob } from './checkpoints.js';
import { pruneCheckpoints } from './prune.js';
import { revertTo } from './revert.js';
import { ReviewStore, type Checkpoint } from './review-store.js';
import { takeSnapshot } from './snapshot.js';

type ReviewContext = ExclusiveContext & Pick<WorkspaceStore, 'runOnce'>;

/** Another client may still be showing what is new since an earlier look. */
const LOOKS_KEPT = 4;

/** All the comments must fit in one reply, and in one prompt. */
const MAX_COMMENT_BYTES = 128 << 10;

export function describeReview(
  workspace: ReviewContext,
  { worktreeId, restricted }: Parsed<'worktree.review'>,
): Result<'worktree.review'> {
  const { checkpoints, comments, workedMs } = new ReviewStore(
    workspace,
    requireWorktree(workspace, worktreeId),
  ).state;
  const turns = new Map<string, WorktreeTurn>();
  for (const { id, reason, at, turn, snapshot, error: cause } of checkpoints) {
    // The cause may name files that viewers may not see.
    const error = cause && (restricted ? 'Only an operator can see the cause.' : cause);
    const started = turn && turns.get(turn.turnId);
    if (started) Object.assign(started, { endedAt: at, error: started.error ?? error });
    else if (turn && reason === 'turn_start')
      turns.set(turn.turnId, { ...turn, startedAt: at, checkpointId: snapshot && id, error });
  }
  const last = checkpoints.findLast(({ reason }) => reason === 'revert' || reason === 'turn_start');
  return {
    turns: [...turns.values()],
    workedMs,
    reviewedId: checkpoints.findLast(({ reason }) => reason === 'review')?.id,
    undoId: last?.revert && last.id,
    comments: restricted ? [] : comments,
  };
}

function outcomeOf({ id: undoId, revert }: Checkpoint): Result<'worktree.revert'> {
  if (revert?.result) return { undoId, ...revert.result, movedBranch: revert.movesBranch };
  throw new HoldfastError(
    'internal',
    `The revert stopped midway. Repeat or undo it once the cause is gone: ${revert?.error}`,
    { undoId },
  );
}

export function revertWorktree(
  workspace: ReviewContext,
  call: Call<'worktree.revert'>,
): Promise<Result<'worktree.revert'>> {
  const { worktreeId, turnId, checkpointId, idempotencyKey } = call.params;
  const key = idempotencyKey
    ? { hash: hashOf(idempotencyKey), fingerprint: fingerprintOf(call) }
    : undefined;
  requireNoShipment(requireWorktree(workspace, worktreeId));
  return exclusively(workspace, worktreeId, async (record) => {
    const store = new ReviewStore(workspace, record);
    const { state } = store;
    const earlier = key && state.checkpoints.find(({ revert }) => revert?.key?.hash === key.hash);
    if (earlier && earlier.revert?.key?.fingerprint !== key.fingerprint)
      throw idempotencyConflict();
    if (earlier) return { ...outcomeOf(earlier), replayed: true };
    await requireIdleAgent(workspace, record);
    const target = checkpointId
      ? checkpointById(state, checkpointId)
      : checkpointBefore(state, turnId);
    const undo = await revertTo(workspace, record, target, key);
    await pruneCheckpoints(store, workspace.host.settings['limits.checkpoints']);
    return outcomeOf(undo);
  });
}

export function markReviewed(
  workspace: ReviewContext,
  { worktreeId, idempotencyKey }: Parsed<'worktree.markReviewed'>,
): Promise<Result<'worktree.markReviewed'>> {
  requireNoShipment(requireWorktree(workspace, worktreeId));
  return exclusively(workspace, worktreeId, (record) =>
    useSnapshotJob(workspace, record, async (job) => {
      const { store } = job;
      const looks = store.state.checkpoints.filter(({ reason }) => reason === 'review');
      const keyHash = idempotencyKey && hashOf(idempotencyKey);
      const repeated = keyHash ? looks.findIndex((each) => each.keyHash === keyHash) : -1;
      const [first, previous] = [looks[repeated], looks[repeated - 1]];
      if (first) return { reviewedId: first.id, previousId: previous?.id, replayed: true };
      const { snapshot, newBytes } = await takeSnapshot(job);
      const dropped = new Set(looks.slice(0, 1 - LOOKS_KEPT).map(({ id }) => id));
      const { id } = addCheckpoint(
        store,
        { reason: 'review', snapshot, keyHash },
        newBytes,
        ({ checkpoints }) => ({
          checkpoints: checkpoints.filter((each) => !dropped.has(each.id)),
        }),
      );
      await pruneCheckpoints(store, workspace.host.settings['limits.checkpoints']);
      return { reviewedId: id, previousId: looks.at(-1)?.id };
    }),
  );
}

export async function changeComments(
  workspace: ReviewContext,
  call: Call<'worktree.comment'>,
): Promise<Result<'worktree.comment'>> {
  const { worktreeId, add, remove, idempotencyKey = newId('key') } = call.params;
  const record = requireWorktree(workspace, worktreeId);
  const store = new ReviewStore(workspace, record);
  // The ids follow from the key, so a repeat after a crash between the two writes adds nothing.
  const added = add.map((comment, at) => ({
    ...comment,
    path: checkRelative(comment.path),
    commentId: `comment_${hashOf(`${idempotencyKey} ${at}`)}`,
  }));
  const replaced = new Set([...remove, ...added.map(({ commentId }) => commentId)]);
  const { replayed } = await workspace.runOnce(call, (commit) => {
    requireFiles(record);
    store.update((state) => {
      const comments = [
        ...state.comments.filter(({ commentId }) => !replaced.has(commentId)),
        ...added,
      ];
      const bytes = Buffer.byteLength(JSON.stringify(comments));
      if (comments.length <= MAX_COMMENTS && bytes <= MAX_COMMENT_BYTES) return { comments };
      throw new HoldfastError(
        'capacity_exceeded',
        `A worktree can have ${MAX_COMMENTS} unsent comments, of 128 KiB in all. Send them first.`,
        because('limit_reached', {
          kind: 'comment',
          limit: Math.min(MAX_COMMENTS, state.comments.length),
        }),
      );
    });
    return commit({}, {});
  });
  return { comments: store.state.comments, replayed };
}
