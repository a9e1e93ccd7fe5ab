// Confirms an operation on many sessions, and shows its progress.
import type { SessionFacts } from 'holdfast/browser';
import { useMemo, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Dialog, type Fields } from '../components/dialog.js';
import { pluralize } from '../components/format.js';
import { Consequences, useQueueLengths } from '../sessions/consequences.js';
import {
  applies,
  changeSince,
  isDone,
  namesOf,
  VERBS,
  type OperationType,
} from '../sessions/operation-plan.js';
import type { Mutate } from '../state/actions.js';
import { useApp } from '../state/hooks.js';
import { hasFailed } from '../state/status.js';
import { SkippedList, type Outcome } from './bulk-report.js';
import { runBulk, type Progress, type Skipped } from './bulk-run.js';
import { selection, setSelected } from './selection.js';

export interface BulkRequest {
  type: OperationType;
  sessions: SessionFacts[];
  /** The number of selected sessions that the filter hides. */
  hidden?: number;
  /** Set for "Clear finished", which needs no selection and offers both archive and delete. */
  clearing?: boolean;
}

function ClearingChoice(props: {
  type: OperationType;
  choose(type: OperationType): void;
}): ReactNode {
  return (
    <fieldset className="question">
      <legend className="unseen">What to do with them</legend>
      {(['archive', 'delete'] as const).map((type) => (
        <label key={type} className="choice">
          <input
            type="radio"
            name="type"
            checked={type === props.type}
            onChange={() => props.choose(type)}
          />
          {VERBS[type].label} them
        </label>
      ))}
    </fieldset>
  );
}

export function BulkDialog(props: BulkRequest & { onClose(outcome?: Outcome): void }): ReactNode {
  const { sessions, hidden = 0, clearing, onClose } = props;
  const app = useApp();
  const [type, setType] = useState(props.type);
  const [withChanged, setWithChanged] = useState(false);
  const [withFailed, setWithFailed] = useState(true);
  const [stopping] = useState(() => new AbortController());
  const [progress, setProgress] = useState<Progress>();
  const result = useRef<Progress>(undefined);
  const queues = useQueueLengths(sessions);
  const [asSelected] = useState(selection.get);
  const { label, doing, done } = VERBS[type];

  const { targets, changed, blocked, alreadyDone } = useMemo(() => {
    const possible = sessions.filter((facts) => applies(type, facts));
    const changed = possible.flatMap((facts): Skipped | [] => {
      const reason = changeSince(type, asSelected.get(facts.sessionId) ?? facts, facts);
      return reason ? { facts, reason } : [];
    });
    const spared = new Set(withChanged ? [] : changed.map(({ facts }) => facts));
    return {
      targets: possible.filter((facts) => !spared.has(facts) && (withFailed || !hasFailed(facts))),
      changed,
      blocked: sessions.filter((facts) => !applies(type, facts) && !isDone(type, facts)),
      alreadyDone: sessions.filter((facts) => isDone(type, facts)),
    };
  }, [sessions, type, asSelected, withChanged, withFailed]);

  const run = async (_: Fields, mutate: Mutate, signal: AbortSignal): Promise<void> => {
    const outcome = await runBulk(app, {
      type,
      targets: targets.map((facts) => ({ facts, queued: queues?.get(facts.sessionId) })),
      mutate,
      stop: AbortSignal.any([signal, stopping.signal]),
      onProgress: setProgress,
    });
    signal.throwIfAborted();
    setSelected(alreadyDone, false);
    setSelected(
      outcome.failed.map(({ facts }) => facts),
      true,
    );
    result.current = outcome;
  };
  const close = (): void => onClose(result.current && { type, ...result.current });

  if (progress) {
    const settled = progress.done + progress.failed.length;
    return (
      <Dialog title={`${doing} ${pluralize(progress.total, 'session')}…`} onClose={close}>
        <progress
          className="bulk-progress"
          aria-label={doing}
          value={settled}
          max={progress.total}
        />
        <p className="hint">
          {settled.toLocaleString('en')} of {progress.total.toLocaleString('en')}
        </p>
        <div className="dialog-foot">
          <Button autoFocus onClick={() => stopping.abort()}>
            Stop
          </Button>
        </div>
      </Dialog>
    );
  }
  const failures = clearing ? sessions.filter(hasFailed).length : 0;
  const submit = { label, danger: type === 'delete' || type === 'close', run };
  return (
    <Dialog
      title={
        clearing
          ? `Clear ${pluralize(targets.length, 'finished session')}?`
          : `${label} ${pluralize(targets.length, 'session')}?`
      }
      onClose={close}
      submit={queues && targets.length > 0 ? submit : undefined}
    >
      <p>
        <strong>{namesOf(targets) || 'No session is included.'}</strong>
      </p>
      {clearing && <ClearingChoice type={type} choose={setType} />}
      {failures > 0 && (
        <label className="check">
          <input type="checkbox" checked={withFailed} onChange={() => setWithFailed(!withFailed)} />
          Include the {failures.toLocaleString('en')} that failed
        </label>
      )}
      <Consequences {...{ type, targets, queues }} />
      {changed.length > 0 && (
        <>
          <label className="check">
            <input
              type="checkbox"
              checked={withChanged}
              onChange={() => setWithChanged(!withChanged)}
            />
            Include {pluralize(changed.length, 'session')} that changed after being selected
          </label>
          <SkippedList skipped={changed} />
        </>
      )}
      {blocked.length > 0 && (
        <p className="hint">
          {pluralize(blocked.length, 'session')} can't be {done} now
          {blocked.every(({ reachable }) => !reachable) && ', being unreachable'}:{' '}
          {namesOf(blocked)}.
        </p>
      )}
      {alreadyDone.length > 0 && (
        <p className="hint">
          Already {done}: {namesOf(alreadyDone)}.
        </p>
      )}
      {hidden > 0 && (
        <p className="hint">
          {pluralize(hidden, 'selected session')} that the filter hides will be left alone.
        </p>
      )}
    </Dialog>
  );
}
