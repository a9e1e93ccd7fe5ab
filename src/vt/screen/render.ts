// Renders an emulator's screen in the protocol's formats. Rendering yields to the event loop, so
// nothing may feed the emulator until it has finished.
import { HoldfastError } from '../../protocol/errors.js';
import type { Screen } from '../../protocol/screen.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import { BLANK_SCREEN, savedCursor, stateAnsi } from './ansi-state.js';
import type { Emulator } from './emulator.js';
import { rowAnsi, rowRuns, rowText } from './rows.js';
import type { Grid } from './xterm-internals.js';

export interface RenderOptions {
  format: 'text' | 'cells' | 'ansi';
  scrollback: number;
  /** The limit on the JSON-encoded size. Scrollback is dropped to fit. */
  maxBytes: number;
}

const MOUSE = { NONE: 'none', X10: 'x10', VT200: 'vt200', DRAG: 'drag', ANY: 'any' } as const;
const ENCODINGS = { DEFAULT: 'default', SGR: 'sgr', SGR_PIXELS: 'sgr_pixels' } as const;

/** Lazily renders a row or a separator. A screen's contents are its pieces concatenated. */
export type Piece = () => string;

type Format = RenderOptions['format'];

function rowPiece({ core }: Emulator, grid: Grid, index: number, format: Format): string {
  const { rows, cols } = core;
  const line = grid.lines.get(index);
  const last = index === grid.ybase + rows - 1;
  if (format === 'text') return rowText(line, cols) + (last ? '' : '\n');
  if (format === 'cells') return JSON.stringify(rowRuns(line, cols)) + (last ? '' : ',');
  const next = last ? undefined : grid.lines.get(index + 1);
  const wraps = Boolean(next?.isWrapped && next.getString(0));
  return rowAnsi(line, cols, wraps) + (last || wraps ? '' : '\r\n');
}

/** Returns the pieces of the preamble, of the scrollback, and of the visible screen. */
function layOut(
  emulator: Emulator,
  { format, scrollback }: RenderOptions,
): Record<'head' | 'history' | 'visible', Piece[]> {
  const { rows, buffers } = emulator.core;
  const rowsOf = (grid: Grid, from: number, count: number): Piece[] =>
    Array.from({ length: count }, (_, at) => () => rowPiece(emulator, grid, from + at, format));
  const grid = format === 'ansi' ? buffers.normal : buffers.active;
  const kept = Math.min(scrollback, grid.ybase);
  const [history, visible] = [
    rowsOf(grid, grid.ybase - kept, kept),
    rowsOf(grid, grid.ybase, rows),
  ];
  if (format === 'text') return { head: [], history, visible };
  if (format === 'cells') return { head: [() => '['], history, visible: [...visible, () => ']'] };
  const enter = (): string => `${savedCursor(buffers.normal, '\x1b[?1049h')}\x1b[H\x1b[2J`;
  const alternateGrid = emulator.alternate
    ? [enter, ...rowsOf(buffers.alt, buffers.alt.ybase, rows)]
    : [];
  return {
    head: [() => BLANK_SCREEN],
    history,
    visible: [...visible, ...alternateGrid, () => stateAnsi(emulator)],
  };
}

/**
 * Renders as many of the last pieces as fit in `budget` bytes, and returns the remaining budget.
 */
async function renderLast(
  pieces: Piece[],
  budget: number,
  format: Format,
): Promise<{ rendered: string[]; budget: number }> {
  const rendered: string[] = [];
  for (const piece of pieces.toReversed()) {
    const text = piece();
    // Cells are JSON already.
    const bytes = Buffer.byteLength(format === 'cells' ? text : JSON.stringify(text));
    if (bytes > budget) break;
    budget -= bytes;
    rendered.push(text);
    await yieldIfBusy();
  }
  return { rendered: rendered.reverse(), budget };
}

export async function renderScreen(
  emulator: Emulator,
  options: RenderOptions,
): Promise<Omit<Screen, 'offset'>> {
  const { format, maxBytes } = options;
  const { head, history, visible } = layOut(emulator, options);
  const screen = await renderLast(visible, maxBytes, format);
  if (screen.rendered.length < visible.length) {
    throw new HoldfastError(
      'payload_too_large',
      'In this format the screen does not fit in one reply. Ask for it in pages, from the page "first".',
    );
  }
  const { rendered } = await renderLast(history, screen.budget, format);
  const contents = [...head.map((piece) => piece()), ...rendered, ...screen.rendered].join('');
  return {
    ...stateOf(emulator),
    scrollback: rendered.length,
    [format]: format === 'cells' ? JSON.parse(contents) : contents,
  };
}

/** For paging a screen of any size. `maxBytes` limits only the scrollback. */
export async function renderInPieces(
  emulator: Emulator,
  options: RenderOptions,
): Promise<Omit<Screen, 'offset'> & { pieces: Piece[] }> {
  const { head, history, visible } = layOut(emulator, options);
  const { length } = (await renderLast(history, options.maxBytes, options.format)).rendered;
  const pieces = [...head, ...history.slice(history.length - length), ...visible];
  return { ...stateOf(emulator), scrollback: length, pieces };
}

function stateOf(emulator: Emulator): Omit<Screen, 'offset' | 'scrollback'> {
  const { rows, cols, coreService, coreMouseService: mouse, _inputHandler } = emulator.core;
  const { decPrivateModes: dec } = coreService;
  const [row, col] = emulator.position;
  return {
    rows,
    cols,
    cursor: { row, col, visible: !coreService.isCursorHidden, shape: dec.cursorStyle ?? 'block' },
    modes: {
      alternateScreen: emulator.alternate,
      applicationCursor: dec.applicationCursorKeys,
      applicationKeypad: dec.applicationKeypad,
      bracketedPaste: dec.bracketedPasteMode,
      focusEvents: dec.sendFocus,
      insert: coreService.modes.insertMode,
      origin: dec.origin,
      wraparound: dec.wraparound,
      mouse: MOUSE[mouse.activeProtocol],
      mouseEncoding: ENCODINGS[mouse.activeEncoding],
    },
    title: _inputHandler._windowTitle,
    exact: emulator.isExact,
  };
}
