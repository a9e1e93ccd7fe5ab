// Finds the sessions that match a search, by the text that a person can see.
import type { SessionFacts } from 'holdfast/browser';
import { matchSorter } from 'match-sorter';

/** Returns the matching sessions, best first. */
export function searchSessions(sessions: readonly SessionFacts[], text: string): SessionFacts[] {
  return matchSorter(sessions, text, { keys: ['title'] });
}
