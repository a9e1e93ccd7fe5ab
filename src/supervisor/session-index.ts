// The node's sessions, as the main thread knows them: enough to admit, route, list and evict.
import { HoldfastError } from '../protocol/errors.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { Parsed } from '../protocol/methods.js';
import { isSessionId } from '../protocol/names.js';
import type { IndexEntry } from './shard-contract.js';

type Place = Pick<IndexEntry, 'createdAt' | 'sessionId'>;

interface Owned {
  /** Oldest first. */
  entries: IndexEntry[];
  live: number;
}

function isBefore(a: Place, b: Place): boolean {
  return a.createdAt < b.createdAt || (a.createdAt === b.createdAt && a.sessionId < b.sessionId);
}

/** How many entries come before `place`. */
function rank(entries: IndexEntry[], place: Place): number {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(entries[middle] ?? place, place)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function pageAfter({ createdAt, sessionId }: Place): string {
  return `${createdAt}-${sessionId}`;
}

function parsePage(page: string): Place {
  const [, createdAt, sessionId = ''] = /^(\d{1,15})-(\w+)$/.exec(page) ?? [];
  if (isSessionId(sessionId)) return { createdAt: Number(createdAt), sessionId };
  throw new HoldfastError(
    'invalid_request',
    '"page" must be the nextPage of an earlier session.list.',
  );
}

export function hasLabels(
  labels: Record<string, string>,
  wanted: Record<string, string> = {},
): boolean {
  return Object.entries(wanted).every(([name, value]) => labels[name] === value);
}

function matches(entry: IndexEntry, filter: Parsed<'session.list'>): boolean {
  const { kind, lifecycle, parentId, titleQuery, archiveState } = filter;
  return (
    (archiveState === 'all' || entry.archived === (archiveState === 'archived')) &&
    (!kind || entry.kind === kind) &&
    (!lifecycle || [lifecycle].flat().includes(entry.lifecycle)) &&
    (!parentId || entry.parentId === parentId) &&
    (!titleQuery || entry.title.toLowerCase().includes(titleQuery.toLowerCase())) &&
    hasLabels(entry.labels, filter.labels)
  );
}

export class SessionIndex {
  readonly byId = new Map<string, IndexEntry>();
  live = 0;
  outputBytes = 0;
  readonly #owners = new Map<string, Owned>();
  /** By `<owner>.<name>`, oldest first. */
  readonly #named = new Map<string, IndexEntry[]>();
  /** By `<owner>.<hash>`. */
  readonly #keyed = new Map<string, IndexEntry>();

  get owners(): Iterable<string> {
    return this.#owners.keys();
  }

  liveOf(owner: string): number {
    return this.#owners.get(owner)?.live ?? 0;
  }

  /** By id, or the owner's newest session of that name. */
  find(owner: string, target: string): IndexEntry | undefined {
    const entry = isSessionId(target)
      ? this.byId.get(target)
      : this.#named.get(`${owner}.${target}`)?.at(-1);
    return entry?.owner === owner ? entry : undefined;
  }

  findByKey(owner: string, hash: string): IndexEntry | undefined {
    return this.#keyed.get(`${owner}.${hash}`);
  }

  /** Up to `limit` entries, newest first. */
  list(owner: string, filter: Parsed<'session.list'>, limit: number): IndexEntry[] {
    const entries = this.#owners.get(owner)?.entries ?? [];
    const page: IndexEntry[] = [];
    const start =
      filter.page === undefined ? entries.length : rank(entries, parsePage(filter.page));
    for (let at = start - 1, entry; page.length < limit && (entry = entries[at]); at--) {
      if (matches(entry, filter)) page.push(entry);
    }
    return page;
  }

  put(entry: IndexEntry): void {
    const known = this.byId.get(entry.sessionId);
    if (known?.createdAt === entry.createdAt) {
      this.#count(known, -1);
      return this.#count(Object.assign(known, entry), 1);
    }
    this.remove(entry.sessionId);
    const { owner, name, key } = entry;
    this.byId.set(entry.sessionId, entry);
    const owned = this.#owners.get(owner) ?? { entries: [], live: 0 };
    this.#owners.set(owner, owned);
    owned.entries.splice(rank(owned.entries, entry), 0, entry);
    if (name !== undefined) {
      const named = this.#named.get(`${owner}.${name}`) ?? [];
      this.#named.set(`${owner}.${name}`, named);
      named.splice(rank(named, entry), 0, entry);
    }
    const keyed = key && this.findByKey(owner, key.hash);
    if (key && (!keyed || isBefore(keyed, entry))) this.#keyed.set(`${owner}.${key.hash}`, entry);
    this.#count(entry, 1);
  }

  remove(sessionId: string): void {
    const entry = this.byId.get(sessionId);
    if (!entry) return;
    const { owner, name, key } = entry;
    this.#count(entry, -1);
    this.byId.delete(sessionId);
    const lastIn = (entries: IndexEntry[] = []): boolean => {
      entries.splice(rank(entries, entry), 1);
      return entries.length === 0;
    };
    if (lastIn(this.#owners.get(owner)?.entries)) this.#owners.delete(owner);
    const nameKey = `${owner}.${name}`;
    if (name !== undefined && lastIn(this.#named.get(nameKey))) this.#named.delete(nameKey);
    if (key && this.findByKey(owner, key.hash) === entry)
      this.#keyed.delete(`${owner}.${key.hash}`);
  }

  #count(entry: IndexEntry, sign: 1 | -1): void {
    this.outputBytes += sign * entry.outputBytes;
    const owned = this.#owners.get(entry.owner);
    if (!owned || isFinished(entry.lifecycle)) return;
    owned.live += sign;
    this.live += sign;
  }
}
