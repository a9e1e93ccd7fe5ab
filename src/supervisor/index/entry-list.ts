// A list of index entries, sorted by creation time, that can be read a page at a time.
import type { IndexEntry } from './index-entry.js';

export type ListPosition = Pick<IndexEntry, 'createdAt' | 'sessionId'>;

export function isBefore(a: ListPosition, b: ListPosition): boolean {
  return a.createdAt < b.createdAt || (a.createdAt === b.createdAt && a.sessionId < b.sessionId);
}

export function newestFirst(a: ListPosition, b: ListPosition): number {
  return isBefore(a, b) ? 1 : isBefore(b, a) ? -1 : 0;
}

/**
 * Above this many out-of-order entries, as during recovery, one sort is faster than inserting each.
 */
const MAX_INSERTIONS = 64;

export class EntryList<Entry extends ListPosition = IndexEntry> {
  /** Oldest first. */
  #entries: Entry[] = [];
  /** Entries that were added out of order. They are merged in on the next read. */
  #unsorted?: Entry[];

  get size(): number {
    return this.#entries.length + (this.#unsorted?.length ?? 0);
  }

  get newest(): Entry | undefined {
    return this.#sorted().at(-1);
  }

  add(entry: Entry): void {
    const last = this.#entries.at(-1);
    if (!last) this.#entries = [entry];
    else if (isBefore(last, entry)) this.#entries.push(entry);
    else (this.#unsorted ??= []).push(entry);
  }

  remove(entry: ListPosition): void {
    this.#sorted().splice(this.#rank(entry), 1);
  }

  /** Returns up to `limit` matching entries that are older than `before`, newest first. */
  page(
    before: ListPosition | undefined,
    limit: number,
    matches: (entry: Entry) => boolean,
  ): Entry[] {
    const entries = this.#sorted();
    const page: Entry[] = [];
    const start = before ? this.#rank(before) : entries.length;
    for (let at = start - 1, entry; page.length < limit && (entry = entries[at]); at--) {
      if (matches(entry)) page.push(entry);
    }
    return page;
  }

  #sorted(): Entry[] {
    const unsorted = this.#unsorted ?? [];
    this.#unsorted = undefined;
    if (unsorted.length > MAX_INSERTIONS)
      this.#entries = this.#entries.concat(unsorted).sort((a, b) => newestFirst(b, a));
    else for (const entry of unsorted) this.#entries.splice(this.#rank(entry), 0, entry);
    return this.#entries;
  }

  /** Binary search: the number of entries that come before `position`. */
  #rank(position: ListPosition): number {
    let [low, high] = [0, this.#entries.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isBefore(this.#entries[middle] ?? position, position)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
