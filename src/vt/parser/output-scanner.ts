// Scans output for mode changes, the title, terminal queries and shell marks (OSC 133). It runs on
// all output, so it inspects only escape sequences.
import type { Range } from '../../protocol/session.js';
import { EscapeParser, type EscapeHandler } from './escape-parser.js';
import { Modes } from './modes.js';
import { csiQuery, escapeQuery, stringQuery, type Query } from './queries.js';

export const MAX_TITLE_LENGTH = 1024;

/** A cursor between sequences, with the modes and title in effect there. */
export interface ScanCheckpoint {
  cursor: number;
  modes: number[];
  title?: string;
}

interface ScanListener {
  query(query: Query, cursorAfter: number): void;
  /** `body` is the text after `133;`. */
  mark(body: string, at: Range): void;
}

export class OutputScanner implements EscapeHandler {
  readonly modes: Modes;
  #title?: string;
  readonly #parser: EscapeParser;

  constructor(
    { cursor, modes, title }: ScanCheckpoint,
    private readonly listener?: ScanListener,
  ) {
    this.modes = new Modes(modes);
    this.#title = title;
    this.#parser = new EscapeParser(this, cursor);
  }

  get cursor(): number {
    return this.#parser.cursor;
  }

  /** The latest cursor that is not inside an unfinished sequence. */
  get settled(): number {
    return this.#parser.settled;
  }

  push(bytes: Uint8Array): void {
    this.#parser.push(bytes);
  }

  checkpoint(): ScanCheckpoint {
    return { cursor: this.settled, modes: this.modes.list(), title: this.#title };
  }

  csi(params: string, final: string, cursorAfter: number): void {
    if (final === 'm') return;
    this.modes.csi(params, final);
    this.#reportQuery(csiQuery(params, final), cursorAfter);
  }

  escape(final: string, cursorAfter: number): void {
    this.modes.escape(final);
    this.#reportQuery(escapeQuery(final), cursorAfter);
  }

  string(opener: string, body: string, end: number, start: number): void {
    if (opener === ']' && body.startsWith('133;'))
      this.listener?.mark(body.slice(4), { start, end });
    else if (opener === ']' && /^[02];/.test(body))
      this.#title = body.slice(2, 2 + MAX_TITLE_LENGTH);
    else this.#reportQuery(stringQuery(opener, body), end);
  }

  #reportQuery(query: Query | undefined, cursorAfter: number): void {
    if (query) this.listener?.query(query, cursorAfter);
  }
}
