// Tells a single-key shortcut from typing that has missed its field.

/** Text that resumes within this time is still the same typing. */
export const TYPING_PAUSE_MS = 2000;

/** A letter is a shortcut only if no other letter follows this soon. Else it began a word. */
export const LONE_KEY_MS = 250;

const TEXT_KEYS = /^(?:.|Backspace|Delete|Dead|Process)$/u;

export interface KeyPress {
  key: string;
  timeStamp: number;
  /** `field` is anything that takes text, such as a terminal. A field in a dialog is `dialog`. */
  within: 'page' | 'field' | 'dialog';
}

export class TypingGuard {
  #lastTypedAt = -Infinity;
  /** A line was begun in a field and not ended, so any text now is meant for it, however late. */
  #midLine = false;
  #pending?: { key: string; run(): void; timer: ReturnType<typeof setTimeout> };

  /**
   * Takes every key that is pressed without Ctrl, Alt or Meta. Returns whether the key counts as
   * `shortcut`, which then runs, after a short wait if the key is a letter.
   */
  press({ key, timeStamp, within }: KeyPress, shortcut?: () => void): boolean {
    if (!TEXT_KEYS.test(key)) {
      this.#onOtherKey(key, within);
      return false;
    }
    // No word starts with a doubled shortcut, so `n n` moves on twice.
    if (this.#pending?.key === key) this.#runPending();
    const isTyping =
      within !== 'page' ||
      this.#midLine ||
      this.#pending !== undefined ||
      timeStamp - this.#lastTypedAt < TYPING_PAUSE_MS;
    if (isTyping || !shortcut) {
      this.#cancelPending();
      this.#lastTypedAt = timeStamp;
      this.#midLine ||= within !== 'page';
      return false;
    }
    if (!/\p{L}/u.test(key)) shortcut();
    else {
      const timer = setTimeout(() => this.#runPending(), LONE_KEY_MS);
      this.#pending = { key, run: shortcut, timer };
    }
    return true;
  }

  /** The person has clicked or tapped, so they know that the focus has moved. */
  point(): void {
    this.#midLine = false;
    this.#cancelPending();
  }

  /** The person has deliberately stopped typing. */
  reset(): void {
    this.point();
    this.#lastTypedAt = -Infinity;
  }

  #onOtherKey(key: string, within: KeyPress['within']): void {
    // A shell uses Tab and Escape in the middle of a line.
    const leaves = within !== 'field' && (key === 'Escape' || key === 'Tab');
    if (leaves || (key === 'Enter' && within === 'dialog')) this.reset();
    else if (key === 'Enter') this.point();
    else if (within === 'page' && key.startsWith('Arrow')) this.#midLine = false;
  }

  #runPending(): void {
    const pending = this.#pending;
    this.#cancelPending();
    pending?.run();
  }

  #cancelPending(): void {
    clearTimeout(this.#pending?.timer);
    this.#pending = undefined;
  }
}
