// What the Changes tab and a comparison know about an agent's worktree, besides its diff.
import type { AgentFacts, Result, Worktree, WorktreeHandle } from 'holdfast/browser';
import { createContext, useContext, useEffect, useEffectEvent, useMemo, useState } from 'react';
import { useDiff } from '../files/use-diff.js';
import { useApp, useClock, useQuery } from '../state/hooks.js';

/** A turn's last checkpoint, and another client's comments, come without an event. */
const POLL_MS = 3000;

/** Nor does a commit that the user makes in the worktree, and finding that costs a scan. */
const UNCOMMITTED_POLL_MS = 15_000;

export interface Review extends Partial<Result<'worktree.review'>> {
  facts: AgentFacts;
  ids: { workspaceId: string; worktreeId: string };
  /** Absent until it has been loaded, and once it is removed. */
  worktree?: Worktree;
  isRemoved: boolean;
  /** Absent if the login may not change the worktree. */
  handle?: WorktreeHandle;
  /** A change means that files or commits have probably changed. */
  version: string;
  /** Call it after an action that changed the worktree. */
  refresh(): void;
}

export const ReviewContext = createContext<Review | undefined>(undefined);

export function useCurrentReview(): Review {
  const review = useContext(ReviewContext);
  if (review) return review;
  throw new Error('This view needs a worktree.');
}

export function useReview(facts: AgentFacts): Review {
  const { client, can } = useApp();
  const { workspaceId, worktreeId } = client.worktree(facts);
  const [actions, setActions] = useState(0);
  const version = `${facts.phase} ${facts.lifecycle} ${actions}`;
  const polled = `${version} ${useClock(POLL_MS)}`;
  const listed = useQuery('worktree.list', { workspaceId }, polled).data?.worktrees;
  const worktree = listed?.find(({ id }) => id === worktreeId);
  const isRemoved = listed !== undefined && !worktree;
  const ids = { workspaceId, worktreeId };
  const { data } = useQuery('worktree.review', isRemoved ? undefined : ids, polled);
  return {
    ...{ ...data, facts, ids, worktree, isRemoved, version },
    handle: can.operate && worktree ? client.worktree(worktree) : undefined,
    refresh: () => setActions((count) => count + 1),
  };
}

/** Returns the paths that differ from the last commit. */
export function useUncommitted(
  { ids, isRemoved, version }: Review,
  revision: string | undefined,
): ReadonlySet<string> | undefined {
  const { data } = useDiff(isRemoved ? undefined : { ...ids, since: 'HEAD' }, {
    version: `${version} ${revision} ${useClock(UNCOMMITTED_POLL_MS)}`,
    polls: false,
  });
  return useMemo(() => data && new Set(data.files.map(({ path }) => path)), [data]);
}

/** Records the look when the view closes. During a turn, the files may be newer than what was shown. */
export function useMarkReviewed({ facts, handle }: Review, hasShownAll: boolean): void {
  const mark = useEffectEvent(() => {
    if (!hasShownAll || facts.activeTurnId || document.hidden) return;
    // If this fails, the next look only shows more as new.
    handle?.call('worktree.markReviewed').catch(() => {});
  });
  useEffect(() => () => mark(), []);
}
