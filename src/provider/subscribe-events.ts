// An agent's events for a front end: those of the agent alone, with word of each connection and heartbeat.
import type { Client } from '../client/client.js';
import { placeBeforeLoss } from '../client/node-loss.js';
import { AGENT_EVENT_TYPES } from '../protocol/agent-event-types.js';
import { codeOf } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import type { SessionEvent } from '../protocol/session.js';
import { Pulse } from '../system/timers.js';

const HEARTBEAT_MS = 10_000;
const RETRY_MS = 500;

/** With none at all, a silent node's copy would give a gap for events that the node still has. */
const FIRST_WAIT_MS = 1;

type AgentEventType = (typeof AGENT_EVENT_TYPES)[number];

export type ProviderEvent = {
  /** The sequence number. */
  id: number;
  at: number;
  sessionId: string;
  /** Empty for an event between turns. */
  turnId: string;
} & (Kinds[AgentEventType] | { type: 'stream_gap'; data?: undefined });

type Kinds = {
  [Type in AgentEventType]: Pick<Extract<SessionEvent, { type: Type }>, 'type' | 'data'>;
};

export interface Subscribing {
  lastEventId?: number;
  onEstablished?: () => void;
  onAlive?: () => void;
  signal?: AbortSignal;
}

export function providerEvents(events: SessionEvent[]): ProviderEvent[] {
  return events.flatMap(({ seq: id, at, sessionId, turnId = '', data, ...event }) => {
    const type = AGENT_EVENT_TYPES.find((each) => each === event.type);
    // Taken apart, an event's type and data no longer tell the compiler that they belong together.
    return type ? ({ id, at, type, sessionId, turnId, data } as ProviderEvent) : [];
  });
}

/** It outlasts any outage, and ends when the session has closed or the signal is aborted. */
export async function* subscribeEvents(
  client: Client,
  sessionId: string,
  { lastEventId: after = 0, onEstablished, onAlive, signal }: Subscribing,
): AsyncGenerator<ProviderEvent, void> {
  let [connected, waitMs] = [false, FIRST_WAIT_MS];
  let gone: boolean | undefined;
  const read = (from: number, ms?: number): Promise<Result<'session.events'>> =>
    client.call('session.events', { sessionId, after: from, waitMs: ms }, { signal });
  const next = async (): Promise<Result<'session.events'>> => {
    let page = await read(after, waitMs);
    const goneNow = page.session.lostReason === 'node_gone';
    if (goneNow && gone === false)
      page = await read((after = await placeBeforeLoss(after, page, read)));
    gone = goneNow;
    return page;
  };
  while (!signal?.aborted) {
    const page = await next().catch((error: unknown) => {
      if (!signal?.aborted && (codeOf(error) !== 'unavailable' || client.closed)) throw error;
    });
    if (!page) {
      [connected, waitMs] = [false, FIRST_WAIT_MS];
      await new Pulse().next(RETRY_MS, signal);
      continue;
    }
    if (!connected) onEstablished?.();
    onAlive?.();
    const { events, gapThrough, session, lastSeq } = page;
    if (gapThrough !== undefined)
      yield { id: gapThrough, at: Date.now(), type: 'stream_gap', sessionId, turnId: '' };
    yield* providerEvents(events);
    after = events.at(-1)?.seq ?? gapThrough ?? after;
    if (session.lifecycle === 'closed' && after >= lastSeq) return;
    [connected, waitMs] = [true, HEARTBEAT_MS];
  }
}
