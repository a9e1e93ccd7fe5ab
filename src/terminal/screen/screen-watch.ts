// Looks for some patterns on a session's screen, each time that it has changed.
import type { Found } from '../output/output-watch.js';
import type { PatternFinder } from '../output/pattern-finder.js';
import type { TerminalSession } from '../terminal-session.js';

export class ScreenWatch {
  #seen?: string;

  constructor(
    private readonly session: TerminalSession,
    private readonly finders: Map<number, PatternFinder>,
  ) {}

  get stale(): boolean {
    return this.#seen !== this.#version();
  }

  async search(): Promise<Found | undefined> {
    this.#seen = this.#version();
    const screen = await this.session.screen.read({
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
    const { output, chart: actor } = this.session;
    return `${output.logs.stdout.end} ${actor.context.rows} ${actor.context.cols}`;
  }
}
