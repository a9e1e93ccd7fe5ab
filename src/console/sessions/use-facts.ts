// Keeps the facts of the session in view fresher than the list's.
import type { SessionFacts } from 'holdfast/browser';
import { useEffect, useState } from 'react';
import { useObservable } from '../state/observable.js';
import { hasCode, messageOf } from '../state/errors.js';
import { sleep } from '../state/timers.js';
import { useApp } from '../state/hooks.js';

/** An event brings them at once. What has no event shows within this time. */
const WAIT_MS = 1000;
const REST_MS = 100;

export function useFacts(sessionId: string): {
  facts?: SessionFacts;
  error?: string;
  gone?: boolean;
} {
  const { client, overview } = useApp();
  const listed = useObservable(overview.listing).sessions.get(sessionId);
  const [{ last, ...failure }, setOutcome] = useState<{
    last?: SessionFacts;
    error?: string;
    gone?: boolean;
  }>({});
  useEffect(() => {
    const ending = new AbortController();
    const { signal } = ending;
    const follow = async (): Promise<void> => {
      for (let after: number | undefined; !signal.aborted; await sleep(REST_MS, signal)) {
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
          if (hasCode(error, 'unauthenticated')) return overview.onRefused(error);
          if (hasCode(error, 'session_not_found')) return setOutcome({ gone: true });
          setOutcome((before) => ({ ...before, error: messageOf(error) }));
          after = undefined;
          await sleep(WAIT_MS, signal);
        }
      }
    };
    void follow();
    return () => ending.abort();
  }, [client, overview, sessionId]);
  return { ...failure, facts: listed?.sessionId === sessionId ? listed : last };
}
