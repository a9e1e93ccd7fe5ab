// Searches a session's output for some patterns, from a cursor on and as it grows.
import { yieldIfBusy } from '../../system/time-slices.js';
import { OutputSearch, type Match } from '../../vt/text/output-search.js';
import { JOB_SLICE_BYTES, type PatternFinder } from './pattern-finder.js';
import type { TerminalSession } from '../terminal-session.js';

/** A search keeps nothing of a slice, so all of them share this. */
const slice = Buffer.allocUnsafeSlow(JOB_SLICE_BYTES);

export type Found = Match & { index: number };

export class OutputWatch {
  /** A new watch from here finds all that this one still could. */
  resumeFrom: number;
  /** Output was evicted before it was searched. */
  missed = false;
  readonly #searches: { index: number; finder: PatternFinder; search: OutputSearch }[];
  #cursor: number;
  /** What has been taken in may hold a further match. */
  #unsearched = false;

  constructor(
    private readonly session: TerminalSession,
    finders: Map<number, PatternFinder>,
    from: number,
    /** The character before `from`, if that is not to count as the start of a line. */
    before?: string,
  ) {
    this.#cursor = this.resumeFrom = from;
    this.#searches = [...finders].map(([index, finder]) => {
      return {
        index,
        finder,
        search: new OutputSearch(finder, session.output.echoes, from, before),
      };
    });
  }

  /** `step` has something to do now. */
  get ready(): boolean {
    return this.#unsearched || this.#cursor < this.session.output.scanned;
  }

  /** Some stored output has not been searched. */
  get behind(): boolean {
    return this.#unsearched || this.#cursor < this.session.output.logs.stdout.end;
  }

  /** Searches one slice for every pattern. The match that ends first wins. */
  async step(): Promise<Found | undefined> {
    if (!this.#unsearched) {
      await yieldIfBusy();
      this.#takeSlice();
    }
    let first: Found | undefined;
    for (const { index, search } of this.#searches) {
      const found = await search.next();
      if (found && found.cursor < (first?.cursor ?? Infinity)) first = { index, ...found };
    }
    this.#unsearched = first !== undefined;
    const undone = Math.min(...this.#searches.map(({ search }) => search.resumeFrom));
    this.resumeFrom = Math.max(this.resumeFrom, first?.cursor ?? undone);
    return first;
  }

  #takeSlice(): void {
    const { output } = this.session;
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
