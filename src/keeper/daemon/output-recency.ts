// Tracks which output is recent, so that a terminal query never gets a late reply. By then the
// program has stopped waiting, and the reply would be typed into whatever runs next.

const RECENT_MS = 2000;
const STEP_MS = 100;

export class OutputRecency {
  /** The output from each `cursor` on arrived within `STEP_MS` of `at`. */
  #stamps: { cursor: number; at: number }[] = [];
  #end = 0;

  advanceTo(end: number): void {
    const at = performance.now();
    if (at - (this.#stamps.at(-1)?.at ?? -Infinity) >= STEP_MS) {
      this.#stamps = this.#stamps.filter((stamp) => at - stamp.at < RECENT_MS);
      this.#stamps.push({ cursor: this.#end, at });
    }
    this.#end = end;
  }

  /** Whether the byte before `cursor` is recent. */
  isRecent(cursor: number): boolean {
    const stamp = this.#stamps.findLast((each) => each.cursor < cursor);
    return stamp !== undefined && performance.now() - stamp.at < RECENT_MS;
  }
}
