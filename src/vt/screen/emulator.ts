// One terminal's screen, emulated by xterm and fed in pieces that each take a bounded time.
import type { Size } from '../size.js';
import type { Position } from '../parser/queries.js';
import { wholeCharactersEnd } from '../text/utf8.js';
import { createXterm, type Xterm } from './headless-xterm.js';
import { resizeXterm } from './resize.js';
import type { XtermCore } from './xterm-internals.js';

const ESC = 0x1b;

/**
 * xterm starts a sequence at some C1 controls. The scanner and tmux ignore them, so this does too.
 */
function isC1Control(bytes: Uint8Array, at: number): boolean {
  return bytes[at] === 0xc2 && ((bytes[at + 1] ?? 0) & 0xe0) === 0x80;
}

/** The worst-case cells touched per piece. A sequence can touch all; a byte, a row or a column. */
const PIECE_COST = 100_000;

/** A reset rebuilds a lot of state, however small the screen is. */
const MIN_SEQUENCE_COST = 4000;

/** A piece holds at least one character. */
const MIN_PIECE_BYTES = 4;

export class Emulator {
  /** `xterm` and `core` are for the files in this directory only. */
  readonly xterm: Xterm;
  /** Whether each grid is known to match what the complete output would have produced. */
  exact = { normal: true, alternate: true };

  constructor(size: Size) {
    const { terminal, core } = (this.xterm = createXterm(size));
    const cleared = (): false => {
      this.exact[this.alternate ? 'alternate' : 'normal'] = true;
      return false;
    };
    core.registerCsiHandler({ final: 'J' }, ({ params: [part] }) => {
      const { x, y } = core.buffers.active;
      return (part === 2 || (part === 0 && x === 0 && y === 0)) && cleared();
    });
    terminal.parser.registerEscHandler({ final: 'c' }, () => {
      this.exact = { normal: true, alternate: true };
      return false;
    });
    // The alternate grid is emptied whenever it is left.
    terminal.buffer.onBufferChange(() => (this.exact.alternate ||= !this.alternate));
  }

  get core(): XtermCore {
    return this.xterm.core;
  }

  get size(): Size {
    const { rows, cols } = this.core;
    return { rows, cols };
  }

  /** The number of cells in both grids, including scrollback. */
  get cellCount(): number {
    const { cols, buffers } = this.core;
    return (buffers.normal.lines.length + buffers.alt.lines.length) * cols;
  }

  get alternate(): boolean {
    return this.core.buffers.active === this.core.buffers.alt;
  }

  get isExact(): boolean {
    return this.exact[this.alternate ? 'alternate' : 'normal'];
  }

  /** Whether the parser is between escape sequences. */
  get settled(): boolean {
    return this.core._inputHandler._parser.currentState === 0;
  }

  get position(): Position {
    const { x, y } = this.core.buffers.active;
    return [y, Math.min(x, this.core.cols - 1)];
  }

  /** The position to report to a program. In origin mode it is relative to the scroll region. */
  get reportedPosition(): Position {
    const [row, col] = this.position;
    const { origin } = this.core.coreService.decPrivateModes;
    return [Math.max(0, row - (origin ? this.core.buffers.active.scrollTop : 0)), col];
  }

  /**
   * Consumes a prefix of `bytes`, and returns its length. `bytes` must end with a whole character.
   */
  feed(bytes: Uint8Array): number {
    const { rows, cols } = this.core;
    if (isC1Control(bytes, 0)) return 2;
    const sequenceCost = Math.max(rows * cols, MIN_SEQUENCE_COST);
    let end = 0;
    for (let cost = 0; end < bytes.length && (cost < PIECE_COST || end < MIN_PIECE_BYTES); end++) {
      if (isC1Control(bytes, end)) break;
      cost += bytes[end] === ESC ? sequenceCost : rows + cols;
    }
    // xterm can misread a character that is split across two writes.
    if (end < bytes.length) end = wholeCharactersEnd(bytes, end) || end;
    this.write(bytes.subarray(0, end));
    return end;
  }

  write(data: Uint8Array | string): void {
    try {
      this.core._inputHandler.parse(data);
    } catch {
      // Unusual sequences can make xterm throw. The rest of the piece is lost, so the grid is
      // inexact.
      this.core._inputHandler._parser.currentState = 0;
      this.exact[this.alternate ? 'alternate' : 'normal'] = false;
    }
  }

  setTitle(title: string): void {
    this.core._inputHandler._windowTitle = title;
  }

  resize(size: Size): void {
    resizeXterm(this.xterm.terminal, size);
  }

  dispose(): void {
    this.xterm.terminal.dispose();
  }
}
