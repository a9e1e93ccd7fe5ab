// Replies to a program's terminal queries, such as "where is the cursor?", in the order of asking.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import type { SessionServices } from '../../session/session-services.js';
import type { Modes } from '../../vt/parser/modes.js';
import type { Position, Query } from '../../vt/parser/queries.js';
import type { ShellTracker } from '../shell/shell-tracker.js';
import type { TerminalStore } from '../stored-state.js';
import type { SessionScreen } from './session-screen.js';

/** Enough for a program that asks for its whole palette. Queries beyond this are ignored. */
const MAX_PENDING = 512;

/** A lower limit for cursor position queries, each of which needs the emulator. */
const MAX_PENDING_POSITIONS = 32;

interface Deps {
  screen: Pick<SessionScreen, 'positionAt'>;
  shell: Pick<ShellTracker, 'onInput'>;
  keeper: Pick<KeeperLink, 'request'>;
}

export class QueryResponder {
  #queue: Promise<unknown> = Promise.resolve();
  #pending = 0;
  #pendingPositions = 0;

  constructor(
    private readonly store: Pick<TerminalStore, 'id' | 'chart'>,
    private readonly services: Pick<SessionServices, 'log'>,
    private readonly deps: Deps,
  ) {}

  /** Call this as the query is scanned, while `modes` are still the ones that it asks about. */
  respond(query: Query, cursor: number, modes: Modes): void {
    const { shell, keeper } = this.deps;
    if ('fromPosition' in query && this.#pendingPositions >= MAX_PENDING_POSITIONS) return;
    if (this.#pending >= MAX_PENDING) return;
    const { rows, cols } = this.store.chart.context;
    const reply =
      'fromFacts' in query
        ? query.fromFacts({ rows, cols, modes })
        : this.#positionReply(query.fromPosition, cursor);
    if (reply === '') return;
    this.#pending++;
    this.#queue = this.#queue.then(async () => {
      const data = Buffer.from(await reply);
      // If the program does not read the reply, it ends up on the shell's line.
      shell.onInput();
      // The keeper rejects the reply if the program has ended, or has left many replies unread.
      const sent = keeper.request({ type: 'reply', data, cursor }).catch(() => {});
      void sent.then(() => this.#pending--);
    });
  }

  async #positionReply(format: (position: Position) => string, cursor: number): Promise<string> {
    const { store } = this;
    this.#pendingPositions++;
    try {
      return format(await this.deps.screen.positionAt(cursor));
    } catch (error) {
      const fields = { err: error, sessionId: store.id };
      if (!store.chart.erased)
        this.services.log.warn(fields, 'replying to a cursor position query failed');
      return '';
    } finally {
      this.#pendingPositions--;
    }
  }
}
