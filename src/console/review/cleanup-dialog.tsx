// Confirms closing an agent and removing its worktree, and dropping the agents it was compared with.
import { comparisonOf, type AgentFacts } from 'holdfast/browser';
import { useState, type ReactNode } from 'react';
import { showModal } from '../app/modal.js';
import { Dialog, type Fields } from '../components/dialog.js';
import { QueryView } from '../components/states.js';
import type { Mutate } from '../state/actions.js';
import { useApp, useQuery } from '../state/hooks.js';
import { agentLabel, useComparison } from './use-comparison.js';
import type { Review } from './use-review.js';

/** Discarding gets past these. The other blockers must be removed by hand. */
const UNSAVED = [
  'unfinished_operation',
  'uncommitted_changes',
  'untracked_files',
  'unreachable_commits',
  'changed_copies',
];

/** The other agents of the comparison that still have their worktrees. */
function useRivals({ facts, ids }: Review): AgentFacts[] {
  const listed = useQuery('worktree.list', { workspaceId: ids.workspaceId }).data?.worktrees;
  return (useComparison(comparisonOf(facts)).data ?? []).filter(
    ({ sessionId, worktree }) =>
      sessionId !== facts.sessionId && listed?.some(({ id }) => id === worktree?.id),
  );
}

function CleanupDialog({ review, close }: { review: Review; close(): void }): ReactNode {
  const { client } = useApp();
  const { facts, ids, refresh } = review;
  const inspection = useQuery('worktree.inspect', { ...ids, close: true });
  const { cleanupBlocker, reason } = inspection.data ?? {};
  const rivals = useRivals(review);
  const [discard, setDiscard] = useState(false);
  const canDiscard =
    UNSAVED.includes(cleanupBlocker ?? '') || (cleanupBlocker && facts.activeTurnId);
  const run = async (field: Fields, mutate: Mutate): Promise<void> => {
    await mutate('worktree.cleanup', { ...ids, close: true, discard }).finally(refresh);
    for (const rival of field('rivals') ? rivals : []) {
      const { workspaceId, worktreeId } = client.worktree(rival);
      await mutate('worktree.cleanup', { workspaceId, worktreeId, discard: true });
    }
  };
  const isReady = inspection.data && (!cleanupBlocker || discard);
  return (
    <Dialog
      title="Close the agent and remove its worktree?"
      onClose={close}
      submit={isReady ? { label: 'Remove', danger: true, run } : undefined}
    >
      <QueryView to={inspection} what="the worktree's state">
        {({ worktree }) => (
          <p>
            The branch <code>{worktree.branch}</code> is deleted, with the files that git ignores.
            The conversation stays. {!cleanupBlocker && 'No work is lost.'}
          </p>
        )}
      </QueryView>
      {reason && (
        <p className="caution">{reason.replace(/ \((?:keepBranch|worktree\.commit)\)/, '')}</p>
      )}
      {canDiscard && (
        <label className="check">
          <input
            type="checkbox"
            checked={discard}
            onChange={({ target }) => setDiscard(target.checked)}
          />{' '}
          Throw its work away, for good
        </label>
      )}
      {review.worktree?.mergedAs && !cleanupBlocker && rivals.length > 0 && (
        <label className="check">
          <input type="checkbox" name="rivals" /> Also throw away the work of{' '}
          {new Intl.ListFormat('en').format(rivals.map(agentLabel))}, for good
        </label>
      )}
    </Dialog>
  );
}

export function confirmCleanup(review: Review): void {
  showModal((close) => <CleanupDialog {...{ review, close }} />);
}
