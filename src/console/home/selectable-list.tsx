// The frame around the session list, with the bar and the keys that act on many sessions at once.
import type { SessionFacts } from 'holdfast/browser';
import { Archive, ArchiveRestore, ListX, Power, Trash2, X } from 'lucide-react';
import {
  useEffect,
  useId,
  useMemo,
  useRef,
  useState,
  type KeyboardEvent,
  type ReactNode,
} from 'react';
import { showModal } from '../app/modal.js';
import { Button } from '../components/button.js';
import { applies, VERBS, type OperationType } from '../sessions/operation-plan.js';
import { useApp } from '../state/hooks.js';
import { useObservable } from '../state/observable.js';
import { isLive } from '../state/status.js';
import { BulkDialog, type BulkRequest } from './bulk-dialog.js';
import { BulkReport, summaryOf, type Outcome } from './bulk-report.js';
import { clearSelection, selection } from './selection.js';

const BUTTONS = [
  ['close', Power],
  ['archive', Archive],
  ['unarchive', ArchiveRestore],
  ['delete', Trash2],
] as const;

interface Props {
  /** The sessions that pass the filter. No other session is acted on. */
  matching: SessionFacts[];
  children(selecting: boolean): ReactNode;
}

export function SelectableList({ matching, children }: Props): ReactNode {
  const { overview, can } = useApp();
  const [{ sessions, loaded }, selected] = [
    useObservable(overview.listing),
    useObservable(selection),
  ];
  const checkbox = useRef<HTMLInputElement>(null);
  const checkboxId = useId();
  /** The summary of the last dialog, which is shown until the selection changes. */
  const [outcome, setOutcome] = useState<{ summary: string; after: unknown }>();
  const chosen = useMemo(
    () => matching.filter(({ sessionId }) => selected.has(sessionId)),
    [matching, selected],
  );
  const hidden = [...selected.keys()].filter((id) => sessions.has(id)).length - chosen.length;
  const finished = useMemo(() => {
    // A running agent may not have read its task's result yet.
    const isAwaited = ({ parentId = '' }: SessionFacts): boolean =>
      sessions.get(parentId)?.lifecycle === 'running';
    return matching.filter((facts) => !isLive(facts) && !facts.archived && !isAwaited(facts));
  }, [matching, sessions]);
  const selecting = chosen.length > 0;
  const hasAll = selecting && chosen.length === matching.length;
  useEffect(() => {
    if (checkbox.current) checkbox.current.indeterminate = selecting && !hasAll;
  });
  // The button that opened the dialog has usually gone with the selection.
  useEffect(() => {
    if (outcome) checkbox.current?.focus({ preventScroll: true });
  }, [outcome]);

  const open = (request: BulkRequest): void =>
    showModal((close) => {
      const finish = (result?: Outcome): void => {
        close();
        if (result) setOutcome({ summary: summaryOf(result), after: selection.get() });
      };
      const report = (result?: Outcome): void =>
        result && result.done < result.total
          ? showModal(() => <BulkReport outcome={result} close={() => finish(result)} />)
          : finish(result);
      return <BulkDialog {...request} onClose={report} />;
    });
  const offers = (type: OperationType): boolean => chosen.some((facts) => applies(type, facts));
  const confirm = (type: OperationType): void => open({ type, sessions: chosen, hidden });
  const selectAll = (): void =>
    selection.set(new Map(matching.map((facts) => [facts.sessionId, facts])));
  const onKeyDown = (event: KeyboardEvent): void => {
    const { key, ctrlKey, metaKey } = event;
    if (key === 'a' && (ctrlKey || metaKey) && loaded) selectAll();
    else if (key === 'Escape' && selected.size > 0) clearSelection();
    else if ((key === 'Delete' || (key === 'Backspace' && metaKey)) && offers('delete'))
      confirm('delete');
    else return;
    event.preventDefault();
  };
  if (!can.operate) return <div className="card list">{children(false)}</div>;
  const summary = outcome?.after === selected ? outcome.summary : undefined;
  const count = (number: number): string => number.toLocaleString('en');
  return (
    <div className="card list" onKeyDown={onKeyDown}>
      {(matching.length > 0 || summary) && (
        <div className="list-bar" role="group" aria-label="Selection">
          <label className="tick">
            <input
              ref={checkbox}
              id={checkboxId}
              type="checkbox"
              aria-label="Select all"
              checked={hasAll}
              // Rows appear while the list loads, when this would select only some of them.
              disabled={!loaded}
              onChange={hasAll ? clearSelection : selectAll}
            />
          </label>
          <span className="tally">
            {!selecting && !summary && (
              <label htmlFor={checkboxId}>Select all {count(matching.length)}</label>
            )}
            <span role="status">
              {selecting ? <strong>{count(chosen.length)} selected</strong> : summary}
              {hidden > 0 && !summary && <span>{count(hidden)} hidden</span>}
            </span>
          </span>
          {BUTTONS.map(
            ([type, icon]) =>
              offers(type) && (
                <Button key={type} icon={icon} onClick={() => confirm(type)}>
                  {VERBS[type].label}
                </Button>
              ),
          )}
          {selecting && (
            <Button
              look="quiet"
              icon={X}
              label="Clear the selection"
              onClick={() => {
                clearSelection();
                checkbox.current?.focus();
              }}
            />
          )}
          {loaded && !selecting && finished.length > 0 && (
            <Button
              look="quiet"
              icon={ListX}
              onClick={() => open({ type: 'archive', sessions: finished, clearing: true })}
            >
              Clear finished
            </Button>
          )}
        </div>
      )}
      {children(selecting)}
    </div>
  );
}
