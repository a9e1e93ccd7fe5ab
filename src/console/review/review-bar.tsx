// The bar above an agent's changes: which are shown, and what can be done with them.
import type { WorktreeTurn } from 'holdfast/browser';
import { Redo2, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { showModal } from '../app/modal.js';
import { Button } from '../components/button.js';
import { Dialog } from '../components/dialog.js';
import { pluralize } from '../components/format.js';
import { Picker } from '../components/picker.js';
import { useAction } from '../state/hooks.js';
import { SendComments } from './comments.js';
import { turnLabel, useScope } from './scope.js';
import { ShipButtons } from './ship-buttons.js';
import { useCurrentReview, type Review } from './use-review.js';

function confirmRevert({ ids, turns = [], refresh }: Review, turn: WorktreeTurn): void {
  const later = turns.filter(({ number }) => number > turn.number).length;
  showModal((close) => (
    <Dialog
      title={`Revert to before turn ${turn.number}?`}
      onClose={close}
      submit={{
        label: 'Revert',
        danger: true,
        run: (_, mutate) =>
          mutate('worktree.revert', { ...ids, turnId: turn.turnId }).finally(refresh),
      }}
    >
      <p>
        <strong>{turnLabel(turn)}</strong>
      </p>
      <p>
        The files go back to how they were before this turn. That also takes back{' '}
        {later > 0 && `the ${pluralize(later, 'later turn')} and `}anything that you have edited
        since.
      </p>
      <p className="hint">You can undo the revert. The agent is told with its next prompt.</p>
    </Dialog>
  ));
}

export function ReviewBar({ uncommitted }: { uncommitted?: number }): ReactNode {
  const review = useCurrentReview();
  const { facts, ids, handle, turns, undoId, refresh } = review;
  const { scope, turn: shownTurn, choices, choose } = useScope(review);
  const [run, busy] = useAction();
  const turn = shownTurn ?? turns?.at(-1);
  const isIdle = handle && !facts.activeTurnId;
  const undo = (): void =>
    run('Undo the revert', (mutate) =>
      mutate('worktree.revert', { ...ids, checkpointId: undoId }).finally(refresh),
    );
  return (
    <div className="review-bar">
      <Picker label="Show" value={scope} unlisted="" choices={choices} onPick={choose} />
      {Boolean(uncommitted) && (
        <span className="chip">{pluralize(uncommitted ?? 0, 'file')} uncommitted</span>
      )}
      <span className="spacer" />
      <SendComments />
      {isIdle && undoId !== undefined && (
        <Button icon={Redo2} busy={busy} onClick={undo}>
          <span className="terse">Undo the revert</span>
        </Button>
      )}
      {isIdle && turn?.checkpointId !== undefined && (
        <Button icon={Undo2} onClick={() => confirmRevert(review, turn)}>
          <span className="terse">Revert turn {turn.number}</span>
        </Button>
      )}
      <ShipButtons />
    </div>
  );
}
