// Which finished work the person has seen. It is kept per owner in this browser, for all its tabs.
import type { SessionFacts } from 'holdfast/browser';
import { useCallback } from 'react';
import type { AppState } from './login.js';
import { Observable, useObservable } from './observable.js';
import { hasUnseenResult, parseSeen, seenAtFirstVisit, withSeen, type Seen } from './results.js';
import { namesUnder, onLogout, readStored, writeStored } from './storage.js';

const PREFIX = 'seen.';

/** Undefined for a shared link, and on a first visit until the sessions are listed. */
const seen = new Observable<Seen | undefined>(undefined);
let storedName: string | undefined;

onLogout(() => {
  // A tab that leaves a shared link must not erase what belongs to the browser's own login.
  const others = readStored('token') ? [] : namesUnder(PREFIX).map((name) => PREFIX + name);
  for (const name of [...others, storedName]) if (name) writeStored(name, undefined);
  storedName = undefined;
  seen.set(undefined);
});

function store(value: Seen): void {
  if (!storedName) return;
  writeStored(storedName, JSON.stringify({ since: value.since, sessions: [...value.sessions] }));
  seen.set(value);
}

/** Loads what a login has seen, and follows its other tabs. Returns a function that stops. */
export function trackSeen({ client, overview }: AppState): () => void {
  const name = (storedName = PREFIX + client.owner);
  const load = (): void => seen.set(parseSeen(readStored(name)));
  const onStorage = ({ key, newValue }: StorageEvent): void => {
    if (key?.endsWith(name) && newValue) load();
  };
  const onListing = (): void => {
    const { loaded, sessions } = overview.listing.get();
    if (loaded && !seen.get()) store(seenAtFirstVisit([...sessions.values()]));
  };
  load();
  onListing();
  addEventListener('storage', onStorage);
  const unsubscribe = overview.listing.subscribe(onListing);
  return () => {
    removeEventListener('storage', onStorage);
    unsubscribe();
  };
}

export function markSeen(sessions: readonly SessionFacts[]): void {
  // Read again, because a tab that was frozen has missed what other tabs stored.
  const known = parseSeen(storedName && readStored(storedName)) ?? seen.get();
  if (known) store(withSeen(known, sessions));
}

export function useIsUnseen(): (facts: SessionFacts) => boolean {
  const known = useObservable(seen);
  return useCallback((facts) => known !== undefined && hasUnseenResult(known, facts), [known]);
}
