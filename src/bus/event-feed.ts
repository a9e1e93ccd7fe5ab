// Reads all of one owner's events from the stream, from a position.
import { HoldfastError } from '../protocol/errors.js';
import type { SessionEvent } from '../protocol/session.js';
import { EVENT_STREAM, subjects } from '../protocol/subjects.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';
import type { JetStream } from './jetstream.js';

/** Events that a filter drops cost time too, so a page ends after looking at this many. */
const MAX_EXAMINED = 2000;

/** A subscriber hears of an event a moment before the stream has it. */
const STORE_LAG_MS = [2, 20, 200];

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
  gap: boolean;
  /** The stream goes on past `position`. */
  more: boolean;
}

/** A position is the stream's creation time, which tells of a wipe, and the last sequence read. */
function parsePosition(position: string): { created: number; seq: number } {
  const [, created, seq] = /^(\d{1,15})-(\d{1,15})$/.exec(position) ?? [];
  if (created) return { created: Number(created), seq: Number(seq) };
  throw new HoldfastError(
    'invalid_request',
    '"position" must be "now", or come from an earlier session.feed.',
  );
}

type Stored = Awaited<ReturnType<JetStream['next']>>;

/** Gives the function that finds the first event after a sequence, in any of these subjects, up to `last`. */
function merging(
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
  const given = position === undefined || position === 'now' ? undefined : parsePosition(position);
  const { created, first, last } = await jetStream.streamState(EVENT_STREAM);
  const from = position === 'now' ? { created, seq: last } : given;
  const sameStream = from?.created === created && from.seq <= last;
  const gap = from !== undefined && (!sameStream || from.seq + 1 < first);
  const entries: FeedPage['entries'] = [];
  let seq = sameStream ? from.seq : 0;
  // To ask for each type is quicker than to pass over many events, such as an agent's deltas.
  const endings =
    types && last - seq > 2 * types.length ? types.filter((type) => /^\w+$/.test(type)) : ['>'];
  const next = merging(
    jetStream,
    endings.map((each) => subjects.event(owner, '*', each)),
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
  let lags: number[] = [];
  const subscription = jetStream.connection.subscribe(subjects.event(owner, '*', '>'), {
    callback: (error, message) => {
      if (!error && query.types?.includes(message.subject.split('.').at(-1) ?? '') === false)
        return;
      lags = [...STORE_LAG_MS];
      published.notify();
    },
  });
  try {
    for (let { position } = query; ;) {
      const page = await readPage(jetStream, owner, { ...query, position });
      const left = deadline - steadyNow();
      if (page.entries.length > 0 || page.gap || page.more || left <= 0 || query.signal?.aborted)
        return page;
      position = page.position;
      await published.wait(Math.min(left, lags.shift() ?? left), query.signal);
    }
  } finally {
    subscription.unsubscribe();
  }
}
