// Keeps a view in step with the disk, by polling while the browser tab is visible.
import { useEffect, useRef, useState } from 'react';
import { hasCode } from '../state/errors.js';
import { throttled } from '../state/timers.js';

export const POLL_MS = 1500;
const MAX_POLL_MS = 15_000;

/** The pause after a check is at least this many times its duration, so a slow check is rare. */
const REST_FACTOR = 8;

const MIN_REST_MS = 200;

/** Returns `previous` itself if nothing has changed. */
export type Load<Data> = (previous: Data | undefined, signal: AbortSignal) => Promise<Data>;

/** After an error, `data` is what was last loaded. */
export interface Followed<Data> {
  data?: Data;
  error?: unknown;
}

/** These say that the path now leads to something else, or that it may no longer be shown. */
const REFUSALS = ['forbidden', 'path_outside_workspace', 'invalid_request'] as const;

/** Loads now, and again after each `pollMs()` unless that is undefined. Returns a way to load early. */
export function follow<Data>(
  load: Load<Data>,
  onChange: (followed: Followed<Data>) => void,
  pollMs: () => number | undefined,
  signal: AbortSignal,
): () => void {
  let last: Followed<Data> = {};
  let timer: ReturnType<typeof setTimeout> | undefined;
  const check = async (): Promise<void> => {
    clearTimeout(timer);
    if (document.hidden) return;
    const startedAt = performance.now();
    const next = await load(last.data, signal).then(
      (data): Followed<Data> => ({ data }),
      (error: unknown) => ({
        error,
        data: REFUSALS.some((code) => hasCode(error, code)) ? undefined : last.data,
      }),
    );
    if (signal.aborted) return;
    if (next.data !== last.data || String(next.error) !== String(last.error))
      onChange((last = next));
    const restMs = Math.min((performance.now() - startedAt) * REST_FACTOR, MAX_POLL_MS);
    const waitMs = pollMs();
    if (waitMs !== undefined) timer = setTimeout(refresh, Math.max(waitMs, restMs));
  };
  const refresh = throttled(check, MIN_REST_MS, signal);
  document.addEventListener('visibilitychange', refresh, { signal });
  signal.addEventListener('abort', () => clearTimeout(timer));
  refresh();
  return refresh;
}

/** Starts afresh when `load` changes, so memoize it. A new `version` loads at once. */
export function useFollowed<Data>(
  load: Load<Data> | undefined,
  { version, polls }: { version?: unknown; polls: boolean },
): Followed<Data> & { reload(): void } {
  const [state, setState] = useState<{ load?: Load<Data>; followed?: Followed<Data> }>({});
  const refresh = useRef(() => {});
  useEffect(() => {
    if (!load) return;
    const controller = new AbortController();
    const onChange = (followed: Followed<Data>): void => setState({ load, followed });
    const pollMs = (): number | undefined => (polls ? POLL_MS : undefined);
    refresh.current = follow(load, onChange, pollMs, controller.signal);
    return () => controller.abort();
  }, [load, polls]);
  useEffect(() => refresh.current(), [version]);
  return { ...(state.load === load && state.followed), reload: () => refresh.current() };
}
