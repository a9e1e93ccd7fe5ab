// Which of the sidebar's groups are collapsed. Their keys hold paths, so a logout erases them.
import { Observable } from '../state/observable.js';
import { onLogout, readStored, writeStored } from '../state/storage.js';

/** Beyond this, the group that was collapsed longest ago expands. */
const GROUPS_KEPT = 200;

/** No path can contain it. */
const SEPARATOR = '\0';

export const collapsedGroups = new Observable<ReadonlySet<string>>(
  new Set(readStored('collapsedGroups', 'sessionStorage')?.split(SEPARATOR)),
);
onLogout(() => collapsedGroups.set(new Set()));

export function setCollapsed(key: string, collapsed: boolean): void {
  const others = [...collapsedGroups.get()].filter((each) => each !== key);
  const keys = (collapsed ? [...others, key] : others).slice(-GROUPS_KEPT);
  writeStored('collapsedGroups', keys.join(SEPARATOR), 'sessionStorage');
  collapsedGroups.set(new Set(keys));
}
