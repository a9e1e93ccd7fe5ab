// Keeps a terminal's lease for a person. A lease that ran out, as in an outage or while a laptop
// slept, is taken again unless someone else has had it since.
import {
  HoldfastError,
  type Client,
  type SessionEvent,
  type TerminalFacts,
} from 'holdfast/browser';
import { every, throttled } from '../state/timers.js';

/** Short, so that a closed page loses the lease within half a minute. */
export const LEASE_MS = 30_000;
const RENEW_MS = 10_000;

type Lease = TerminalFacts['lease'];

export function isOwnLease({ login }: Client, lease: Lease): boolean {
  return (
    lease !== null &&
    lease.caller.id === login?.caller.id &&
    lease.caller.kind === login.caller.kind
  );
}

export function holderOf({ caller }: NonNullable<Lease>): string {
  return `The ${caller.kind === 'human' ? 'person' : 'agent'} ${caller.id}`;
}

/** Says how someone ended this login's lease, if they did. */
function lossIn(client: Client, events: SessionEvent[]): string | undefined {
  const changes = events.flatMap((event) => (event.type === 'lease_changed' ? [event.data] : []));
  const taken = changes.findLast(({ lease }) => lease && !isOwnLease(client, lease))?.lease;
  if (taken) return `${holderOf(taken)} took control.`;
  const isEnded = changes.some(({ lease, expired }) => !lease && !expired);
  return isEnded ? 'Your control was ended from elsewhere.' : undefined;
}

interface Options {
  client: Client;
  sessionId: string;
  /** The session's `lastSeq` when the lease was taken. */
  takenAt: number;
  onRenewed(facts: TerminalFacts): void;
  onLost(reason: string): void;
}

/** Renews until `signal` aborts. Returns a function that checks the lease at once. */
export function keepLease(
  { client, sessionId, takenAt, onRenewed, onLost }: Options,
  signal: AbortSignal,
): () => void {
  let after = takenAt;
  const renew = async (): Promise<void> => {
    for (let isBehind = true; isBehind;) {
      const { events, lastSeq } = await client.call(
        'session.events',
        { sessionId, after },
        { signal },
      );
      const loss = lossIn(client, events);
      if (loss) return onLost(loss);
      after = events.at(-1)?.seq ?? after;
      isBehind = events.length > 0 && after < lastSeq;
    }
    // A renewal must not wait out an outage unchecked, since the lease may be revoked meanwhile.
    const inTime = AbortSignal.any([signal, AbortSignal.timeout(RENEW_MS)]);
    const params = { sessionId, action: 'acquire', ttlMs: LEASE_MS, ifFree: true } as const;
    onRenewed((await client.call('terminal.lease', params, { signal: inTime })).session);
  };
  const attempt = (): Promise<void> =>
    renew().catch((error: unknown) => {
      // After any other failure, the next renewal tries again.
      if (!(error instanceof HoldfastError) || error.code !== 'lease_conflict' || signal.aborted)
        return;
      // A `lease_conflict` always names the lease.
      onLost(`${holderOf(error.details?.lease as NonNullable<Lease>)} took control.`);
    });
  const check = throttled(attempt, 0, signal);
  every(RENEW_MS, check, signal);
  return check;
}
