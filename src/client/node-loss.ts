// What a follower does about a node that falls silent, or is forgotten.
import { HoldfastError } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';

type EventPage = Result<'session.events'>;

/** An agent's `failed`, `lost` and `closed`. */
const LAST_WORDS = 3;

/** Each attempt has been retried for a while already. */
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
 * A follower can have had events that were never copied, and `lost` then takes the `seq` of one of
 * them. This gives the `after` from which it hears of the loss.
 */
export async function seqBeforeLoss(
  after: number,
  { lastSeq }: EventPage,
  read: (after: number) => Promise<EventPage>,
): Promise<number> {
  const { events } = await read(Math.max(0, lastSeq - LAST_WORDS));
  const first = events.find(
    (event) =>
      event.type === 'lost' || (event.type === 'failed' && event.data.code === 'agent_lost'),
  );
  return first ? Math.min(after, first.seq - 1) : after;
}
