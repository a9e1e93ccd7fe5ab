// Streams one agent's events to the front end, with callbacks for each connection and heartbeat.
import type { Client } from '../client/client.js';
import { seqBeforeLoss } from '../client/node-loss.js';
import { codeOf } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import { Notifier } from '../system/timers.js';
import type { ProviderCalls } from './calls.js';
import { providerEvents, type ProviderEvent } from './events.js';

const HEARTBEAT_MS = 10_000;
const RETRY_MS = 500;

/**
 * Must be above zero: without a wait, an unreachable node's replica would report a gap for events
 * that the node still has.
 */
const FIRST_WAIT_MS = 1;

export interface SubscribeOptions {
  lastEventId?: number;
  onEstablished?: () => void;
  onAlive?: () => void;
  signal?: AbortSignal;
}

/** Retries through any outage. Ends when the session has closed or the signal is aborted. */
export async function* subscribeEvents(
  client: Pick<Client, 'closed'>,
  calls: ProviderCalls,
  sessionId: string,
  { lastEventId = 0, onEstablished, onAlive, signal }: SubscribeOptions,
): AsyncGenerator<ProviderEvent, void> {
  let after = Math.floor(lastEventId);
  let [connected, waitMs] = [false, FIRST_WAIT_MS];
  let wasNodeGone: boolean | undefined;
  const read = (from: number, ms?: number): Promise<Result<'session.events'>> =>
    calls.call('session.events', { sessionId, after: from, waitMs: ms }, { signal });
  const next = async (): Promise<Result<'session.events'> & { converted: ProviderEvent[] }> => {
    let page = await read(after, waitMs);
    const isNodeGone = page.session.lostReason === 'node_gone';
    // The node was forgotten since the last page, so its `lost` event may reuse a `seq` already
    // read.
    if (isNodeGone && wasNodeGone === false)
      page = await read((after = await seqBeforeLoss(after, page, read)));
    wasNodeGone = isNodeGone;
    return { ...page, converted: await providerEvents(calls, page.events, { signal }) };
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
    const { events, converted, gapThrough, session, lastSeq } = page;
    if (gapThrough !== undefined)
      yield { id: gapThrough, at: Date.now(), type: 'stream_gap', sessionId, turnId: '' };
    yield* converted.filter(({ id }) => id !== lastEventId || Number.isInteger(id));
    after = events.at(-1)?.seq ?? gapThrough ?? after;
    if (session.lifecycle === 'closed' && after >= lastSeq) return;
    [connected, waitMs] = [true, HEARTBEAT_MS];
  }
}
