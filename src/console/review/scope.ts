// Which of a worktree's changes are shown: all, what is new, what is uncommitted, or one turn's.
import type { WorktreeTurn } from 'holdfast/browser';
import type { DiffSource } from '../files/read-diff.js';
import { usePlace } from '../state/place.js';
import type { Review } from './use-review.js';

export type Scope = 'all' | 'new' | 'uncommitted' | `turn ${string}`;

interface ScopeState {
  scope: Scope;
  source: DiffSource;
  /** The turn that is shown. */
  turn?: WorktreeTurn;
  choices: [Scope, string][];
  choose(scope: Scope): void;
}

export function turnLabel({ number, prompt }: WorktreeTurn): string {
  return prompt ? `Turn ${number}: ${prompt}` : `Turn ${number}`;
}

export function useScope({ facts, ids, turns = [], reviewedId }: Review): ScopeState {
  const [chosen, choose] = usePlace(facts.sessionId, 'changes.scope');
  const shown = turns.filter(({ checkpointId }) => checkpointId).toReversed();
  const choices: ScopeState['choices'] = [
    ['all', 'All work'],
    ['uncommitted', 'Uncommitted'],
    ...shown.map((turn): [Scope, string] => [`turn ${turn.turnId}`, turnLabel(turn)]),
  ];
  if (reviewedId) choices.splice(1, 0, ['new', 'New since you last looked']);
  const scope = choices.find(([each]) => each === chosen)?.[0] ?? 'all';
  const turn = shown.find(({ turnId }) => scope === `turn ${turnId}`);
  const since = scope === 'new' ? reviewedId : scope === 'uncommitted' ? 'HEAD' : undefined;
  return { scope, turn, choices, choose, source: { ...ids, since, turnId: turn?.turnId } };
}
