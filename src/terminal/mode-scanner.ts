// Follows the modes that a program sets. It sees every byte, so it only looks at escape sequences.
import { EscapeParser } from './escape-parser.js';

const APPLICATION_CURSOR = 1;
const BRACKETED_PASTE = 2004;
const ALTERNATE_SCREENS = [47, 1047, 1049];
const TRACKED = new Set([APPLICATION_CURSOR, BRACKETED_PASTE, ...ALTERNATE_SCREENS]);

/** A cursor between sequences, and the DEC private modes that are set there. */
export interface ScanCheckpoint {
  cursor: number;
  modes: number[];
}

export class Modes {
  readonly #set: Set<number>;

  constructor(modes: number[] = []) {
    this.#set = new Set(modes);
  }

  get applicationCursor(): boolean {
    return this.#set.has(APPLICATION_CURSOR);
  }

  get bracketedPaste(): boolean {
    return this.#set.has(BRACKETED_PASTE);
  }

  get alternateScreen(): boolean {
    return ALTERNATE_SCREENS.some((mode) => this.#set.has(mode));
  }

  list(): number[] {
    return [...this.#set];
  }

  csi(params: string, final: string): void {
    const softReset = final === 'p' && params === '!';
    if (softReset) for (const mode of [APPLICATION_CURSOR, BRACKETED_PASTE]) this.#set.delete(mode);
    if ((final !== 'h' && final !== 'l') || !params.startsWith('?')) return;
    for (const mode of params.slice(1).split(';').map(Number)) {
      if (!TRACKED.has(mode)) continue;
      if (final === 'h') this.#set.add(mode);
      else if (!ALTERNATE_SCREENS.includes(mode)) this.#set.delete(mode);
      else for (const each of ALTERNATE_SCREENS) this.#set.delete(each);
    }
  }

  escape(final: string): void {
    if (final === 'c') this.#set.clear();
  }
}

export class ModeScanner {
  readonly modes: Modes;
  readonly #parser: EscapeParser;

  constructor({ cursor, modes }: ScanCheckpoint) {
    this.modes = new Modes(modes);
    this.#parser = new EscapeParser(this.modes, cursor);
  }

  get cursor(): number {
    return this.#parser.cursor;
  }

  push(bytes: Uint8Array): void {
    this.#parser.push(bytes);
  }

  checkpoint(): ScanCheckpoint {
    return { cursor: this.#parser.settled, modes: this.modes.list() };
  }
}
