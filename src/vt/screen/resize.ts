// Resizes an xterm, on a node or in a browser, so that the cursor's line is rewrapped like any other
// and the cursor stays at its character. By itself xterm cuts that line or, with `reflowCursorLine`,
// leaves the cursor in its column, where later output overwrites the text.
import type { Size } from '../size.js';
import { coreOf, type Grid } from './xterm-internals.js';

/** A headless or a browser `Terminal`. */
interface Resizable {
  options: { reflowCursorLine?: boolean };
  resize(cols: number, rows: number): void;
}

/** The indexes of the first and last rows of a line that may wrap. */
interface Line {
  first: number;
  last: number;
}

function lineAt({ lines }: Grid, row: number): Line {
  let [first, last] = [row, row];
  while (first > 0 && lines.get(first).isWrapped) first--;
  while (last + 1 < lines.length && lines.get(last + 1).isWrapped) last++;
  return { first, last };
}

/** The cells in each row. A wide character that does not fit leaves a gap, which does not count. */
function rowLengths({ lines }: Grid, { first, last }: Line, cols: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => {
    const row = lines.get(first + at);
    if (first + at === last) return row.getTrimmedLength();
    const endsEmpty = row.getWidth(cols - 1) === 1 && !row.getString(cols - 1);
    return endsEmpty && lines.get(first + at + 1).getWidth(0) === 2 ? cols - 1 : cols;
  });
}

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

/** Calls `resize`, which changes only the width, and puts the cursor back at its character. */
function keepingCursor(grid: Grid, oldCols: number, cols: number, resize: () => void): void {
  const { lines } = grid;
  const cursorRow = grid.ybase + grid.y;
  const before = lineAt(grid, cursorRow);
  const [head, oldLengths] = [lines.get(before.first), rowLengths(grid, before, oldCols)];
  let offset = sum(oldLengths.slice(0, cursorRow - before.first)) + grid.x;

  // xterm takes the rows below the cursor for blank, so the cursor waits on the last row in use.
  let [bottom, linesBelow] = [lines.length - 1, 0];
  const isBlank = (row: number): boolean =>
    !lines.get(row).isWrapped && lines.get(row).getTrimmedLength() === 0;
  while (bottom > before.last && isBlank(bottom)) bottom--;
  for (let row = before.last + 1; row <= bottom; row++) if (!lines.get(row).isWrapped) linesBelow++;
  grid.y = bottom - grid.ybase;
  resize();

  let line = lineAt(grid, grid.ybase + grid.y);
  const rowsInUse = line.last + 1;
  while (linesBelow-- > 0 && line.first > 0) line = lineAt(grid, line.first - 1);
  // xterm scrolls even if the screen has room, which would put a prompt out of its shell's reach.
  const room = Math.max(0, Math.min(grid.ybase - line.first, lines.length - rowsInUse));
  lines.length -= room;
  grid.ybase -= room;
  grid.ydisp = Math.min(grid.ydisp, grid.ybase);
  const lengths = rowLengths(grid, line, cols);
  // The start of a very long line may have left the scrollback.
  if (lines.get(line.first) !== head) offset -= sum(oldLengths) - sum(lengths);
  let row = line.first;
  for (const length of lengths.slice(0, -1)) {
    if (offset < length) break;
    offset -= length;
    row++;
  }
  // A cursor whose character has scrolled off goes home. At `cols`, a wrap is pending.
  if (row < grid.ybase || offset < 0) [grid.x, grid.y] = [0, 0];
  else [grid.x, grid.y] = [offset > cols ? cols - 1 : offset, row - grid.ybase];
}

export function resizeXterm(terminal: Resizable, { rows, cols }: Size): void {
  const core = coreOf(terminal);
  const { normal: grid, active } = core.buffers;
  const [oldCols, { x }] = [core.cols, grid];
  // The main grid's cursor is saved while a full-screen program runs, and returns when it ends.
  const isSaved = grid.savedX === x && grid.savedY === grid.ybase + grid.y;
  terminal.options.reflowCursorLine = true;
  terminal.resize(oldCols, rows);
  // xterm forgets a pending wrap.
  grid.x = x;
  // A line editor, recognised by its bracketed paste mode, redraws by going up as many rows as its
  // line had. If those rows were joined, it would erase the output above them.
  if (cols > oldCols && active === grid && core.coreService.decPrivateModes.bracketedPasteMode) {
    const { first, last } = lineAt(grid, grid.ybase + grid.y);
    for (let row = first + 1; row <= last; row++) grid.lines.get(row).isWrapped = false;
  }
  if (cols !== oldCols) keepingCursor(grid, oldCols, cols, () => terminal.resize(cols, rows));
  if (isSaved) [grid.savedX, grid.savedY] = [Math.min(grid.x, cols - 1), grid.ybase + grid.y];
}

/**
 * Clearing the screen parts its top row from a line that begins in the scrollback, and the next
 * resize would wrap the two parts separately. Returns a function that joins them again.
 */
export function rememberTopRowWrap(terminal: object): () => void {
  const { lines, ybase } = coreOf(terminal).buffers.normal;
  const row = lines.get(ybase);
  const { isWrapped } = row;
  return () => void (row.isWrapped = isWrapped);
}
