// Finds and orders what the palette lists for the text that was typed.
import type { SessionFacts } from 'holdfast/browser';
import { matchSorter, rankings } from 'match-sorter';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { searchSessions } from '../home/session-search.js';
import { useApp, useQuery } from '../state/hooks.js';
import type { Need } from '../state/needs.js';
import { useObservable } from '../state/observable.js';
import { activePane } from '../state/route.js';
import { onLogout } from '../state/storage.js';
import type { Command } from './commands.js';
import { sessionIdOf } from './next-need.js';

const VISITS_KEPT = 5;
const SEARCH_DEBOUNCE_MS = 250;
const MAX_UNLISTED = 20;

/** The sessions that were last active in this tab, most recent first. */
let visited: string[] = [];
function noteVisit(): void {
  const sessionId = activePane.get();
  if (sessionId) visited = [...new Set([sessionId, ...visited])].slice(0, VISITS_KEPT);
}
noteVisit();
activePane.subscribe(noteVisit);
onLogout(() => (visited = []));

/** Those visited last come first, so that Enter goes back to the previous session. */
function suggestions(all: SessionFacts[], needs: readonly Need[]): SessionFacts[] {
  const preferred = [...new Set([...visited, ...needs.map(sessionIdOf)])];
  const ranks = new Map(preferred.map((sessionId, rank) => [sessionId, rank]));
  const rankOf = ({ sessionId }: SessionFacts): number => ranks.get(sessionId) ?? ranks.size;
  return all
    .filter(({ sessionId, archived }) => !archived && sessionId !== activePane.get())
    .sort((a, b) => rankOf(a) - rankOf(b) || b.lastActive - a.lastActive);
}

/** Asks the services for sessions that the page does not hold: archived ones, and the oldest. */
function useUnlisted(text: string): SessionFacts[] | undefined {
  const { truncated } = useApp().overview.listing.get();
  const [settled, setSettled] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), SEARCH_DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const archiveState = truncated ? 'all' : 'archived';
  return useQuery(
    'session.list',
    text && text === settled ? { titleQuery: text, archiveState, limit: MAX_UNLISTED } : undefined,
  ).data?.sessions;
}

/** Only typing reorders the matches. One that appears later goes last, so Enter cannot miss. */
export function useMatchingSessions(text: string, needs: readonly Need[]): SessionFacts[] {
  const [{ sessions }, unlisted] = [useObservable(useApp().overview.listing), useUnlisted(text)];
  const shown = useRef<{ text: string; matches: SessionFacts[] }>(undefined);
  const matches = useMemo(() => {
    const all = [...sessions.values()];
    const found = text ? searchSessions(all, text) : suggestions(all, needs);
    const earlier = shown.current?.text === text ? shown.current.matches : [];
    const current = new Map([...(unlisted ?? []), ...found].map((each) => [each.sessionId, each]));
    const order = [...earlier, ...found, ...(unlisted ?? [])].map(({ sessionId }) => sessionId);
    return [...new Set(order)].flatMap((sessionId) => current.get(sessionId) ?? []);
  }, [sessions, unlisted, text, needs]);
  useLayoutEffect(() => void (shown.current = { text, matches }), [text, matches]);
  return matches;
}

/** Every word must be in the name. Equally good matches keep their order. */
export function searchCommands(commands: Command[], text: string): Command[] {
  return (text.match(/\S+/g) ?? []).reduceRight(
    (left, word) =>
      matchSorter(left, word, {
        keys: ['name'],
        threshold: rankings.CONTAINS,
        baseSort: (a, b) => a.index - b.index,
      }),
    commands,
  );
}

/** 3 for the whole name, 2 for its start, 1 for the start of a word, and otherwise 0. */
export function closeness(name: string | undefined, text: string): number {
  const [whole, part] = [name?.toLowerCase() ?? '', text.toLowerCase()];
  if (whole.startsWith(part)) return whole === part ? 3 : 2;
  return Number(whole.includes(` ${part}`));
}
