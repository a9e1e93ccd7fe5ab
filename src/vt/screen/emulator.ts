// One terminal's screen, fed in pieces that each take a bounded time.
import type { Size } from '../../store/timing-file.js';
import type { Position } from '../parser/queries.js';
import { wholeCharactersEnd } from '../text/utf8.js';
import { createXterm, type XtermCore, type Xterm } from './headless-xterm.js';

const ESC = 0x1b;

/** xterm would open a sequence at some of these. The scanner, like tmux, takes them for nothing. */
function isC1Control(bytes: Uint8Array, at: number): boolean {
  return bytes[at] === 0xc2 && ((bytes[at + 1] ?? 0) & 0xe0) === 0x80;
}

/** In cells touched, at worst. A sequence can touch them all, and another byte a row or a column. */
const PIECE_COST = 100_000;

/** However small the screen, a reset builds much anew. */
const MIN_SEQUENCE_COST = 4000;

/** A piece holds at least one character. */
const MIN_PIECE_BYTES = 4;

export class Emulator {
  readonly xterm: Xterm;
  /** Whether each grid is what all of the output would have made it. */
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

  get alternate(): boolean {
    return this.core.buffers.active === this.core.buffers.alt;
  }

  get isExact(): boolean {
    return this.exact[this.alternate ? 'alternate' : 'normal'];
  }

  /** It is between sequences. */
  get settled(): boolean {
    return this.core._inputHandler._parser.currentState === 0;
  }

  get position(): Position {
    const { x, y } = this.core.buffers.active;
    return [y, Math.min(x, this.core.cols - 1)];
  }

  /** As a program is told it, which in origin mode is from the top of the scroll region. */
  get reportedPosition(): Position {
    const [row, col] = this.position;
    const { origin } = this.core.coreService.decPrivateModes;
    return [Math.max(0, row - (origin ? this.core.buffers.active.scrollTop : 0)), col];
  }

  /** Takes the first of the bytes, and gives how many. They must end with a whole character. */
  feed(bytes: Uint8Array): number {
    const { rows, cols } = this.core;
    if (isC1Control(bytes, 0)) return 2;
    const sequenceCost = Math.max(rows * cols, MIN_SEQUENCE_COST);
    let end = 0;
    for (let cost = 0; end < bytes.length && (cost < PIECE_COST || end < MIN_PIECE_BYTES); end++) {
      if (isC1Control(bytes, end)) break;
      cost += bytes[end] === ESC ? sequenceCost : rows + cols;
    }
    // xterm can misread a character that comes in two parts.
    if (end < bytes.length) end = wholeCharactersEnd(bytes, end) || end;
    this.write(bytes.subarray(0, end));
    return end;
  }

  write(data: Uint8Array | string): void {
    try {
      this.core._inputHandler.parse(data);
    } catch {
      // Odd sequences can trip xterm up. The rest of the piece is lost to the screen.
      this.core._inputHandler._parser.currentState = 0;
      this.exact[this.alternate ? 'alternate' : 'normal'] = false;
    }
  }

  resize({ rows, cols }: Size): void {
    this.xterm.terminal.resize(cols, rows);
  }

  dispose(): void {
    this.xterm.terminal.dispose();
  }
}
