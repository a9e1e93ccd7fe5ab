// Lays out directory listings and search results as the rows of a tree.
import { pluralize } from '../components/format.js';
import type { Followed } from './follow.js';
import type { Entry, Listing, Listings } from './listings.js';
import { parentOf, ROOT } from './paths.js';
import { fileProblemOf } from './problems.js';
import type { TreeRow } from './tree-row.js';

/** A note has no entry. */
export interface FileRow extends TreeRow {
  entry?: Entry;
}

/** A link to a directory is known to be one only once it has been expanded. */
function isExpanded({ path, kind }: Entry, expanded: ReadonlySet<string>): boolean {
  return (kind === 'directory' || kind === 'symlink') && expanded.has(path);
}

/** The root, and each expanded directory that its parent lists. */
export function visibleDirectories(listings: Listings, expanded: ReadonlySet<string>): string[] {
  const directories = [ROOT];
  const parents = new Set([...expanded].map(parentOf));
  for (const directory of directories) {
    const entries = parents.has(directory) ? listings.get(directory)?.data?.entries : undefined;
    for (const entry of entries ?? [])
      if (isExpanded(entry, expanded)) directories.push(entry.path);
  }
  return directories;
}

function noteOf(directory: string, { data, error }: Followed<Listing> = {}): string | undefined {
  if (!data) return error ? fileProblemOf(error, directory) : 'Loading…';
  if (data.isCut) return `Only the first ${pluralize(data.entries.length, 'name')}`;
  return data.entries.length === 0 ? 'Empty' : undefined;
}

export function rowsOfListings(listings: Listings, expanded: ReadonlySet<string>): FileRow[] {
  const rows: FileRow[] = [];
  const addRows = (directory: string, level: number): void => {
    const entries = listings.get(directory)?.data?.entries ?? [];
    const note = noteOf(directory, listings.get(directory));
    const siblings = entries.length + (note ? 1 : 0);
    entries.forEach((entry, at) => {
      const isOpen = isExpanded(entry, expanded);
      const isDirectory = isOpen || entry.kind === 'directory';
      rows.push({
        id: isDirectory ? `${entry.path}/` : entry.path,
        name: entry.name,
        level,
        position: at + 1,
        siblings,
        expanded: isDirectory ? isOpen : undefined,
        entry,
      });
      if (isOpen) addRows(entry.path, level + 1);
    });
    const id = `${directory}//`;
    if (note) rows.push({ id, name: note, level, position: siblings, siblings, isNote: true });
  };
  addRows(ROOT, 1);
  return rows;
}

export function rowsOfMatches(entries: Entry[]): FileRow[] {
  return entries.map((entry, at) => ({
    id: entry.kind === 'directory' ? `${entry.path}/` : entry.path,
    name: entry.name,
    level: 1,
    position: at + 1,
    siblings: entries.length,
    entry,
  }));
}

/** The directory that a row's id names or is in. */
export function directoryOfRow(id = ''): string {
  return id.endsWith('/') ? id.replace(/\/+$/, '') : parentOf(id);
}
