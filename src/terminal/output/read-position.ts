// Tracks how far a terminal's stdout has been read, from which its `unread` fact is derived.
import type { TerminalStore } from '../stored-state.js';

/** The position is stored this long after it moves, so that reading rarely writes. */
const SAVE_DELAY_MS = 1000;

export class ReadPosition {
  #cursor: number;
  #saveTimer?: NodeJS.Timeout;

  constructor(private readonly store: Pick<TerminalStore, 'state' | 'commit' | 'runInBackground'>) {
    this.#cursor = store.state.readTo;
  }

  get cursor(): number {
    return this.#cursor;
  }

  get busy(): boolean {
    return this.#saveTimer !== undefined;
  }

  /** Returns a function that undoes the move, for a page that turns out not to fit in its reply. */
  advanceTo(cursor: number): () => void {
    const { store } = this;
    const before = this.#cursor;
    this.#cursor = Math.max(before, cursor);
    if (this.#cursor !== store.state.readTo) {
      this.#saveTimer ??= setTimeout(() => {
        this.#saveTimer = undefined;
        store.runInBackground(() => store.commit({ set: { readTo: this.#cursor } }));
      }, SAVE_DELAY_MS);
    }
    return () => void (this.#cursor = before);
  }
}
