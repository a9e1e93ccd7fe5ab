// Lists one page of a directory's entries, or of a search by name through its tree.
import { closeSync, constants, openSync, readdirSync, statSync, type Dirent } from 'node:fs';
import { posix } from 'node:path';
import type { FileEntry } from '../protocol/workspace.js';
import { pathOfDescriptor } from '../system/paths.js';

/** A search ends its page after visiting this many entries. */
const MAX_VISITS = 50_000;
const MAX_DEPTH = 64;

/** A directory with more entries than this is cached, sorted, for its next page. */
const MIN_CACHED_ENTRIES = 2000;
const MAX_CACHED_ENTRIES = 500_000;
/** Timestamps are coarse, so a directory changed this recently could change again undetected. */
const SETTLED_MS = 2000;

export interface ListFilesJob {
  /** A path to the open directory that a rename or a symlink can't redirect. */
  descriptorPath: string;
  realPath: string;
  /** Prepended to each entry's path. */
  prefix: string;
  /** Real paths to leave out. */
  hidden: string[];
  query?: string;
  onlyDirectories?: boolean;
  limit: number;
  /** The path components of the last entry that the previous page visited. */
  after: string[];
}

export interface ListFilesPage {
  /** `names` is the `after` value that resumes after the entry. */
  found: { entry: FileEntry; names: string[] }[];
  /** The `after` value for the next page. Absent on the last page. */
  next?: string[];
  /** The search skipped a directory that is deeper than `MAX_DEPTH`. */
  tooDeep?: true;
}

type Entry = Pick<FileEntry, 'name' | 'kind'>;

function kindOf(entry: Dirent): FileEntry['kind'] {
  if (entry.isDirectory()) return 'directory';
  return entry.isFile() ? 'file' : entry.isSymbolicLink() ? 'symlink' : 'other';
}

/** Normalises case and accents, which some file systems store as separate characters. */
function foldForSearch(text: string): string {
  return text.normalize('NFC').toLowerCase();
}

/** Keyed by the directory's inode and ctime, oldest first. */
const cache = new Map<string, Entry[]>();

function sortedEntries(directory: string): Entry[] {
  const { dev, ino, ctimeNs, ctimeMs } = statSync(directory, { bigint: true });
  const version = `${dev} ${ino} ${ctimeNs}`;
  const cached = cache.get(version);
  if (cached) return cached;
  const isSettled = Date.now() - Number(ctimeMs) > SETTLED_MS;
  const entries = readdirSync(directory, { withFileTypes: true })
    .map((each) => ({ name: each.name, kind: kindOf(each) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  if (entries.length <= MIN_CACHED_ENTRIES || !isSettled) return entries;
  cache.set(version, entries);
  let total = [...cache.values()].reduce((sum, { length }) => sum + length, 0);
  for (const [oldest, { length }] of cache) {
    if (total <= MAX_CACHED_ENTRIES) break;
    cache.delete(oldest);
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
  parents: string[],
  [from = '', ...deeper]: string[],
): Generator<ListFilesPage['found'][number], void> {
  const entries = sortedEntries(directory);
  const real = posix.join(listing.realPath, ...parents);
  const hidden = listing.hidden.flatMap((path) =>
    posix.dirname(path) === real ? posix.basename(path) : [],
  );
  for (let at = indexOf(entries, from), each; (each = entries[at]); at++) {
    const { name, kind } = each;
    if (name === '.git' || hidden.includes(name)) continue;
    const names = [...parents, name];
    const entry = { path: listing.prefix + names.join('/'), name, kind };
    if (name !== from) yield { entry, names };
    if (!listing.query || entry.kind !== 'directory' || names.length >= MAX_DEPTH) continue;
    let fd: number | undefined;
    try {
      const path = `${directory}/${name}`;
      fd = openSync(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
      yield* walk(listing, pathOfDescriptor(fd, path), names, name === from ? deeper : []);
    } catch {
      // Skip a directory that was deleted, is unreadable, or was replaced by a symlink.
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }
}

export function listFiles(listing: ListFilesJob): ListFilesPage {
  const query = foldForSearch(listing.query ?? '');
  const matches = ({ name, path, kind }: FileEntry): boolean =>
    (!listing.onlyDirectories || kind === 'directory') &&
    (!query || foldForSearch(query.includes('/') ? path : name).includes(query));
  const found: ListFilesPage['found'] = [];
  let [visits, next] = [0, listing.after];
  let tooDeep: true | undefined;
  for (const each of walk(listing, listing.descriptorPath, [], listing.after)) {
    const isMatch = matches(each.entry);
    if ((isMatch && found.length >= listing.limit) || (query && ++visits > MAX_VISITS))
      return { found, next, tooDeep };
    if (isMatch) found.push(each);
    if (query && each.entry.kind === 'directory' && each.names.length >= MAX_DEPTH) tooDeep = true;
    next = each.names;
  }
  return { found, tooDeep };
}
