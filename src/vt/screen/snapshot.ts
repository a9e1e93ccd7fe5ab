// Saves an emulator's complete state as plain data, and restores it. Unlike replaying escape
// sequences, this resumes exactly. Snapshots are stored on disk, so the field names are fixed.
import { Emulator } from './emulator.js';
import type { Charset, XtermCore, Grid, XtermLine, Pen } from './xterm-internals.js';

/** A cell that was never written: no content, one wide, the default pen. */
const BLANK_CONTENT = 1 << 22;

interface LineSnapshot {
  /** Three 32-bit numbers per cell, in native byte order, without trailing blank cells. */
  cells: Uint8Array;
  combined: Record<number, string>;
  wrapped: boolean;
}

const GRID_FIELDS = ['x', 'y', 'ybase', 'scrollTop', 'scrollBottom', 'savedX', 'savedY'] as const;

type GridSnapshot = Pick<Grid, (typeof GRID_FIELDS)[number] | 'tabs' | 'savedCharset'> & {
  savedPen: Pen;
  lines: LineSnapshot[];
};

export interface EmulatorSnapshot {
  rows: number;
  cols: number;
  exact: Emulator['exact'];
  alternate: boolean;
  grids: Record<'normal' | 'alt', GridSnapshot>;
  modes: XtermCore['coreService'];
  newlineMode: boolean;
  mouse: XtermCore['coreMouseService'];
  charset?: Charset;
  charsets: (Charset | null)[];
  charsetLevel: number;
  pen: Pen;
  titles: string[];
  joinState: number;
}

function penOf({ fg, bg }: Pen): Pen {
  return { fg, bg };
}

function snapshotLine({ _data: data, _combined, length, isWrapped }: XtermLine): LineSnapshot {
  let end = length * 3;
  while (end > 0 && data[end - 3] === BLANK_CONTENT && !data[end - 2] && !data[end - 1]) end -= 3;
  const cells = new Uint8Array(data.slice(0, end).buffer);
  return { cells, combined: { ..._combined }, wrapped: isWrapped };
}

function snapshotGrid(grid: Grid): GridSnapshot {
  const { x, y, ybase, scrollTop, scrollBottom, savedX, savedY, savedCharset, lines } = grid;
  return {
    ...{ x, y, ybase, scrollTop, scrollBottom, savedX, savedY, savedCharset },
    tabs: { ...grid.tabs },
    savedPen: penOf(grid.savedCurAttrData),
    lines: Array.from({ length: lines.length }, (_, index) => snapshotLine(lines.get(index))),
  };
}

/** The emulator must be between escape sequences. */
export function takeSnapshot({ core, xterm, exact, alternate }: Emulator): EmulatorSnapshot {
  const { rows, cols, buffers, _charsetService: charsetService, _inputHandler: input } = core;
  const { isCursorHidden, modes, decPrivateModes } = core.coreService;
  const { activeProtocol, activeEncoding } = core.coreMouseService;
  return {
    ...{ rows, cols, alternate, exact: { ...exact } },
    grids: { normal: snapshotGrid(buffers.normal), alt: snapshotGrid(buffers.alt) },
    modes: structuredClone({ isCursorHidden, modes, decPrivateModes }),
    newlineMode: xterm.terminal.options.convertEol ?? false,
    mouse: { activeProtocol, activeEncoding },
    charset: charsetService.charset,
    charsets: Array.from(charsetService._charsets, (each) => each ?? null),
    charsetLevel: charsetService.glevel,
    pen: penOf(input._curAttrData),
    titles: [...input._windowTitleStack, input._windowTitle],
    joinState: input._parser.precedingJoinState,
  };
}

function restoreGrid(grid: Grid, snapshot: GridSnapshot): void {
  for (const field of GRID_FIELDS) grid[field] = snapshot[field];
  grid.ydisp = grid.ybase;
  grid.tabs = snapshot.tabs;
  grid.savedCharset = snapshot.savedCharset;
  Object.assign(grid.savedCurAttrData, snapshot.savedPen);
  grid.lines.length = 0;
  for (const { cells, combined, wrapped } of snapshot.lines) {
    const line = grid.getBlankLine(undefined);
    // A line of the alternate grid keeps its width when the terminal narrows.
    if (cells.length > line._data.byteLength) line.resize(cells.length / 12, grid.getNullCell());
    new Uint8Array(line._data.buffer).set(cells);
    line._combined = combined;
    line.isWrapped = wrapped;
    grid.lines.push(line);
  }
}

export function restoreSnapshot(snapshot: EmulatorSnapshot): Emulator {
  const emulator = new Emulator(snapshot);
  const { core, xterm } = emulator;
  const { buffers, _charsetService: charsetService, _inputHandler: input } = core;
  if (snapshot.alternate) buffers.activateAltBuffer();
  restoreGrid(buffers.normal, snapshot.grids.normal);
  restoreGrid(buffers.alt, snapshot.grids.alt);
  emulator.exact = snapshot.exact;
  Object.assign(core.coreService, snapshot.modes);
  Object.assign(core.coreMouseService, snapshot.mouse);
  xterm.terminal.options.convertEol = snapshot.newlineMode;
  charsetService.charset = snapshot.charset;
  charsetService._charsets = snapshot.charsets.map((each) => each ?? undefined);
  charsetService.glevel = snapshot.charsetLevel;
  Object.assign(input._curAttrData, snapshot.pen);
  input._windowTitleStack = snapshot.titles.slice(0, -1);
  input._windowTitle = snapshot.titles.at(-1) ?? '';
  input._parser.precedingJoinState = snapshot.joinState;
  return emulator;
}
