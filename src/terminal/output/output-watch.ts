// Searches a session's stdout for some patterns, from a cursor on and as the output grows.
import { yieldIfBusy } from '../../system/time-slices.js';
import { OutputSearch, type Match } from '../../vt/text/output-search.js';
import { JOB_SLICE_BYTES, type PatternFinder } from './pattern-finder.js';
import type { SessionOutput } from './session-output.js';

/** A search keeps no reference to a slice, so all watches share this buffer. */
const slice = Buffer.allocUnsafeSlow(JOB_SLICE_BYTES);

/** `index` identifies the pattern that matched. */
export type Found = Match & { index: number };

export class OutputWatch {
  /** A new watch that starts here finds every match that this one still could. */
  resumeFrom: number;
  /** Output was evicted before it was searched. */
  missed = false;
  readonly #searches: { index: number; finder: PatternFinder; search: OutputSearch }[];
  #cursor: number;
  /** The slice that was last read may hold another match. */
  #sliceMayMatchAgain = false;

  constructor(
    private readonly output: Pick<SessionOutput, 'logs' | 'scanned' | 'echoes'>,
    finders: Map<number, PatternFinder>,
    from: number,
    /** The character before `from`, if `from` must not count as the start of a line. */
    before?: string,
  ) {
    this.#cursor = this.resumeFrom = from;
    this.#searches = [...finders].map(([index, finder]) => {
      return {
        index,
        finder,
        search: new OutputSearch(finder, output.echoes, from, before),
      };
    });
  }

  /** `step` has output to search now. */
  get ready(): boolean {
    return this.#sliceMayMatchAgain || this.#cursor < this.output.scanned;
  }

  /** Some stored output has not been searched. */
  get behind(): boolean {
    return this.#sliceMayMatchAgain || this.#cursor < this.output.logs.stdout.end;
  }

  /** Searches one slice for every pattern. The match that ends first wins. */
  async step(): Promise<Found | undefined> {
    if (!this.#sliceMayMatchAgain) {
      await yieldIfBusy();
      this.#readSlice();
    }
    let first: Found | undefined;
    for (const { index, search } of this.#searches) {
      const found = await search.next();
      if (found && found.cursor < (first?.cursor ?? Infinity)) first = { index, ...found };
    }
    this.#sliceMayMatchAgain = first !== undefined;
    const earliestResume = Math.min(...this.#searches.map(({ search }) => search.resumeFrom));
    this.resumeFrom = Math.max(this.resumeFrom, first?.cursor ?? earliestResume);
    return first;
  }

  #readSlice(): void {
    const { output } = this;
    const behind = output.scanned - this.#cursor;
    const length = Math.min(
      behind,
      ...this.#searches.map(({ finder }) => finder.sliceBytes(behind)),
    );
    const { start, data } = output.logs.stdout.read(this.#cursor, length, slice);
    this.missed ||= start > this.#cursor;
    this.#cursor = start + data.length;
    for (const { search } of this.#searches) search.push(data, start);
  }
}
