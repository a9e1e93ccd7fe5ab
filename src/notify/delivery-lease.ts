// Decides which node delivers an entry, and stores that node's position. The lease lasts as long as
// its holder's run, so it needs no renewal. Each write is a compare-and-set, which fences off a node
// that has been replaced.
import type { DeliveryState, NotificationStore } from '../bus/notification-store.js';
import { steadyNow } from '../system/clock.js';

/** The bucket's records expire, so an idle entry's state is written again this often. */
const REWRITE_MS = 3_600_000;

export type Holder = DeliveryState['holder'];
type Store = Pick<NotificationStore, 'getState' | 'putState'>;

/** Another node has taken the entry over, or JetStream was wiped. */
export class LeaseLost extends Error {}

interface Candidate {
  self: Holder;
  isRunning(holder: Holder): boolean;
  /** For an entry that has no state yet. */
  since: number;
}

export class DeliveryLease {
  #writtenAt = steadyNow();

  private constructor(
    private readonly store: Store,
    private readonly entryId: string,
    public state: DeliveryState,
    private revision: number,
  ) {}

  /** Returns `undefined` if another node holds the lease. */
  static async acquire(
    store: Store,
    entryId: string,
    { self, isRunning, since }: Candidate,
  ): Promise<DeliveryLease | undefined> {
    const { value, revision } = await store.getState(entryId);
    if (value && value.holder.node !== self.node && isRunning(value.holder)) return undefined;
    const state = { since, positions: { new: 0, retry: 0 }, ...value, holder: self };
    const written = await store.putState(entryId, state, revision);
    return written ? new DeliveryLease(store, entryId, state, written) : undefined;
  }

  async save(changes: Partial<DeliveryState>): Promise<void> {
    this.state = { ...this.state, ...changes };
    const written = await this.store.putState(this.entryId, this.state, this.revision);
    if (!written) throw new LeaseLost();
    [this.revision, this.#writtenAt] = [written, steadyNow()];
  }

  async requireHeld(): Promise<void> {
    if (steadyNow() - this.#writtenAt >= REWRITE_MS) return this.save({});
    const { revision } = await this.store.getState(this.entryId);
    if (revision !== this.revision) throw new LeaseLost();
  }
}
