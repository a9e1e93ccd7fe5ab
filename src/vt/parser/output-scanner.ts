// Scans output for mode changes, the title, terminal queries, notifications and shell marks
// (OSC 133). It runs on all output, so it inspects only escape sequences and bells.
import type { Range } from '../../protocol/session.js';
import { EscapeParser, type EscapeHandler } from './escape-parser.js';
import { Modes } from './modes.js';
import { BELL, NotificationDecoder, type ProgramNotification } from './notifications.js';
import { csiQuery, escapeQuery, stringQuery, type Query } from './queries.js';

export const MAX_TITLE_LENGTH = 1024;

const BEL = 0x07;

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
  notification?(notification: ProgramNotification, cursorAfter: number): void;
}

export class OutputScanner implements EscapeHandler {
  readonly modes: Modes;
  #title?: string;
  readonly #parser: EscapeParser;
  #notifications?: NotificationDecoder;
  /** The index of the next BEL in the bytes being pushed, or -1. */
  #nextBel = -1;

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
    this.#nextBel = bytes.indexOf(BEL);
    this.#parser.push(bytes);
  }

  /** The bells in one run of text count as one, at the last of them. */
  text(bytes: Uint8Array, start: number, end: number, cursor: number): void {
    if (this.#nextBel < 0 || this.#nextBel >= end) return;
    const last = bytes.lastIndexOf(BEL, end - 1);
    this.#nextBel = bytes.indexOf(BEL, end);
    // An earlier BEL was the terminator of a string.
    if (last >= start) this.listener?.notification?.(BELL, cursor + last - start + 1);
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
    else if (opener === ']' && /^(?:99?|777);/.test(body)) {
      const notification = (this.#notifications ??= new NotificationDecoder()).decode(body);
      if (notification) this.listener?.notification?.(notification, end);
    }
    // A bell in tmux's passthrough ends the wrapper.
    else if (opener === 'P' && body === 'tmux;') this.listener?.notification?.(BELL, end);
    else this.#reportQuery(stringQuery(opener, body), end);
  }

  #reportQuery(query: Query | undefined, cursorAfter: number): void {
    if (query) this.listener?.query(query, cursorAfter);
  }
}
