// Remembers a set of directories as part of a person's place in a session.
import { useMemo } from 'react';
import { readPlace, setPlace, usePlace } from '../state/place.js';

/** The directories that were added longest ago are forgotten first. */
const MAX_PATHS = 100;

function parse(stored: string | undefined): string[] {
  return stored ? stored.split('\0') : [];
}

interface PlaceSet {
  paths: ReadonlySet<string>;
  add(...paths: string[]): void;
  delete(...paths: string[]): void;
}

export function usePlaceSet(sessionId: string, name: string): PlaceSet {
  const [stored] = usePlace(sessionId, name);
  const paths = useMemo(() => new Set(parse(stored)), [stored]);
  const update = (removed: string[], added: string[]): void => {
    const kept = parse(readPlace(sessionId, name)).filter((path) => !removed.includes(path));
    setPlace(sessionId, name, [...kept, ...added].slice(-MAX_PATHS).join('\0') || undefined);
  };
  return { paths, add: (...some) => update(some, some), delete: (...some) => update(some, []) };
}
