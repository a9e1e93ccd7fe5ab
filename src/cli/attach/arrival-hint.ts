// For a moment after attaching, covers one row of the session's screen with where the user is and how
// to leave. Output can't be written under the hint, so it waits for the screen that it leads to. Then
// the row is restored, the output is written and the row is covered again, all in one write.
import type { Screen } from '../../protocol/screen.js';
import { Notifier } from '../../system/timers.js';
import { fitEnd, textWidth } from '../io/text-width.js';
import { AnsiScreen } from './scrollback.js';

const SHOWN_MS = 2500;
const REFRESH_MS = 50;

/** More output than this ends the hint early. */
const MAX_WAITING_BYTES = 64 << 10;

interface HintOptions {
  text: string;
  size: { rows: number; cols: number };
  /** Returns the screen in the `ansi` format, without scrollback. */
  fetchScreen(signal: AbortSignal): Promise<Screen>;
  filter(output: Uint8Array): Uint8Array;
  write(data: Uint8Array): void;
}

export class ArrivalHint {
  readonly #ended = new AbortController();
  readonly #outputArrived = new Notifier();
  /** What the window shows under the hint. */
  #screen: Screen;
  #waiting: Buffer = Buffer.alloc(0);

  constructor(
    screen: Screen,
    private readonly options: HintOptions,
  ) {
    this.#screen = screen;
    options.write(Buffer.from(this.#cover()));
    void new Notifier().wait(SHOWN_MS, this.#ended.signal).then(() => this.end());
    // If the screen can't be fetched, the output goes on without the hint.
    this.#follow().catch(() => this.end());
  }

  get showing(): boolean {
    return !this.#ended.signal.aborted;
  }

  /** Takes the session's output while the hint is showing. */
  push(output: Uint8Array): void {
    this.#waiting = Buffer.concat([this.#waiting, output]);
    if (this.#waiting.length > MAX_WAITING_BYTES) this.end();
    this.#outputArrived.notify();
  }

  end(): void {
    if (!this.showing) return;
    this.#ended.abort();
    this.#write(this.#waiting, '');
  }

  async #follow(): Promise<void> {
    const { signal } = this.#ended;
    const waitFor = async (bytes: number): Promise<void> => {
      while (this.showing && this.#waiting.length < bytes)
        await this.#outputArrived.wait(Infinity, signal);
      signal.throwIfAborted();
    };
    for (; ; await new Notifier().wait(REFRESH_MS, signal)) {
      await waitFor(1);
      const next = await this.options.fetchScreen(signal);
      const bytes = next.offset - this.#screen.offset;
      if (bytes < 0 || next.rows !== this.#screen.rows || next.cols !== this.#screen.cols)
        return this.end();
      await waitFor(bytes);
      this.#write(this.#waiting.subarray(0, bytes), this.#cover(next));
      [this.#screen, this.#waiting] = [next, this.#waiting.subarray(bytes)];
    }
  }

  #write(output: Uint8Array, after: string): void {
    const restore = Buffer.from(`\x1b[?2026h${new AnsiScreen(this.#screen.ansi ?? '').redraw()}`);
    const { filter, write } = this.options;
    // The output may end inside a character, so only a cover may follow it.
    write(Buffer.concat([restore, Buffer.from('\x1b[?2026l'), filter(output), Buffer.from(after)]));
  }

  #cover({ cursor } = this.#screen): string {
    const { rows, cols } = this.options.size;
    const text = fitEnd(` ${this.options.text} `, cols - 1);
    const row = cursor.row === rows - 1 ? 1 : rows;
    const plainPen = '\x1b[0m\x0f\x1b(B\x1b[4l\x1b[?6l';
    const bar = `\x1b[7m${text}${' '.repeat(cols - 1 - textWidth(text))}\x1b[0m\x1b[K`;
    return `${plainPen}\x1b[${row}H${bar}\x1b[${cursor.row + 1};${cursor.col + 1}H`;
  }
}
