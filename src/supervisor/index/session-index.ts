// The main thread's in-memory index of the node's sessions, used to admit, route, list and evict. A
// "facet" is one value that a list can filter by, such as a kind, a lifecycle or a label. Each has
// its own sorted list, so a query scans few entries that it does not return.
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Parsed } from '../../protocol/methods.js';
import { IdPrefixes } from '../../protocol/id-prefixes.js';
import { isSessionId } from '../../protocol/names.js';
import { EntryList, isBefore, newestFirst, type ListPosition } from './entry-list.js';
import { namedAt, type IndexEntry } from './index-entry.js';

type Filter = Parsed<'session.list'>;

interface OwnerIndex {
  /** By facet. */
  lists: Map<string, EntryList>;
  live: number;
}

/** A rename that has reserved its new name. */
export interface PendingRename {
  owner: string;
  name: string;
  previous?: string;
  /** The claim on the new name has been won. */
  claimed: boolean;
}

/** The facet that every entry has. */
const ALL = '';

/** Returns the token of the page that follows this entry. */
export function pageAfter({ createdAt, sessionId }: ListPosition): string {
  return `${createdAt}-${sessionId}`;
}

function parsePage(page: string): ListPosition {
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

/** The predicate may run on every entry, so the filter is preprocessed once. */
function matcherOf({
  kind,
  lifecycle,
  parentId,
  workspaceId,
  titleQuery,
  idPrefixes,
  archiveState,
  labels,
}: Filter): (entry: IndexEntry) => boolean {
  const lifecycles = lifecycle && [lifecycle].flat();
  const text = titleQuery?.toLowerCase();
  const prefixes = idPrefixes && new IdPrefixes(idPrefixes);
  return (entry) =>
    (!prefixes || prefixes.matching(entry.sessionId).length > 0) &&
    (!text || entry.title.toLowerCase().includes(text)) &&
    (archiveState === 'all' || entry.archived === (archiveState === 'archived')) &&
    (!kind || entry.kind === kind) &&
    (!lifecycles || lifecycles.includes(entry.lifecycle)) &&
    (!parentId || entry.parentId === parentId) &&
    (!workspaceId || entry.workspaceId === workspaceId) &&
    (!labels || hasLabels(entry.labels, labels));
}

function labelFacets(labels: Record<string, string> = {}): string[] {
  return Object.entries(labels).map((label) => JSON.stringify(label));
}

function facetsOf({
  kind,
  lifecycle,
  archived,
  parentId,
  workspaceId,
  labels,
}: IndexEntry): string[] {
  const facets = [
    ALL,
    kind,
    lifecycle,
    archived ? 'archived' : 'unarchived',
    ...labelFacets(labels),
  ];
  if (parentId) facets.push(`parent ${parentId}`);
  if (workspaceId) facets.push(workspaceId);
  return facets;
}

/**
 * Returns the filter's covers. A cover is a set of facets whose lists together contain every match.
 */
function coversOf({
  kind,
  lifecycle,
  archiveState,
  parentId,
  workspaceId,
  labels,
}: Filter): string[][] {
  const single = [
    kind,
    archiveState === 'all' ? ALL : archiveState,
    parentId && `parent ${parentId}`,
    workspaceId,
  ];
  return [
    ...[...single, ...labelFacets(labels)].flatMap((facet) =>
      facet === undefined ? [] : [[facet]],
    ),
    ...(lifecycle ? [[...new Set([lifecycle].flat())]] : []),
  ];
}

function addTo<Entry extends ListPosition>(
  lists: Map<string, EntryList<Entry>>,
  key: string,
  entry: Entry,
): void {
  const list = lists.get(key) ?? new EntryList<Entry>();
  lists.set(key, list);
  list.add(entry);
}

function removeFrom<Entry extends ListPosition>(
  lists: Map<string, EntryList<Entry>>,
  key: string,
  entry: Entry,
): void {
  const list = lists.get(key);
  list?.remove(entry);
  if (list?.size === 0) lists.delete(key);
}

function positionByName(entry: IndexEntry): ListPosition {
  return { sessionId: entry.sessionId, createdAt: namedAt(entry) };
}

export class SessionIndex {
  readonly byId = new Map<string, IndexEntry>();
  /**
   * The ids of new sessions whose claims are not yet won, and that their shard does not know about
   * yet.
   */
  readonly reserved = new Set<string>();
  /** By session id. */
  readonly renames = new Map<string, PendingRename>();
  /** The number of unfinished sessions. */
  live = 0;
  outputBytes = 0;
  /** The highest `createdAt` or `renamedAt` that the index has ever held. */
  lastCreatedAt = 0;
  readonly #owners = new Map<string, OwnerIndex>();
  /** By `<owner>.<name>`, in the order in which the sessions took the name. */
  readonly #byName = new Map<string, EntryList<ListPosition>>();
  /** By `<owner>.<hash of the creation key>`. */
  readonly #byKey = new Map<string, IndexEntry>();

  get owners(): Iterable<string> {
    return this.#owners.keys();
  }

  liveOf(owner: string): number {
    return this.#owners.get(owner)?.live ?? 0;
  }

  /** Finds a session by id, or the owner's session that took that name last. */
  find(owner: string, target: string): IndexEntry | undefined {
    const sessionId = isSessionId(target)
      ? target
      : this.#byName.get(`${owner}.${target}`)?.newest?.sessionId;
    const entry = sessionId === undefined ? undefined : this.byId.get(sessionId);
    return entry?.owner === owner ? entry : undefined;
  }

  /** Returns the id of the unfinished session that has the name, or of a session that is taking it. */
  holderOf(owner: string, name: string): string | undefined {
    const entry = this.find(owner, name);
    if (entry && !isFinished(entry.lifecycle)) return entry.sessionId;
    for (const [sessionId, rename] of this.renames)
      if (rename.owner === owner && rename.name === name) return sessionId;
    return undefined;
  }

  findByKey(owner: string, hash: string): IndexEntry | undefined {
    return this.#byKey.get(`${owner}.${hash}`);
  }

  /** Returns up to `limit` matching entries, newest first. */
  list(owner: string, filter: Filter, limit: number): IndexEntry[] {
    const before = filter.page === undefined ? undefined : parsePage(filter.page);
    const lists = this.#owners.get(owner)?.lists;
    const sizeOf = (cover: EntryList[]): number => cover.reduce((sum, { size }) => sum + size, 0);
    const [smallest = []] = coversOf(filter)
      .map((cover) => cover.flatMap((facet) => lists?.get(facet) ?? []))
      .sort((a, b) => sizeOf(a) - sizeOf(b));
    const { namePrefix } = filter;
    const matchesName = (entry: IndexEntry): boolean =>
      namePrefix === undefined ||
      (entry.name?.startsWith(namePrefix) === true && this.find(owner, entry.name) === entry);
    const matchesRest = matcherOf(filter);
    return smallest
      .flatMap((list) => list.page(before, limit, (each) => matchesName(each) && matchesRest(each)))
      .sort(newestFirst)
      .slice(0, limit);
  }

  put(entry: IndexEntry): void {
    const known = this.byId.get(entry.sessionId);
    const keepsName = known?.name === entry.name && known?.renamedAt === entry.renamedAt;
    if (known?.createdAt === entry.createdAt && keepsName) return this.#update(known, entry);
    this.remove(entry.sessionId);
    const { owner, name, key } = entry;
    this.byId.set(entry.sessionId, entry);
    this.lastCreatedAt = Math.max(this.lastCreatedAt, namedAt(entry));
    const ownerIndex = this.#owners.get(owner) ?? { lists: new Map(), live: 0 };
    this.#owners.set(owner, ownerIndex);
    for (const facet of facetsOf(entry)) addTo(ownerIndex.lists, facet, entry);
    if (name !== undefined) addTo(this.#byName, `${owner}.${name}`, positionByName(entry));
    const sameKey = key && this.findByKey(owner, key.hash);
    if (key && (!sameKey || isBefore(sameKey, entry)))
      this.#byKey.set(`${owner}.${key.hash}`, entry);
    this.#adjustTotals(entry, 1);
  }

  remove(sessionId: string): void {
    const entry = this.byId.get(sessionId);
    if (!entry) return;
    const { owner, name, key } = entry;
    this.#adjustTotals(entry, -1);
    this.byId.delete(sessionId);
    const lists = this.#owners.get(owner)?.lists ?? new Map();
    for (const facet of facetsOf(entry)) removeFrom(lists, facet, entry);
    if (lists.size === 0) this.#owners.delete(owner);
    if (name !== undefined) removeFrom(this.#byName, `${owner}.${name}`, positionByName(entry));
    if (key && this.findByKey(owner, key.hash) === entry)
      this.#byKey.delete(`${owner}.${key.hash}`);
  }

  /** Replaces the entries of a shard that has started or restarted. Reserved entries are kept. */
  replaceShard(belongsToShard: (sessionId: string) => boolean, entries: IndexEntry[]): void {
    const kept = new Set([...entries.map(({ sessionId }) => sessionId), ...this.reserved]);
    for (const sessionId of this.byId.keys()) {
      if (belongsToShard(sessionId) && !kept.has(sessionId)) this.remove(sessionId);
    }
    for (const entry of entries.sort((a, b) => a.createdAt - b.createdAt)) this.put(entry);
  }

  /** Updates in place, since the lists hold references to `known`. */
  #update(known: IndexEntry, entry: IndexEntry): void {
    const lists = this.#owners.get(known.owner)?.lists ?? new Map();
    const [before, after] = [facetsOf(known), facetsOf(entry)];
    for (const facet of before) if (!after.includes(facet)) removeFrom(lists, facet, known);
    for (const facet of after) if (!before.includes(facet)) addTo(lists, facet, known);
    this.#adjustTotals(known, -1);
    this.#adjustTotals(Object.assign(known, entry), 1);
  }

  /** Adds the entry to the totals, or subtracts it. */
  #adjustTotals(entry: IndexEntry, sign: 1 | -1): void {
    this.outputBytes += sign * entry.outputBytes;
    const ownerIndex = this.#owners.get(entry.owner);
    if (!ownerIndex || isFinished(entry.lifecycle)) return;
    ownerIndex.live += sign;
    this.live += sign;
  }
}
