// The React hooks through which components get the app's state, run queries and perform actions.
import type { MethodName, Params, Result } from 'holdfast/browser';
import { createContext, useContext, useEffect, useRef, useState } from 'react';
import { performAction, type ActionWork } from './actions.js';
import { showError, messageOf } from './errors.js';
import type { AppState } from './login.js';
import { throttled } from './timers.js';

const QUERY_REST_MS = 300;

export const AppContext = createContext<AppState | undefined>(undefined);

export function useApp(): AppState {
  const app = useContext(AppContext);
  if (app) return app;
  throw new Error('This view needs a login.');
}

export interface Query<Data> {
  data?: Data;
  error?: string;
  reload(): void;
}

/**
 * Refetches when `version` changes, and keeps the last result meanwhile. Idle if `params` is
 * undefined.
 */
export function useQuery<Name extends MethodName>(
  method: Name,
  params: Params<Name> | undefined,
  version?: unknown,
): Query<Result<Name>> {
  const { client } = useApp();
  const key = JSON.stringify(params);
  const [result, setResult] = useState<{ key?: string; data?: Result<Name>; error?: string }>({});
  const refetch = useRef(() => {});
  useEffect(() => {
    if (key === undefined) return;
    const controller = new AbortController();
    const { signal } = controller;
    const call = (): Promise<unknown> =>
      client.call(method, JSON.parse(key), { signal }).then(
        (data) => setResult({ key, data }),
        (error: unknown) => {
          if (!signal.aborted) setResult({ key, error: messageOf(error) });
        },
      );
    refetch.current = throttled(call, QUERY_REST_MS, signal);
    return () => controller.abort();
  }, [client, method, key]);
  useEffect(() => refetch.current(), [key, version]);
  return { ...(result.key === key && result), reload: () => refetch.current() };
}

/**
 * Runs one action at a time. `name` is the label that was pressed. Errors go to `onError`, by
 * default a toast.
 */
export function useAction(
  onError: (error: unknown) => void = showError,
): [run: (name: string, work: ActionWork, closing?: AbortSignal) => void, busy: boolean] {
  const app = useApp();
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  const setRunning = (value: boolean): void => setBusy((running.current = value));
  const run = (name: string, work: ActionWork, closing?: AbortSignal): void => {
    if (running.current) return;
    setRunning(true);
    void performAction(app, name, work, closing)
      .catch(onError)
      .finally(() => setRunning(false));
  };
  return [run, busy];
}

/** Like `useAction`, but actions may overlap, as those on different rows of a list do. */
export function useActions(): (name: string, work: ActionWork) => void {
  const app = useApp();
  return (name, work) => void performAction(app, name, work).catch(showError);
}

/** Returns the current time, and re-renders every `ms`. */
export function useClock(ms: number): number {
  const [time, setTime] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setTime(Date.now()), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return time;
}
