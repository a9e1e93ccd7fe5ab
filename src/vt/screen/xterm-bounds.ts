// Bounds the work and the memory that a few bytes can ask of xterm, on a node and in a browser.
import type { XtermCore, XtermLine } from './headless-xterm.js';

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

/** Each count is cut to what has the same effect, or for a repeat to a screenful. */
function boundCounts(core: XtermCore): void {
  const bound = (finals: string, most: () => number): void => {
    for (const final of finals) {
      core.registerCsiHandler({ final }, ({ params }) => {
        params[0] = Math.min(params[0] ?? 0, most());
        // xterm's own handler comes next.
        return false;
      });
    }
  };
  bound('LMST', () => core.rows);
  bound('IZ', () => core.cols);
  bound('b', () => {
    const { lines, ybase, x, y } = core.buffers.active;
    const line = lines.get(ybase + y);
    // All of a cell's text is repeated, and in insert mode each character moves the rest of its row.
    const units = Math.max(1, ...[x - 1, x - 2].map((col) => line.getString(col).length));
    const most = core.coreService.modes.insertMode
      ? core.cols
      : Math.min(core.rows * core.cols, 4096);
    return Math.ceil(most / units);
  });
}

export function boundWork(core: XtermCore): void {
  boundCellText(core.buffers.normal.lines.get(0));
  boundCounts(core);
}
