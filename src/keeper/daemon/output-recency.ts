// Tells whether output is recent, so that a query in it is never answered late. By then the program
// has given up, and the answer would be typed into whatever runs next.

const RECENT_MS = 2000;
const STEP_MS = 100;

export class OutputRecency {
  /** Output from each cursor on came at that time, or within a step of it. */
  #stamps: { cursor: number; at: number }[] = [];
  #end = 0;

  grew(end: number): void {
    const at = performance.now();
    if (at - (this.#stamps.at(-1)?.at ?? -Infinity) >= STEP_MS) {
      this.#stamps = this.#stamps.filter((stamp) => at - stamp.at < RECENT_MS);
      this.#stamps.push({ cursor: this.#end, at });
    }
    this.#end = end;
  }

  /** Of the byte before `cursor`. */
  isRecent(cursor: number): boolean {
    const stamp = this.#stamps.findLast((each) => each.cursor < cursor);
    return stamp !== undefined && performance.now() - stamp.at < RECENT_MS;
  }
}
