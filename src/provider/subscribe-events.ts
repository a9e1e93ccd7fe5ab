// An agent's events for a front end: those of the agent alone, with word of each connection and heartbeat.
import type { Client } from '../client/client.js';
import { seqBeforeLoss } from '../client/node-loss.js';
import { codeOf } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import { Notifier } from '../system/timers.js';
import type { ProviderCalls } from './calls.js';
import { providerEvents, type ProviderEvent } from './events.js';

const HEARTBEAT_MS = 10_000;
const RETRY_MS = 500;

/** With none at all, a silent node's copy would give a gap for events that the node still has. */
const FIRST_WAIT_MS = 1;

export interface SubscribeOptions {
  lastEventId?: number;
  onEstablished?: () => void;
  onAlive?: () => void;
  signal?: AbortSignal;
}

/** It outlasts any outage, and ends when the session has closed or the signal is aborted. */
export async function* subscribeEvents(
  client: Client,
  calls: ProviderCalls,
  sessionId: string,
  { lastEventId = 0, onEstablished, onAlive, signal }: SubscribeOptions,
): AsyncGenerator<ProviderEvent, void> {
  let after = Math.floor(lastEventId);
  let [connected, waitMs] = [false, FIRST_WAIT_MS];
  let gone: boolean | undefined;
  const read = (from: number, ms?: number): Promise<Result<'session.events'>> =>
    calls.call('session.events', { sessionId, after: from, waitMs: ms }, { signal });
  const next = async (): Promise<Result<'session.events'> & { shown: ProviderEvent[] }> => {
    let page = await read(after, waitMs);
    const goneNow = page.session.lostReason === 'node_gone';
    if (goneNow && gone === false)
      page = await read((after = await seqBeforeLoss(after, page, read)));
    gone = goneNow;
    return { ...page, shown: await providerEvents(calls, page.events, { signal }) };
  };
  while (!signal?.aborted) {
    const page = await next().catch((error: unknown) => {
      if (!signal?.aborted && (codeOf(error) !== 'unavailable' || client.closed)) throw error;
    });
    if (!page) {
      [connected, waitMs] = [false, FIRST_WAIT_MS];
      await new Notifier().wait(RETRY_MS, signal);
      continue;
    }
    if (!connected) onEstablished?.();
    onAlive?.();
    const { events, shown, gapThrough, session, lastSeq } = page;
    if (gapThrough !== undefined)
      yield { id: gapThrough, at: Date.now(), type: 'stream_gap', sessionId, turnId: '' };
    yield* shown.filter(({ id }) => id !== lastEventId || Number.isInteger(id));
    after = events.at(-1)?.seq ?? gapThrough ?? after;
    if (session.lifecycle === 'closed' && after >= lastSeq) return;
    [connected, waitMs] = [true, HEARTBEAT_MS];
  }
}
