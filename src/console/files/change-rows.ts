// Arranges a list of changed files as the rows of a tree.
import { compareNames } from './paths.js';
import type { ChangedFile } from './read-diff.js';
import type { TreeRow } from './tree-row.js';

/** A directory has no file. */
export interface ChangeRow extends TreeRow {
  file?: ChangedFile;
}

interface Directory {
  directories: Map<string, Directory>;
  files: Map<string, ChangedFile>;
}

function newDirectory(): Directory {
  return { directories: new Map(), files: new Map() };
}

function sorted<Value>(byName: Map<string, Value>): [string, Value][] {
  return [...byName].sort(([a], [b]) => compareNames(a, b));
}

/** A directory that holds only another directory shares its row, as in `src/main/java`. */
function compact(name: string, directory: Directory): [string, Directory] {
  const [only] = directory.directories;
  return only && directory.directories.size === 1 && directory.files.size === 0
    ? compact(`${name}/${only[0]}`, only[1])
    : [name, directory];
}

/** Returns every row, with all directories expanded. */
export function rowsOfChanges(files: ChangedFile[]): ChangeRow[] {
  const root = newDirectory();
  for (const file of files) {
    const names = file.path.split('/');
    let directory = root;
    for (const name of names.slice(0, -1)) {
      const child = directory.directories.get(name) ?? newDirectory();
      directory.directories.set(name, child);
      directory = child;
    }
    directory.files.set(names.at(-1) ?? '', file);
  }
  const rows: ChangeRow[] = [];
  const addRows = (directory: Directory, prefix: string, level: number): void => {
    const siblings = directory.directories.size + directory.files.size;
    let position = 0;
    for (const each of sorted(directory.directories)) {
      const [name, child] = compact(...each);
      const id = `${prefix}${name}/`;
      rows.push({ id, name, level, position: ++position, siblings, expanded: true });
      addRows(child, id, level + 1);
    }
    for (const [name, file] of sorted(directory.files))
      rows.push({ id: file.path, name, level, position: ++position, siblings, file });
  };
  addRows(root, '', 1);
  return rows;
}

export function collapseRows(rows: ChangeRow[], collapsedIds: ReadonlySet<string>): ChangeRow[] {
  let hiddenBelow = Infinity;
  return rows.flatMap((row) => {
    if (row.level > hiddenBelow) return [];
    const isCollapsed = collapsedIds.has(row.id);
    hiddenBelow = isCollapsed ? row.level : Infinity;
    return isCollapsed ? { ...row, expanded: false } : row;
  });
}
