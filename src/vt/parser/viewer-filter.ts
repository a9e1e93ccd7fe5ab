// Removes from a session's output what must not reach a viewer's terminal: queries, which Holdfast
// has already replied to; keyboard protocols, which it does not support; and its own shell marks.
import type { Range } from '../../protocol/session.js';
import { EscapeParser, MAX_BODY_BYTES, type EscapeHandler } from './escape-parser.js';
import { Modes } from './modes.js';
import { csiQuery, escapeQuery, stringQuery } from './queries.js';

/** Modes 2048 and 2031 make a terminal send unsolicited size and theme reports. */
const KEYBOARD_OR_REPORTS = /^(?:>[\d;]*m|\?[\d;]*m|[<=>][\d;]*u|\?(?:2048|2031)h)$/;

const CANCEL = Uint8Array.of(0x18);

export class ViewerFilter implements EscapeHandler {
  /** The modes that the filtered output has set in the viewer's terminal. */
  readonly modes = new Modes();
  readonly #parser = new EscapeParser(this);
  /** An unfinished sequence, held back because it may have to be removed. */
  #held: Uint8Array = new Uint8Array();
  #toRemove: (Range & { abortsPrevious: boolean })[] = [];
  /** The end of the last text or complete sequence. */
  #completeUpTo = 0;

  get heldBytes(): number {
    return this.#held.length;
  }

  push(bytes: Uint8Array): Uint8Array {
    const all = this.#held.length > 0 ? Buffer.concat([this.#held, bytes]) : bytes;
    const base = this.#parser.cursor - this.#held.length;
    this.#parser.push(bytes);
    const { cursor, settled } = this.#parser;
    const end = cursor - settled > MAX_BODY_BYTES ? all.length : settled - base;
    this.#held = Buffer.from(all.subarray(end));
    const kept: Uint8Array[] = [];
    let at = 0;
    for (const range of this.#toRemove.splice(0)) {
      // The start of this sequence has already been sent.
      if (range.start < base) continue;
      kept.push(all.subarray(at, range.start - base));
      // The removed sequence aborted an earlier one, which must not continue into what follows.
      if (range.abortsPrevious) kept.push(CANCEL);
      at = range.end - base;
    }
    return kept.length > 0 ? Buffer.concat([...kept, all.subarray(at, end)]) : all.subarray(0, end);
  }

  csi(params: string, final: string, end: number, start: number): void {
    this.modes.csi(params, final);
    this.#record({ start, end }, this.removesCsi(params, final));
  }

  protected removesCsi(params: string, final: string): boolean {
    return Boolean(csiQuery(params, final) ?? KEYBOARD_OR_REPORTS.test(params + final));
  }

  escape(final: string, end: number): void {
    this.modes.escape(final);
    this.#record({ start: end - 2, end }, escapeQuery(final));
  }

  string(opener: string, body: string, end: number, start: number): void {
    const remove = stringQuery(opener, body) ?? (opener === ']' && /^133;.*holdfast=/.test(body));
    this.#record({ start, end }, remove);
  }

  text(_bytes: Uint8Array, start: number, end: number, cursor: number): void {
    this.#completeUpTo = cursor + end - start;
  }

  #record(range: Range, remove: unknown): void {
    if (remove) this.#toRemove.push({ ...range, abortsPrevious: range.start > this.#completeUpTo });
    this.#completeUpTo = range.end;
  }
}
