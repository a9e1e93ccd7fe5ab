// Emits `input` events, which say who typed how many bytes: at most one a second for each caller.
// It never sees the input itself, which may be a password.
import type { Caller } from '../../protocol/caller.js';
import type { TerminalStore } from '../stored-state.js';

const PERIOD_MS = 1000;

interface Tally {
  caller: Caller;
  bytes: number;
  timer: NodeJS.Timeout;
}

export class InputEvents {
  /** The callers that have had an event within the period, with the bytes that they have typed since. */
  readonly #recent = new Map<string, Tally>();

  constructor(
    private readonly store: Pick<TerminalStore, 'finished' | 'emit' | 'runInBackground'>,
  ) {}

  record(caller: Caller, bytes: number): void {
    const key = `${caller.kind} ${caller.id}`;
    const tally = this.#recent.get(key);
    if (tally) return void (tally.bytes += bytes);
    if (bytes === 0) return;
    const timer = setTimeout(() => this.#endPeriod(key), PERIOD_MS);
    this.#recent.set(key, { caller, bytes: 0, timer });
    this.#emit(caller, bytes);
  }

  /** Emits the remaining counts. Call this before the event that ends the session. */
  flush(): void {
    for (const { caller, bytes, timer } of this.#recent.values()) {
      clearTimeout(timer);
      if (bytes > 0) this.#emit(caller, bytes);
    }
    this.#recent.clear();
  }

  #endPeriod(key: string): void {
    const tally = this.#recent.get(key);
    this.#recent.delete(key);
    if (tally) this.record(tally.caller, tally.bytes);
  }

  #emit(caller: Caller, bytes: number): void {
    const { store } = this;
    if (!store.finished)
      store.runInBackground(() => store.emit([{ type: 'input', data: { caller, bytes } }]));
  }
}
