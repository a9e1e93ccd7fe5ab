// Works out which of a session's scrollback a window already has, so that no line is printed twice.
// Lines are compared by their text, because a resize changes their rows and their numbers.
import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { BLANK_SCREEN } from '../../vt/screen/ansi-state.js';

/** Enough lines to tell one place in the output from another. */
const ANCHOR_LINES = 24;

const ENTER_ALTERNATE_SCREEN = '\x1b[?1049h';

/** Some terminals move the screen into their scrollback when it is erased whole, or from the top left. */
export const ERASE_WINDOW = '\x1b[H\x1b[2K\x1b[2H\x1b[J\x1b[H';
const BLANK_WINDOW = BLANK_SCREEN.replace('\x1b[H\x1b[2J', ERASE_WINDOW);

/** How far a window has got in one session's scrollback. */
export interface ScrollbackMark {
  /** The number of lines that the scrollback had. */
  count: number;
  /** Hashes of the last of them. */
  anchor: string[];
  /** Hashes of the lines on the screen, if those stayed in the window too. */
  screen: string[];
}

function hashOf(line: string): string {
  const text = stripVTControlCharacters(line).replaceAll(' ', '');
  return createHash('sha256').update(text).digest('base64').slice(0, 6);
}

/** A screen in the `ansi` format, split into the lines of its normal buffer. */
export class AnsiScreen {
  readonly #lines: string[];
  /** The alternate screen, if it is in use. */
  readonly #rest: string;

  constructor(ansi: string) {
    const body = ansi.startsWith(BLANK_SCREEN) ? ansi.slice(BLANK_SCREEN.length) : ansi;
    const end = body.indexOf(ENTER_ALTERNATE_SCREEN);
    this.#lines = (end < 0 ? body : body.slice(0, end)).split('\r\n');
    this.#rest = end < 0 ? '' : body.slice(end);
  }

  get lineCount(): number {
    return this.#lines.length;
  }

  /** The last `visible` lines are on the screen, and the others are scrollback. */
  mark(visible: number): ScrollbackMark {
    const count = Math.max(0, this.lineCount - visible);
    const hashes = (from: number, to?: number): string[] => this.#lines.slice(from, to).map(hashOf);
    return {
      count,
      anchor: hashes(Math.max(0, count - ANCHOR_LINES), count),
      screen: hashes(count),
    };
  }

  /** Draws the scrollback that comes after the mark, and then the screen. */
  draw(visible: number, mark: ScrollbackMark | undefined): string {
    const from = Math.max(0, Math.min(mark ? this.#find(mark) : 0, this.lineCount - visible));
    return BLANK_WINDOW + this.#lines.slice(from).join('\r\n') + this.#rest;
  }

  /** Draws over a window that already shows this screen. The screen must have no scrollback. */
  redraw(): string {
    const alternate = this.#rest.replace(`${ENTER_ALTERNATE_SCREEN}\x1b[H\x1b[2J`, '');
    return BLANK_WINDOW + (alternate || this.#lines.join('\r\n'));
  }

  /** Returns the index of the first line that is new. All are new if the mark has scrolled away. */
  #find({ count, anchor, screen }: ScrollbackMark): number {
    const hashes = this.#lines.map(hashOf);
    const ends = Array.from({ length: hashes.length + 1 }, (_, end) => end).filter((end) =>
      anchor.every((hash, index) => hashes[end - anchor.length + index] === hash),
    );
    // Output can repeat itself. Old lines only move up, unless a wider window lets more of them in.
    let end = ends.findLast((each) => each <= count) ?? ends[0];
    if (end === undefined) return 0;
    for (const hash of screen) {
      if (hashes[end] !== hash) break;
      end++;
    }
    return end;
  }
}
