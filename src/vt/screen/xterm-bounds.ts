// Bounds the work and memory that a few bytes of output can cost xterm, on a node and in a browser.
import { coreOf, type XtermCore, type XtermLine } from './xterm-internals.js';

/** In UTF-16 units. Further combining marks are dropped. */
const MAX_CELL_TEXT = 32;

let linesAreBounded = false;

function boundCellText(line: XtermLine): void {
  if (linesAreBounded) return;
  linesAreBounded = true;
  const prototype: XtermLine = Object.getPrototypeOf(line);
  const add = prototype.addCodepointToCell;
  prototype.addCodepointToCell = function (this: XtermLine, col, codePoint, width): void {
    if (this.getString(col).length < MAX_CELL_TEXT) add.call(this, col, codePoint, width);
  };
}

/**
 * Clamps each count to the largest value that has an effect, and a repeat count to one screenful.
 */
function boundCounts(core: XtermCore): void {
  const bound = (finals: string, max: () => number): void => {
    for (const final of finals) {
      core.registerCsiHandler({ final }, ({ params }) => {
        params[0] = Math.min(params[0] ?? 0, max());
        // Returning false lets xterm's own handler run next.
        return false;
      });
    }
  };
  bound('LMST', () => core.rows);
  bound('IZ', () => core.cols);
  bound('b', () => {
    const { lines, ybase, x, y } = core.buffers.active;
    const line = lines.get(ybase + y);
    // A repeat copies all of a cell's text, and in insert mode each character shifts the row.
    const units = Math.max(1, ...[x - 1, x - 2].map((col) => line.getString(col).length));
    const max = core.coreService.modes.insertMode
      ? core.cols
      : Math.min(core.rows * core.cols, 4096);
    return Math.ceil(max / units);
  });
}

/** `terminal` is a headless or a browser `Terminal`. */
export function limitXtermWork(terminal: object): void {
  const core = coreOf(terminal);
  boundCellText(core.buffers.normal.lines.get(0));
  boundCounts(core);
}
