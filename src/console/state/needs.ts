// Joins the inbox's items with their sessions' facts. Finished work is left out: seen.ts gives it a dot.
import type { InboxItem, SessionFacts } from 'holdfast/browser';
import { useMemo } from 'react';
import { useObservable } from './observable.js';
import { useApp } from './hooks.js';

/** `facts` is absent until the session is listed, and if it is too old to be. */
export type Need = InboxItem & { facts?: SessionFacts };

/** Most urgent first. */
export function useNeeds(): Need[] {
  const { overview } = useApp();
  const [{ sessions }, inbox] = [useObservable(overview.listing), useObservable(overview.inbox)];
  return useMemo(
    () =>
      (inbox?.items ?? [])
        .filter(({ kind }) => kind !== 'finished')
        .map((item) => ({ ...item, facts: item.session && sessions.get(item.session.sessionId) })),
    [sessions, inbox],
  );
}

/** A card's identity. A terminal that moves from one question to the next keeps its card. */
export function nameOf({ kind, session, itemId }: Need): string {
  return kind === 'input' && session ? session.sessionId : itemId;
}

export function headlineOf({ session, node, action, summary }: Need): string {
  if (!session) return `The node ${node} is unreachable`;
  if (!action) return `${session.title}: ${summary}`;
  return `${session.title} ${summary.charAt(0).toLowerCase()}${summary.slice(1)}`;
}
