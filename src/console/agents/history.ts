// The window of an agent's events that the page holds: the newest, plus earlier pages on request.
import type { Client, SessionEvent } from 'holdfast/browser';
import { Observable } from '../state/observable.js';
import { messageOf } from '../state/errors.js';
import { throttled, sleep } from '../state/timers.js';

const PAGE_EVENTS = 300;

/** The most events held while following the end, and while the person has scrolled up. */
const FOLLOWING_EVENTS = PAGE_EVENTS;
const READING_EVENTS = 20_000;

/** While the person has scrolled up, at most this many new events are rendered below. */
const UNSEEN_EVENTS = 100;

/** How many pages are loaded, at most, to return to the place where a person was reading. */
const RESTORED_PAGES = 20;

/** Deltas are merged up to this length, so that each merged event stays quick to render. */
const MERGED_LENGTH = 64 << 10;

/** After each render the page pauses for this long, plus this multiple of the render's duration. */
const RENDER_PAUSE_MS = 40;
const PAUSE_FACTOR = 5;
const RETRY_MS = 2000;

interface EventWindow {
  /** Consecutive deltas of one item are merged into one event. */
  events: SessionEvent[];
  /** The cursor for the events before these. */
  older?: string;
  /** Earlier events have been evicted. */
  gap?: boolean;
  loaded: boolean;
  error?: string;
}

type Delta = SessionEvent & { type: 'assistant_delta' | 'assistant_thought' };

function isDelta(event: SessionEvent | undefined): event is Delta {
  return event?.type === 'assistant_delta' || event?.type === 'assistant_thought';
}

export class TranscriptHistory {
  readonly view = new Observable<EventWindow>({ events: [], loaded: false });
  #following: boolean;
  /** How many events have arrived since the end was last in view. */
  #unseen = 0;
  /** How many of the newest events are left out until the person scrolls down to them. */
  #withheld = 0;
  /** A page of withheld events has been released, and is not rendered yet. */
  #releasing = false;
  #state: EventWindow = { events: [], loaded: false };
  #publish = (): void => {};

  /** `readingAt` is the event at which the person was reading, if they had scrolled up. */
  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    private readonly readingAt?: number,
  ) {
    this.#following = readingAt === undefined;
  }

  async follow(signal: AbortSignal): Promise<void> {
    const { client, sessionId } = this;
    const render = async (): Promise<void> => {
      const startedAt = performance.now();
      const { events } = this.#state;
      this.#releasing = false;
      this.view.set({ ...this.#state, events: events.slice(0, events.length - this.#withheld) });
      // React renders before a timer fires, so the elapsed time includes the render.
      await sleep(0, signal);
      await sleep(Math.min(PAUSE_FACTOR * (performance.now() - startedAt), RETRY_MS), signal);
    };
    this.#publish = throttled(render, RENDER_PAUSE_MS, signal);
    for (let after: number | undefined; !signal.aborted; await sleep(RETRY_MS, signal)) {
      try {
        const session = await client.session(sessionId, { signal });
        // An unreachable node's replica serves events, but not `agent.transcript`.
        if (after === undefined && !session.facts.reachable)
          after = Math.max(0, session.facts.lastSeq - READING_EVENTS);
        after ??= await this.#loadNewest(signal);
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

  setFollowing(following: boolean): void {
    this.#following = following;
    if (!following) return;
    this.#unseen = 0;
    if (this.#withheld === 0) return;
    this.#withheld = 0;
    this.#trim(FOLLOWING_EVENTS);
    this.#publish();
  }

  /** Renders the next page of withheld events. Returns whether any are on their way. */
  renderMore(): boolean {
    this.#unseen = 0;
    if (this.#withheld > 0 && !this.#releasing) {
      this.#withheld = Math.max(0, this.#withheld - PAGE_EVENTS);
      this.#releasing = true;
      this.#publish();
    }
    return this.#releasing;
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

  /** Loads back to `readingAt`, and renders nothing until then. Returns the last event's `seq`. */
  async #loadNewest(signal: AbortSignal): Promise<number> {
    const { client, sessionId, readingAt = Infinity } = this;
    const params = { sessionId, limit: PAGE_EVENTS };
    let page = await client.call('agent.transcript', params, { signal });
    const newest = page;
    const pages = [page.events];
    while (
      page.olderCursor &&
      (page.events[0]?.seq ?? 0) > readingAt &&
      pages.length < RESTORED_PAGES
    ) {
      page = await client.call(
        'agent.transcript',
        { ...params, before: page.olderCursor },
        { signal },
      );
      pages.unshift(page.events);
    }
    if ((page.events[0]?.seq ?? 0) > readingAt || this.#following) {
      // The place is out of reach, or no longer wanted.
      page = newest;
      pages.splice(0, pages.length - 1);
    }
    this.#withheld = pages.slice(2).flat().length;
    this.#set({
      loaded: true,
      events: pages.flat(),
      older: page.olderCursor,
      gap: page.gapThrough !== undefined,
    });
    return newest.lastEventId;
  }

  #set(part: Partial<EventWindow>): void {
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
    else {
      events.push(event);
      if (!this.#following && (this.#withheld > 0 || ++this.#unseen > UNSEEN_EVENTS))
        this.#withheld++;
    }
    this.#trim(this.#following ? FOLLOWING_EVENTS : READING_EVENTS);
    if (this.#withheld === 0) this.#publish();
  }

  /** Drops the oldest events if there are more than `limit`, and leaves room for new ones. */
  #trim(limit: number): void {
    const { events } = this.#state;
    if (events.length <= limit) return;
    // A merged event has the `seq` of its last delta, so the dropped events end exactly there.
    const dropped = events.splice(0, events.length - limit + PAGE_EVENTS / 3);
    this.#withheld = Math.max(0, Math.min(this.#withheld, events.length - PAGE_EVENTS));
    this.#set({ older: String((dropped.at(-1)?.seq ?? 0) + 1), gap: false });
  }
}
