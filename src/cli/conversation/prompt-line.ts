// The line that a person types on. Other output moves past it, and it comes back when that has paused.

/** Longer than the gaps within a streamed answer. */
const QUIET_MS = 400;

export class PromptLine {
  #wanted?: { text: string; reminder?: string };
  #onScreen = false;
  #timer?: NodeJS.Timeout;

  /** `endLine` ends any line of other output that is unfinished. */
  constructor(private readonly endLine: () => void) {}

  /** `reminder` says what it is about when it comes back, so that other output can't pass for the question. */
  show(text: string, reminder?: string): void {
    if (this.#wanted?.text === text) return;
    this.hide();
    this.#wanted = { text, reminder };
    this.#draw(text);
  }

  /** The person has ended the line. */
  entered(): void {
    this.#onScreen = false;
    this.hide();
  }

  /** With `\r`, the next output takes its place. */
  hide(leave: '\n' | '\r' = '\n'): void {
    this.#wanted = undefined;
    this.#leave(leave);
  }

  /** Before any other output to the terminal. */
  suspend(): void {
    this.#leave('\n');
    if (!this.#wanted) return;
    const { text, reminder } = this.#wanted;
    this.#timer = setTimeout(() => this.#draw(reminder ? `${reminder}\n${text}` : text), QUIET_MS);
  }

  #leave(leave: string): void {
    clearTimeout(this.#timer);
    if (this.#onScreen) process.stderr.write(leave);
    this.#onScreen = false;
  }

  #draw(text: string): void {
    this.endLine();
    process.stderr.write(text);
    this.#onScreen = true;
  }
}
