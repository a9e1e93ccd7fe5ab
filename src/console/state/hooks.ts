// Gives components the logged-in page, and ways to call the services from them.
import type { MethodName, Params, Result } from 'holdfast/browser';
import { createContext, useContext, useEffect, useRef, useState } from 'react';
import { performAction, type ActionWork } from './actions.js';
import { showError, lastError, messageOf } from './errors.js';
import type { AppState } from './login.js';
import { throttled } from './timers.js';

const QUERY_REST_MS = 300;

export const AppContext = createContext<AppState | undefined>(undefined);

export function useApp(): AppState {
  const visit = useContext(AppContext);
  if (visit) return visit;
  throw new Error('This view needs a login.');
}

export interface Query<Data> {
  data?: Data;
  error?: string;
  reload(): void;
}

/** Asks again when `version` changes, and shows the last answer meanwhile. Without params it asks nothing. */
export function useQuery<Name extends MethodName>(
  method: Name,
  params: Params<Name> | undefined,
  version?: unknown,
): Query<Result<Name>> {
  const { client } = useApp();
  const key = JSON.stringify(params);
  const [answer, setAnswer] = useState<{ key?: string; data?: Result<Name>; error?: string }>({});
  const ask = useRef(() => {});
  useEffect(() => {
    if (key === undefined) return;
    const ending = new AbortController();
    const { signal } = ending;
    const call = (): Promise<unknown> =>
      client.call(method, JSON.parse(key), { signal }).then(
        (data) => setAnswer({ key, data }),
        (error: unknown) => signal.aborted || setAnswer({ key, error: messageOf(error) }),
      );
    ask.current = throttled(call, QUERY_REST_MS, signal);
    return () => ending.abort();
  }, [client, method, key]);
  useEffect(() => ask.current(), [key, version]);
  return { ...(answer.key === key && answer), reload: () => ask.current() };
}

/** Performs one action at a time, under the name of what was pressed. Its failure goes to `onError`, by default the page's toast. */
export function useAction(
  onError: (error: unknown) => void = showError,
): [run: (name: string, work: ActionWork, closing?: AbortSignal) => void, busy: boolean] {
  const visit = useApp();
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  const mark = (now: boolean): void => setBusy((running.current = now));
  const run = (name: string, work: ActionWork, closing?: AbortSignal): void => {
    if (running.current) return;
    mark(true);
    lastError.set(undefined);
    void performAction(visit, name, work, closing)
      .catch(onError)
      .finally(() => mark(false));
  };
  return [run, busy];
}

/** For the rows of a list, whose actions need not wait for each other. */
export function useActions(): (name: string, work: ActionWork) => void {
  const visit = useApp();
  return (name, work) => {
    lastError.set(undefined);
    performAction(visit, name, work).catch(showError);
  };
}

/** The time, anew every `ms`. */
export function useClock(ms: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return now;
}
