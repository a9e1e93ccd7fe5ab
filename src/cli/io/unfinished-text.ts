// Shows text that may yet go on or be redrawn, so that what follows neither repeats nor garbles it.
import { steadyNow } from '../../system/clock.js';
import { widthOf } from '../../vt/text/line-cells.js';

/** On a pipe, an unfinished line is shown once it has stayed so long. */
const STAY_MS = 500;

/** What takes its place must stay longer, and longer each time, or a slow bar would leave every frame. */
const REDRAWN_STAY_MS = 5000;

const TAB_COLUMNS = 8;

export interface UnfinishedText {
  /** When to offer it again, if some of it is not shown yet. */
  readonly recheckMs?: number;
  /** What to write for finished text. */
  finish(text: string): string;
  /** What to write for the text that is now unfinished. `now` says not to wait and see if it stays. */
  update(partial: string, now: boolean): string;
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

/** A terminal shows it at once, and has it erased when it changes. */
export class TerminalText implements UnfinishedText {
  #shown = '';
  /** Finished text, which must not be erased, begins the line. */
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
    // What has scrolled off could not be erased.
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

/** A pipe takes nothing back. It gets what stays, and a line that is redrawn goes on in a new one. */
export class PipeText implements UnfinishedText {
  #shown = '';
  #offered = '';
  #offeredAt = 0;
  #redrawnStayMs = REDRAWN_STAY_MS;

  get recheckMs(): number | undefined {
    return this.#offered && this.#offered !== this.#shown ? STAY_MS : undefined;
  }

  finish(text: string): string {
    if (!text) return '';
    [this.#offered, this.#redrawnStayMs] = ['', REDRAWN_STAY_MS];
    const isShown = this.#shown.startsWith(text);
    const written = isShown ? '' : this.#unshown(text);
    this.#shown = isShown ? this.#shown.slice(text.length) : '';
    return written;
  }

  update(partial: string, now: boolean): string {
    if (!this.#offered || !partial.startsWith(this.#offered)) this.#offeredAt = steadyNow();
    this.#offered = partial;
    const goesOn = partial.startsWith(this.#shown) && !partial.includes('\n', this.#shown.length);
    const stayed = steadyNow() - this.#offeredAt >= (goesOn ? STAY_MS : this.#redrawnStayMs);
    if (!partial || !(now || stayed)) return '';
    if (!goesOn) this.#redrawnStayMs *= 2;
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
    // A line that was only wiped needs no line of its own.
    return lineEnd + text.slice(same === 0 && lineEnd && text.startsWith('\n') ? 1 : same);
  }
}
