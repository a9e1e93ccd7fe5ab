// Takes the person to something that needs them, at the place where they can answer it.
import type { Need } from '../state/needs.js';
import { activePane, go, NODES, route, showSession } from '../state/route.js';
import { showTab, showView } from './session-places.js';

/** Undefined if the need is about a node. */
export function sessionIdOf(need: Need): string | undefined {
  return need.session?.sessionId;
}

export function goToNeed({ session, action }: Need): void {
  if (!session) return go(NODES);
  const { sessionId, kind } = session;
  if (kind === 'agent') showTab(sessionId, 'Conversation');
  else showView(sessionId, 'live');
  showSession(sessionId, action && 'question');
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
