// Lists a session's directories and follows the expanded ones, and searches them by name.
import type { Client, Result } from 'holdfast/browser';
import { useEffect, useRef, useState } from 'react';
import { useApp } from '../state/hooks.js';
import { follow, POLL_MS, type Followed } from './follow.js';
import { compareNames } from './paths.js';

const MAX_ENTRIES = 100_000;
const PAGE_ENTRIES = 5000;

const MAX_MATCHES = 500;

/** Each page of a search examines 50,000 entries. */
const MAX_SEARCH_PAGES = 20;

/** With many directories expanded, each is checked less often. */
const POLL_MS_PER_DIRECTORY = 150;

export type Entry = Result<'workspace.files'>['entries'][number];

export interface Listing {
  revision?: string;
  entries: Entry[];
  /** There may be more entries than these. */
  isCut: boolean;
}

export type Listings = ReadonlyMap<string, Followed<Listing>>;

/** Names that are not UTF-8 can decode to the same path. */
function distinct(entries: Entry[]): Entry[] {
  return [...new Map(entries.map((entry) => [entry.path, entry])).values()];
}

async function listDirectory(
  client: Client,
  target: { sessionId: string; directory: string },
  previous: Listing | undefined,
  signal: AbortSignal,
): Promise<Listing> {
  const params = { ...target, limit: PAGE_ENTRIES, peek: true };
  const knownRevision = previous?.revision;
  let page = await client.call('workspace.files', { ...params, knownRevision }, { signal });
  if (previous && page.unchanged) return previous;
  const { revision, entries } = page;
  while (page.nextPage && entries.length < MAX_ENTRIES) {
    page = await client.call('workspace.files', { ...params, page: page.nextPage }, { signal });
    entries.push(...page.entries);
  }
  const rank = ({ kind }: Entry): number => Number(kind !== 'directory');
  return {
    revision,
    entries: distinct(entries).sort((a, b) => rank(a) - rank(b) || compareNames(a.name, b.name)),
    isCut: page.truncated,
  };
}

/** Names that start with the query come first, and then short paths. */
export async function searchFiles(
  client: Client,
  target: { sessionId: string; query: string },
  signal: AbortSignal,
): Promise<Listing> {
  const entries: Entry[] = [];
  let [pages, isTooDeep] = [0, false];
  let page: string | undefined;
  do {
    const params = { ...target, page, limit: MAX_MATCHES - entries.length, peek: true };
    const found = await client.call('workspace.files', params, { signal });
    entries.push(...found.entries);
    isTooDeep ||= found.incomplete === true;
    page = found.nextPage;
  } while (page && entries.length < MAX_MATCHES && ++pages < MAX_SEARCH_PAGES);
  const query = target.query.toLowerCase();
  const rank = ({ name }: Entry): number => Number(!name.toLowerCase().startsWith(query));
  return {
    entries: distinct(entries).sort((a, b) => rank(a) - rank(b) || a.path.length - b.path.length),
    isCut: page !== undefined || isTooDeep,
  };
}

interface ListingState {
  listings: Listings;
  reload(): void;
}

/** Follows the directories that `choose` picks, given what is listed so far, and forgets the rest. */
export function useListings(
  sessionId: string,
  choose: (listings: Listings) => string[],
  version: unknown,
): ListingState {
  const { client } = useApp();
  const [listings, setListings] = useState<Listings>(new Map());
  const [followers] = useState(() => new Map<string, { stop(): void; refresh(): void }>());
  const directories = choose(listings).join('\0');
  useEffect(() => {
    const wanted = new Set(directories.split('\0'));
    for (const [directory, { stop }] of followers) if (!wanted.has(directory)) stop();
    for (const directory of wanted) {
      if (followers.has(directory)) continue;
      const controller = new AbortController();
      const refresh = follow<Listing>(
        (previous, signal) => listDirectory(client, { sessionId, directory }, previous, signal),
        (followed) => setListings((before) => new Map(before).set(directory, followed)),
        () => Math.max(POLL_MS, followers.size * POLL_MS_PER_DIRECTORY),
        controller.signal,
      );
      const stop = (): void => {
        controller.abort();
        followers.delete(directory);
        setListings((before) => new Map([...before].filter(([other]) => other !== directory)));
      };
      followers.set(directory, { stop, refresh });
    }
  }, [client, sessionId, directories, followers]);
  useEffect(() => () => followers.forEach(({ stop }) => stop()), [client, sessionId, followers]);
  const reload = useRef(() => followers.forEach(({ refresh }) => refresh())).current;
  useEffect(reload, [reload, version]);
  return { listings, reload };
}
