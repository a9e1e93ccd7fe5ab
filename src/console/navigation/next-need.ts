// Takes the person to something that needs them, at the place where they can answer it.
import type { Need } from '../state/needs.js';
import { activePane, go, NODES, route, showSession } from '../state/route.js';
import { showTab, showView } from './session-places.js';

/** Undefined if the need is about a node. */
export function sessionIdOf(need: Need): string | undefined {
  if (need.kind === 'node') return undefined;
  return (need.kind === 'approval' ? need.action : need.session).sessionId;
}

export function goToNeed(need: Need): void {
  const sessionId = sessionIdOf(need);
  if (need.kind === 'node' || !sessionId) return go(NODES);
  const isAgent = need.kind === 'approval' || need.session.kind === 'agent';
  if (isAgent) showTab(sessionId, 'Conversation');
  else showView(sessionId, 'live');
  showSession(sessionId, need.kind === 'approval' ? 'question' : undefined);
}

/** Goes to the need after the one in view, or else to the most urgent. */
export function goToNextNeed(needs: readonly Need[]): void {
  const firstOfEach = new Map<string, Need>();
  for (const need of needs) {
    const stop = sessionIdOf(need) ?? 'nodes';
    if (!firstOfEach.has(stop)) firstOfEach.set(stop, need);
  }
  const here = [...firstOfEach.keys()].indexOf(activePane.get() ?? route.get().view);
  const next = [...firstOfEach.values()][(here + 1) % firstOfEach.size];
  if (next) goToNeed(next);
}
