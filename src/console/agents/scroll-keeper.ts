// Keeps a transcript's scroll position. It either follows the end, or holds the item that a person is
// reading still while content changes around it. Not every browser has scroll anchoring of its own.

/** A scroll down that ends this close to the end starts following it. */
const NEAR_END_PX = 24;

/** Scroll positions are fractional, and sizes are rounded. */
const ROUNDING_PX = 2;

/** An item, by its `data-item`, and the distance of its top below the top of the view. */
export interface Anchor {
  item: string;
  offset: number;
}

export interface ScrollListener {
  /** `anchor` is undefined while the end is followed. */
  onMove(anchor: Anchor | undefined): void;
  /** Called while the end of what is rendered is in view. Returns whether more is on its way. */
  renderMore(): boolean;
}

function isItem(element: Element | null | undefined): element is HTMLElement {
  return element instanceof HTMLElement && element.dataset.item !== undefined;
}

export class ScrollKeeper {
  #anchor?: Anchor;
  #element?: HTMLElement;
  /** The anchor is restored, and content below it may still be loading. */
  #isRestored: boolean;
  /** The scroll position and its maximum after the last `sync`. */
  #top = 0;
  #max = 0;

  constructor(
    private readonly scroller: HTMLElement,
    private readonly list: HTMLElement,
    private readonly listener: ScrollListener,
    restored?: Anchor,
  ) {
    this.#anchor = restored;
    this.#isRestored = restored !== undefined;
    this.#top = scroller.scrollTop;
  }

  /**
   * Call this after each scroll and each change of layout. Scroll events come late, so a person's
   * scroll is recognised by a position that this class did not set.
   */
  readonly sync = (): void => {
    const { scroller } = this;
    if (scroller.clientHeight === 0) return;
    const max = scroller.scrollHeight - scroller.clientHeight;
    const moved = scroller.scrollTop - Math.min(this.#top, max);
    if (Math.abs(moved) >= 1) this.#onScrolled(moved, max);
    if (this.#anchor) this.#hold(this.#anchor);
    const atEnd = max - scroller.scrollTop < ROUNDING_PX;
    if (this.#anchor && atEnd && !this.listener.renderMore() && !this.#isRestored)
      this.#setAnchor(undefined);
    if (!this.#anchor && !atEnd) scroller.scrollTop = max;
    [this.#top, this.#max] = [scroller.scrollTop, max];
  };

  follow(): void {
    this.sync();
    this.#setAnchor(undefined);
    this.sync();
  }

  /** Holds the view still through the next change, such as a row that expands. */
  stay(): void {
    this.sync();
    this.#capture();
  }

  #onScrolled(moved: number, max: number): void {
    const { scrollTop } = this.scroller;
    // The end may have moved on since the person aimed for it.
    const reachedEnd = moved > 0 && scrollTop >= Math.min(max, this.#max) - NEAR_END_PX;
    if (reachedEnd && !this.listener.renderMore()) return this.#setAnchor(undefined);
    // The layout may have changed in the same frame, and that part must still be undone.
    if (this.#anchor && !this.#isRestored)
      this.#hold({ ...this.#anchor, offset: this.#anchor.offset - moved }, true);
    this.#capture();
  }

  #offsetOf(element: Element): number {
    return element.getBoundingClientRect().top - this.scroller.getBoundingClientRect().top;
  }

  #hold({ item, offset }: Anchor, exactly = false): void {
    if (!this.#element?.isConnected)
      this.#element = [...this.list.children]
        .filter(isItem)
        .find((each) => each.dataset.item === item);
    const element = this.#element;
    if (!element) return this.#isRestored ? this.#setAnchor(undefined) : this.#capture();
    // An item that was expanded when the anchor was taken may be collapsed now.
    const isPast =
      !exactly && isItem(element.nextElementSibling) && offset < -element.offsetHeight - 1;
    const drift = this.#offsetOf(element) - (isPast ? 0 : offset);
    if (Math.abs(drift) >= 1) this.scroller.scrollTop += drift;
  }

  /** Anchors the first item that reaches into the view, or else the last one. */
  #capture(): void {
    const { children } = this.list;
    const { top } = this.scroller.getBoundingClientRect();
    let [low, high] = [0, children.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((children[middle]?.getBoundingClientRect().bottom ?? 0) > top) high = middle;
      else low = middle + 1;
    }
    // Only a few other elements precede and follow the items.
    let element: Element | null | undefined = children[low];
    while (element && !isItem(element)) element = element.nextElementSibling;
    element ??= [...children].findLast(isItem);
    if (!isItem(element)) return this.#setAnchor({ item: '', offset: 0 });
    this.#setAnchor({ item: element.dataset.item ?? '', offset: this.#offsetOf(element) }, element);
  }

  #setAnchor(anchor: Anchor | undefined, element?: HTMLElement): void {
    [this.#anchor, this.#element, this.#isRestored] = [anchor, element, false];
    this.listener.onMove(anchor);
  }
}
