// Builds the escape sequences that restore an emulator's cursor, modes and other state in a
// terminal.
import type { Emulator } from './emulator.js';
import { sgrOf } from './pens.js';
import { rowAnsi } from './rows.js';
import type { Charset, XtermCore, Grid } from './xterm-internals.js';

const CSI = '\x1b[';
const TAB_WIDTH = 8;

const MOUSE_MODES = { NONE: 0, X10: 9, VT200: 1000, DRAG: 1002, ANY: 1003 };
const MOUSE_ENCODINGS = { DEFAULT: 0, SGR: 1006, SGR_PIXELS: 1016 };
const CURSOR_SHAPES = { block: 2, underline: 4, bar: 6 };

/** Resets every mode that would affect the drawing of rows, and clears the screen. */
export const BLANK_SCREEN = `${CSI}0m${CSI}?6l${CSI}r${CSI}4l${CSI}?7h\x0f\x1b(B${CSI}H${CSI}2J`;

function moveTo(row: number, col: number): string {
  return `${CSI}${row + 1};${col + 1}H`;
}

/** Only the line-drawing set is restored. The national character sets are obsolete. */
function designator(charset: Charset | undefined): string {
  return charset?.q === '─' ? '0' : 'B';
}

/** Restores a grid's saved cursor: moves there, and stores it with the sequence `save`. */
export function savedCursor(grid: Grid, save: string): string {
  const place = moveTo(Math.max(0, grid.savedY - grid.ybase), grid.savedX);
  const charset = `\x1b(${designator(grid.savedCharset)}`;
  return `${place}${sgrOf(grid.savedCurAttrData)}${charset}${save}${CSI}0m\x1b(B`;
}

function tabStops({ cols, buffers }: XtermCore): string {
  const columns = Array.from({ length: cols - 1 }, (_, index) => index + 1);
  const isStop = (col: number): boolean => Boolean(buffers.active.tabs[col]);
  if (columns.every((col) => isStop(col) === (col % TAB_WIDTH === 0))) return '';
  return `${CSI}3g${columns.map((col) => (isStop(col) ? `${moveTo(0, col)}\x1bH` : '')).join('')}`;
}

function regionAndCursor({ rows, cols, buffers, coreService }: XtermCore): string {
  const { x, y, ybase, lines, scrollTop, scrollBottom } = buffers.active;
  const { origin } = coreService.decPrivateModes;
  const whole = scrollTop === 0 && scrollBottom === rows - 1;
  const region = whole ? '' : `${CSI}${scrollTop + 1};${scrollBottom + 1}r`;
  const row = Math.max(0, origin ? y - scrollTop : y);
  // Only writing in the last column leaves a wrap pending.
  const place =
    x < cols ? moveTo(row, x) : moveTo(row, 0) + rowAnsi(lines.get(ybase + y), cols, true);
  return region + (origin ? `${CSI}?6h` : '') + place;
}

function modes({ coreService, coreMouseService: mouse }: XtermCore): string {
  const { decPrivateModes: dec, isCursorHidden } = coreService;
  const set = [
    dec.applicationCursorKeys && 1,
    dec.reverseWraparound && 45,
    dec.sendFocus && 1004,
    dec.bracketedPasteMode && 2004,
    MOUSE_MODES[mouse.activeProtocol],
    MOUSE_ENCODINGS[mouse.activeEncoding],
  ];
  const shape =
    dec.cursorStyle && CURSOR_SHAPES[dec.cursorStyle] - Number(dec.cursorBlink === true);
  return [
    ...set.map((mode) => mode && `${CSI}?${mode}h`),
    dec.applicationKeypad && '\x1b=',
    !dec.wraparound && `${CSI}?7l`,
    coreService.modes.insertMode && `${CSI}4h`,
    shape && `${CSI}${shape} q`,
    `${CSI}?25${isCursorHidden ? 'l' : 'h'}`,
  ]
    .filter(Boolean)
    .join('');
}

function charsets({ _charsetService: { charset, glevel, _charsets } }: XtermCore): string {
  const designations = [...'()*+'].map((slot, level) => {
    const set = designator(level === glevel ? charset : _charsets[level]);
    return set === 'B' ? '' : `\x1b${slot}${set}`;
  });
  return designations.join('') + (['', '\x0e', '\x1bn', '\x1bo'][glevel] ?? '');
}

/** Send this after the rows of the active grid. */
export function stateAnsi({ core, xterm }: Emulator): string {
  const { _windowTitle: title, _curAttrData: pen } = core._inputHandler;
  return [
    tabStops(core),
    savedCursor(core.buffers.active, '\x1b7'),
    regionAndCursor(core),
    modes(core),
    xterm.terminal.options.convertEol ? `${CSI}20h` : '',
    charsets(core),
    sgrOf(pen),
    title ? `\x1b]2;${title.replace(/\p{Cc}/gu, '')}\x07` : '',
  ].join('');
}
