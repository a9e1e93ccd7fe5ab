// Reads the events of all of one owner's sessions from JetStream, starting at a position.
import { HoldfastError } from '../protocol/errors.js';
import type { SessionEvent } from '../protocol/session.js';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';
import type { JetStream } from './jetstream.js';

/** Events that a filter drops cost time too, so a page ends after examining this many. */
const MAX_EXAMINED = 2000;

/**
 * A subscriber receives an event just before the stream stores it, so the read is retried after
 * these delays.
 */
const STORE_RETRY_MS = [2, 20, 200];

interface FeedQuery {
  position?: string;
  types?: string[];
  limit: number;
  waitMs: number;
  accept(event: SessionEvent): Promise<boolean>;
  signal: AbortSignal | undefined;
}

interface FeedPage {
  /** Each with the position just after it. */
  entries: { event: SessionEvent; position: string }[];
  position: string;
  /** Events after the requested position have been dropped or wiped. */
  gap: boolean;
  /** The stream has more events after `position`. */
  more: boolean;
}

/** A position is the stream's creation time, which reveals a wipe, and the last sequence read. */
function parsePosition(position: string): { created: number; seq: number } {
  const [, created, seq] = /^(\d{1,15})-(\d{1,15})$/.exec(position) ?? [];
  if (created) return { created: Number(created), seq: Number(seq) };
  throw new HoldfastError(
    'invalid_request',
    '"position" must be "now", or come from an earlier session.feed.',
  );
}

type Stored = Awaited<ReturnType<JetStream['next']>>;

/**
 * Merges several subjects. The returned function finds their first message after a sequence, up to
 * `last`.
 */
function mergeSubjects(
  jetStream: JetStream,
  filters: string[],
  last: number,
): (after: number) => Promise<Stored> {
  let heads: { filter: string; stored?: Stored }[] = filters.map((filter) => ({ filter }));
  return async (after) => {
    const found = await Promise.all(
      heads.map(async ({ filter, stored }) => ({
        filter,
        stored:
          stored && stored.seq > after
            ? stored
            : await jetStream.next(EVENT_STREAM, filter, after + 1),
      })),
    );
    heads = found.filter(({ stored }) => stored && stored.seq <= last);
    return heads.sort((a, b) => (a.stored?.seq ?? 0) - (b.stored?.seq ?? 0))[0]?.stored;
  };
}

async function readPage(jetStream: JetStream, owner: string, query: FeedQuery): Promise<FeedPage> {
  const { position, types } = query;
  const requested =
    position === undefined || position === 'now' ? undefined : parsePosition(position);
  const { created, first, last } = await jetStream.streamState(EVENT_STREAM);
  const from = position === 'now' ? { created, seq: last } : requested;
  const sameStream = from?.created === created && from.seq <= last;
  const gap = from !== undefined && (!sameStream || from.seq + 1 < first);
  const entries: FeedPage['entries'] = [];
  let seq = sameStream ? from.seq : 0;
  // Querying each type separately is faster than skipping many unwanted events, such as an agent's
  // deltas.
  const typeFilters =
    types && last - seq > 2 * types.length ? types.filter((type) => /^\w+$/.test(type)) : ['>'];
  const next = mergeSubjects(
    jetStream,
    typeFilters.map((each) => subjects.event(owner, '*', each)),
    last,
  );
  for (let examined = 0; seq < last && entries.length < query.limit; examined++) {
    if (examined >= MAX_EXAMINED || query.signal?.aborted) break;
    const stored = await next(seq);
    seq = stored?.seq ?? last;
    const event = stored?.json<SessionEvent>();
    if (event && (types?.includes(event.type) ?? true) && (await query.accept(event)))
      entries.push({ event, position: `${created}-${seq}` });
  }
  return { entries, position: `${created}-${seq}`, gap, more: seq < last };
}

export async function readFeed(
  jetStream: JetStream,
  owner: string,
  query: FeedQuery,
): Promise<FeedPage> {
  if (query.waitMs === 0) return readPage(jetStream, owner, query);
  const deadline = steadyNow() + query.waitMs;
  const published = new Notifier();
  let retryDelays: number[] = [];
  const subscription = jetStream.connection.subscribe(subjects.event(owner, '*', '>'), {
    callback: (error, message) => {
      if (!error && query.types?.includes(message.subject.split('.').at(-1) ?? '') === false)
        return;
      retryDelays = [...STORE_RETRY_MS];
      published.notify();
    },
  });
  try {
    for (let { position } = query; ;) {
      const page = await readPage(jetStream, owner, { ...query, position });
      const remainingMs = deadline - steadyNow();
      if (
        page.entries.length > 0 ||
        page.gap ||
        page.more ||
        remainingMs <= 0 ||
        query.signal?.aborted
      )
        return page;
      position = page.position;
      await published.wait(Math.min(remainingMs, retryDelays.shift() ?? remainingMs), query.signal);
    }
  } finally {
    subscription.unsubscribe();
  }
}

/** Passes on the owner's events of these types as they are published. Returns a function that stops. */
export function watchEvents(
  { connection }: JetStream,
  owner: string,
  types: readonly string[],
  onEvent: (event: SessionEvent) => void,
): () => void {
  const subscriptions = types.map((type) =>
    connection.subscribe(subjects.event(owner, '*', type), {
      callback(error, message) {
        let event: SessionEvent;
        try {
          event = message.json();
        } catch {
          // Only Holdfast should publish here, and anything else must not stop the supervisor.
          return;
        }
        if (!error && event?.data) onEvent(event);
      },
    }),
  );
  return () => subscriptions.forEach((each) => each.unsubscribe());
}
