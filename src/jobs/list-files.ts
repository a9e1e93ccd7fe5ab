// One page of a directory's entries, or of a search through the tree under it.
import { closeSync, constants, openSync, readdirSync, statSync, type Dirent } from 'node:fs';
import { posix } from 'node:path';
import type { FileEntry } from '../protocol/workspace.js';
import { pathOfDescriptor } from '../system/paths.js';

/** A search ends its page once it has looked at so many entries. */
const VISITS = 50_000;
const MAX_DEPTH = 64;

/** The sorted entries of a directory with more than so many are kept for its next page. */
const LARGE = 2000;
const MAX_KEPT_ENTRIES = 500_000;
/** File systems round their times, so a directory that changed just now may change again unnoticed. */
const SETTLED_MS = 2000;

export interface ListFilesJob {
  /** The directory, by a name that can't be made to lead elsewhere, and by its real one. */
  descriptorPath: string;
  realPath: string;
  /** What the entries' paths begin with. */
  prefix: string;
  hidden: string[];
  query?: string;
  onlyDirectories?: boolean;
  limit: number;
  /** The names on the way to the last entry that has been looked at. */
  after: string[];
}

export interface ListFilesPage {
  /** Each with the `after` that goes on from it. */
  found: { entry: FileEntry; names: string[] }[];
  /** Absent at the end. */
  next?: string[];
  /** The search passed over a directory that is too deep. */
  tooDeep?: true;
}

type Entry = Pick<FileEntry, 'name' | 'kind'>;

function kindOf(entry: Dirent): FileEntry['kind'] {
  if (entry.isDirectory()) return 'directory';
  return entry.isFile() ? 'file' : entry.isSymbolicLink() ? 'symlink' : 'other';
}

/** Systems differ in whether an accent is a character of its own. */
function folded(text: string): string {
  return text.normalize('NFC').toLowerCase();
}

/** By a directory's identity and the time of its last change. The oldest first. */
const kept = new Map<string, Entry[]>();

function sortedEntries(directory: string): Entry[] {
  const { dev, ino, ctimeNs, ctimeMs } = statSync(directory, { bigint: true });
  const version = `${dev} ${ino} ${ctimeNs}`;
  const known = kept.get(version);
  if (known) return known;
  const isSettled = Date.now() - Number(ctimeMs) > SETTLED_MS;
  const entries = readdirSync(directory, { withFileTypes: true })
    .map((each) => ({ name: each.name, kind: kindOf(each) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  if (entries.length <= LARGE || !isSettled) return entries;
  kept.set(version, entries);
  let total = [...kept.values()].reduce((sum, { length }) => sum + length, 0);
  for (const [oldest, { length }] of kept) {
    if (total <= MAX_KEPT_ENTRIES) break;
    kept.delete(oldest);
    total -= length;
  }
  return entries;
}

/** The index of the first entry whose name is not before `name`. */
function indexOf(entries: Entry[], name: string): number {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((entries[middle]?.name ?? '') < name) low = middle + 1;
    else high = middle;
  }
  return low;
}

function* walk(
  listing: ListFilesJob,
  directory: string,
  above: string[],
  [from = '', ...deeper]: string[],
): Generator<ListFilesPage['found'][number], void> {
  const entries = sortedEntries(directory);
  const real = posix.join(listing.realPath, ...above);
  const hidden = listing.hidden.flatMap((path) =>
    posix.dirname(path) === real ? posix.basename(path) : [],
  );
  for (let at = indexOf(entries, from), each; (each = entries[at]); at++) {
    const { name, kind } = each;
    if (name === '.git' || hidden.includes(name)) continue;
    const names = [...above, name];
    const entry = { path: listing.prefix + names.join('/'), name, kind };
    if (name !== from) yield { entry, names };
    if (!listing.query || entry.kind !== 'directory' || names.length >= MAX_DEPTH) continue;
    let fd: number | undefined;
    try {
      const path = `${directory}/${name}`;
      fd = openSync(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
      yield* walk(listing, pathOfDescriptor(fd, path), names, name === from ? deeper : []);
    } catch {
      // It is gone, may not be read, or has become a link.
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }
}

export function listFiles(listing: ListFilesJob): ListFilesPage {
  const query = folded(listing.query ?? '');
  const wanted = ({ name, path, kind }: FileEntry): boolean =>
    (!listing.onlyDirectories || kind === 'directory') &&
    (!query || folded(query.includes('/') ? path : name).includes(query));
  const found: ListFilesPage['found'] = [];
  let [visits, next] = [0, listing.after];
  let tooDeep: true | undefined;
  for (const each of walk(listing, listing.descriptorPath, [], listing.after)) {
    const isWanted = wanted(each.entry);
    if ((isWanted && found.length >= listing.limit) || (query && ++visits > VISITS))
      return { found, next, tooDeep };
    if (isWanted) found.push(each);
    if (query && each.entry.kind === 'directory' && each.names.length >= MAX_DEPTH) tooDeep = true;
    next = each.names;
  }
  return { found, tooDeep };
}
