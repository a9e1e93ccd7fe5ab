// An emulator's screen as the protocol gives it. It takes turns, so nothing may feed it meanwhile.
import { HoldfastError } from '../../protocol/errors.js';
import type { Screen } from '../../protocol/screen.js';
import { shareTurn } from '../../system/turns.js';
import { BLANK_SCREEN, savedCursor, stateAnsi } from './ansi-state.js';
import type { Emulator } from './emulator.js';
import { rowAnsi, rowRuns, rowText } from './rows.js';
import type { Grid } from './xterm-core.js';

export interface Rendering {
  format: 'text' | 'cells' | 'ansi';
  scrollback: number;
  /** Of JSON. Scrollback is left out to fit. */
  maxBytes: number;
}

const MOUSE = { NONE: 'none', X10: 'x10', VT200: 'vt200', DRAG: 'drag', ANY: 'any' } as const;
const ENCODINGS = { DEFAULT: 'default', SGR: 'sgr', SGR_PIXELS: 'sgr_pixels' } as const;

/** Renders rows from the bottom up, within a size that all of one screen's grids share. */
class RowPainter {
  constructor(
    private readonly rows: number,
    private room: number,
  ) {}

  async paint<Row>(grid: Grid, scrollback: number, render: (index: number) => Row): Promise<Row[]> {
    const painted: Row[] = [];
    const top = Math.max(0, grid.ybase - scrollback);
    for (let index = grid.ybase + this.rows - 1; index >= top; index--) {
      const row = render(index);
      this.room -= Buffer.byteLength(JSON.stringify(row)) + 4;
      if (this.room < 0 && index < grid.ybase) break;
      if (this.room < 0) {
        throw new HoldfastError(
          'payload_too_large',
          "In this format the screen does not fit in a reply. Ask for text, or raise NATS's max_payload.",
        );
      }
      painted.push(row);
      await shareTurn();
    }
    return painted.reverse();
  }
}

type Contents = Pick<Screen, 'scrollback' | 'text' | 'cells' | 'ansi'>;

async function ansiOf(emulator: Emulator, painter: RowPainter, above: number): Promise<Contents> {
  const { rows, cols, buffers } = emulator.core;
  const draw = (grid: Grid, scrollback: number): Promise<string[]> =>
    painter.paint(grid, scrollback, (index) => {
      const last = index === grid.ybase + rows - 1;
      const next = last ? undefined : grid.lines.get(index + 1);
      const wraps = Boolean(next?.isWrapped && next.getString(0));
      return rowAnsi(grid.lines.get(index), cols, wraps) + (last || wraps ? '' : '\r\n');
    });
  const alternate = emulator.alternate && (await draw(buffers.alt, 0)).join('');
  const normal = await draw(buffers.normal, above);
  const enter = `${savedCursor(buffers.normal, '\x1b[?1049h')}\x1b[H\x1b[2J`;
  const over = alternate === false ? '' : enter + alternate;
  return {
    ansi: BLANK_SCREEN + normal.join('') + over + stateAnsi(emulator),
    scrollback: normal.length - rows,
  };
}

async function contentsOf(emulator: Emulator, rendering: Rendering): Promise<Contents> {
  const { format, scrollback, maxBytes } = rendering;
  const { rows, cols, buffers } = emulator.core;
  const { active } = buffers;
  const painter = new RowPainter(rows, maxBytes);
  if (format === 'ansi') return ansiOf(emulator, painter, scrollback);
  if (format === 'cells') {
    const cells = await painter.paint(active, scrollback, (at) =>
      rowRuns(active.lines.get(at), cols),
    );
    return { cells, scrollback: cells.length - rows };
  }
  const lines = await painter.paint(active, scrollback, (at) =>
    rowText(active.lines.get(at), cols),
  );
  return { text: lines.join('\n'), scrollback: lines.length - rows };
}

export async function renderScreen(
  emulator: Emulator,
  rendering: Rendering,
): Promise<Omit<Screen, 'offset'>> {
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
    ...(await contentsOf(emulator, rendering)),
  };
}
