// A hook that steps from the chosen match to the next or previous one, across a search's pages.
import { useEffect, useEffectEvent, useState } from 'react';
import type { Subject, Target } from './target.js';
import type { Search } from './use-search.js';

export type Step = (by: 1 | -1) => void;

/** `index` counts from the start of the shown page. */
export function matchAt({ matches, skipped }: Search, index: number): Subject | undefined {
  const found = matches[index];
  if (!found) return undefined;
  const { before: _before, after: _after, position, ...match } = found;
  return { kind: 'match', position, match, index: skipped + index };
}

export function useMatchSteps(
  search: Search,
  target: Target | undefined,
  choose: (subject: Subject) => void,
): Step {
  const { matches, skipped, searching, earlier, later } = search;
  /** The direction of a step whose match is on a page that is still loading. */
  const [pending, setPending] = useState<1 | -1>();
  const chooseAt = (index: number): void => {
    const subject = matchAt(search, index);
    if (subject) choose(subject);
  };
  const arrive = useEffectEvent(() => {
    setPending(undefined);
    chooseAt(pending === 1 ? 0 : matches.length - 1);
  });
  const hasArrived = pending !== undefined && (!searching || (pending === 1 && matches.length > 0));
  useEffect(() => void (hasArrived && arrive()), [hasArrived]);
  return (by) => {
    if (pending) return;
    const current = target?.kind === 'match' ? target.index - skipped : NaN;
    // With no chosen match on this page, the first step goes to one of its ends.
    if (!matches[current]) return chooseAt(by === 1 ? 0 : matches.length - 1);
    if (matches[current + by]) return chooseAt(current + by);
    const turnPage = by === 1 ? later : earlier;
    if (turnPage) {
      turnPage();
      setPending(by);
    } else if (!searching && !earlier && !later) chooseAt(by === 1 ? 0 : matches.length - 1);
  };
}
