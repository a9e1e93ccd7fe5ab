// Declares the private parts of xterm that Holdfast uses, which is why xterm's version is pinned.
// Only the files in this directory may use them.
//
// The public API is not enough: it parses only on a timer, it hides the scroll region, the saved cursor,
// the character sets and the tab stops, and it does as much work as a sequence's count asks for.

export type Charset = Record<string, string>;

/** Colours and attributes, in xterm's packed form. */
export interface Pen {
  fg: number;
  bg: number;
}

export interface XtermLine {
  /** Three numbers per cell: content and width, then the pen's `fg` and `bg`. */
  _data: Uint32Array;
  _combined: Record<number, string>;
  length: number;
  isWrapped: boolean;
  getString(col: number): string;
  getWidth(col: number): number;
  /** The number of cells up to the last that was written. */
  getTrimmedLength(): number;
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

/** Works for both the headless and the browser `Terminal`. */
export function coreOf(terminal: object): XtermCore {
  return Reflect.get(terminal, '_core');
}
