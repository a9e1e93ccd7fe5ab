// Turns a program's bells and notifications into events: each one once, and at a limited rate.
import { steadyNow } from '../../system/clock.js';
import type { ProgramNotification } from '../../vt/parser/notifications.js';
import type { TerminalStore } from '../stored-state.js';
import type { SessionOutput } from './session-output.js';

/** How many may come at once. Each kind has its own limit, so that noise can't crowd out a message. */
const BURST = { message: 20, bell: 3, bellAfterInput: 1 };

/** After a burst, one more is allowed in each such period. */
const PERIOD_MS = 10_000;

/** A bell this soon after input is a reaction to that input. */
const REACTION_MS = 1000;

type Kind = keyof typeof BURST;

export class NotificationEvents {
  /** For each kind, when its whole burst is available again. */
  readonly #refilledAt: Record<Kind, number> = { message: 0, bell: 0, bellAfterInput: 0 };
  #dropped = 0;
  #droppedTo = 0;
  #saveTimer?: NodeJS.Timeout;

  constructor(
    private readonly store: Pick<
      TerminalStore,
      'state' | 'finished' | 'emit' | 'commit' | 'runInBackground'
    >,
    private readonly output: Pick<SessionOutput, 'lastOutputAt' | 'recoveredTo'>,
  ) {}

  /** A restart scans some output again, so this may be called again with the same cursor. */
  report(notification: ProgramNotification, cursor: number): void {
    const { store, output } = this;
    const { lastWrite, notifiedTo = output.recoveredTo } = store.state;
    if (cursor <= notifiedTo) return;
    const isBell = notification.source === 'bell';
    const afterInput =
      isBell && cursor > lastWrite.cursor && output.lastOutputAt - lastWrite.at < REACTION_MS;
    const kind = afterInput ? 'bellAfterInput' : isBell ? 'bell' : 'message';
    const now = steadyNow();
    const refilledAt = Math.max(now, this.#refilledAt[kind]) + PERIOD_MS;
    if (refilledAt > now + BURST[kind] * PERIOD_MS) return this.#drop(cursor);

    const data = {
      ...notification,
      cursor,
      ...(afterInput && { afterInput }),
      ...(this.#dropped > 0 && { dropped: this.#dropped }),
    };
    store.emit([{ type: 'notification', data }], { set: { notifiedTo: cursor } });
    this.#refilledAt[kind] = refilledAt;
    this.#dropped = 0;
  }

  /** The position is stored a little later, so that a restart does not report what was dropped. */
  #drop(cursor: number): void {
    const { store } = this;
    this.#dropped++;
    this.#droppedTo = cursor;
    this.#saveTimer ??= setTimeout(() => {
      this.#saveTimer = undefined;
      if (store.finished || this.#droppedTo <= (store.state.notifiedTo ?? 0)) return;
      store.runInBackground(() => store.commit({ set: { notifiedTo: this.#droppedTo } }));
    }, PERIOD_MS);
  }
}
