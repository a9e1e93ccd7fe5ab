// Prints unfinished text, such as a prompt or a progress bar, so that later output neither repeats
// nor garbles it. Pure logic: the methods return what to write.
import { steadyNow } from '../../system/clock.js';
import { widthOf } from '../../vt/text/line-cells.js';

/** On a pipe, an unfinished line is printed once it has been stable for this long. */
const STABLE_MS = 500;

/**
 * A redrawn line must be stable for longer, doubling each time, or a slow bar would print every
 * frame.
 */
const REDRAWN_STABLE_MS = 5000;

const TAB_COLUMNS = 8;

export interface UnfinishedText {
  /** How soon to call `update` again, if some text is still held back. */
  readonly recheckMs?: number;
  /** Returns what to write for text that is now final. */
  finish(text: string): string;
  /**
   * Returns what to write for the current unfinished text. `immediately` skips the wait for
   * stability.
   */
  update(partial: string, immediately: boolean): string;
}

function rowsOf(line: string, columns: number): number {
  let [rows, column] = [1, 0];
  for (const character of line) {
    const width =
      character === '\t'
        ? Math.max(0, Math.min(TAB_COLUMNS - (column % TAB_COLUMNS), columns - 1 - column))
        : widthOf(character.codePointAt(0) ?? 0);
    if (column + width > columns) [rows, column] = [rows + 1, 0];
    column += width;
  }
  return rows;
}

/** On a terminal, unfinished text is shown at once and erased when it changes. */
export class TerminalText implements UnfinishedText {
  #shown = '';
  /** The current line starts with final text, which must not be erased. */
  #midLine = false;

  constructor(private readonly window: { rows: number; columns: number }) {}

  finish(text: string): string {
    if (!text) return '';
    const written = this.#replace(text);
    this.#shown = '';
    this.#midLine = !text.endsWith('\n');
    return written;
  }

  update(partial: string): string {
    // Show at most a window's worth, since lines that scroll off can't be erased.
    const lines = partial.split('\n');
    while (lines.length > 1 && this.#rowsOf(lines) > (this.window.rows || Infinity)) lines.shift();
    const text = lines.join('\n');
    const written = this.#replace(text);
    this.#shown = text;
    return written;
  }

  #rowsOf(lines: string[]): number {
    return lines.reduce((sum, line) => sum + rowsOf(line, this.window.columns || Infinity), 0);
  }

  #replace(text: string): string {
    if (text.startsWith(this.#shown)) return text.slice(this.#shown.length);
    const above = this.#rowsOf(this.#shown.split('\n')) - 1;
    const erasure = this.#midLine ? '\n' : `\r${above > 0 ? `\x1b[${above}A` : ''}\x1b[J`;
    this.#midLine = false;
    return erasure + text;
  }
}

/** A pipe can't erase, so it gets only stable text, and a redrawn line is printed as a new line. */
export class PipeText implements UnfinishedText {
  #shown = '';
  #pending = '';
  #pendingSince = 0;
  #redrawnStableMs = REDRAWN_STABLE_MS;

  get recheckMs(): number | undefined {
    return this.#pending && this.#pending !== this.#shown ? STABLE_MS : undefined;
  }

  finish(text: string): string {
    if (!text) return '';
    [this.#pending, this.#redrawnStableMs] = ['', REDRAWN_STABLE_MS];
    const isShown = this.#shown.startsWith(text);
    const written = isShown ? '' : this.#unshown(text);
    this.#shown = isShown ? this.#shown.slice(text.length) : '';
    return written;
  }

  update(partial: string, immediately: boolean): string {
    if (!this.#pending || !partial.startsWith(this.#pending)) this.#pendingSince = steadyNow();
    this.#pending = partial;
    const isAppend = partial.startsWith(this.#shown) && !partial.includes('\n', this.#shown.length);
    const isStable =
      steadyNow() - this.#pendingSince >= (isAppend ? STABLE_MS : this.#redrawnStableMs);
    if (!partial || !(immediately || isStable)) return '';
    if (!isAppend) this.#redrawnStableMs *= 2;
    const written = this.#unshown(partial);
    this.#shown = partial;
    return written;
  }

  #unshown(text: string): string {
    const shown = this.#shown;
    if (text.startsWith(shown)) return text.slice(shown.length);
    const lineEnd = shown.endsWith('\n') ? '' : '\n';
    let same = 0;
    for (const line of shown.split('\n')) {
      const end = text.indexOf('\n', same);
      if (end < 0 || text.slice(same, end).trimEnd() !== line.trimEnd()) break;
      same = end + 1;
    }
    // A line that was only erased needs no line of its own.
    return lineEnd + text.slice(same === 0 && lineEnd && text.startsWith('\n') ? 1 : same);
  }
}
