// Confirms the close or delete of one session.
import type { SessionFacts } from 'holdfast/browser';
import { useMemo, useState, type ReactNode } from 'react';
import { showModal } from '../app/modal.js';
import { Dialog, type Fields } from '../components/dialog.js';
import type { Mutate } from '../state/actions.js';
import { useApp } from '../state/hooks.js';
import { closePane } from '../state/route.js';
import { Consequences, useQueueLengths } from './consequences.js';
import { VERBS } from './operation-plan.js';
import { performIfUnchanged, SessionChanged } from './operations.js';

interface Props {
  type: 'close' | 'delete';
  facts: SessionFacts;
  close(): void;
}

function EndDialog({ type, facts: opened, close }: Props): ReactNode {
  const app = useApp();
  const [facts, setFacts] = useState(opened);
  const targets = useMemo(() => [facts], [facts]);
  const queues = useQueueLengths(targets);
  const { label, done } = VERBS[type];
  const run = async (_: Fields, mutate: Mutate, signal: AbortSignal): Promise<void> => {
    const confirmed = { facts, queued: queues?.get(facts.sessionId) };
    try {
      await performIfUnchanged(app, mutate, type, confirmed, signal);
    } catch (error) {
      if (!(error instanceof SessionChanged)) throw error;
      setFacts(error.facts);
      throw new Error(
        `The session has just changed, so it was not ${done}. ${error.message} Press ${label} again to go ahead.`,
        { cause: error },
      );
    }
    if (type === 'delete') closePane(facts.sessionId);
  };
  return (
    <Dialog
      title={`${label} this session?`}
      onClose={close}
      submit={queues && { label, danger: true, run }}
    >
      <p>
        <strong>{facts.title}</strong>
      </p>
      <Consequences {...{ type, targets, queues }} subject={facts} />
    </Dialog>
  );
}

export function confirmEnd(type: Props['type'], facts: SessionFacts): void {
  showModal((close) => <EndDialog {...{ type, facts, close }} />);
}
