// The execs that wait their turn at a busy shell, in the order of their arrival.

/** The SDK cuts a long wait into calls with one key. A place is kept this long for the next of them. */
const RETRY_MS = 250;

/** Every exec that has waited long is sent again at its turn, also over a slow link. */
const LATE_RETRY_MS = 3000;

export class ExecQueue {
  /** By idempotency key, or by the call if it has none. A timer is for a place that is being kept. */
  readonly #places = new Map<unknown, NodeJS.Timeout | undefined>();

  constructor(private readonly onMoved: () => void) {}

  /** True too for a call that is not queued. */
  isTurnOf(place: unknown): boolean {
    return !this.#places.has(place) || this.#places.keys().next().value === place;
  }

  join(place: unknown): void {
    clearTimeout(this.#places.get(place));
    this.#places.set(place, undefined);
  }

  leave(place: unknown): void {
    if (this.#places.delete(place)) this.onMoved();
  }

  /** `late` means that its turn had come, and it was refused only for its deadline. */
  leaveUnlessRetried(place: unknown, { late }: { late: boolean }): void {
    if (this.#places.has(place))
      this.#places.set(
        place,
        setTimeout(() => this.leave(place), late ? LATE_RETRY_MS : RETRY_MS),
      );
  }
}
