// One visible row of a tree, and the row to which each key moves.

export interface TreeRow {
  /** A directory's id ends with `/`, since a diff can have a file and a directory with one path. */
  id: string;
  name: string;
  /** 1 at the top. */
  level: number;
  /** The row's place among its siblings, from 1. */
  position: number;
  siblings: number;
  /** Absent for a leaf. */
  expanded?: boolean;
  /** The row only says something about its directory, such as that it is empty. */
  isNote?: boolean;
}

/** Returns the index of the row that `key` moves to, if it moves. */
export function indexAfterKey(
  rows: TreeRow[],
  at: number,
  key: string,
  pageRows: number,
): number | undefined {
  const level = rows[at]?.level ?? 1;
  const within = (index: number): number => Math.max(0, Math.min(index, rows.length - 1));
  switch (key) {
    case 'ArrowDown':
      return within(at + 1);
    case 'ArrowUp':
      return within(at - 1);
    case 'PageDown':
      return within(at + pageRows);
    case 'PageUp':
      return within(at - pageRows);
    case 'Home':
      return 0;
    case 'End':
      return rows.length - 1;
    case 'ArrowRight':
      return (rows[at + 1]?.level ?? 0) > level ? at + 1 : at;
    case 'ArrowLeft':
      return level > 1 ? rows.findLastIndex((row, index) => index < at && row.level < level) : at;
    default:
      return undefined;
  }
}

/** The next row whose name starts with `typed`. Repeating one letter steps through its rows. */
export function indexAfterTyping(rows: TreeRow[], at: number, typed: string): number {
  const isRepeat = new Set(typed).size === 1;
  const prefix = (isRepeat ? typed.charAt(0) : typed).toLowerCase();
  for (let step = isRepeat ? 1 : 0; step <= rows.length; step++) {
    const index = (at + step) % rows.length;
    if (rows[index]?.name.toLowerCase().startsWith(prefix)) return index;
  }
  return at;
}
