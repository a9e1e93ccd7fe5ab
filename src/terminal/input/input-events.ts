// Tells who typed and how much, at most once a second for each caller. It never sees what.
import type { Caller } from '../../protocol/caller.js';
import type { TerminalSession } from '../terminal-session.js';

const PERIOD_MS = 1000;

interface Tally {
  caller: Caller;
  bytes: number;
  timer: NodeJS.Timeout;
}

export class InputEvents {
  /** The callers that have had an event within the period, with what they have typed since. */
  readonly #recent = new Map<string, Tally>();

  constructor(private readonly session: TerminalSession) {}

  note(caller: Caller, bytes: number): void {
    const key = `${caller.kind} ${caller.id}`;
    const tally = this.#recent.get(key);
    if (tally) return void (tally.bytes += bytes);
    if (bytes === 0) return;
    const timer = setTimeout(() => this.#endPeriod(key), PERIOD_MS);
    this.#recent.set(key, { caller, bytes: 0, timer });
    this.#tell(caller, bytes);
  }

  /** Before the session's end is announced. */
  flush(): void {
    for (const { caller, bytes, timer } of this.#recent.values()) {
      clearTimeout(timer);
      if (bytes > 0) this.#tell(caller, bytes);
    }
    this.#recent.clear();
  }

  #endPeriod(key: string): void {
    const tally = this.#recent.get(key);
    this.#recent.delete(key);
    if (tally) this.note(tally.caller, tally.bytes);
  }

  #tell(caller: Caller, bytes: number): void {
    const { session } = this;
    if (!session.finished)
      session.runInBackground(() => session.emit([{ type: 'input', data: { caller, bytes } }]));
  }
}
