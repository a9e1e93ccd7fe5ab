// Manages the line on which the user types. Other output hides it, and it returns when that output
// pauses.

/** Longer than the gaps within a streamed answer. */
const QUIET_MS = 400;

export class PromptLine {
  #current?: { text: string; reminder?: string };
  #onScreen = false;
  #timer?: NodeJS.Timeout;

  /** `endLine` must end any unfinished line of other output. */
  constructor(private readonly endLine: () => void) {}

  /**
   * `reminder` is printed when the prompt returns, so that other output cannot pose as the
   * question.
   */
  show(text: string, reminder?: string): void {
    if (this.#current?.text === text) return;
    this.hide();
    this.#current = { text, reminder };
    this.#draw(text);
  }

  /** Call when the user presses Enter. */
  entered(): void {
    this.#onScreen = false;
    this.hide();
  }

  /** With `\r`, the next output overwrites the prompt. */
  hide(lineEnd: '\n' | '\r' = '\n'): void {
    this.#current = undefined;
    this.#endPromptLine(lineEnd);
  }

  /** Call before writing any other output to the terminal. */
  suspend(): void {
    this.#endPromptLine('\n');
    if (!this.#current) return;
    const { text, reminder } = this.#current;
    this.#timer = setTimeout(() => this.#draw(reminder ? `${reminder}\n${text}` : text), QUIET_MS);
  }

  #endPromptLine(lineEnd: string): void {
    clearTimeout(this.#timer);
    if (this.#onScreen) process.stderr.write(lineEnd);
    this.#onScreen = false;
  }

  #draw(text: string): void {
    this.endLine();
    process.stderr.write(text);
    this.#onScreen = true;
  }
}
