// Searches a session's screen for some patterns, each time that the screen may have changed.
import type { Found } from '../output/output-watch.js';
import type { PatternFinder } from '../output/pattern-finder.js';
import type { SessionOutput } from '../output/session-output.js';
import type { TerminalStore } from '../stored-state.js';
import type { SessionScreen } from './session-screen.js';

interface Deps {
  readonly store: Pick<TerminalStore, 'chart'>;
  readonly output: Pick<SessionOutput, 'logs'>;
  readonly screen: Pick<SessionScreen, 'read'>;
}

export class ScreenWatch {
  #searchedVersion?: string;

  constructor(
    private readonly deps: Deps,
    private readonly finders: Map<number, PatternFinder>,
  ) {}

  /** The screen may have changed since the last search. */
  get stale(): boolean {
    return this.#searchedVersion !== this.#version();
  }

  async search(): Promise<Found | undefined> {
    this.#searchedVersion = this.#version();
    const screen = await this.deps.screen.read({
      format: 'text',
      scrollback: 0,
      maxBytes: Infinity,
    });
    const text = Buffer.from(screen.text ?? '');
    for (const [index, finder] of this.finders) {
      const found = await finder.find(text, 0);
      if (found)
        return {
          index,
          match: text.toString('utf8', found.start, found.end),
          cursor: screen.offset,
        };
    }
    return undefined;
  }

  #version(): string {
    const { output, store } = this.deps;
    const { rows, cols } = store.chart.context;
    return `${output.logs.stdout.end} ${rows} ${cols}`;
  }
}
