// The current view. It is kept in the URL's fragment, so the gateway serves only one page.
import { Observable } from './observable.js';

type Route = { view: 'home' | 'nodes' } | { view: 'session'; sessionId: string };

export const GATEWAY_URL = location.origin + location.pathname;

export const HOME = '#/';
export const NODES = '#/nodes';

export function sessionHref(sessionId: string): string {
  return `#/sessions/${sessionId}`;
}

function read(): Route {
  const sessionId = /^#\/sessions\/(\w{1,64})$/.exec(location.hash)?.[1];
  if (sessionId) return { view: 'session', sessionId };
  return { view: location.hash === NODES ? 'nodes' : 'home' };
}

export const route = new Observable(read());
addEventListener('hashchange', () => route.set(read()));

export function go(href: string): void {
  location.hash = href;
}

/**
 * Navigates and removes the current URL from the history, so that Back cannot return to a login
 * link and its token.
 */
export function replaceAddress(href: string): void {
  history.replaceState(null, '', href);
  route.set(read());
}
