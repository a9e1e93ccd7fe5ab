// Turns the sessions that pass the filter into rows: a tree of parents and tasks, or search results.
import type { SessionFacts } from 'holdfast/browser';
import { hasFailed, isLive } from '../state/status.js';
import { searchSessions } from './session-search.js';

export const STATES = {
  All: ({ archived }) => !archived,
  Live: isLive,
  Failed: (facts) => hasFailed(facts) && !facts.archived,
  Finished: (facts) => !isLive(facts) && !facts.archived,
  Archived: ({ archived }) => archived,
} satisfies Record<string, (facts: SessionFacts) => boolean>;

export interface Filter {
  text: string;
  state: keyof typeof STATES;
  kind: string;
  node: string;
}

export const NO_FILTER: Filter = { text: '', state: 'All', kind: '', node: '' };

export function isFiltering({ text, state, kind, node }: Filter): boolean {
  return Boolean(text || kind || node) || state !== NO_FILTER.state;
}

export interface Row {
  facts: SessionFacts;
  depth: number;
  children: number;
  /** False for a parent that is listed only because one of its tasks passes the filter. */
  matches: boolean;
}

/** Keeps the order of `sessions`, except that a search puts the best matches first. */
export function applyFilter(
  sessions: readonly SessionFacts[],
  { text, state, kind, node }: Filter,
): SessionFacts[] {
  const passes = (facts: SessionFacts): boolean =>
    STATES[state](facts) &&
    facts.kind === (kind || facts.kind) &&
    facts.node === (node || facts.node);
  return searchSessions(sessions.filter(passes), text);
}

export function flatRowsOf(matching: readonly SessionFacts[]): Row[] {
  return matching.map((facts) => ({ facts, depth: 0, children: 0, matches: true }));
}

/** Lists each task below its parent, unless the parent is folded. */
export function treeRowsOf(
  sessions: readonly SessionFacts[],
  matching: readonly SessionFacts[],
  folded: ReadonlySet<string>,
): Row[] {
  const [ids, matched] = [new Set(sessions.map(({ sessionId }) => sessionId)), new Set(matching)];
  const childrenByParent = new Map<string | undefined, SessionFacts[]>();
  for (const facts of sessions) {
    const parentId = ids.has(facts.parentId ?? '') ? facts.parentId : undefined;
    if (!childrenByParent.get(parentId)?.push(facts)) childrenByParent.set(parentId, [facts]);
  }
  const rowsUnder = (parentId: string | undefined, depth: number): Row[] =>
    (childrenByParent.get(parentId) ?? []).flatMap((facts) => {
      const [rows, matches] = [rowsUnder(facts.sessionId, depth + 1), matched.has(facts)];
      if (rows.length === 0 && !matches) return [];
      return [
        { facts, depth, children: rows.length, matches },
        ...(folded.has(facts.sessionId) ? [] : rows),
      ];
    });
  return rowsUnder(undefined, 0);
}
