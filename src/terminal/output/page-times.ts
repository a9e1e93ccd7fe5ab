// Collects the `times` of a page of `terminal.read`, as the page's content is put together.
import type { Result } from '../../protocol/methods.js';
import type { Range } from '../../protocol/session.js';
import { countWhile, type TimeMark } from '../../store/timing-search.js';

type Times = NonNullable<Result<'terminal.read'>['times']>;

export class PageTimes {
  readonly list: Times = [];
  #offset = 0;

  /** Adds `bytes` bytes of text, whose lines ended at the cursor `end`. */
  addText(marks: TimeMark[], end: number, bytes: number): void {
    if (bytes > 0) this.#add(this.#offset, marks[indexAt(marks, end - 1)]);
    this.#offset += bytes;
  }

  addRaw(marks: TimeMark[], { start, end }: Range): void {
    if (start === end) return;
    for (let index = Math.max(0, indexAt(marks, start)), mark; (mark = marks[index]); index++) {
      if (mark.cursor >= end) break;
      this.#add(this.#offset + Math.max(0, mark.cursor - start), mark);
    }
    this.#offset += end - start;
  }

  #add(offset: number, mark: TimeMark | undefined): void {
    // A resize is marked too, and no output may have followed it.
    if (mark && this.list.at(-1)?.offset === offset) this.list.pop();
    if (mark && this.list.at(-1)?.at !== mark.at) this.list.push({ offset, at: mark.at });
  }
}

/** The index of the mark that applies to the byte at `cursor`, or -1. */
function indexAt(marks: TimeMark[], cursor: number): number {
  return countWhile(marks.length, (index) => (marks[index]?.cursor ?? 0) <= cursor) - 1;
}
