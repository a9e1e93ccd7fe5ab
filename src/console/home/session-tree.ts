// Filters and orders the session list: newest first, with children under their parents.
import type { SessionFacts } from 'holdfast/browser';
import { isLive, statusOf } from '../state/status.js';

export const STATES = {
  All: ({ archived }) => !archived,
  Live: isLive,
  Failed: (facts) => statusOf(facts)[1] === 'bad',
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

export interface Row {
  facts: SessionFacts;
  depth: number;
  children: number;
}

function searchTextOf(facts: SessionFacts): string {
  const { sessionId, name, title, node, cwd, labels, worktree } = facts;
  const program = facts.kind === 'agent' ? facts.agentId : facts.command;
  const pairs = Object.entries(labels).map((pair) => pair.join('='));
  return [sessionId, name, title, node, cwd, program, worktree?.branch, ...pairs]
    .join('\n')
    .toLowerCase();
}

/** A parent that does not match the filter is still shown if one of its children does. */
export function rowsOf(
  sessions: ReadonlyMap<string, SessionFacts>,
  { text, state, kind, node }: Filter,
  folded: ReadonlySet<string>,
): Row[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (facts: SessionFacts): boolean =>
    STATES[state](facts) &&
    facts.kind === (kind || facts.kind) &&
    facts.node === (node || facts.node) &&
    words.every((word) => searchTextOf(facts).includes(word));
  const childrenByParent = new Map<string | undefined, SessionFacts[]>();
  for (const facts of [...sessions.values()].sort((a, b) => b.createdAt - a.createdAt)) {
    const parentId = sessions.get(facts.parentId ?? '')?.sessionId;
    if (!childrenByParent.get(parentId)?.push(facts)) childrenByParent.set(parentId, [facts]);
  }
  const rowsUnder = (parentId: string | undefined, depth: number): Row[] =>
    (childrenByParent.get(parentId) ?? []).flatMap((facts) => {
      const rows = rowsUnder(facts.sessionId, depth + 1);
      if (rows.length === 0 && !matches(facts)) return [];
      return [
        { facts, depth, children: rows.length },
        ...(folded.has(facts.sessionId) ? [] : rows),
      ];
    });
  return rowsUnder(undefined, 0);
}
