// Manages the line on which the user types. Other output suspends the prompt, which is redrawn when
// that output pauses. A prompt that is hidden is discarded, and does not return.

/** Longer than the gaps within a streamed answer. */
const QUIET_MS = 400;

export class PromptLine {
  #current?: { text: string; reminder?: string };
  #onScreen = false;
  #timer?: NodeJS.Timeout;

  /** `endLine` must end any unfinished line of other output. */
  constructor(private readonly endLine: () => void) {}

  /**
   * `reminder` is a line that names what is being asked, such as `[still open: <tool call>]`. It is
   * printed above a redrawn prompt, so that other output cannot pose as the question.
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

  /** Discards the prompt. With `\r`, the next output overwrites the prompt. */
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
