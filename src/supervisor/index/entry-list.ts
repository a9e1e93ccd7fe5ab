// Entries of the index, in the order in which their sessions were created.
import type { IndexEntry } from '../shard/shard-contract.js';

export type ListPosition = Pick<IndexEntry, 'createdAt' | 'sessionId'>;

export function isBefore(a: ListPosition, b: ListPosition): boolean {
  return a.createdAt < b.createdAt || (a.createdAt === b.createdAt && a.sessionId < b.sessionId);
}

export function newestFirst(a: ListPosition, b: ListPosition): number {
  return isBefore(a, b) ? 1 : isBefore(b, a) ? -1 : 0;
}

/** A start adds so many out of order that sorting them once is far quicker than placing each. */
const MAX_PLACED = 64;

export class EntryList {
  /** Oldest first. */
  #entries: IndexEntry[] = [];
  #unplaced?: IndexEntry[];

  get size(): number {
    return this.#entries.length + (this.#unplaced?.length ?? 0);
  }

  get newest(): IndexEntry | undefined {
    return this.#sorted().at(-1);
  }

  add(entry: IndexEntry): void {
    const last = this.#entries.at(-1);
    if (!last) this.#entries = [entry];
    else if (isBefore(last, entry)) this.#entries.push(entry);
    else (this.#unplaced ??= []).push(entry);
  }

  remove(entry: IndexEntry): void {
    this.#sorted().splice(this.#rank(entry), 1);
  }

  /** Up to `limit` that are wanted, newest first. */
  page(
    before: ListPosition | undefined,
    limit: number,
    wanted: (entry: IndexEntry) => boolean,
  ): IndexEntry[] {
    const entries = this.#sorted();
    const page: IndexEntry[] = [];
    const start = before ? this.#rank(before) : entries.length;
    for (let at = start - 1, entry; page.length < limit && (entry = entries[at]); at--) {
      if (wanted(entry)) page.push(entry);
    }
    return page;
  }

  #sorted(): IndexEntry[] {
    const unplaced = this.#unplaced ?? [];
    this.#unplaced = undefined;
    if (unplaced.length > MAX_PLACED)
      this.#entries = this.#entries.concat(unplaced).sort((a, b) => newestFirst(b, a));
    else for (const entry of unplaced) this.#entries.splice(this.#rank(entry), 0, entry);
    return this.#entries;
  }

  /** How many entries come before `place`. */
  #rank(place: ListPosition): number {
    let [low, high] = [0, this.#entries.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isBefore(this.#entries[middle] ?? place, place)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
