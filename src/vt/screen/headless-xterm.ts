// The one place that declares xterm's private parts, which is why its version is pinned.
//
// Its public API parses only on a timer, hides the scroll region, the saved cursor, the character
// sets and the tab stops, and does as much work as a sequence's count asks for.
import unicode11 from '@xterm/addon-unicode11';
import headless, { type Terminal } from '@xterm/headless';
import { MAX_TITLE_LENGTH } from '../parser/output-scanner.js';
import { boundWork } from './xterm-bounds.js';

export const SCROLLBACK_ROWS = 1000;

export type Charset = Record<string, string>;

/** Colours and attributes, in xterm's packed form. */
export interface Pen {
  fg: number;
  bg: number;
}

export interface XtermLine {
  /** Three numbers for each cell: its content and width, and its pen's two. */
  _data: Uint32Array;
  _combined: Record<number, string>;
  length: number;
  isWrapped: boolean;
  getString(col: number): string;
  getWidth(col: number): number;
  getFg(col: number): number;
  getBg(col: number): number;
  addCodepointToCell(col: number, codePoint: number, width: number): void;
  resize(cols: number, fill: object): void;
  translateToString(trimRight: boolean, start: number, end: number): string;
}

export interface Grid {
  lines: { length: number; get(index: number): XtermLine; push(line: XtermLine): void };
  /** `x` is one past the last column while a wrap is pending. */
  x: number;
  y: number;
  /** How many lines have scrolled off the top. */
  ybase: number;
  ydisp: number;
  scrollTop: number;
  scrollBottom: number;
  tabs: Record<number, boolean | undefined>;
  savedX: number;
  savedY: number;
  savedCurAttrData: Pen;
  savedCharset?: Charset;
  getBlankLine(pen: undefined): XtermLine;
  getNullCell(): object;
}

export interface PrivateModes {
  applicationCursorKeys: boolean;
  applicationKeypad: boolean;
  bracketedPasteMode: boolean;
  cursorBlink?: boolean;
  cursorStyle?: 'block' | 'underline' | 'bar';
  origin: boolean;
  reverseWraparound: boolean;
  sendFocus: boolean;
  wraparound: boolean;
}

interface CsiParams {
  params: Int32Array;
}

export interface XtermCore {
  cols: number;
  rows: number;
  buffers: { normal: Grid; alt: Grid; active: Grid; activateAltBuffer(): void };
  coreService: {
    isCursorHidden: boolean;
    modes: { insertMode: boolean };
    decPrivateModes: PrivateModes;
  };
  coreMouseService: {
    activeProtocol: 'NONE' | 'X10' | 'VT200' | 'DRAG' | 'ANY';
    activeEncoding: 'DEFAULT' | 'SGR' | 'SGR_PIXELS';
  };
  _charsetService: { charset?: Charset; glevel: number; _charsets: (Charset | undefined)[] };
  _inputHandler: {
    parse(data: Uint8Array | string): void;
    _curAttrData: Pen;
    _windowTitle: string;
    _windowTitleStack: string[];
    _parser: { currentState: number; precedingJoinState: number };
  };
  registerCsiHandler(id: { final: string }, handler: (params: CsiParams) => boolean): void;
}

export interface Xterm {
  terminal: Terminal;
  core: XtermCore;
}

export function createXterm(size: { rows: number; cols: number }): Xterm {
  const terminal = new headless.Terminal({
    rows: size.rows,
    cols: size.cols,
    scrollback: SCROLLBACK_ROWS,
    allowProposedApi: true,
    logLevel: 'off',
    windowOptions: { pushTitle: true, popTitle: true },
  });
  terminal.loadAddon(new unicode11.Unicode11Addon());
  terminal.unicode.activeVersion = '11';
  const core: XtermCore = Reflect.get(terminal, '_core');
  boundWork(core);
  for (const command of [0, 2]) {
    terminal.parser.registerOscHandler(command, (title) => {
      core._inputHandler._windowTitle = title.slice(0, MAX_TITLE_LENGTH);
      return true;
    });
  }
  // Icon names, colours and links are not kept. Each could hold memory or time without bound.
  for (const command of [1, 4, 8, 10, 11, 12, 104]) {
    terminal.parser.registerOscHandler(command, () => true);
  }
  return { terminal, core };
}
