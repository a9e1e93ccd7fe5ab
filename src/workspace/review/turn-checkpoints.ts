// Takes the checkpoints before and after a turn, for the worktree's agent session.
import { messageOf } from '../../protocol/errors.js';
import { exclusively, type ExclusiveContext } from '../worktrees/exclusive.js';
import { addCheckpoint, useSnapshotJob } from './checkpoints.js';
import { pruneCheckpoints } from './prune.js';
import { ReviewStore, type Checkpoint } from './review-store.js';
import { takeSnapshot } from './snapshot.js';

/** The field names are stored in the session's journal. */
export interface TurnBoundary {
  reason: 'turn_start' | 'turn_end';
  turnId: string;
  at: number;
  /** The start of the prompt. Absent if the agent began the turn by itself. */
  prompt?: string;
}

export type BoundaryResult = Pick<Checkpoint, 'note' | 'error'>;

/** A repeat returns the first call's result. A failed snapshot is a result, and is not tried again. */
export function checkpointTurn(
  workspace: ExclusiveContext,
  worktreeId: string,
  { reason, turnId, at, prompt }: TurnBoundary,
): Promise<BoundaryResult> {
  return exclusively(workspace, worktreeId, async (record) => {
    const store = new ReviewStore(workspace, record);
    const { checkpoints, turnCount } = store.state;
    const ofTurn = checkpoints.filter(({ turn }) => turn?.turnId === turnId);
    const repeated = ofTurn.find((each) => each.reason === reason);
    if (repeated) return { note: repeated.note, error: repeated.error };
    const [start] = ofTurn;
    const isPrompted = reason === 'turn_start' && prompt !== undefined;
    // An agent that begins by itself is at work already, so its turn starts from the last checkpoint.
    const earlier = reason === 'turn_start' && !isPrompted ? checkpoints.at(-1) : undefined;
    const take = async (): ReturnType<typeof takeSnapshot> =>
      useSnapshotJob(workspace, record, takeSnapshot);
    const {
      snapshot,
      newBytes,
      error,
    }: Pick<Checkpoint, 'snapshot' | 'error'> & { newBytes?: number } =
      earlier?.reason === 'turn_end' && earlier.snapshot
        ? { snapshot: earlier.snapshot }
        : await take().catch((cause: unknown) => ({ error: messageOf(cause) }));
    const turn = start?.turn ?? { turnId, number: turnCount + 1, prompt: prompt ?? '' };
    const note = (isPrompted && store.state.notes.join('\n\n')) || undefined;
    addCheckpoint(store, { reason, at, turn, snapshot, error, note }, newBytes, (state) => ({
      turnCount: Math.max(state.turnCount, turn.number),
      firstPrompt: state.firstPrompt || prompt,
      workedMs: state.workedMs + (start ? Math.max(0, at - start.at) : 0),
      notes: isPrompted ? [] : state.notes,
    }));
    await pruneCheckpoints(store, workspace.host.settings['limits.checkpoints']);
    return { note, error };
  });
}
