// Takes out of a session's output what must not reach a viewer's own terminal: the queries, which
// Holdfast has answered; the keyboard protocols, which it does not speak; and its shell's marks.
import type { Range } from '../../protocol/session.js';
import { EscapeParser, MAX_BODY_BYTES, type EscapeHandler } from './escape-parser.js';
import { Modes } from './modes.js';
import { csiQuery, escapeQuery, stringQuery } from './queries.js';

/** The last two make a terminal report its size or its theme unasked. */
const KEYBOARD_OR_REPORTS = /^(?:>[\d;]*m|\?[\d;]*m|[<=>][\d;]*u|\?(?:2048|2031)h)$/;

const CANCEL = Uint8Array.of(0x18);

export class ViewerFilter implements EscapeHandler {
  /** Those that the viewer's terminal is in. */
  readonly modes = new Modes();
  readonly #parser = new EscapeParser(this);
  /** A sequence that is unfinished, and may yet be one to take out. */
  #held: Uint8Array = new Uint8Array();
  #unwanted: (Range & { breaksOff: boolean })[] = [];
  /** Where the last text or whole sequence ended. */
  #wholeTo = 0;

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
    for (const range of this.#unwanted.splice(0)) {
      // Its beginning has gone out already.
      if (range.start < base) continue;
      kept.push(all.subarray(at, range.start - base));
      // The sequence that it broke off must not go on into what follows.
      if (range.breaksOff) kept.push(CANCEL);
      at = range.end - base;
    }
    return kept.length > 0 ? Buffer.concat([...kept, all.subarray(at, end)]) : all.subarray(0, end);
  }

  csi(params: string, final: string, end: number, start: number): void {
    this.modes.csi(params, final);
    const unwanted = csiQuery(params, final) ?? KEYBOARD_OR_REPORTS.test(params + final);
    this.#note({ start, end }, unwanted);
  }

  escape(final: string, end: number): void {
    this.modes.escape(final);
    this.#note({ start: end - 2, end }, escapeQuery(final));
  }

  string(opener: string, body: string, end: number, start: number): void {
    const unwanted = stringQuery(opener, body) ?? (opener === ']' && /^133;.*holdfast=/.test(body));
    this.#note({ start, end }, unwanted);
  }

  text(_bytes: Uint8Array, start: number, end: number, cursor: number): void {
    this.#wholeTo = cursor + end - start;
  }

  #note(range: Range, unwanted: unknown): void {
    if (unwanted) this.#unwanted.push({ ...range, breaksOff: range.start > this.#wholeTo });
    this.#wholeTo = range.end;
  }
}
