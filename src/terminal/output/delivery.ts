// `terminal.delivery`: which one consumer a session's output is being delivered to, and how far that
// has come. It lets gateways that share nothing hand a client on from one to another.
import type { Parsed, Result } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { checkCursor } from './read-output.js';
import type { TerminalSession } from '../terminal-session.js';

/** A holder that has not let go by then is taken to be dead. */
const HANDOVER_MS = 500;

export class Delivery {
  /** The one that the holder is being asked to let go for. */
  #claimant?: string;

  constructor(private readonly session: TerminalSession) {}

  async take(
    params: Parsed<'terminal.delivery'>,
    signal: AbortSignal | undefined,
  ): Promise<Result<'terminal.delivery'>> {
    const { session } = this;
    const { action, holder, cursor, ended, waitMs } = params;
    checkCursor('cursor', cursor ?? 0, session.output.logs.stdout);
    const holds = (): boolean => session.stored.delivery.holder === holder;
    if (action === 'claim' && !holds()) await this.#claim(holder, signal);
    else if (action === 'watch')
      await this.#until(() => !holds() || this.#claimant !== undefined, waitMs, signal);
    else if (action !== 'claim' && holds()) {
      const { delivery } = session.stored;
      this.#store({
        holder: action === 'release' ? undefined : holder,
        cursor: cursor ?? delivery.cursor,
        ended: ended ?? delivery.ended,
      });
    }
    const { delivery } = session.stored;
    return {
      held: holds() && this.#claimant === undefined,
      cursor: delivery.cursor,
      ended: delivery.ended,
      session: session.facts(),
    };
  }

  async #claim(holder: string, signal: AbortSignal | undefined): Promise<void> {
    const { stored, transitioned } = this.session;
    this.#claimant = holder;
    transitioned.notify();
    try {
      await this.#until(() => stored.delivery.holder === undefined, HANDOVER_MS, signal);
      this.#store({ ...stored.delivery, holder });
    } finally {
      if (this.#claimant === holder) this.#claimant = undefined;
    }
  }

  #store(delivery: TerminalSession['stored']['delivery']): void {
    const handedOn = delivery.holder !== this.session.stored.delivery.holder;
    this.session.commit({ set: { delivery } });
    if (handedOn) this.session.transitioned.notify();
  }

  async #until(done: () => boolean, ms: number, signal: AbortSignal | undefined): Promise<void> {
    const deadline = steadyNow() + ms;
    while (!done() && (await this.session.transitioned.wait(deadline - steadyNow(), signal)));
  }
}
