// Rows in aligned columns.
import { printable } from './printable.js';

/** The last column is cut to `limit`, which on a terminal is by default the window. */
export function table(
  rows: string[][],
  limit = (process.stdout.isTTY && process.stdout.columns) || Infinity,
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
    .map((line) => (line.length > limit ? [...line.slice(0, limit - 1), '…'] : line).join(''))
    .join('\n');
}
