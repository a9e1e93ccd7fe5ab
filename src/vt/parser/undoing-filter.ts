// A viewer's filter that also remembers what the output changed in the viewer's terminal, so that
// nothing is left on when the viewer moves to another session or leaves.
import { ViewerFilter } from './viewer-filter.js';

/** Saves the window's title on the terminal's own stack. */
const PUSH_TITLE = '\x1b[22;0t';
const POP_TITLE = '\x1b[23;0t';

/** xterm's stack holds ten titles. */
const MAX_TITLES = 8;

/** Resets colours, character sets, the cursor, the margins, and key, paste and mouse modes. */
const RESET_MODES =
  '\x1b[0m\x0f\x1b(B\x1b)B\x1b[?25h\x1b[0 q\x1b[?7h\x1b[4l\x1b[20l\x1b[?1l\x1b>\x1b[?2004l\x1b[?9l' +
  '\x1b[?1016l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b7\x1b[r\x1b8';

/** This also moves the cursor, so it is sent only when needed. */
const LEAVE_ALTERNATE_SCREEN = '\x1b[?1049l';

/** Modes that few programs set. They are reset only if one did, as not every terminal has them. */
const RARE_MODES = [5, 6, 12, 45, 69, 1001, 1005, 1015, 2026, 9001];

/** For each OSC that has a lasting effect, the OSC that undoes it. */
const OSC_RESETS = new Map(
  Object.entries({
    ...{ 4: '104', 10: '110', 11: '111', 12: '112', 17: '117', 19: '119' },
    // A hyperlink, the mouse pointer's shape, and the progress indicator.
    ...{ 8: '8;;', 22: '22;', '9;4': '9;4;0' },
  }),
);

export class UndoingFilter extends ViewerFilter {
  readonly #resets = new Set<string>();
  #pushedTitles = 0;

  /** Send this before any output. */
  begin(): string {
    return PUSH_TITLE;
  }

  /** Returns the sequences that undo `begin` and the output. `cols` is the window's width. */
  undo(cols: number): string {
    const tabStops = (): string =>
      `\x1b7\x1b[3g\r${'\x1b[8C\x1bH'.repeat(Math.floor((cols - 1) / 8))}\x1b8`;
    return [
      this.modes.alternateScreen ? LEAVE_ALTERNATE_SCREEN : '',
      ...[...this.#resets].map((reset) => (reset === 'tabs' ? tabStops() : reset)),
      RESET_MODES,
      // A terminal with no stack is left with its default title, and not the session's.
      '\x1b]2;\x07',
      POP_TITLE.repeat(this.#pushedTitles + 1),
    ].join('');
  }

  protected override removesCsi(params: string, final: string): boolean {
    if (final === 'h' && params.startsWith('?')) {
      const modes = params.slice(1).split(';').map(Number);
      for (const mode of modes.filter((each) => RARE_MODES.includes(each)))
        // Resetting origin mode moves the cursor. Restoring the cursor would set the mode again.
        this.#resets.add(`\x1b[?${mode}l${mode === 6 ? '\x1b[9999H' : ''}`);
    }
    if (final === 'g') this.#resets.add('tabs');
    if (final !== 't' || !/^2[23](?:;|$)/.test(params)) return super.removesCsi(params, final);
    // The icon's name is left out, since some terminals keep it on the same stack as the title.
    if (params.slice(3).startsWith('1')) return true;
    // A program that began before the viewer came must not pop the viewer's own title.
    const pushed = this.#pushedTitles + (params.startsWith('22') ? 1 : -1);
    if (pushed < 0 || pushed > MAX_TITLES) return true;
    this.#pushedTitles = pushed;
    return false;
  }

  override escape(final: string, end: number): void {
    if (final === 'H') this.#resets.add('tabs');
    super.escape(final, end);
  }

  override string(opener: string, body: string, end: number, start: number): void {
    const reset = opener === ']' && OSC_RESETS.get(/^(9;4|\d+);/.exec(body)?.[1] ?? '');
    if (reset && !body.endsWith(';?')) this.#resets.add(`\x1b]${reset}\x07`);
    super.string(opener, body, end, start);
  }
}
