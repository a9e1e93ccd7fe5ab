// Writes and reads one session's events in JetStream. A single stream holds all sessions' events,
// in order of arrival.
import type { SessionEvent } from '../protocol/session.js';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';
import type { JetStream } from './jetstream.js';

/**
 * After a failed write is retried, an event can be stored up to this many positions out of order.
 */
export const MAX_EVENTS_IN_FLIGHT = 64;

interface SessionRef {
  owner: string;
  sessionId: string;
}

export function eventMessage(owner: string, event: SessionEvent): [subject: string, Uint8Array] {
  return [subjects.event(owner, event.sessionId, event.type), Buffer.from(JSON.stringify(event))];
}

export function storeEvent(
  jetStream: JetStream,
  owner: string,
  event: SessionEvent,
  epoch: string,
): Promise<void> {
  // The server deduplicates by id, even across a purge, so the id includes the epoch. `closed` has
  // its own id, so that a forgotten node's late event with the same `seq` cannot suppress it.
  const id = `${event.sessionId}.${event.seq}${event.type === 'closed' ? 'c' : ''}.${epoch}`;
  return jetStream.publish(...eventMessage(owner, event), id);
}

export async function lastEvent(
  jetStream: JetStream,
  { owner, sessionId }: SessionRef,
  type = '>',
): Promise<SessionEvent | undefined> {
  return (await jetStream.last(EVENT_STREAM, subjects.event(owner, sessionId, type)))?.json();
}

/** Binary search for the stream sequence at which the session's events after `after` begin. */
async function streamSeqAfter(
  jetStream: JetStream,
  filter: string,
  after: number,
): Promise<number> {
  let [low, high] = [1, after > 0 ? ((await jetStream.last(EVENT_STREAM, filter))?.seq ?? 0) : 0];
  while (low <= high) {
    const middle = Math.floor((low + high) / 2);
    const stored = await jetStream.next(EVENT_STREAM, filter, middle);
    if (stored && stored.json<SessionEvent>().seq <= after) low = stored.seq + 1;
    else high = middle - 1;
  }
  return low;
}

/**
 * Returns consecutive events after `after`. There may be a gap between `after` and the first of
 * them.
 */
export async function readReplicatedEvents(
  jetStream: JetStream,
  { owner, sessionId }: SessionRef,
  { after, limit, maxBytes }: { after: number; limit: number; maxBytes: number },
): Promise<SessionEvent[]> {
  const filter = subjects.event(owner, sessionId, '>');
  const read = async (margin: number): Promise<SessionEvent[]> => {
    const found = new Map<number, SessionEvent>();
    let streamSeq = await streamSeqAfter(jetStream, filter, after - margin);
    for (let bytes = 0, stored; found.size < margin + (bytes < maxBytes ? limit : 1);) {
      if (!(stored = await jetStream.next(EVENT_STREAM, filter, streamSeq))) break;
      streamSeq = stored.seq + 1;
      const event = stored.json<SessionEvent>();
      if (event.seq <= after) continue;
      found.set(event.seq, event);
      bytes += stored.data.length;
    }
    const events = [...found.values()].sort((a, b) => a.seq - b.seq);
    const first = events[0]?.seq ?? 0;
    return events.filter(({ seq }, index) => seq === first + index).slice(0, limit);
  };
  const events = await read(0);
  // The missing events may have been stored out of order, so read again with a margin.
  return (events[0]?.seq ?? 0) > after + 1 ? read(MAX_EVENTS_IN_FLIGHT) : events;
}

/**
 * Removes a forgotten node's own events that conflict with the events that the cluster published
 * for the session. A stalled connection can deliver such events after the node was forgotten.
 */
export async function eraseConflictingEvents(
  jetStream: JetStream,
  { owner, sessionId }: SessionRef,
  clusterEvents: SessionEvent[],
): Promise<void> {
  const from = clusterEvents[0]?.seq;
  if (from === undefined) return;
  const filter = subjects.event(owner, sessionId, '>');
  let streamSeq = await streamSeqAfter(jetStream, filter, from - 1 - MAX_EVENTS_IN_FLIGHT);
  for (
    let stored;
    (stored = await jetStream.next(EVENT_STREAM, filter, streamSeq));
    streamSeq = stored.seq + 1
  ) {
    const { seq, type } = stored.json<SessionEvent>();
    if (
      seq >= from &&
      type !== 'closed' &&
      !clusterEvents.some((each) => each.seq === seq && each.type === type)
    )
      await (await jetStream.manager).streams.deleteMessage(EVENT_STREAM, stored.seq, false);
  }
}
