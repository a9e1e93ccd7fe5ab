// The buttons and the dialog that start a commit, merge, update or push.
import type { Shipment } from 'holdfast/browser';
import {
  ArrowDownToLine,
  Ellipsis,
  GitCommitHorizontal,
  GitMerge,
  Trash2,
  Upload,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { showModal } from '../app/modal.js';
import { Button } from '../components/button.js';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { Menu } from '../components/menu.js';
import type { Mutate } from '../state/actions.js';
import { setPlace } from '../state/place.js';
import { confirmCleanup } from './cleanup-dialog.js';
import { SHOWN_SHIPMENT } from './ship-status.js';
import { useCurrentReview, type Review } from './use-review.js';

type Action = Shipment['action'];

const LABELS = { commit: 'Commit', merge: 'Merge', update: 'Update', push: 'Push' };

function titleOf(action: Action, base = 'a branch'): string {
  return {
    commit: 'Commit',
    merge: `Merge into ${base}`,
    update: `Update from ${base}`,
    push: 'Push the branch',
  }[action];
}

function confirmShip({ facts, ids, worktree, refresh }: Review, action: Action): void {
  const asksBranch = (action === 'merge' || action === 'update') && !worktree?.baseBranch;
  const run = async (field: Fields, mutate: Mutate): Promise<void> => {
    const { shipment } = await mutate(`worktree.${action}`, {
      ...{ ...ids, message: field('message'), timeoutMs: 0 },
      ...(asksBranch && { baseBranch: field('branch') }),
      ...(field('squash') && { squash: true }),
    });
    setPlace(facts.sessionId, SHOWN_SHIPMENT, shipment.shipmentId);
    refresh();
  };
  showModal((close) => (
    <Dialog
      title={titleOf(action, worktree?.baseBranch)}
      onClose={close}
      submit={{ label: LABELS[action], run }}
    >
      {asksBranch && (
        <Field label="Branch">
          <input name="branch" className="mono" required autoCapitalize="off" spellCheck={false} />
        </Field>
      )}
      <Field label="Commit message">
        <textarea name="message" rows={3} placeholder="The start of the agent's first prompt" />
      </Field>
      {action === 'merge' && (
        <label className="check">
          <input type="checkbox" name="squash" /> Squash the work into one commit
        </label>
      )}
      <p className="hint">
        {action !== 'commit' && 'What is uncommitted is committed first. '}Your git identity, hooks
        and signing apply.
      </p>
    </Dialog>
  ));
}

export function ShipButtons(): ReactNode {
  const review = useCurrentReview();
  const { facts, handle, worktree } = review;
  if (!handle) return null;
  const isIdle = !facts.activeTurnId;
  const others = [
    ['commit', GitCommitHorizontal],
    ['update', ArrowDownToLine],
    ['push', Upload],
  ] as const;
  return (
    <>
      {isIdle && (
        <Button look="primary" icon={GitMerge} onClick={() => confirmShip(review, 'merge')}>
          Merge
        </Button>
      )}
      <Menu
        label="More for this worktree"
        icon={Ellipsis}
        items={[
          ...others.map(
            ([action, icon]) =>
              isIdle && {
                name: titleOf(action, worktree?.baseBranch),
                icon,
                pick: () => confirmShip(review, action),
              },
          ),
          {
            name: 'Remove the worktree',
            icon: Trash2,
            danger: true,
            pick: () => confirmCleanup(review),
          },
        ]}
      />
    </>
  );
}
