// `terminal.delivery`: records which single consumer receives a session's output, and how far it has
// read. This lets gateways, which share no state, hand a client over from one to another.
import type { Parsed, Result } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import type { TerminalState, TerminalStore } from '../stored-state.js';

/** A holder that has not released the delivery by then is presumed dead. */
const HANDOVER_MS = 500;

export class Delivery {
  /** The consumer that is waiting for the holder to release the delivery. */
  #claimant?: string;

  constructor(private readonly store: Pick<TerminalStore, 'state' | 'commit' | 'transitioned'>) {}

  async handle(
    { action, holder, cursor, ended, waitMs }: Parsed<'terminal.delivery'>,
    signal: AbortSignal | undefined,
  ): Promise<Omit<Result<'terminal.delivery'>, 'session'>> {
    const { state } = this.store;
    const isHolder = (): boolean => state.delivery.holder === holder;
    if (action === 'claim') {
      if (!isHolder()) await this.#claim(holder, signal);
    } else if (action === 'watch') {
      await this.#waitUntil(() => !isHolder() || this.#claimant !== undefined, waitMs, signal);
    } else if (isHolder()) {
      this.#save({
        holder: action === 'release' ? undefined : holder,
        cursor: cursor ?? state.delivery.cursor,
        ended: ended ?? state.delivery.ended,
      });
    }
    return {
      held: isHolder() && this.#claimant === undefined,
      cursor: state.delivery.cursor,
      ended: state.delivery.ended,
    };
  }

  async #claim(holder: string, signal: AbortSignal | undefined): Promise<void> {
    const { state, transitioned } = this.store;
    this.#claimant = holder;
    // This wakes the current holder's `watch`.
    transitioned.notify();
    try {
      await this.#waitUntil(() => state.delivery.holder === undefined, HANDOVER_MS, signal);
      this.#save({ ...state.delivery, holder });
    } finally {
      if (this.#claimant === holder) this.#claimant = undefined;
    }
  }

  #save(delivery: TerminalState['delivery']): void {
    const holderChanged = delivery.holder !== this.store.state.delivery.holder;
    this.store.commit({ set: { delivery } });
    if (holderChanged) this.store.transitioned.notify();
  }

  async #waitUntil(done: () => boolean, ms: number, signal?: AbortSignal): Promise<void> {
    const deadline = steadyNow() + ms;
    // Check again after each transition, until the deadline.
    while (!done() && (await this.store.transitioned.wait(deadline - steadyNow(), signal)));
  }
}
