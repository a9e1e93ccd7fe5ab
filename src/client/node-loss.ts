// Lets followers of output and events survive a node that is unreachable or has been forgotten.
import { HoldfastError } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';

type EventPage = Result<'session.events'>;

/** Forgetting a node appends up to three events to a session: `failed`, `lost` and `closed`. */
const MAX_LOSS_EVENTS = 3;

/** Needs no backoff, because each attempt already retries for a while. */
export async function retryWhileNodeUnreachable<T>(attempt: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof HoldfastError && error.code === 'unavailable' && error.details?.node))
        throw error;
    }
  }
}

/**
 * Returns the `after` value to resume from in order to see the loss. A follower may have received
 * events that were never replicated, in which case `lost` reuses one of their `seq` numbers.
 */
export async function seqBeforeLoss(
  after: number,
  { lastSeq }: EventPage,
  read: (after: number) => Promise<EventPage>,
): Promise<number> {
  const { events } = await read(Math.max(0, lastSeq - MAX_LOSS_EVENTS));
  const first = events.find(
    (event) =>
      event.type === 'lost' || (event.type === 'failed' && event.data.code === 'agent_lost'),
  );
  return first ? Math.min(after, first.seq - 1) : after;
}
