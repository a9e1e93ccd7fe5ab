// Keeps the open session's facts fresher than the session list does.
import type { SessionFacts } from 'holdfast/browser';
import { useEffect, useState, useSyncExternalStore } from 'react';
import { hasCode, messageOf } from '../state/errors.js';
import { sleep } from '../state/timers.js';
import { useApp } from '../state/hooks.js';

/** An event refreshes the facts at once. Changes that emit no event show within this time. */
const WAIT_MS = 1000;
const MIN_INTERVAL_MS = 100;

/** Renders again only for a change to this session, however busy the others are. */
export function useListedFacts(sessionId: string | undefined): SessionFacts | undefined {
  const { listing } = useApp().overview;
  return useSyncExternalStore(listing.subscribe, () => listing.get().sessions.get(sessionId ?? ''));
}

export function useFacts(sessionId: string): {
  facts?: SessionFacts;
  error?: string;
  gone?: boolean;
} {
  const { client, overview } = useApp();
  const listed = useListedFacts(sessionId);
  const [{ last, ...failure }, setOutcome] = useState<{
    last?: SessionFacts;
    error?: string;
    gone?: boolean;
  }>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const follow = async (): Promise<void> => {
      for (let after: number | undefined; !signal.aborted; await sleep(MIN_INTERVAL_MS, signal)) {
        try {
          const { session } = await (after === undefined
            ? client.call('session.get', { sessionId }, { signal })
            : client.call(
                'session.events',
                { sessionId, after, limit: 1, waitMs: WAIT_MS },
                { signal },
              ));
          overview.note(session);
          setOutcome({ last: session });
          if (session.lifecycle === 'closed' || !session.reachable) await sleep(WAIT_MS, signal);
          after = session.lastSeq;
        } catch (error) {
          if (signal.aborted) return;
          if (hasCode(error, 'unauthenticated')) return overview.onUnauthenticated(error);
          if (hasCode(error, 'session_not_found')) {
            overview.forget(sessionId);
            return setOutcome({ gone: true });
          }
          setOutcome((before) => ({ ...before, error: messageOf(error) }));
          after = undefined;
          await sleep(WAIT_MS, signal);
        }
      }
    };
    void follow();
    return () => controller.abort();
  }, [client, overview, sessionId]);
  return { ...failure, facts: listed?.sessionId === sessionId ? listed : last };
}
