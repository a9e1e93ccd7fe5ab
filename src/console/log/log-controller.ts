// Decides which lines of a log the page holds, as the person scrolls and the program prints.
//
// Only the lines near the visible ones are in the DOM, in normal flow. So the log's length is not
// limited by memory or by the largest height of an element, and lines can wrap to any height.
import type { Client, OutputPosition, Params } from 'holdfast/browser';
import { messageOf } from '../state/errors.js';
import { Observable } from '../state/observable.js';
import { sleep, throttled } from '../state/timers.js';
import { LogViewport } from './log-viewport.js';
import * as log from './log-window.js';
import { watchOutput } from './watch-output.js';

const PAGE_LINES = 200;

/** Lines are loaded until this much of them is hidden on each side of the visible ones. */
const MARGIN_PX = 1500;

/** Distant lines are dropped beyond this weight. A selection may span many more. */
const MAX_WEIGHT = 1000;
const MAX_WEIGHT_WITH_SELECTION = 10_000;

/** If the end is followed and is further away than this, the output in between is not loaded. */
const SKIP_BYTES = 16 << 10;

const RETRY_MS = 2000;
const STALLED_REST_MS = 100;
const SAVE_REST_MS = 100;

export type Destination =
  'end' | { offset: number } | { top: OutputPosition } | { reveal: OutputPosition };

/** Where the visible lines are in the whole log. */
export interface ScrollState {
  /** From 0 at the start to 1 at the end. */
  at: number;
  /** The share of the log that is visible. */
  share: number;
}

export interface LogHost {
  /** Must update the DOM before it returns. */
  render(window: log.LogWindow): void;
  /** Called with the reason why lines can't be loaded, and without one once they can. */
  report(problem?: string): void;
  /** Called with the first visible line, or with nothing while the end is followed. */
  save(top?: OutputPosition): void;
}

type LinesParams = Omit<Params<'terminal.lines'>, 'sessionId'>;

function paramsFor(destination: Destination): LinesParams {
  if (destination === 'end') return { before: PAGE_LINES };
  if ('offset' in destination) return { offset: destination.offset, after: PAGE_LINES };
  const at = 'top' in destination ? destination.top : destination.reveal;
  return { at, before: PAGE_LINES / 2, after: PAGE_LINES };
}

export class LogController {
  readonly scroll = new Observable<ScrollState>({ at: 1, share: 1 });
  /** Whether new output scrolls into view. */
  readonly following = new Observable(false);
  readonly viewport: LogViewport;
  readonly #reconcile: () => void;
  readonly #save: () => void;
  #window?: log.LogWindow;
  #destination?: Destination;
  /** The offset that the output is known to have reached. */
  #printed = 0;

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    element: HTMLElement,
    private readonly host: LogHost,
    private readonly signal: AbortSignal,
  ) {
    this.viewport = new LogViewport(element);
    this.#reconcile = throttled(() => this.#loadOrReport(), 0, signal);
    this.#save = throttled(() => this.#savePlace(), SAVE_REST_MS, signal);
    element.addEventListener('scroll', () => this.#onScroll(), { signal, passive: true });
    const onSelect = (): void => void (this.viewport.selection && this.#setFollowing(false));
    document.addEventListener('selectionchange', onSelect, { signal });
    const resizes = new ResizeObserver(() => this.#settle());
    for (const each of [element, ...element.children]) resizes.observe(each);
    signal.addEventListener('abort', () => resizes.disconnect());
    const onOutput = (offset: number): void => {
      this.#printed = offset;
      this.#publishScroll();
      this.#reconcile();
    };
    void watchOutput(client, sessionId, onOutput, signal);
  }

  goTo(destination: Destination): void {
    this.#destination = destination;
    this.#reconcile();
  }

  /** `at` is as in `ScrollState`. */
  seek(at: number): void {
    if (at >= 1) return this.goTo('end');
    const { element } = this.viewport;
    const { first, bytesPerPixel, above, height } = this.#scale();
    const y = Math.max(0, at) * (height - element.clientHeight);
    const top = y - above;
    if (this.#destination || top < 0 || top > element.scrollHeight - element.clientHeight)
      return this.goTo({ offset: Math.round(first + y * bytesPerPixel) });
    element.scrollTop = top;
  }

  /** Runs a change to the DOM without moving the lines that the person is reading. */
  keepPlace(change: () => void): void {
    this.#noteMovement();
    this.viewport.keepPlace(change);
    this.#settle();
  }

  #setFollowing(following: boolean): void {
    if (following !== this.following.get()) this.following.set(following);
  }

  #noteMovement(): void {
    const { viewport } = this;
    const moved = viewport.takeMovement();
    if (moved < 0 && !viewport.isAtBottom) this.#setFollowing(false);
    else if (moved > 0 && viewport.isAtBottom && this.#window?.readTo !== undefined)
      this.#setFollowing(!viewport.selection);
  }

  #onScroll(): void {
    this.#noteMovement();
    this.#publishScroll();
    this.#reconcile();
    this.#save();
  }

  #settle(): void {
    if (this.following.get()) this.viewport.scrollToBottom();
    this.#publishScroll();
    this.#reconcile();
  }

  #savePlace(): void {
    const window = this.#window;
    if (!window || this.#destination) return;
    this.host.save(
      this.following.get() ? undefined : log.positionOfLine(window, this.viewport.topLine),
    );
  }

  /** Estimates the whole log's height, and the height above the window, from the window's density. */
  #scale(): { first: number; bytesPerPixel: number; above: number; height: number } {
    const window = this.#window;
    const { scrollHeight } = this.viewport.element;
    if (!window) return { first: 0, bytesPerPixel: 1, above: 0, height: scrollHeight };
    const start = log.offsetOf(log.startOf(window));
    const end = window.readTo ?? log.offsetOf(log.endOf(window));
    const first = Math.min(start, log.offsetOf(window.retained.start));
    const last = Math.max(this.#printed, log.offsetOf(window.retained.end));
    const bytesPerPixel = Math.max(1, end - start) / Math.max(1, scrollHeight);
    const above = (start - first) / bytesPerPixel;
    const below = this.following.get() ? 0 : (last - end) / bytesPerPixel;
    return { first, bytesPerPixel, above, height: above + scrollHeight + below };
  }

  #publishScroll(): void {
    const { element, hiddenAbove, isAtBottom } = this.viewport;
    const { above, height } = this.#scale();
    const range = height - element.clientHeight;
    const isAtEnd = range < 1 || (isAtBottom && height - above - element.scrollHeight < 1);
    this.scroll.set({
      at: isAtEnd ? 1 : (above + hiddenAbove) / range,
      share: range < 1 ? 1 : element.clientHeight / height,
    });
  }

  async #loadOrReport(): Promise<void> {
    try {
      await this.#load();
    } catch (error) {
      if (this.signal.aborted) return;
      this.host.report(messageOf(error));
      await sleep(RETRY_MS, this.signal);
      this.#reconcile();
    }
  }

  /** Loads the page that is needed most, if any. Showing it schedules the next. */
  async #load(): Promise<void> {
    const window = this.#window;
    if (this.#destination) return this.#open(this.#destination);
    if (!window) return;
    const { hiddenAbove, hiddenBelow } = this.viewport;
    const needsEarlier = hiddenAbove < MARGIN_PX && !log.isAtStart(window);
    const needsLater = hiddenBelow < MARGIN_PX && (window.readTo ?? -1) < this.#printed;
    const following = this.following.get();
    if (needsLater && (following || !needsEarlier || hiddenBelow < hiddenAbove)) {
      const at = log.endOf(window);
      const isFar = this.#printed - (window.readTo ?? log.offsetOf(at)) > SKIP_BYTES;
      if (following && isFar) return this.#skipToEnd();
      const reply = await this.#read({ at, after: PAGE_LINES });
      this.#extend(log.withLater(window, reply));
      // The node does not know yet which stream's line comes next.
      if (!reply.atEnd && reply.lines.length === 0) await sleep(STALLED_REST_MS, this.signal);
    } else if (needsEarlier) {
      const reply = await this.#read({ at: log.startOf(window), before: PAGE_LINES });
      this.#extend(log.withEarlier(window, reply));
    }
  }

  async #read(params: LinesParams): Promise<log.LinesReply> {
    const { client, sessionId, signal } = this;
    const reply = await client.call('terminal.lines', { sessionId, ...params }, { signal });
    signal.throwIfAborted();
    this.host.report();
    this.#printed = Math.max(this.#printed, log.offsetOf(reply.retained.end));
    return reply;
  }

  async #open(destination: Destination): Promise<void> {
    const window = log.windowOf(await this.#read(paramsFor(destination)));
    if (this.#destination === destination) this.#destination = undefined;
    this.#setFollowing(destination === 'end');
    this.#render(window);
    const { viewport } = this;
    if (destination === 'end') viewport.scrollToBottom();
    else if ('offset' in destination) viewport.scrollTo(0);
    else if ('top' in destination) viewport.showAtTop(log.lineAt(window, destination.top));
    else viewport.reveal(log.lineAt(window, destination.reveal));
    this.#savePlace();
    this.#settle();
  }

  async #skipToEnd(): Promise<void> {
    const window = log.windowOf(await this.#read(paramsFor('end')));
    this.#noteMovement();
    if (this.following.get()) this.#render(window);
    this.#settle();
  }

  #extend(window: log.LogWindow): void {
    const { viewport } = this;
    this.keepPlace(() => this.#render(window));
    const limit = viewport.selection ? MAX_WEIGHT_WITH_SELECTION : MAX_WEIGHT;
    // With a smaller margin, a dropped page would be loaded again at once.
    const kept = log.trimmed(window, viewport.pagesNear(2 * MARGIN_PX), limit);
    if (kept !== window) this.keepPlace(() => this.#render(kept));
  }

  #render(window: log.LogWindow): void {
    this.host.render((this.#window = window));
  }
}
