// The sessions that are selected in the list. The selection outlasts a visit to a session.
import type { SessionFacts } from 'holdfast/browser';
import { Observable } from '../state/observable.js';
import { onLogout } from '../state/storage.js';
import type { Row } from './session-tree.js';

/** Holds each session's facts from when it was selected, so that a later change is noticed. */
export const selection = new Observable<ReadonlyMap<string, SessionFacts>>(new Map());

/** The row at which a range starts. */
let anchorId: string | undefined;

export function clearSelection(): void {
  anchorId = undefined;
  selection.set(new Map());
}
onLogout(clearSelection);

export function setSelected(sessions: readonly SessionFacts[], selected: boolean): void {
  const next = new Map(selection.get());
  for (const facts of sessions) {
    if (selected) next.set(facts.sessionId, facts);
    else next.delete(facts.sessionId);
  }
  selection.set(next);
}

/** With `extend`, every row from the one toggled last to this one takes this one's new state. */
export function toggleRow(rows: readonly Row[], index: number, extend: boolean): void {
  const row = rows[index];
  if (!row?.matches) return;
  const anchor = extend ? rows.findIndex(({ facts }) => facts.sessionId === anchorId) : -1;
  const from = anchor < 0 ? index : anchor;
  anchorId = row.facts.sessionId;
  setSelected(
    rows
      .slice(Math.min(from, index), Math.max(from, index) + 1)
      .flatMap(({ facts, matches }) => (matches ? facts : [])),
    !selection.get().has(anchorId),
  );
}

/** Shift with an arrow key: moving on selects the next row, and moving back undoes that. */
export function stepSelection(from: Row, to: Row): void {
  const isSelected = ({ facts }: Row): boolean => selection.get().has(facts.sessionId);
  if (isSelected(from) && isSelected(to)) setSelected([from.facts], false);
  else
    setSelected(
      [from, to].flatMap(({ facts, matches }) => (matches ? facts : [])),
      true,
    );
}
