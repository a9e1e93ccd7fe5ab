// A session's lease. This runs machines/lease.ts, stores the result, and expires the lease on time.
import { ChartDriver, type StateOf } from '../../../machines/driver.js';
import { leaseMachine, type LeaseInput } from '../../../machines/lease.js';
import type { Caller } from '../../protocol/caller.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Lease } from '../../protocol/session.js';
import { steadyNow, toDate } from '../../system/clock.js';
import { atTime } from '../../system/timers.js';
import type { TerminalEntry, TerminalStore } from '../stored-state.js';

const driver = new ChartDriver(leaseMachine);

const FREE = driver.initial(undefined);

/** The chart's state is named after the holder's kind, so only the lease itself is stored. */
function chartStateOf(lease: Lease | null): StateOf<typeof leaseMachine> {
  return lease ? { value: lease.caller.kind, context: { lease } } : FREE;
}

/** A lease is stored with a steady-clock time, and shown with a date. */
export function leaseFacts(lease: Lease | null): Lease | null {
  return lease && { ...lease, expiresAt: toDate(lease.expiresAt) };
}

function conflict(lease: Lease): HoldfastError {
  const { caller, expiresAt } = lease;
  const seconds = Math.ceil((expiresAt - steadyNow()) / 1000);
  return new HoldfastError(
    'lease_conflict',
    `The ${caller.kind} ${quote(caller.id)} holds the lease for another ${seconds} s, unless it is renewed. ` +
      'Try again once it has ended.',
    { lease },
  );
}

export class SessionLease {
  #cancelTimer?: () => void;

  constructor(private readonly store: TerminalStore) {}

  get current(): Lease | null {
    const { lease } = this.store.state;
    return lease && lease.expiresAt > steadyNow() && !this.store.finished ? lease : null;
  }

  /** Whether the caller may write, exec and resize. */
  allows(caller: Caller | undefined): boolean {
    const { current } = this;
    if (!current) return true;
    const use = { type: 'use', caller: this.store.callerOrOwner(caller) } as const;
    return driver.can(chartStateOf(current), use);
  }

  require(caller: Caller | undefined): void {
    const { current } = this;
    if (current && !this.allows(caller)) throw conflict(current);
  }

  /**
   * Stores the new lease atomically with `entry`. Throws `lease_conflict` if the chart rejects the
   * input.
   */
  send(input: LeaseInput, entry: TerminalEntry = {}): void {
    const { store } = this;
    const before = store.state.lease;
    // `current` already hides a lease whose time has passed.
    const held = input.type === 'expired' ? before : this.current;
    const accepted = driver.send(chartStateOf(held), input, ({ context: { lease } }) => {
      const sameHolder =
        lease?.caller.kind === before?.caller.kind && lease?.caller.id === before?.caller.id;
      const cause = input.type === 'expired' && ({ expired: true } as const);
      const event = {
        type: 'lease_changed',
        data: { lease: leaseFacts(lease), ...cause },
      } as const;
      store.emit(sameHolder ? [] : [event], { ...entry, set: { lease } });
    });
    if (held && !accepted) throw conflict(held);
    this.reconcile();
  }

  /** Sets the expiry timer from the stored lease. */
  reconcile(): void {
    const { store } = this;
    this.#cancelTimer?.();
    if (!store.state.lease || store.finished) return;
    this.#cancelTimer = atTime(store.state.lease.expiresAt, () =>
      store.runInBackground(
        () => this.send({ type: 'expired' }),
        () => this.reconcile(),
      ),
    );
  }
}
