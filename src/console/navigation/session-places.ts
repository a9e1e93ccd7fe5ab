// Chooses what a session's page shows, whether or not the page is open.
import { setPlace } from '../state/place.js';

/** In a narrow pane, a terminal's tabs are in a panel that has to be opened. */
export function showTab(sessionId: string, name: string): void {
  setPlace(sessionId, 'tab', name);
  setPlace(sessionId, 'panel', 'open');
}

/** Shows a terminal's `live` screen, `log` or `replay`, with no panel over it. */
export function showView(sessionId: string, view: string): void {
  setPlace(sessionId, 'view', view);
  setPlace(sessionId, 'panel', undefined);
}
