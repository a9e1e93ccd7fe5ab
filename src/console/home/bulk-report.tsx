// Reports how an operation on many sessions went, and names the sessions that it left.
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Dialog } from '../components/dialog.js';
import { pluralize } from '../components/format.js';
import { Problem } from '../components/states.js';
import { VERBS, type OperationType } from '../sessions/operation-plan.js';
import type { Progress, Skipped } from './bulk-run.js';

export type Outcome = Progress & { type: OperationType };

/** The rest are counted, and can be seen in the list, where they stay selected. */
const SKIPPED_SHOWN = 100;

export function SkippedList({ skipped }: { skipped: Skipped[] }): ReactNode {
  const others = skipped.length - SKIPPED_SHOWN;
  return (
    <ul className="skipped" tabIndex={0} aria-label="Sessions and reasons">
      {skipped.slice(0, SKIPPED_SHOWN).map(({ facts, reason }) => (
        <li key={facts.sessionId}>
          <strong className="clipped">{facts.title || facts.sessionId}</strong>
          <span className="hint">{reason}</span>
        </li>
      ))}
      {others > 0 && <li className="hint">And {others.toLocaleString('en')} more.</li>}
    </ul>
  );
}

export function summaryOf({ type, done, total }: Outcome): string {
  const share = done < total ? `${done.toLocaleString('en')} of ` : '';
  return `${share}${pluralize(total, 'session')} ${VERBS[type].done}`;
}

export function BulkReport({ outcome, close }: { outcome: Outcome; close(): void }): ReactNode {
  const { type, total, done, failed } = outcome;
  const notBegun = total - done - failed.length;
  return (
    <Dialog title={summaryOf(outcome)} onClose={close}>
      {notBegun > 0 && <p>You stopped, so {pluralize(notBegun, 'session')} stayed as before.</p>}
      {failed.length > 0 && (
        <>
          <Problem>
            {failed.length === 1
              ? `1 session was not ${VERBS[type].done}, and stays selected.`
              : `${pluralize(failed.length, 'session')} were not ${VERBS[type].done}, and stay selected.`}
          </Problem>
          <SkippedList skipped={failed} />
        </>
      )}
      <div className="dialog-foot">
        <Button look="primary" onClick={close}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
