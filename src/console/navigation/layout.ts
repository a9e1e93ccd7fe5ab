// How the frame is laid out: whether the sidebar is docked or a drawer, and whether two panes fit.
import { Observable } from '../state/observable.js';
import { route } from '../state/route.js';
import { onLogout, readStored, writeStored } from '../state/storage.js';

function matching(query: string): Observable<boolean> {
  const media = matchMedia(query);
  const matches = new Observable(media.matches);
  media.addEventListener('change', () => matches.set(media.matches));
  return matches;
}

/** A narrower window shows one pane at a time. */
export const fitsTwoPanes = matching('(width > 760px)');

/** The sidebar docks only where it leaves room for two panes. */
export const fitsSidebar = matching('(width >= 1060px)');

/** Other open tabs do not follow a change, since that would resize their terminals. */
export const sidebarHidden = new Observable(readStored('sidebarHidden') !== undefined);
sidebarHidden.subscribe(() =>
  writeStored('sidebarHidden', sidebarHidden.get() ? 'yes' : undefined),
);

export const drawerOpen = new Observable(false);

const closeDrawer = (): void => drawerOpen.set(false);
route.subscribe(closeDrawer);
fitsSidebar.subscribe(closeDrawer);
onLogout(closeDrawer);

export function toggleSidebar(): void {
  if (route.get().view !== 'session') return;
  if (fitsSidebar.get()) sidebarHidden.set(!sidebarHidden.get());
  else drawerOpen.set(!drawerOpen.get());
}
