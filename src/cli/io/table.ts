// Formats rows as aligned columns.
import { printable } from './printable.js';

/** Truncates lines to `maxWidth`, which on a terminal defaults to the window's width. */
export function table(
  rows: string[][],
  maxWidth = (process.stdout.isTTY && process.stdout.columns) || Infinity,
): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return cells
    .map((row) => [
      ...row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    ])
    .map((line) => (line.length > maxWidth ? [...line.slice(0, maxWidth - 1), '…'] : line).join(''))
    .join('\n');
}
