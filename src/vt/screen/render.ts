// An emulator's screen as the protocol gives it. It takes turns, so nothing may feed it meanwhile.
import { HoldfastError } from '../../protocol/errors.js';
import type { Screen } from '../../protocol/screen.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import { BLANK_SCREEN, savedCursor, stateAnsi } from './ansi-state.js';
import type { Emulator } from './emulator.js';
import { rowAnsi, rowRuns, rowText } from './rows.js';
import type { Grid } from './headless-xterm.js';

export interface RenderOptions {
  format: 'text' | 'cells' | 'ansi';
  scrollback: number;
  /** Of JSON. Scrollback is left out to fit. */
  maxBytes: number;
}

const MOUSE = { NONE: 'none', X10: 'x10', VT200: 'vt200', DRAG: 'drag', ANY: 'any' } as const;
const ENCODINGS = { DEFAULT: 'default', SGR: 'sgr', SGR_PIXELS: 'sgr_pixels' } as const;

/** Renders a row, or what goes between rows. Joined, a screen's pieces are its contents as text. */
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

/** The pieces before the scrollback, those of its rows, and those after it. */
function layOut(
  emulator: Emulator,
  { format, scrollback }: RenderOptions,
): Record<'head' | 'above' | 'visible', Piece[]> {
  const { rows, buffers } = emulator.core;
  const rowsOf = (grid: Grid, from: number, count: number): Piece[] =>
    Array.from({ length: count }, (_, at) => () => rowPiece(emulator, grid, from + at, format));
  const grid = format === 'ansi' ? buffers.normal : buffers.active;
  const kept = Math.min(scrollback, grid.ybase);
  const [above, visible] = [rowsOf(grid, grid.ybase - kept, kept), rowsOf(grid, grid.ybase, rows)];
  if (format === 'text') return { head: [], above, visible };
  if (format === 'cells') return { head: [() => '['], above, visible: [...visible, () => ']'] };
  const enter = (): string => `${savedCursor(buffers.normal, '\x1b[?1049h')}\x1b[H\x1b[2J`;
  const over = emulator.alternate ? [enter, ...rowsOf(buffers.alt, buffers.alt.ybase, rows)] : [];
  return {
    head: [() => BLANK_SCREEN],
    above,
    visible: [...visible, ...over, () => stateAnsi(emulator)],
  };
}

/** Renders as many of the last pieces as fit. Returns them, and the room that is left. */
async function renderLast(
  pieces: Piece[],
  room: number,
  format: Format,
): Promise<{ rendered: string[]; room: number }> {
  const rendered: string[] = [];
  for (const piece of pieces.toReversed()) {
    const text = piece();
    // Cells are JSON already.
    const bytes = Buffer.byteLength(format === 'cells' ? text : JSON.stringify(text));
    if (bytes > room) break;
    room -= bytes;
    rendered.push(text);
    await yieldIfBusy();
  }
  return { rendered: rendered.reverse(), room };
}

export async function renderScreen(
  emulator: Emulator,
  rendering: RenderOptions,
): Promise<Omit<Screen, 'offset'>> {
  const { format, maxBytes } = rendering;
  const { head, above, visible } = layOut(emulator, rendering);
  const shown = await renderLast(visible, maxBytes, format);
  if (shown.rendered.length < visible.length) {
    throw new HoldfastError(
      'payload_too_large',
      'In this format the screen does not fit in one reply. Ask for it in pages, from the page "first".',
    );
  }
  const { rendered } = await renderLast(above, shown.room, format);
  const contents = [...head.map((piece) => piece()), ...rendered, ...shown.rendered].join('');
  return {
    ...stateOf(emulator),
    scrollback: rendered.length,
    [format]: format === 'cells' ? JSON.parse(contents) : contents,
  };
}

/** For a screen of any size. Only its scrollback is held to `maxBytes`. */
export async function renderInPieces(
  emulator: Emulator,
  rendering: RenderOptions,
): Promise<Omit<Screen, 'offset'> & { pieces: Piece[] }> {
  const { head, above, visible } = layOut(emulator, rendering);
  const { length } = (await renderLast(above, rendering.maxBytes, rendering.format)).rendered;
  const pieces = [...head, ...above.slice(above.length - length), ...visible];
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
