// The part of an agent's events that the page holds: the newest, and earlier ones when asked for.
import type { Client, SessionEvent } from 'holdfast/browser';
import { Observable } from '../state/observable.js';
import { messageOf } from '../state/errors.js';
import { throttled, sleep } from '../state/timers.js';

const PAGE_EVENTS = 300;

/** The oldest are let go past this many, or past the second while a person reads further up. */
const FOLLOWING_EVENTS = PAGE_EVENTS;
const READING_EVENTS = 20_000;

/** While a person reads further up, no more than this many new ones are drawn below. */
const UNSEEN_EVENTS = 100;

/** A longer message goes on in another piece, so that each is quick to draw. */
const MERGED_LENGTH = 64 << 10;

/** After each drawing the page rests for this long, and for so many times what the drawing took. */
const DRAW_REST_MS = 40;
const REST_PER_WORK = 5;
const RETRY_MS = 2000;

interface Held {
  /** An item's deltas are one event. */
  events: SessionEvent[];
  /** What to ask for to get the events before these. */
  older?: string;
  /** Those before these are no longer kept. */
  gap?: boolean;
  loaded: boolean;
  error?: string;
}

type Delta = SessionEvent & { type: 'assistant_delta' | 'assistant_thought' };

function isDelta(event: SessionEvent | undefined): event is Delta {
  return event?.type === 'assistant_delta' || event?.type === 'assistant_thought';
}

export class TranscriptHistory {
  readonly held = new Observable<Held>({ events: [], loaded: false });
  #following = true;
  /** How many events have come since the end went out of sight. */
  #unseen = 0;
  #state: Held = { events: [], loaded: false };
  #publish = (): void => {};

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
  ) {}

  async follow(signal: AbortSignal): Promise<void> {
    const { client, sessionId } = this;
    const draw = async (): Promise<void> => {
      const startedAt = performance.now();
      this.held.set({ ...this.#state, events: [...this.#state.events] });
      // React has drawn it before a timer fires.
      await sleep(0, signal);
      await sleep(Math.min(REST_PER_WORK * (performance.now() - startedAt), RETRY_MS), signal);
    };
    this.#publish = throttled(draw, DRAW_REST_MS, signal);
    for (let after: number | undefined; !signal.aborted; await sleep(RETRY_MS, signal)) {
      try {
        const session = await client.session(sessionId, { signal });
        // A silent node's copies have its events, but no transcript.
        if (after === undefined && !session.facts.reachable)
          after = Math.max(0, session.facts.lastSeq - READING_EVENTS);
        if (after === undefined) {
          const page = await client.call(
            'agent.transcript',
            { sessionId, limit: PAGE_EVENTS },
            { signal },
          );
          this.#set({
            events: page.events,
            older: page.olderCursor,
            gap: page.gapThrough !== undefined,
          });
          after = page.lastEventId;
        }
        this.#set({ loaded: true, error: undefined });
        for await (const event of session.events({ after, signal })) {
          after = event.seq;
          this.#add(event);
        }
        return;
      } catch (error) {
        this.#set({ error: messageOf(error) });
      }
    }
  }

  /** To be told whether the end is in sight. */
  look(atEnd: boolean): void {
    this.#following = atEnd;
    if (!atEnd || this.#unseen === 0) return;
    this.#unseen = 0;
    this.#publish();
  }

  async loadOlder(): Promise<void> {
    const { older: before } = this.#state;
    const page = await this.client.call('agent.transcript', {
      sessionId: this.sessionId,
      before,
      limit: PAGE_EVENTS,
    });
    if (before !== this.#state.older) return;
    this.#set({
      events: [...page.events, ...this.#state.events],
      older: page.olderCursor,
      gap: page.gapThrough !== undefined,
    });
  }

  #set(part: Partial<Held>): void {
    this.#state = { ...this.#state, ...part };
    this.#publish();
  }

  #add(event: SessionEvent): void {
    const { events } = this.#state;
    const last = events.at(-1);
    if (
      isDelta(event) &&
      isDelta(last) &&
      last.data.itemId === event.data.itemId &&
      last.data.text.length < MERGED_LENGTH
    )
      events[events.length - 1] = {
        ...event,
        data: { ...last.data, text: last.data.text + event.data.text },
      };
    else if (events.push(event) && !this.#following) this.#unseen++;
    const most = this.#following ? FOLLOWING_EVENTS : READING_EVENTS;
    if (events.length <= most) return this.#unseen > UNSEEN_EVENTS ? undefined : this.#publish();
    // A merged event has the `seq` of its last part, so that is where the earlier ones end.
    const dropped = events.splice(0, events.length - most + PAGE_EVENTS / 3);
    this.#set({ older: String((dropped.at(-1)?.seq ?? 0) + 1), gap: false });
  }
}
