// Formats rows as aligned columns.
import { printable } from './printable.js';
import { fitEnd, fitStart, textWidth } from './text-width.js';

const GAP = '  ';

/** A column that may be shortened is left at least this wide. */
const MIN_SHORTENED_WIDTH = 9;

export interface Column {
  /** Which part of a cell is cut if the table is too wide. Without it, the column keeps its width. */
  cut?: 'start' | 'end';
  /** Adds colour to a cell that has been fitted. */
  paint?(text: string, row: number): string;
}

/** The window's width on a terminal. Output for a file or a pipe is never cut. */
export function outputWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Infinity;
}

/** The columns that may be shortened share the room equally. What one does not need goes to the rest. */
function shareWidth(natural: number[], columns: Column[], maxWidth: number): number[] {
  const widths = [...natural];
  const flexible = natural
    .map((width, at) => ({ width, at }))
    .filter(({ at }) => columns[at]?.cut)
    .sort((a, b) => a.width - b.width);
  let room = maxWidth - GAP.length * (natural.length - 1);
  for (const [at, width] of natural.entries()) if (!columns[at]?.cut) room -= width;
  for (const [done, { width, at }] of flexible.entries()) {
    const share = Math.max(MIN_SHORTENED_WIDTH, Math.floor(room / (flexible.length - done)));
    room -= widths[at] = Math.min(width, share);
  }
  return widths;
}

/** Shortens the columns that allow it, and then cuts any line that is still wider than `maxWidth`. */
export function fittedTable(rows: string[][], columns: Column[], maxWidth = outputWidth()): string {
  const cells = rows.map((row) => row.map(printable));
  const natural = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, textWidth(row[column] ?? '')), 0),
  );
  const widths = shareWidth(natural, columns, maxWidth);
  const format = (row: string[], rowNumber: number): string => {
    const padded = row.map((cell, at) => {
      const width = widths[at] ?? textWidth(cell);
      const text = (columns[at]?.cut === 'start' ? fitStart : fitEnd)(cell, width);
      return text + ' '.repeat(width - textWidth(text)) + GAP;
    });
    // Colour is added last, since its escape sequences take no room.
    let rest = fitEnd(padded.join('').trimEnd(), maxWidth);
    const painted = padded.map(({ length }, at) => {
      const part = rest.slice(0, length);
      rest = rest.slice(length);
      const text = part.trimEnd();
      const paint = text ? columns[at]?.paint : undefined;
      return paint ? paint(text, rowNumber) + part.slice(text.length) : part;
    });
    return painted.join('');
  };
  return cells.map(format).join('\n');
}

/** Truncates lines to `maxWidth`. */
export function table(rows: string[][], maxWidth = outputWidth()): string {
  return fittedTable(rows, [], maxWidth);
}
