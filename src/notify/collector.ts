// Moves one entry's items from the inbox to its stored queue, once nobody has dealt with them in time.
// It never waits for the receiver, so an item that comes and goes during an outage is still sent.
import type { NotificationStore } from '../bus/notification-store.js';
import { entryIdOf, type NotifyEntry } from '../config/notify-entry.js';
import { ADDING_EVENTS } from '../protocol/inbox-items.js';
import { INBOX_KINDS, type InboxKind } from '../protocol/inbox-kinds.js';
import type { InboxItem } from '../protocol/inbox.js';
import type { Result } from '../protocol/methods.js';
import type { SessionEvent } from '../protocol/session.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';
import { isChosen, MAX_AGE_MS, notificationIdOf, notificationOf } from './notification.js';

/** However many events come, the inbox is listed at most this often. */
const MIN_INTERVAL_MS = 1000;

/** An item can appear without an event, such as when a node or a shard returns. */
const SWEEP_MS = 30_000;
const INCOMPLETE_SWEEP_MS = 3000;

const TYPING_EVENTS = ['input', 'accepted'];

export interface InboxSource {
  list(
    owner: string,
    kinds?: InboxKind[],
  ): Promise<Pick<Result<'inbox.list'>, 'items' | 'total' | 'counts' | 'incomplete'>>;
  /** Returns a function that stops. */
  watchEvents(owner: string, types: string[], onEvent: (event: SessionEvent) => void): () => void;
  /** Fires when a node becomes unreachable, returns or is forgotten. */
  nodesChanged: Notifier;
  /** Identifies a node's present outage, the same on every survivor. */
  outageOf(node: string): Promise<string>;
}

interface CollectorDeps {
  entry: NotifyEntry;
  since: number;
  inbox: InboxSource;
  store: Pick<NotificationStore, 'add'>;
  onQueued(): void;
}

export class Collector {
  readonly #changed = new Notifier();
  /** For each item in the last listing: when it was first listed, or that it has been stored. */
  #items = new Map<string, number | 'stored'>();
  /** When a person last typed in each session, for as long as that holds notifications back. */
  readonly #typedAt = new Map<string, number>();

  constructor(private readonly deps: CollectorDeps) {}

  /** Runs until `signal` is aborted. Throws if the inbox can't be listed, or the queue written. */
  async run(signal: AbortSignal): Promise<void> {
    const { entry, inbox } = this.deps;
    const types = [...ADDING_EVENTS, ...TYPING_EVENTS];
    const unwatch = inbox.watchEvents(entry.owner, types, (event) => this.#onEvent(event));
    void (async () => {
      while (await inbox.nodesChanged.wait(Infinity, signal)) this.#changed.notify();
    })();
    try {
      while (!signal.aborted) {
        const changes = this.#changed.count;
        const nextAt = await this.#reconcile();
        await new Notifier().wait(MIN_INTERVAL_MS, signal);
        if (changes === this.#changed.count && nextAt > steadyNow())
          await this.#changed.wait(nextAt - steadyNow(), signal);
      }
    } finally {
      unwatch();
    }
  }

  #onEvent(event: SessionEvent): void {
    if (event.type !== 'input' && event.type !== 'accepted') return this.#changed.notify();
    if (event.data.caller?.kind === 'human') this.#typedAt.set(event.sessionId, steadyNow());
  }

  /** Returns when to look again if nothing happens. */
  async #reconcile(): Promise<number> {
    const { entry, since } = this.deps;
    const listedAt = steadyNow();
    const { items, incomplete } = await this.#list();
    for (const [sessionId, at] of this.#typedAt)
      if (at + entry.afterTyping <= listedAt) this.#typedAt.delete(sessionId);
    const oldest = Math.max(since, Date.now() - MAX_AGE_MS);
    const known = this.#items;
    this.#items = new Map();
    let nextAt = listedAt + (incomplete ? INCOMPLETE_SWEEP_MS : SWEEP_MS);
    for (const item of items.filter(({ at }) => at >= oldest).sort((a, b) => a.at - b.at)) {
      let state = known.get(item.itemId) ?? listedAt;
      if (state !== 'stored') {
        const dueAt = this.#dueAt(item, state);
        if (dueAt > listedAt) nextAt = Math.min(nextAt, dueAt);
        else state = await this.#store(item);
      }
      this.#items.set(item.itemId, state);
    }
    return nextAt;
  }

  /** If the inbox does not fit in one page, each kind gets a page, so that no kind hides another. */
  async #list(): Promise<{ items: InboxItem[]; incomplete?: boolean }> {
    const { entry, inbox } = this.deps;
    const all = await inbox.list(entry.owner);
    if (all.items.length >= all.total) return all;
    const items: InboxItem[] = [];
    for (const kind of INBOX_KINDS.filter((each) => all.counts[each]))
      items.push(...(await inbox.list(entry.owner, [kind])).items);
    return { items, incomplete: all.incomplete };
  }

  /** The delay runs on this node's clock, so that another node's clock can't shorten it. */
  #dueAt(item: InboxItem, firstListedAt: number): number {
    const { entry } = this.deps;
    // A node has already had `fleet.unreachableAfter` in which to return.
    if (!item.session || !isChosen(entry, item)) return firstListedAt;
    const typedAt = this.#typedAt.get(item.session.sessionId) ?? -Infinity;
    return Math.max(firstListedAt + entry.delay, typedAt + entry.afterTyping);
  }

  /** An item that is not chosen gets a record too, so that choosing its kind later does not send it. */
  async #store(item: InboxItem): Promise<'stored'> {
    const { entry, inbox, store, onQueued } = this.deps;
    const outage = item.kind === 'node' ? ` ${await inbox.outageOf(item.node)}` : '';
    const id = notificationIdOf(entry.owner, item.itemId + outage);
    const notification = isChosen(entry, item) ? notificationOf(entry, item, id) : undefined;
    await store.add(entryIdOf(entry), id, { notification });
    if (notification) onQueued();
    return 'stored';
  }
}
