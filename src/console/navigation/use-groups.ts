// Supplies the sidebar's groups, and keeps their rows still while the person is aiming at one.
import { useEffect, useLayoutEffect, useMemo, useRef, useState, type RefObject } from 'react';
import { useApp, useClock, useQuery } from '../state/hooks.js';
import type { Need } from '../state/needs.js';
import { Observable, useObservable } from '../state/observable.js';
import { panesOf, route } from '../state/route.js';
import { onLogout } from '../state/storage.js';
import { sessionIdOf } from './next-need.js';
import { groupSessions, keepingOrder, type Group, type Workspace } from './session-groups.js';

const MAX_WORKSPACES = 1000;

/** Creating a workspace emits no event. */
const WORKSPACES_MS = 60_000;

/** Kept outside React, so that the groups have their names as soon as the sidebar returns. */
const knownWorkspaces = new Observable<readonly Workspace[] | undefined>(undefined);
onLogout(() => knownWorkspaces.set(undefined));

/** Returns undefined until the first answer. After an error, sessions group by directory. */
function useWorkspaces(inUse: number): readonly Workspace[] | undefined {
  const version = `${inUse} ${useClock(WORKSPACES_MS)}`;
  const { data, error } = useQuery('workspace.list', { limit: MAX_WORKSPACES }, version);
  useEffect(() => {
    const before = knownWorkspaces.get() ?? [];
    if (error) knownWorkspaces.set(before);
    if (!data) return;
    // A silent node's workspaces are missing from the answer, but its sessions are still listed.
    const answered = new Set(data.workspaces.map(({ node }) => node));
    const kept = data.incomplete ? before.filter(({ node }) => !answered.has(node)) : [];
    knownWorkspaces.set([...data.workspaces, ...kept]);
  }, [data, error]);
  return useObservable(knownWorkspaces);
}

/**
 * Whether the person's last move, by pointer or key, was in `area`. A pointer that was left there
 * stops counting once they type elsewhere or leave the window.
 */
function useIsAiming(area: RefObject<HTMLElement | null>): boolean {
  const [aiming, setAiming] = useState(false);
  useEffect(() => {
    const controller = new AbortController();
    const options = { signal: controller.signal, capture: true, passive: true };
    const onMove = ({ target }: Event): void =>
      setAiming(target instanceof Node && Boolean(area.current?.contains(target)));
    for (const type of ['pointermove', 'pointerdown', 'wheel', 'keydown'])
      addEventListener(type, onMove, options);
    addEventListener('blur', () => setAiming(false), { signal: controller.signal });
    document.documentElement.addEventListener('mouseleave', () => setAiming(false), {
      signal: controller.signal,
    });
    return () => controller.abort();
  }, [area]);
  return aiming;
}

/** Returns undefined while loading. */
export function useGroups(
  needs: readonly Need[],
  area: RefObject<HTMLElement | null>,
): Group[] | undefined {
  const { sessions, loaded } = useObservable(useApp().overview.listing);
  const inUse = useMemo(
    () => new Set([...sessions.values()].map(({ workspace }) => workspace?.workspaceId)).size,
    [sessions],
  );
  const [workspaces, shown, aiming] = [
    useWorkspaces(inUse),
    useObservable(route),
    useIsAiming(area),
  ];
  const current = useMemo(() => {
    if (!loaded || !workspaces) return undefined;
    const needing = needs.flatMap((need) => sessionIdOf(need) ?? []);
    return groupSessions({ sessions, workspaces, needing, open: panesOf(shown) });
  }, [loaded, sessions, workspaces, needs, shown]);
  const held = useRef<Group[]>(undefined);
  const groups = useMemo(
    () =>
      aiming && current && held.current?.length
        ? keepingOrder(held.current, current, sessions)
        : current,
    [aiming, current, sessions],
  );
  useLayoutEffect(() => void (held.current = groups), [groups]);
  return groups;
}
