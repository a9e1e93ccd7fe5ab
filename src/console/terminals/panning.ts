// Moves the view over a terminal: across a screen that is larger than its box, through the scrollback,
// or by asking a full-screen program to scroll.
import type { Terminal } from '@xterm/xterm';

/** Programs that take mouse reports scroll about this many lines for each turn of the wheel. */
const LINES_PER_WHEEL_STEP = 3;

export interface CellBox {
  left: number;
  top: number;
  width: number;
  height: number;
}

export class Panning {
  /** False while the person has panned away from the cursor's row. */
  #follows = true;
  /** Where `followCursor` last scrolled the box, to tell its scrolling from the person's. */
  #followedTo = 0;
  /** The cursor's place at the last render, or undefined if the view may have lost it since. */
  #renderedAt?: string;
  /** The part of a drag that has not yet added up to a line, in pixels. */
  #remainder = 0;

  constructor(
    private readonly terminal: Terminal,
    private readonly box: HTMLElement,
    signal: AbortSignal,
  ) {
    terminal.onRender(() => this.#onRender());
    terminal.onData(() => {
      this.#follows = true;
      this.#renderedAt = undefined;
    });
    box.addEventListener('scroll', () => this.#onScroll(), { signal });
    // xterm.js takes every turn of the wheel, which would leave some rows out of reach.
    const onWheel = (event: WheelEvent): void => {
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY) || event.shiftKey;
      if (event.isTrusted && (isSideways || this.#boxMoves(event.deltaY))) event.stopPropagation();
    };
    box.addEventListener('wheel', onWheel, { signal, capture: true, passive: true });
  }

  /** The cursor's cell, in pixels from the corner of the terminal. */
  get cursorBox(): CellBox {
    const { rows, cols, buffer } = this.terminal;
    const { cursorX, cursorY, baseY, viewportY } = buffer.active;
    const { offsetWidth = 0, offsetHeight = 0 } = this.#screen ?? {};
    const [width, height] = [offsetWidth / cols, offsetHeight / rows];
    return { left: cursorX * width, top: (baseY + cursorY - viewportY) * height, width, height };
  }

  /** Keeps the cursor in view. Someone who only watches reads from the left, wherever the cursor is. */
  followCursor(): void {
    const { box, terminal } = this;
    this.#renderedAt = undefined;
    if (!this.#follows || this.#isScrolledBack) return;
    const { left, top, width, height } = this.cursorBox;
    box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + height - box.clientHeight));
    this.#followedTo = box.scrollTop;
    if (terminal.options.disableStdin) return;
    box.scrollLeft = Math.min(left, Math.max(box.scrollLeft, left + width - box.clientWidth));
  }

  /** Scrolls right and down by these pixels. */
  drag(x: number, y: number): void {
    const { box, terminal } = this;
    box.scrollLeft += x;
    if (y === 0) return;
    if (this.#boxMoves(y)) {
      box.scrollTop += y;
      return this.#onScroll();
    }
    const takesMouse = terminal.modes.mouseTrackingMode !== 'none';
    const isFullScreen = terminal.buffer.active.type === 'alternate';
    const asksProgram = (takesMouse || isFullScreen) && !terminal.options.disableStdin;
    const stepPx = this.cursorBox.height * (asksProgram && takesMouse ? LINES_PER_WHEEL_STEP : 1);
    if (stepPx === 0) return;
    const steps = Math.trunc((this.#remainder += y) / stepPx);
    this.#remainder -= steps * stepPx;
    if (asksProgram) this.#turnWheel(steps);
    else if (steps !== 0) terminal.scrollLines(steps);
  }

  get #screen(): HTMLElement | null {
    return this.box.querySelector('.xterm-screen');
  }

  get #isScrolledBack(): boolean {
    const { viewportY, baseY } = this.terminal.buffer.active;
    return viewportY < baseY;
  }

  /** The screen's hidden top rows come before the scrollback, and its bottom rows after it. */
  #boxMoves(y: number): boolean {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    if (y < 0) return scrollTop >= 1;
    return !this.#isScrolledBack && scrollHeight - clientHeight - scrollTop >= 1;
  }

  /** Following forces a layout, so it is skipped while output scrolls past a cursor that stays put. */
  #onRender(): void {
    const { options, buffer } = this.terminal;
    const { cursorX, cursorY } = buffer.active;
    const place = [options.disableStdin || cursorX, cursorY, this.#isScrolledBack].join();
    if (place !== this.#renderedAt) this.followCursor();
    this.#renderedAt = place;
  }

  #onScroll(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    if (scrollTop === this.#followedTo) return;
    const { top, height } = this.cursorBox;
    const showsCursor = top >= scrollTop && top + height <= scrollTop + clientHeight + 1;
    const isAtEnd = scrollHeight - clientHeight - scrollTop < 1;
    this.#follows = showsCursor || (isAtEnd && top >= scrollTop);
    this.#followedTo = scrollTop;
  }

  /** xterm.js turns each step into a mouse report or an arrow key, whichever the program expects. */
  #turnWheel(steps: number): void {
    const { left, top, width, height } = this.box.getBoundingClientRect();
    const step = {
      ...{ deltaY: Math.sign(steps), deltaMode: WheelEvent.DOM_DELTA_LINE },
      ...{ clientX: left + width / 2, clientY: top + height / 2, cancelable: true },
    };
    for (let count = Math.abs(steps); count > 0; count--)
      this.terminal.element?.dispatchEvent(new WheelEvent('wheel', step));
  }
}
