// One session's events in the stream, which holds those of all sessions in the order of their arrival.
import type { SessionEvent } from '../protocol/session.js';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';
import type { JetStream } from './jetstream.js';

/** After a failed copy, an event can be stored up to so many places late. */
export const MAX_EVENTS_IN_FLIGHT = 64;

interface Whose {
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
  // The server remembers ids across a purge. A forgotten node's late event must not keep `closed` out.
  const id = `${event.sessionId}.${event.seq}${event.type === 'closed' ? 'c' : ''}.${epoch}`;
  return jetStream.publish(...eventMessage(owner, event), id);
}

export async function lastEvent(
  jetStream: JetStream,
  { owner, sessionId }: Whose,
  type = '>',
): Promise<SessionEvent | undefined> {
  return (await jetStream.last(EVENT_STREAM, subjects.event(owner, sessionId, type)))?.json();
}

/** A place in the stream from which the session's events are those after `after`. */
async function placeAfter(jetStream: JetStream, filter: string, after: number): Promise<number> {
  let [low, high] = [1, after > 0 ? ((await jetStream.last(EVENT_STREAM, filter))?.seq ?? 0) : 0];
  while (low <= high) {
    const middle = Math.floor((low + high) / 2);
    const stored = await jetStream.next(EVENT_STREAM, filter, middle);
    if (stored && stored.json<SessionEvent>().seq <= after) low = stored.seq + 1;
    else high = middle - 1;
  }
  return low;
}

/** Events after `after` with no hole between them. There may be one before the first. */
export async function readReplicatedEvents(
  jetStream: JetStream,
  { owner, sessionId }: Whose,
  { after, limit, maxBytes }: { after: number; limit: number; maxBytes: number },
): Promise<SessionEvent[]> {
  const filter = subjects.event(owner, sessionId, '>');
  const read = async (margin: number): Promise<SessionEvent[]> => {
    const found = new Map<number, SessionEvent>();
    let place = await placeAfter(jetStream, filter, after - margin);
    for (let bytes = 0, stored; found.size < margin + (bytes < maxBytes ? limit : 1);) {
      if (!(stored = await jetStream.next(EVENT_STREAM, filter, place))) break;
      place = stored.seq + 1;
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
  return (events[0]?.seq ?? 0) > after + 1 ? read(MAX_EVENTS_IN_FLIGHT) : events;
}

/** Removes what a node had sent into a stalled connection, and what arrived after `told` took its place. */
export async function eraseConflictingEvents(
  jetStream: JetStream,
  { owner, sessionId }: Whose,
  told: SessionEvent[],
): Promise<void> {
  const from = told[0]?.seq;
  if (from === undefined) return;
  const filter = subjects.event(owner, sessionId, '>');
  let place = await placeAfter(jetStream, filter, from - 1 - MAX_EVENTS_IN_FLIGHT);
  for (
    let stored;
    (stored = await jetStream.next(EVENT_STREAM, filter, place));
    place = stored.seq + 1
  ) {
    const { seq, type } = stored.json<SessionEvent>();
    if (
      seq >= from &&
      type !== 'closed' &&
      !told.some((each) => each.seq === seq && each.type === type)
    )
      await (await jetStream.manager).streams.deleteMessage(EVENT_STREAM, stored.seq, false);
  }
}
