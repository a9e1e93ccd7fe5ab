// One page of a folder's entries, or of a search through the tree under it.
import { closeSync, constants, openSync, readdirSync, type Dirent } from 'node:fs';
import { posix } from 'node:path';
import type { FileEntry } from '../protocol/workspace.js';
import { heldPath } from '../system/paths.js';

/** A search ends its page once it has looked at so many entries. */
const VISITS = 50_000;
const MAX_DEPTH = 64;

export interface Listing {
  /** The folder, by a name that can't be made to lead elsewhere, and by its real one. */
  held: string;
  real: string;
  /** What the entries' paths begin with. */
  prefix: string;
  hidden: string[];
  query?: string;
  onlyFolders?: boolean;
  limit: number;
  /** The names on the way to the last entry that has been looked at. */
  after: string[];
}

export interface Listed {
  /** Each with the `after` that goes on from it. */
  found: { entry: FileEntry; names: string[] }[];
  /** Absent at the end. */
  next?: string[];
}

function kindOf(entry: Dirent): FileEntry['kind'] {
  if (entry.isDirectory()) return 'directory';
  return entry.isFile() ? 'file' : entry.isSymbolicLink() ? 'symlink' : 'other';
}

/** Systems differ in whether an accent is a character of its own. */
function folded(text: string): string {
  return text.normalize('NFC').toLowerCase();
}

function* walk(
  listing: Listing,
  folder: string,
  above: string[],
  [from = '', ...deeper]: string[],
): Generator<Listed['found'][number], void> {
  const entries = readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => name >= from && name !== '.git')
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const real = posix.join(listing.real, ...above);
  const hidden = listing.hidden.flatMap((path) =>
    posix.dirname(path) === real ? posix.basename(path) : [],
  );
  for (const each of entries) {
    const { name } = each;
    if (hidden.includes(name)) continue;
    const names = [...above, name];
    const entry = { path: listing.prefix + names.join('/'), name, kind: kindOf(each) };
    if (name !== from) yield { entry, names };
    if (!listing.query || entry.kind !== 'directory' || names.length >= MAX_DEPTH) continue;
    let fd: number | undefined;
    try {
      const path = `${folder}/${name}`;
      fd = openSync(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
      yield* walk(listing, heldPath(fd, path), names, name === from ? deeper : []);
    } catch {
      // It is gone, may not be read, or has become a link.
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }
}

export function listFiles(listing: Listing): Listed {
  const query = folded(listing.query ?? '');
  const wanted = ({ name, path, kind }: FileEntry): boolean =>
    (!listing.onlyFolders || kind === 'directory') &&
    (!query || folded(query.includes('/') ? path : name).includes(query));
  const found: Listed['found'] = [];
  let [visits, next] = [0, listing.after];
  for (const each of walk(listing, listing.held, [], listing.after)) {
    const isWanted = wanted(each.entry);
    if ((isWanted && found.length >= listing.limit) || (query && ++visits > VISITS))
      return { found, next };
    if (isWanted) found.push(each);
    next = each.names;
  }
  return { found };
}
