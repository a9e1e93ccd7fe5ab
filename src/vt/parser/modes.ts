// Tracks the DEC private modes that a program has set.

const APPLICATION_CURSOR = 1;
const WRAPAROUND = 7;
const CURSOR_VISIBLE = 25;
const APPLICATION_KEYPAD = 66;
const FOCUS_EVENTS = 1004;
const BRACKETED_PASTE = 2004;
const SYNCHRONIZED_OUTPUT = 2026;

const ALTERNATE_SCREENS = [47, 1047, 1049];

/** Screens, mouse protocols and mouse encodings. Changing one mode resets the rest of its group. */
const EXCLUSIVE_GROUPS = [ALTERNATE_SCREENS, [9, 1000, 1002, 1003], [1006, 1016]];

/** A soft reset restores these to their defaults, and does not affect the groups. */
const INDEPENDENT_MODES = [
  ...[APPLICATION_CURSOR, WRAPAROUND, CURSOR_VISIBLE, APPLICATION_KEYPAD],
  ...[FOCUS_EVENTS, BRACKETED_PASTE, SYNCHRONIZED_OUTPUT],
];

const ON_BY_DEFAULT = [WRAPAROUND, CURSOR_VISIBLE];

const GROUP_OF = new Map([
  ...INDEPENDENT_MODES.map((mode): [number, number[]] => [mode, [mode]]),
  ...EXCLUSIVE_GROUPS.flatMap((group) => group.map((mode): [number, number[]] => [mode, group])),
]);

export class Modes {
  readonly #changed: Set<number>;

  constructor(changed: number[] = []) {
    this.#changed = new Set(changed);
  }

  get applicationCursor(): boolean {
    return this.#changed.has(APPLICATION_CURSOR);
  }

  get bracketedPaste(): boolean {
    return this.#changed.has(BRACKETED_PASTE);
  }

  get alternateScreen(): boolean {
    return ALTERNATE_SCREENS.some((mode) => this.#changed.has(mode));
  }

  /** Returns `undefined` for a mode that is not tracked. */
  isSet(mode: number): boolean | undefined {
    return GROUP_OF.has(mode)
      ? this.#changed.has(mode) !== ON_BY_DEFAULT.includes(mode)
      : undefined;
  }

  /** Lists the modes that differ from their defaults. */
  list(): number[] {
    return [...this.#changed];
  }

  /** Returns the escape sequences that put a new terminal in these modes. */
  sequences(): string {
    return this.list()
      .map((mode) => `\x1b[?${mode}${this.isSet(mode) ? 'h' : 'l'}`)
      .join('');
  }

  csi(params: string, final: string): void {
    if (final === 'p' && params === '!')
      for (const mode of INDEPENDENT_MODES) this.#changed.delete(mode);
    if ((final !== 'h' && final !== 'l') || !params.startsWith('?')) return;
    for (const mode of params.slice(1).split(';')) this.#set(Number(mode), final === 'h');
  }

  escape(final: string): void {
    if (final === 'c') this.#changed.clear();
    else if (final === '=' || final === '>') this.#set(APPLICATION_KEYPAD, final === '=');
  }

  #set(mode: number, on: boolean): void {
    const group = GROUP_OF.get(mode);
    if (!group) return;
    for (const each of group) this.#changed.delete(each);
    if (on !== ON_BY_DEFAULT.includes(mode)) this.#changed.add(mode);
  }
}
