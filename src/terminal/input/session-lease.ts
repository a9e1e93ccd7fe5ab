// A session's lease: gives the chart its inputs, and stores and announces what it decides.
import { transition, type SnapshotFrom } from 'xstate';
import { leaseMachine, type LeaseInput } from '../../../machines/lease.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Caller } from '../../protocol/caller.js';
import type { Lease } from '../../protocol/session.js';
import { steadyNow, toDate } from '../../system/clock.js';
import { atTime } from '../../system/timers.js';
import type { TerminalSession } from '../terminal-session.js';
import type { TerminalEntry } from '../stored-state.js';

type Snapshot = SnapshotFrom<typeof leaseMachine>;

const FREE = leaseMachine.resolveState({ value: 'free', context: { lease: null } });

/** The chart's state is named for the holder's kind, so the lease is all that is stored. */
function snapshotOf(lease: Lease | null): Snapshot {
  return lease ? leaseMachine.resolveState({ value: lease.caller.kind, context: { lease } }) : FREE;
}

/** A lease is stored with a steady time, and shown with a date. */
export function leaseFacts(lease: Lease | null): Lease | null {
  return lease && { ...lease, expiresAt: toDate(lease.expiresAt) };
}

function conflict(lease: Lease): HoldfastError {
  const { caller, expiresAt } = lease;
  const seconds = Math.ceil((expiresAt - steadyNow()) / 1000);
  return new HoldfastError(
    'lease_conflict',
    `The ${caller.kind} ${quote(caller.id)} holds the lease, for ${seconds} s more unless it is renewed. ` +
      'Try again once it has ended.',
    { lease },
  );
}

export class SessionLease {
  #cancelTimer?: () => void;

  constructor(private readonly session: TerminalSession) {}

  get current(): Lease | null {
    const { stored, finished } = this.session;
    return stored.lease && stored.lease.expiresAt > steadyNow() && !finished ? stored.lease : null;
  }

  /** Whether the caller may write, exec and resize. */
  allows(caller: Caller | undefined): boolean {
    const { current } = this;
    return (
      !current ||
      snapshotOf(current).can({ type: 'use', caller: this.session.callerOrOwner(caller) })
    );
  }

  require(caller: Caller | undefined): void {
    const { current } = this;
    if (current && !this.allows(caller)) throw conflict(current);
  }

  send(input: LeaseInput, entry: TerminalEntry = {}): void {
    const { session } = this;
    const before = session.stored.lease;
    const held = input.type === 'expired' ? before : this.current;
    if (held && !snapshotOf(held).can(input)) throw conflict(held);
    const { lease } = transition(leaseMachine, snapshotOf(held), input)[0].context;
    // A renewal is no news.
    const same =
      lease?.caller.kind === before?.caller.kind && lease?.caller.id === before?.caller.id;
    session.emit(same ? [] : [{ type: 'lease_changed', data: { lease: leaseFacts(lease) } }], {
      ...entry,
      set: { lease },
    });
    this.reconcile();
  }

  reconcile(): void {
    const { session } = this;
    this.#cancelTimer?.();
    if (!session.stored.lease || session.finished) return;
    this.#cancelTimer = atTime(session.stored.lease.expiresAt, () =>
      session.runInBackground(
        () => this.send({ type: 'expired' }),
        () => this.reconcile(),
      ),
    );
  }
}
