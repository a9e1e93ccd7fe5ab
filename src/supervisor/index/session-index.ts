// The node's sessions, as the main thread knows them: enough to admit, route, list and evict.
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Parsed } from '../../protocol/methods.js';
import { IdPrefixes } from '../../protocol/id-prefixes.js';
import { isSessionId } from '../../protocol/names.js';
import { EntryList, isBefore, newestFirst, type ListPosition } from './entry-list.js';
import type { IndexEntry } from '../shard/shard-contract.js';

type Filter = Parsed<'session.list'>;

interface Owned {
  /** By facet, so that a list looks through few entries that it does not want. */
  lists: Map<string, EntryList>;
  live: number;
}

const ALL = '';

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

/** It may be asked of every entry, so all that it can is worked out once. */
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
  const own = [ALL, kind, lifecycle, archived ? 'archived' : 'unarchived', ...labelFacets(labels)];
  if (parentId) own.push(`parent ${parentId}`);
  if (workspaceId) own.push(workspaceId);
  return own;
}

/** Each of these is a set of facets that between them hold all that the filter matches. */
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

function addTo(lists: Map<string, EntryList>, key: string, entry: IndexEntry): void {
  const list = lists.get(key) ?? new EntryList();
  lists.set(key, list);
  list.add(entry);
}

function removeFrom(lists: Map<string, EntryList>, key: string, entry: IndexEntry): void {
  const list = lists.get(key);
  list?.remove(entry);
  if (list?.size === 0) lists.delete(key);
}

export class SessionIndex {
  readonly byId = new Map<string, IndexEntry>();
  live = 0;
  outputBytes = 0;
  /** The highest `createdAt` that it has held. */
  lastCreatedAt = 0;
  readonly #owners = new Map<string, Owned>();
  /** By `<owner>.<name>`. */
  readonly #named = new Map<string, EntryList>();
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
      : this.#named.get(`${owner}.${target}`)?.newest;
    return entry?.owner === owner ? entry : undefined;
  }

  findByKey(owner: string, hash: string): IndexEntry | undefined {
    return this.#keyed.get(`${owner}.${hash}`);
  }

  /** Up to `limit` entries, newest first. */
  list(owner: string, filter: Filter, limit: number): IndexEntry[] {
    const before = filter.page === undefined ? undefined : parsePage(filter.page);
    const lists = this.#owners.get(owner)?.lists;
    const sizeOf = (cover: EntryList[]): number => cover.reduce((sum, { size }) => sum + size, 0);
    const [smallest = []] = coversOf(filter)
      .map((cover) => cover.flatMap((facet) => lists?.get(facet) ?? []))
      .sort((a, b) => sizeOf(a) - sizeOf(b));
    return smallest
      .flatMap((list) => list.page(before, limit, matcherOf(filter)))
      .sort(newestFirst)
      .slice(0, limit);
  }

  put(entry: IndexEntry): void {
    const known = this.byId.get(entry.sessionId);
    if (known?.createdAt === entry.createdAt) return this.#update(known, entry);
    this.remove(entry.sessionId);
    const { owner, name, key } = entry;
    this.byId.set(entry.sessionId, entry);
    this.lastCreatedAt = Math.max(this.lastCreatedAt, entry.createdAt);
    const owned = this.#owners.get(owner) ?? { lists: new Map(), live: 0 };
    this.#owners.set(owner, owned);
    for (const facet of facetsOf(entry)) addTo(owned.lists, facet, entry);
    if (name !== undefined) addTo(this.#named, `${owner}.${name}`, entry);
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
    const lists = this.#owners.get(owner)?.lists ?? new Map();
    for (const facet of facetsOf(entry)) removeFrom(lists, facet, entry);
    if (lists.size === 0) this.#owners.delete(owner);
    if (name !== undefined) removeFrom(this.#named, `${owner}.${name}`, entry);
    if (key && this.findByKey(owner, key.hash) === entry)
      this.#keyed.delete(`${owner}.${key.hash}`);
  }

  #update(known: IndexEntry, entry: IndexEntry): void {
    const lists = this.#owners.get(known.owner)?.lists ?? new Map();
    const [before, after] = [facetsOf(known), facetsOf(entry)];
    for (const facet of before) if (!after.includes(facet)) removeFrom(lists, facet, known);
    for (const facet of after) if (!before.includes(facet)) addTo(lists, facet, known);
    this.#count(known, -1);
    this.#count(Object.assign(known, entry), 1);
  }

  #count(entry: IndexEntry, sign: 1 | -1): void {
    this.outputBytes += sign * entry.outputBytes;
    const owned = this.#owners.get(entry.owner);
    if (!owned || isFinished(entry.lifecycle)) return;
    owned.live += sign;
    this.live += sign;
  }
}
