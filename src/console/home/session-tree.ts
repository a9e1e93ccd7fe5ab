// Which sessions the list shows, and in what order: newest first, with children under their parents.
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

function wordsOf(facts: SessionFacts): string {
  const { sessionId, name, title, node, cwd, labels, worktree } = facts;
  const own = facts.kind === 'agent' ? facts.agentId : facts.command;
  const pairs = Object.entries(labels).map((pair) => pair.join('='));
  return [sessionId, name, title, node, cwd, own, worktree?.branch, ...pairs]
    .join('\n')
    .toLowerCase();
}

/** A parent that does not fit is shown for the sake of a child that does. */
export function rowsOf(
  sessions: ReadonlyMap<string, SessionFacts>,
  { text, state, kind, node }: Filter,
  folded: ReadonlySet<string>,
): Row[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (facts: SessionFacts): boolean =>
    STATES[state](facts) &&
    facts.kind === (kind || facts.kind) &&
    facts.node === (node || facts.node) &&
    words.every((word) => wordsOf(facts).includes(word));
  const families = new Map<string | undefined, SessionFacts[]>();
  for (const facts of [...sessions.values()].sort((a, b) => b.createdAt - a.createdAt)) {
    const parentId = sessions.get(facts.parentId ?? '')?.sessionId;
    if (!families.get(parentId)?.push(facts)) families.set(parentId, [facts]);
  }
  const below = (parentId: string | undefined, depth: number): Row[] =>
    (families.get(parentId) ?? []).flatMap((facts) => {
      const rows = below(facts.sessionId, depth + 1);
      if (rows.length === 0 && !fits(facts)) return [];
      return [
        { facts, depth, children: rows.length },
        ...(folded.has(facts.sessionId) ? [] : rows),
      ];
    });
  return below(undefined, 0);
}
