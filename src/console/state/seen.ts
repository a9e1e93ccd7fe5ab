// Shows which sessions have done something that the owner has not seen, and marks that as seen.
import { inboxItemsOf, leavesWhenSeen, type InboxItem, type SessionFacts } from 'holdfast/browser';
import { useEffect, useMemo } from 'react';
import { showError } from './errors.js';
import { useApp } from './hooks.js';
import type { AppState } from './login.js';
import { useObservable } from './observable.js';

/** "Seen" is the owner's, so a viewer or a link changes nothing by looking. */
export function mayMarkSeen({ can }: AppState): boolean {
  return can.approve && can.browse;
}

export function markSeen({ client }: AppState, items: readonly InboxItem[]): void {
  client.markSeen(items).catch((error: unknown) => client.closed || showError(error));
}

/** The items that need no answer. */
export function useUnseen(): InboxItem[] {
  const inbox = useObservable(useApp().overview.inbox);
  return useMemo(() => inbox?.items.filter(leavesWhenSeen) ?? [], [inbox]);
}

export function useIsUnseen(): (facts: SessionFacts) => boolean {
  const unseen = useUnseen();
  return useMemo(() => {
    const sessionIds = new Set(unseen.map(({ session }) => session?.sessionId));
    return ({ sessionId }) => sessionIds.has(sessionId);
  }, [unseen]);
}

/** Marks what `facts` show, and nothing newer, while the session is in view. */
export function useMarkSeen(facts: SessionFacts | undefined, covered: boolean): void {
  const app = useApp();
  const sessionId = facts?.sessionId;
  const shown = facts ? inboxItemsOf(facts).filter(leavesWhenSeen) : [];
  // One string, so that newer facts with the same items cause no second call.
  const itemIds = shown.map(({ itemId }) => itemId).join(' ');
  useEffect(() => {
    if (!sessionId || !itemIds || covered || !mayMarkSeen(app)) return;
    const markIfVisible = (): void => {
      if (document.hidden) return;
      // Nobody asked for this call. If it fails, the session keeps its dot.
      app.client
        .call('session.markSeen', { sessionId, itemIds: itemIds.split(' ') })
        .catch(() => {});
    };
    markIfVisible();
    document.addEventListener('visibilitychange', markIfVisible);
    return () => document.removeEventListener('visibilitychange', markIfVisible);
  }, [app, sessionId, itemIds, covered]);
}
