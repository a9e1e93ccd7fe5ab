// An xterm.js terminal on the page. It has its session's size, and shrinks the font to fit. It does
// not reply to terminal queries, since Holdfast already has.
import { Unicode11Addon } from '@xterm/addon-unicode11';
import { Terminal } from '@xterm/xterm';
import { limitXtermWork } from '../../vt/screen/xterm-bounds.js';
import { allowTerminalStyles } from './allow-styles.js';

const FONT = "'JetBrains Mono Variable', ui-monospace, monospace";
const FONT_PX = 13;
const SMALLEST_FONT_PX = 7;
const LINE_HEIGHT = 1.1;
const SCROLLBAR_PX = 14;
const SCROLLBACK_ROWS = 5000;

/** xterm.js yields to the page only between writes. */
const WRITE_BYTES = 16 << 10;

/** Dark in both page themes, since Holdfast tells programs that the background is dark. */
const THEME = {
  background: '#0c0e12',
  foreground: '#eceff4',
  cursor: '#5eead4',
  selectionBackground: '#33415e',
  black: '#2b303b',
  red: '#f87171',
  green: '#6ee7a0',
  yellow: '#f5cf6b',
  blue: '#7aa7ff',
  magenta: '#d8a4ff',
  cyan: '#67dbe8',
  white: '#dfe3ea',
  brightBlack: '#8891a1',
  brightRed: '#fca5a5',
  brightGreen: '#a1f2c0',
  brightYellow: '#fde68a',
  brightBlue: '#a5c4ff',
  brightMagenta: '#e9c9ff',
  brightCyan: '#a5f3fc',
  brightWhite: '#ffffff',
};

export interface Size {
  rows: number;
  cols: number;
}

allowTerminalStyles();

/**
 * xterm.js measures its cells once, so the font must load first. If it fails, a fallback is used.
 */
export const fontLoaded = document.fonts.load(`${FONT_PX}px ${FONT}`).catch(() => {});

function ignoreQueries({ parser }: Terminal): void {
  const handled = (): boolean => true;
  for (const prefix of [undefined, '?', '>', '=']) {
    for (const final of ['c', 'n']) parser.registerCsiHandler({ prefix, final }, handled);
    parser.registerCsiHandler({ prefix, intermediates: '$', final: 'p' }, handled);
  }
  parser.registerDcsHandler({ intermediates: '$', final: 'q' }, handled);
  for (const command of [4, 10, 11, 12])
    parser.registerOscHandler(command, (body) => body.includes('?'));
}

export class Display {
  readonly terminal = new Terminal({
    ...{ fontFamily: FONT, fontSize: FONT_PX, lineHeight: LINE_HEIGHT, theme: THEME },
    ...{ scrollback: SCROLLBACK_ROWS, minimumContrastRatio: 4.5, disableStdin: true },
    ...{ allowProposedApi: true, logLevel: 'off' },
  });
  /** Called when the available space changes. */
  onResize?: () => void;
  /**
   * Decides which keys go to the terminal. While unset, keys go to the page, so Tab moves the
   * focus.
   */
  acceptsKey?: (event: KeyboardEvent) => boolean;
  readonly #observer = new ResizeObserver(() => {
    this.#scale();
    this.onResize?.();
  });
  /** A cell's size at the full font size. */
  #cell?: { width: number; height: number };
  /** The terminal does not fit even at the smallest font size. */
  #overflows = false;
  #closed = false;

  constructor(private readonly box: HTMLElement) {
    const { terminal } = this;
    terminal.loadAddon(new Unicode11Addon());
    terminal.unicode.activeVersion = '11';
    ignoreQueries(terminal);
    limitXtermWork(terminal);
    terminal.open(box);
    this.#observer.observe(box);
    terminal.onCursorMove(() => this.#keepCursorInView());
    terminal.attachCustomKeyEventHandler(
      // A key that the page has already handled, such as a shortcut, is not typed.
      (event) =>
        !event.defaultPrevented && (this.acceptsKey?.(event) ?? event.key.startsWith('Page')),
    );
  }

  /** The size that would fill the available space. */
  get availableSize(): Size {
    const { clientWidth, clientHeight } = this.box;
    const { width, height } = this.#measure();
    return {
      cols: Math.max(20, Math.floor((clientWidth - SCROLLBAR_PX) / width)),
      rows: Math.max(5, Math.floor(clientHeight / height)),
    };
  }

  /** Resolves once xterm.js has processed the data. */
  write(data: Uint8Array | string): Promise<void> {
    if (this.#closed) return Promise.resolve();
    for (let at = 0; at < data.length; at += WRITE_BYTES)
      this.terminal.write(data.slice(at, at + WRITE_BYTES));
    return new Promise((resolve) => this.terminal.write('', resolve));
  }

  /** Takes effect after all earlier writes. */
  resize({ rows, cols }: Size): void {
    if (this.#closed) return;
    this.terminal.write('', () => {
      this.#measure();
      this.terminal.resize(cols, rows);
      this.#scale();
    });
  }

  /** Clears the terminal and sets its size. */
  restart(size: Size): void {
    // CAN aborts any partial sequence. The reset does not show a hidden cursor, so that is
    // explicit.
    void this.write('\x18\x1bc\x1b[?25h');
    this.resize(size);
  }

  close(): void {
    this.#closed = true;
    this.#observer.disconnect();
    this.terminal.dispose();
  }

  #measure(): { width: number; height: number } {
    const { rows, cols } = this.terminal;
    const { width = 0, height = 0 } =
      this.box.querySelector('.xterm-screen')?.getBoundingClientRect() ?? {};
    if (width > 0) this.#cell ??= { width: width / cols, height: height / rows };
    return this.#cell ?? { width: 8, height: 18 };
  }

  #scale(): void {
    const { terminal, availableSize } = this;
    const scale = Math.min(
      1,
      availableSize.cols / terminal.cols,
      availableSize.rows / terminal.rows,
    );
    // Row heights round up to whole pixels, so a smaller font needs slightly more than its share.
    const fontSize = scale === 1 ? FONT_PX : Math.floor(FONT_PX * scale * 1.9) / 2;
    terminal.options.fontSize = Math.max(SMALLEST_FONT_PX, fontSize);
    this.#overflows = fontSize < SMALLEST_FONT_PX;
    this.#keepCursorInView();
  }

  #keepCursorInView(): void {
    if (!this.#overflows) return;
    const { box, terminal } = this;
    box.scrollTop =
      ((terminal.buffer.active.cursorY + 1) / terminal.rows) * box.scrollHeight - box.clientHeight;
  }
}
