// Has the session's worktree checkpointed before and after each turn. A prompt waits for the
// checkpoints that are due, and a failed one is reported without failing the turn.
import { messageOf } from '../../protocol/errors.js';
import { headOf } from '../../system/truncate-text.js';
import type { BoundaryResult, TurnBoundary } from '../../workspace/review/turn-checkpoints.js';
import type { AgentHost } from '../agent-host.js';
import { emitNotice } from '../core/notices.js';
import { isActive, isSetUp } from '../core/status.js';
import type { Step, Steps } from '../core/step.js';
import type { StoreView } from '../core/store.js';

/** Short enough for a commit's subject. */
const PROMPT_LENGTH = 72;

/** Turns that are cancelled faster than checkpoints are taken go without. */
const MAX_DUE = 16;

/** A task works in its parent's worktree, whose turns cover it. */
function hasOwnWorktree({ description }: StoreView): boolean {
  return description.binding?.worktree !== undefined && description.parentId === undefined;
}

export function scheduleStartCheckpoint(
  step: Step,
  turnId: string,
  text: string | undefined,
): void {
  if (!hasOwnWorktree(step.store)) return;
  const prompt = text && headOf(/\S.*/.exec(text)?.[0] ?? '', PROMPT_LENGTH).trimEnd();
  const due = step.state.dueCheckpoints ?? [];
  const kept = due.length < MAX_DUE ? due : due.slice(0, -2);
  step.set({ dueCheckpoints: [...kept, { reason: 'turn_start', turnId, at: Date.now(), prompt }] });
}

export function scheduleEndCheckpoint(step: Step, turnId: string): void {
  if (!hasOwnWorktree(step.store)) return;
  const due = step.state.dueCheckpoints ?? [];
  // No prompt is sent before the setup has succeeded, so such a turn has changed nothing.
  step.set({
    dueCheckpoints: isSetUp(step.state)
      ? [...due, { reason: 'turn_end', turnId, at: Date.now() }]
      : [],
  });
}

/** Returns what the agent has yet to be told about its worktree, and shows it in the conversation. */
export function takeNote(step: Step): string | undefined {
  const { note } = step.state;
  if (!note) return undefined;
  step.set({ note: null });
  emitNotice(step, 'info', `The agent is told: ${note}`);
  return note;
}

function recordResult(
  step: Step,
  { reason, turnId }: TurnBoundary,
  { note, error }: BoundaryResult,
): void {
  const { dueCheckpoints: due = [], note: untold } = step.state;
  const others = due.filter((each) => each.reason !== reason || each.turnId !== turnId);
  step.set({
    dueCheckpoints: others,
    ...(note && { note: untold ? `${untold}\n\n${note}` : note }),
  });
  if (!error) return;
  const effect =
    reason === 'turn_start'
      ? "before this turn failed, so the turn can't be reverted"
      : "after the last turn failed, so that turn's diff may include later changes";
  emitNotice(step, 'warning', `The checkpoint ${effect}. ${error}`);
}

export class Checkpointer {
  #busy = false;

  constructor(
    private readonly store: StoreView,
    private readonly host: Pick<AgentHost, 'workspaces'>,
    private readonly steps: Steps,
  ) {}

  reconcile(): void {
    const { store } = this;
    const { workspace, worktree } = store.description.binding ?? {};
    if (!workspace || !worktree || !isActive(store) || !isSetUp(store.state)) return;
    const [boundary] = store.state.dueCheckpoints ?? [];
    if (!boundary || this.#busy) return;
    this.#busy = true;
    void this.host.workspaces
      .ask('checkpointTurn', store.owner, workspace.workspaceId, worktree.id, boundary)
      .catch((error: unknown) => ({ error: messageOf(error) }))
      .then((result) =>
        this.steps.runOrRetry((step) => {
          this.#busy = false;
          recordResult(step, boundary, result);
        }),
      );
  }
}
