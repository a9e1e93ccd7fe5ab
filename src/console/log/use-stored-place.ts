// A person's place in a session, for values that are not strings.
import { useCallback, useMemo } from 'react';
import { usePlace } from '../state/place.js';

/** The value keeps its identity until it changes. */
export function useStoredPlace<Value>(
  sessionId: string,
  name: string,
): [value: Value | undefined, set: (value: Value | undefined) => void] {
  const [json, setJson] = usePlace(sessionId, name);
  return [
    useMemo(() => (json === undefined ? undefined : JSON.parse(json)), [json]),
    useCallback((value) => setJson(JSON.stringify(value)), [setJson]),
  ];
}
