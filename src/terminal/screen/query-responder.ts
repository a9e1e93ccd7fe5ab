// Answers a program's terminal queries, in the order in which it asked them.
import type { Modes } from '../../vt/parser/modes.js';
import type { Query } from '../../vt/parser/queries.js';
import type { TerminalSession } from '../terminal-session.js';

/** Enough for a program that asks for its whole palette. More at once go unanswered. */
const MAX_UNANSWERED = 512;

/** Each of these needs the screen. */
const MAX_POSITIONS = 32;

export class QueryResponder {
  #last: Promise<unknown> = Promise.resolve();
  #unanswered = 0;
  #positions = 0;

  constructor(private readonly session: TerminalSession) {}

  /** To be called as the query is scanned, while `modes` are those that it asks about. */
  take(query: Query, cursor: number, modes: Modes): void {
    const { session } = this;
    const crowded = 'fromPosition' in query && this.#positions >= MAX_POSITIONS;
    if (crowded || this.#unanswered >= MAX_UNANSWERED) return;
    const { rows, cols } = session.chart.context;
    const answer =
      'fromFacts' in query
        ? query.fromFacts({ rows, cols, modes })
        : this.#locate(query.fromPosition, cursor);
    if (answer === '') return;
    this.#unanswered++;
    this.#last = this.#last.then(async () => {
      const data = Buffer.from(await answer);
      // The program may not read it, and then it lies on the shell's line.
      session.shell.doubt();
      // The keeper refuses if the program has ended, or has left many answers unread.
      const sent = session.link.request({ type: 'reply', data, cursor }).catch(() => {});
      void sent.then(() => this.#unanswered--);
    });
  }

  async #locate(
    answerFor: Extract<Query, { fromPosition: unknown }>['fromPosition'],
    cursor: number,
  ): Promise<string> {
    const { screen, host, chart: actor, id: sessionId } = this.session;
    this.#positions++;
    try {
      return answerFor(await screen.positionAt(cursor));
    } catch (error) {
      if (!actor.erased)
        host.log.warn(
          { err: error, sessionId },
          "a query for the cursor's position went unanswered",
        );
      return '';
    } finally {
      this.#positions--;
    }
  }
}
