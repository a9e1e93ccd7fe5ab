// Follows the inbox, and marks its items as seen. Events only trigger a new listing, so a missed or
// repeated event does no harm.
import { codeOf } from '../protocol/errors.js';
import { ADDING_EVENTS, INBOX_EVENTS, RESULT_EVENTS } from '../protocol/inbox-items.js';
import { isMarkable } from '../protocol/inbox-kinds.js';
import type { InboxItem } from '../protocol/inbox.js';
import type { Params, Result } from '../protocol/methods.js';
import type { SessionEvent } from '../protocol/session.js';
import { Notifier } from '../system/timers.js';
import type { CallOptions, MethodInvoker } from './method-invoker.js';

/** Polling covers the changes that emit no event, and keeps the inbox live without JetStream. */
const POLL_MS = 3000;

/** The least time between two listings, however many events arrive. */
const REST_MS = 100;

/** A caller that is following a session gets this long to receive its result. */
const RESULT_DELAY_MS = 500;

/** How many sessions are marked at once. */
const CONCURRENT_MARKS = 16;

export type InboxFilter = Pick<Params<'inbox.list'>, 'kinds' | 'exceptSessionId' | 'limit'>;

/** What needs the owner at one moment. */
export type Inbox = Pick<Result<'inbox.list'>, 'items' | 'total' | 'counts' | 'incomplete'>;

interface Source extends Pick<MethodInvoker, 'call'> {
  isClosed(): boolean;
}

/** Resolves after `ms`, or at once on an abort. */
function rest(ms: number, signal: AbortSignal): Promise<unknown> {
  return new Notifier().wait(ms, signal);
}

/** Runs until `signal` aborts. `undefined` means that events may have been missed. */
async function watchEvents(
  source: Source,
  onEvents: (events: SessionEvent[] | undefined) => void,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    try {
      let { position } = await source.call('session.feed', { position: 'now' }, { signal });
      onEvents(undefined);
      for (;;) {
        const params = { position, types: INBOX_EVENTS, limit: 1000, waitMs: Infinity };
        const page = await source.call('session.feed', params, { signal });
        onEvents(page.gap ? undefined : page.events);
        position = page.position;
        await rest(REST_MS, signal);
      }
    } catch {
      // An error that lasts, such as a revoked token, also fails the next listing.
      await rest(POLL_MS, signal);
    }
  }
}

export async function* followInbox(
  source: Source,
  filter: InboxFilter,
  { signal }: CallOptions,
): AsyncGenerator<Inbox, void> {
  const stopped = new AbortController();
  const stop = (): void => stopped.abort();
  const stale = new Notifier();
  let inbox: Inbox = { items: [], total: 0, counts: {} };
  let revision: string | undefined;
  let isDown = false;
  const mayChangeItems = ({ type, sessionId }: SessionEvent): boolean =>
    ADDING_EVENTS.includes(type) ||
    inbox.total > inbox.items.length ||
    inbox.items.some(({ session }) => session?.sessionId === sessionId);
  const onEvents = (events: SessionEvent[] | undefined): void => {
    const isResult = ({ type }: SessionEvent): boolean => RESULT_EVENTS.includes(type);
    if (events?.some((event) => !isResult(event) && mayChangeItems(event)) ?? true) stale.notify();
    if (events?.some(isResult))
      void rest(RESULT_DELAY_MS, stopped.signal).then(() => stale.notify());
  };
  signal?.addEventListener('abort', stop);
  void watchEvents(source, onEvents, stopped.signal);
  try {
    for (;;) {
      const listedAt = stale.count;
      const reply = await source
        .call('inbox.list', { ...filter, ifChanged: revision }, { signal })
        .catch((error: unknown) => {
          if (source.isClosed() || codeOf(error) !== 'unavailable') throw error;
        });
      if (reply && !reply.unchanged) {
        const { items, total, counts, incomplete } = reply;
        yield (inbox = { items, total, counts, incomplete });
      } else if (!reply && !isDown) {
        yield { ...inbox, incomplete: true };
      }
      [revision, isDown] = [reply?.revision, !reply];
      await rest(REST_MS, stopped.signal);
      if (stale.count === listedAt) await stale.wait(POLL_MS, stopped.signal);
    }
  } finally {
    signal?.removeEventListener('abort', stop);
    stop();
  }
}

/** Tries every session, and then throws the first error. */
export async function markSeen(
  invoker: Pick<MethodInvoker, 'call'>,
  items: readonly InboxItem[],
  options: CallOptions,
): Promise<void> {
  const bySession = new Map<string, string[]>();
  for (const { itemId, session } of items.filter(isMarkable))
    if (session)
      bySession.set(session.sessionId, [...(bySession.get(session.sessionId) ?? []), itemId]);
  const queue = bySession.entries();
  const errors: unknown[] = [];
  const work = async (): Promise<void> => {
    for (const [sessionId, itemIds] of queue)
      await invoker.call('session.markSeen', { sessionId, itemIds }, options).catch((error) => {
        if (codeOf(error) !== 'session_not_found') errors.push(error);
      });
  };
  await Promise.all(Array.from({ length: CONCURRENT_MARKS }, work));
  if (errors.length > 0) throw errors[0];
}
