// The current view, and which of its panes is active. The view is kept in the URL's fragment, so the
// gateway serves only one page.
import { Observable } from './observable.js';
import { readStored, writeStored } from './storage.js';

type Route =
  | { view: 'home' | 'nodes' }
  | { view: 'compare'; comparisonId: string }
  | { view: 'session'; sessionId: string; besideId?: string };

export const GATEWAY_URL = location.origin + location.pathname;

export const HOME = '#/';
export const NODES = '#/nodes';

const SESSION_HREF = /^#\/sessions\/(\w{1,64})(?:\/beside\/(\w{1,64}))?$/;

export function sessionHref(sessionId: string, besideId?: string): string {
  return `#/sessions/${sessionId}${besideId ? `/beside/${besideId}` : ''}`;
}

export function compareHref(comparisonId: string): string {
  return `#/compare/${comparisonId}`;
}

export function parseRoute(href: string): Route {
  const [, comparisonId] = /^#\/compare\/([\w-]{1,64})$/.exec(href) ?? [];
  if (comparisonId) return { view: 'compare', comparisonId };
  const [, sessionId, besideId] = SESSION_HREF.exec(href) ?? [];
  if (!sessionId) return { view: href === NODES ? 'nodes' : 'home' };
  return { view: 'session', sessionId, besideId: besideId === sessionId ? undefined : besideId };
}

/** The sessions that a route shows, from left to right. */
export function panesOf(shown: Route): string[] {
  if (shown.view !== 'session') return [];
  return shown.besideId ? [shown.sessionId, shown.besideId] : [shown.sessionId];
}

export const route = new Observable(parseRoute(location.hash));

function paneOrFirst(panes: string[], sessionId: string | undefined): string | undefined {
  return panes.find((each) => each === sessionId) ?? panes[0];
}

/** The session that the person is working in. The sidebar and the palette act on its pane. */
export const activePane = new Observable(
  paneOrFirst(panesOf(route.get()), readStored('activePane', 'sessionStorage')),
);
activePane.subscribe(() => writeStored('activePane', activePane.get(), 'sessionStorage'));

/** An agent's question, a terminal's search field, or its screen, log or replay. */
export type FocusTarget = 'question' | 'search' | 'view';

/** Asks a pane to take the focus. Without a target, it goes back to where the person was. */
export const focusRequest = new Observable<{ sessionId: string; target?: FocusTarget } | undefined>(
  undefined,
);

export function focusPane(sessionId: string | undefined, target?: FocusTarget): void {
  activePane.set(sessionId);
  focusRequest.set(sessionId ? { sessionId, target } : undefined);
}

function followAddress(): void {
  const [before, after] = [route.get(), parseRoute(location.hash)];
  if (JSON.stringify(before) === JSON.stringify(after)) return;
  const opened = panesOf(after).find((each) => !panesOf(before).includes(each));
  focusPane(opened ?? paneOrFirst(panesOf(after), activePane.get()));
  route.set(after);
}
addEventListener('hashchange', followAddress);

export function go(href: string): void {
  location.hash = href;
  // `hashchange` fires later, and the next key may arrive before it.
  followAddress();
}

/**
 * Navigates and removes the current URL from the history, so that Back cannot return to a login
 * link and its token.
 */
export function replaceAddress(href: string): void {
  history.replaceState(null, '', href);
  followAddress();
}

function goToPanes([first, second]: string[]): void {
  go(first ? sessionHref(first, second) : HOME);
}

/** Shows a session in the active pane, or moves to the pane that already shows it. */
export function showSession(sessionId: string, target?: FocusTarget): void {
  const panes = panesOf(route.get());
  if (panes.length === 0) goToPanes([sessionId]);
  else if (!panes.includes(sessionId))
    goToPanes(panes.map((each) => (each === activePane.get() ? sessionId : each)));
  focusPane(sessionId, target);
}

/** Shows a session in the other pane, and leaves the active one as it is. */
export function showBeside(sessionId: string): void {
  const [panes, active] = [panesOf(route.get()), activePane.get()];
  if (!active || panes.includes(sessionId)) return showSession(sessionId);
  goToPanes(panes[0] === active ? [active, sessionId] : [sessionId, active]);
}

export function focusOtherPane(): void {
  const other = panesOf(route.get()).find((each) => each !== activePane.get());
  if (other) focusPane(other);
}

/** Closes the pane that shows a session, if one does. Closing the last pane goes home. */
export function closePane(sessionId: string): void {
  const panes = panesOf(route.get());
  if (panes.includes(sessionId)) goToPanes(panes.filter((each) => each !== sessionId));
}

/**
 * Calls `listener` when the page or pane that the person is now in closes. A change to the other
 * pane does not count. Returns a function that unsubscribes.
 */
export function onLeavingView(listener: () => void): () => void {
  const [{ view }, pane] = [route.get(), activePane.get()];
  return route.subscribe(() => {
    const now = route.get();
    if (pane ? !panesOf(now).includes(pane) : now.view !== view) listener();
  });
}
