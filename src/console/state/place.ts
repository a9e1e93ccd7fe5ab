// Remembers a person's place in each session, such as the chosen tab or a search. It survives a
// reload and a visit to another session. It belongs to one browser tab, and a logout erases it.
import { useCallback, useSyncExternalStore } from 'react';
import { Observable } from './observable.js';
import { onLogout, readStored, writeStored } from './storage.js';

/** The values that were set longest ago are forgotten first. */
const VALUES_KEPT = 500;

const places = new Observable(
  new Map<string, string>(JSON.parse(readStored('places', 'sessionStorage') ?? '[]')),
);
onLogout(() => places.set(new Map()));

export function readPlace(sessionId: string, name: string): string | undefined {
  return places.get().get(`${sessionId} ${name}`);
}

export function setPlace(sessionId: string, name: string, value: string | undefined): void {
  if (value === readPlace(sessionId, name)) return;
  const key = `${sessionId} ${name}`;
  const kept = [...places.get()].filter(([other]) => other !== key).slice(1 - VALUES_KEPT);
  if (value !== undefined) kept.push([key, value]);
  writeStored('places', JSON.stringify(kept), 'sessionStorage');
  places.set(new Map(kept));
}

export function usePlace(
  sessionId: string,
  name: string,
): [value: string | undefined, set: (value: string | undefined) => void] {
  return [
    useSyncExternalStore(places.subscribe, () => readPlace(sessionId, name)),
    useCallback((value) => setPlace(sessionId, name, value), [sessionId, name]),
  ];
}
