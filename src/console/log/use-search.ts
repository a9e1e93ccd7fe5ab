// A hook that searches a session's output, one page of matches at a time. The search and its page
// are part of the person's place.
import type { Client, OutputPosition } from 'holdfast/browser';
import { useEffect, useState } from 'react';
import { messageOf } from '../state/errors.js';
import { useApp } from '../state/hooks.js';
import type { Match } from './target.js';
import { useStoredPlace } from './use-stored-place.js';

const PAGE_MATCHES = 200;

/** How many pages a person can go back. */
const PAGES_KEPT = 100;

export interface SearchTerms {
  pattern: string;
  regex: boolean;
  ignoreCase: boolean;
}

interface PageStart {
  from: OutputPosition;
  /** How many matches the earlier pages had. */
  skipped: number;
}

interface StoredSearch {
  terms: SearchTerms;
  /** Makes a repeated search run again, since there may be more output. */
  startedAt: number;
  /** The last one is shown. */
  pages: PageStart[];
}

interface Results {
  matches: Match[];
  /** Where the output that has not been searched starts. */
  next?: OutputPosition;
  searching: boolean;
  error?: string;
}

export interface Search extends Results {
  terms?: SearchTerms;
  skipped: number;
  /** Differs for each search and page. */
  key?: string;
  /** Without terms, ends the search. */
  start(terms?: SearchTerms): void;
  earlier?(): void;
  later?(): void;
}

const FIRST_PAGE: PageStart = { from: { stdout: 0, stderr: 0 }, skipped: 0 };
const NO_MATCHES: Match[] = [];

/** One call searches for about a second, so a page may take several. */
async function searchPage(
  client: Client,
  sessionId: string,
  { terms, pages }: StoredSearch,
  onProgress: (results: Results) => void,
  signal: AbortSignal,
): Promise<void> {
  const params = { sessionId, ...terms, stream: 'both', context: 1 } as const;
  let matches = NO_MATCHES;
  for (let from = pages.at(-1)?.from; from;) {
    const limit = PAGE_MATCHES - matches.length;
    const page = await client.call(
      'terminal.search',
      { ...params, from: from.stdout, stderrFrom: from.stderr, limit },
      { signal },
    );
    signal.throwIfAborted();
    const { nextFrom: stdout, nextStderrFrom: stderr = 0 } = page;
    const next = stdout === undefined ? undefined : { stdout, stderr };
    const found = page.matches.filter((match): match is Match => match.position !== undefined);
    if (found.length > 0) matches = [...matches, ...found];
    from = matches.length < PAGE_MATCHES ? next : undefined;
    onProgress({ matches, next, searching: from !== undefined });
  }
}

/** Idle unless `enabled`. */
export function useSearch(sessionId: string, enabled: boolean): Search {
  const { client } = useApp();
  const [stored, store] = useStoredPlace<StoredSearch>(sessionId, 'search');
  const [outcome, setOutcome] = useState<Results & { of: StoredSearch }>();
  useEffect(() => {
    if (!stored || !enabled) return;
    const controller = new AbortController();
    const { signal } = controller;
    const report = (results: Results): void => setOutcome({ ...results, of: stored });
    searchPage(client, sessionId, stored, report, signal).catch((error: unknown) => {
      if (!signal.aborted)
        report({ matches: NO_MATCHES, searching: false, error: messageOf(error) });
    });
    return () => controller.abort();
  }, [client, sessionId, stored, enabled]);

  const start = (terms?: SearchTerms): void =>
    store(terms && { terms, startedAt: Date.now(), pages: [FIRST_PAGE] });
  if (!stored) return { matches: NO_MATCHES, searching: false, skipped: 0, start };
  const results: Results =
    outcome?.of === stored ? outcome : { matches: NO_MATCHES, searching: true };
  const { terms, startedAt, pages } = stored;
  const { matches, next, searching } = results;
  const { skipped } = pages.at(-1) ?? FIRST_PAGE;
  const show = (shown: PageStart[]) => () => store({ ...stored, pages: shown.slice(-PAGES_KEPT) });
  return {
    ...{ ...results, terms, skipped, start },
    key: `${startedAt} ${skipped}`,
    earlier: pages.length > 1 ? show(pages.slice(0, -1)) : undefined,
    later:
      next && !searching
        ? show([...pages, { from: next, skipped: skipped + matches.length }])
        : undefined,
  };
}
