// An xterm.js terminal on the page. It has its session's size, and pans if that does not fit. It does
// not reply to terminal queries, since Holdfast already has.
import { Unicode11Addon } from '@xterm/addon-unicode11';
import { Terminal } from '@xterm/xterm';
import { resizeXterm } from '../../vt/screen/resize.js';
import { limitXtermWork } from '../../vt/screen/xterm-bounds.js';
import { allowTerminalStyles } from './allow-styles.js';
import { Panning } from './panning.js';
import { THEME } from './theme.js';
import { isTouchScreen, onTouchDrag } from './touch.js';

const FONT = "'JetBrains Mono Variable', ui-monospace, monospace";
const FONT_PX = 13;

/** With a mouse, a terminal that is a little too wide shrinks this far, since panning is awkward. */
const SMALLEST_FONT_PX = 11;
const LINE_HEIGHT = 1.1;
const SCROLLBAR_PX = 14;
const SCROLLBACK_ROWS = 5000;

/** xterm.js yields to the page only between writes. */
const WRITE_BYTES = 16 << 10;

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
  /**
   * Decides which keys go to the terminal. While unset, keys go to the page, so Tab moves the
   * focus.
   */
  acceptsKey?: (event: KeyboardEvent) => boolean;
  readonly panning: Panning;
  readonly #spaceListeners = new Set<() => void>();
  readonly #observer = new ResizeObserver(() => {
    // A hidden box has no size, and its terminal should not shrink to that.
    if (this.box.offsetWidth === 0) return;
    this.#scale();
    for (const listener of this.#spaceListeners) listener();
  });
  /** A cell's size at the full font size. */
  #cell?: { width: number; height: number };
  readonly #closing = new AbortController();

  constructor(readonly box: HTMLElement) {
    const { terminal } = this;
    const { signal } = this.#closing;
    terminal.loadAddon(new Unicode11Addon());
    terminal.unicode.activeVersion = '11';
    ignoreQueries(terminal);
    limitXtermWork(terminal);
    terminal.open(box);
    // xterm.js turns off autocorrect itself. Android's keyboards also go by `autocomplete`.
    terminal.textarea?.setAttribute('autocomplete', 'off');
    terminal.textarea?.setAttribute('writingsuggestions', 'false');
    this.panning = new Panning(terminal, box, signal);
    onTouchDrag(box, (x, y) => this.panning.drag(x, y), signal);
    this.#observer.observe(box, { box: 'border-box' });
    terminal.attachCustomKeyEventHandler((event) => {
      // A key that the page has already handled, such as a shortcut, is not typed.
      if (event.defaultPrevented || this.#copiesOn(event)) return false;
      return this.acceptsKey?.(event) ?? event.key.startsWith('Page');
    });
  }

  /** The size that would fill the available space. The box's own scrollbars do not change it. */
  get availableSize(): Size {
    const { offsetWidth, offsetHeight } = this.box;
    const { width, height } = this.#measure();
    return {
      cols: Math.max(20, Math.floor((offsetWidth - SCROLLBAR_PX) / width)),
      rows: Math.max(5, Math.floor(offsetHeight / height)),
    };
  }

  /** Calls `listener` whenever the available space changes, until `signal` aborts. */
  onSpaceChange(listener: () => void, signal: AbortSignal): void {
    this.#spaceListeners.add(listener);
    signal.addEventListener('abort', () => this.#spaceListeners.delete(listener));
  }

  /** The scrollback and the screen as plain text, in which a wrapped line is one line. */
  text(): string {
    const buffer = this.terminal.buffer.active;
    let text = '';
    for (let row = 0; row < buffer.length; row++) {
      const wraps = buffer.getLine(row + 1)?.isWrapped;
      const shown = buffer.getLine(row)?.translateToString(true) ?? '';
      text += wraps ? shown : `${shown.trimEnd()}\n`;
    }
    return text.trimEnd();
  }

  /** Resolves once xterm.js has processed the data. */
  write(data: Uint8Array | string): Promise<void> {
    if (this.#closing.signal.aborted) return Promise.resolve();
    for (let at = 0; at < data.length; at += WRITE_BYTES)
      this.terminal.write(data.slice(at, at + WRITE_BYTES));
    return new Promise((resolve) => this.terminal.write('', resolve));
  }

  /** Takes effect after all earlier writes. */
  resize(size: Size): void {
    if (this.#closing.signal.aborted) return;
    this.terminal.write('', () => {
      this.#measure();
      resizeXterm(this.terminal, size);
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
    this.#closing.abort();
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

  /** Ctrl-Shift-C copies, as in a desktop terminal. The browser would open its inspector. */
  #copiesOn(event: KeyboardEvent): boolean {
    if (!event.ctrlKey || !event.shiftKey || !/^c$/i.test(event.key)) return false;
    event.preventDefault();
    // Unlike `navigator.clipboard`, this also works over plain HTTP.
    if (event.type === 'keydown' && this.terminal.hasSelection()) document.execCommand('copy');
    return true;
  }

  /** Only the width counts, so that a bar above or below the terminal does not change the type. */
  #scale(): void {
    const { terminal, availableSize } = this;
    const fitting = Math.floor((2 * FONT_PX * availableSize.cols) / terminal.cols) / 2;
    const shrinks = fitting >= SMALLEST_FONT_PX && !isTouchScreen();
    terminal.options.fontSize = shrinks ? Math.min(FONT_PX, fitting) : FONT_PX;
    this.panning.followCursor();
  }
}
