// Measures and scrolls the element that shows a log's lines.

/** Scroll positions are fractional, and sizes are rounded. */
const SLOP_PX = 2;

/** A revealed line gets this share of the viewport above it, and to the left of its match. */
const REVEAL_AT = 1 / 3;

/** The index of the first element that ends below `y`, or else of the last element. */
function indexAt(elements: HTMLCollection, y: number): number {
  let [low, high] = [0, Math.max(0, elements.length - 1)];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((elements[middle]?.getBoundingClientRect().bottom ?? 0) > y) high = middle;
    else low = middle + 1;
  }
  return low;
}

export class LogViewport {
  readonly #lines: HTMLCollection;
  readonly #pages: HTMLCollection;
  /** The scroll position that the person is known to have seen, or that this class has set. */
  #knownTop = 0;

  constructor(readonly element: HTMLElement) {
    this.#lines = element.getElementsByClassName('log-line');
    this.#pages = element.getElementsByClassName('log-page');
  }

  get hiddenAbove(): number {
    return this.element.scrollTop;
  }

  get hiddenBelow(): number {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    return scrollHeight - scrollTop - clientHeight;
  }

  get isAtBottom(): boolean {
    return this.hiddenBelow <= SLOP_PX;
  }

  /** The index of the first visible line. */
  get topLine(): number {
    return indexAt(this.#lines, this.element.getBoundingClientRect().top + SLOP_PX);
  }

  /** The selected range, if it starts or ends in the log. */
  get selection(): Range | undefined {
    const selection = getSelection();
    if (!selection || selection.isCollapsed) return undefined;
    const ends = [selection.anchorNode, selection.focusNode];
    return ends.some((node) => this.element.contains(node)) ? selection.getRangeAt(0) : undefined;
  }

  /** The indexes of the first and last pages within `margin` pixels of the visible ones. */
  pagesNear(margin: number): { first: number; last: number } {
    const { top, bottom } = this.element.getBoundingClientRect();
    return {
      first: indexAt(this.#pages, top - margin),
      last: indexAt(this.#pages, bottom + margin),
    };
  }

  /** Returns how far the person has scrolled down since the last call. */
  takeMovement(): number {
    const before = this.#knownTop;
    return (this.#knownTop = this.element.scrollTop) - before;
  }

  scrollTo(top: number): void {
    // Any assignment would interrupt a smooth scroll or a fling.
    if (Math.abs(top - this.element.scrollTop) >= 1) this.element.scrollTop = top;
    this.#knownTop = this.element.scrollTop;
  }

  scrollToBottom(): void {
    this.scrollTo(this.hiddenAbove + this.hiddenBelow);
  }

  /** Keeps the top line in place while `change` edits the DOM. Not every browser does by itself. */
  keepPlace(change: () => void): void {
    const anchor = this.#lines[this.topLine];
    const before = anchor?.getBoundingClientRect().top ?? 0;
    change();
    const moved = anchor?.isConnected ? anchor.getBoundingClientRect().top - before : 0;
    this.scrollTo(this.element.scrollTop + moved);
  }

  showAtTop(index: number): void {
    this.#place(this.#lines[index], 0);
  }

  /** Shows the current match, or else the line at `index`, with some of what precedes it. */
  reveal(index: number): void {
    const { element } = this;
    const match = element.querySelector('.current mark');
    this.#place(match ?? this.#lines[index], element.clientHeight * REVEAL_AT);
    element.scrollLeft = 0;
    const box = element.getBoundingClientRect();
    const { left = 0, right = 0 } = match?.getBoundingClientRect() ?? {};
    if (right > box.right) element.scrollLeft = left - box.left - box.width * REVEAL_AT;
  }

  #place(target: Element | undefined, y: number): void {
    const { top } = this.element.getBoundingClientRect();
    const distance = target ? target.getBoundingClientRect().top - top - y : 0;
    this.scrollTo(this.element.scrollTop + distance);
  }
}
