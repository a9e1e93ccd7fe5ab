// Runs one `notify` entry on this node: takes its lease when that is free, and then collects and sends.
import { causeOf } from '../bus/jetstream.js';
import type { Notification, NotificationStore } from '../bus/notification-store.js';
import {
  describeReceiver,
  entryIdOf,
  entryLabelOf,
  revisionOf,
  type NotifyEntry,
} from '../config/notify-entry.js';
import type { Settings } from '../config/settings.js';
import type { EntryStatus, EntryTest } from '../protocol/notify-methods.js';
import type { Logger } from '../system/logger.js';
import { Notifier } from '../system/timers.js';
import { Collector, type InboxSource } from './collector.js';
import { DeliveryLease, LeaseLost, type Holder } from './delivery-lease.js';
import { DeliveryReport } from './delivery-report.js';
import { messageFor, type Message } from './message.js';
import { notificationIdOf } from './notification.js';
import { runCommand } from './receivers/command.js';
import type { Failure } from './receivers/failure.js';
import { sendNtfy } from './receivers/ntfy.js';
import { sendWebhook } from './receivers/webhook.js';
import { Sender } from './sender.js';

/** How often a node without the lease tries to take it. */
const STANDBY_MS = 2000;

/** What the entries need from their node. */
export interface NotifyHost {
  self: Holder;
  settings: Pick<Settings, 'home' | 'gateway.publicUrl'>;
  store: NotificationStore;
  inbox: InboxSource;
  log: Logger;
  /** Ends an attempt that is in progress. */
  lifetime: AbortSignal;
  /** Creates the store's bucket if it is missing. */
  prepareStore(): Promise<void>;
  isRunning(holder: Holder): boolean;
  findGatewayUrl(): Promise<string | undefined>;
}

export class EntryRunner {
  readonly #facts: Omit<EntryTest, 'error' | 'link'>;
  readonly #report: DeliveryReport;
  #storeExists = false;

  constructor(
    private readonly entry: NotifyEntry,
    index: number,
    private readonly host: NotifyHost,
  ) {
    const shown = {
      entry: entryLabelOf(entry, index),
      owner: entry.owner,
      receiver: describeReceiver(entry),
    };
    const { node } = host.self;
    this.#facts = { entryId: entryIdOf(entry), revision: revisionOf(entry), ...shown, node };
    this.#report = new DeliveryReport(host.log.child(shown));
  }

  get status(): EntryStatus {
    return { ...this.#facts, ...this.#report.status };
  }

  /** Never rejects. Once `signal` is aborted, it resolves after the attempt in progress. */
  async run(signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await new Notifier().wait(STANDBY_MS, signal)) {
      try {
        const lease = await this.#acquireLease();
        this.#report.leaseChecked(lease !== undefined);
        if (lease) await this.#deliver(lease, signal);
      } catch (error) {
        this.#storeExists = false;
        if (error instanceof LeaseLost) this.#report.leaseChecked(false);
        else if (!signal.aborted)
          this.#report.interrupted(`the inbox or JetStream is unavailable (${causeOf(error)})`);
      }
    }
  }

  /** Sends one message that is not stored or retried. A repeat with the same `key` has the same id. */
  async test(key: string): Promise<EntryTest> {
    const { owner, node } = this.#facts;
    const notification: Notification = {
      ...{ id: notificationIdOf(owner, `test ${key}`), kind: 'test', at: Date.now(), owner, node },
      summary: `Notifications for ${owner} work`,
    };
    const message = messageFor(this.entry, notification, await this.#consoleUrl());
    return { ...this.#facts, link: message.data.link, error: (await this.#send(message))?.error };
  }

  async #acquireLease(): Promise<DeliveryLease | undefined> {
    const { store, self, isRunning, prepareStore } = this.host;
    if (!this.#storeExists) await prepareStore();
    this.#storeExists = true;
    // A new entry begins with the process, so it covers what recovery found and nothing earlier.
    const since = Math.floor(performance.timeOrigin);
    return DeliveryLease.acquire(store, this.#facts.entryId, { self, isRunning, since });
  }

  async #deliver(lease: DeliveryLease, signal: AbortSignal): Promise<void> {
    const { entry } = this;
    const { store, inbox } = this.host;
    const sender = new Sender({
      ...{ entryId: this.#facts.entryId, store, lease, report: this.#report },
      send: async (notification) =>
        this.#send(messageFor(entry, notification, await this.#consoleUrl(lease))),
    });
    const collector = new Collector({
      ...{ entry, since: lease.state.since, inbox, store },
      onQueued: () => sender.queued.notify(),
    });
    const term = new AbortController();
    const end = (): void => term.abort();
    signal.addEventListener('abort', end);
    if (signal.aborted) end();
    const results = await Promise.allSettled(
      [sender, collector].map((part) => part.run(term.signal).finally(end)),
    );
    signal.removeEventListener('abort', end);
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  async #consoleUrl(lease?: DeliveryLease): Promise<string | undefined> {
    const { settings, findGatewayUrl } = this.host;
    if (settings['gateway.publicUrl']) return settings['gateway.publicUrl'];
    const gatewayUrl = await findGatewayUrl();
    if (gatewayUrl && gatewayUrl !== lease?.state.gatewayUrl) await lease?.save({ gatewayUrl });
    return gatewayUrl ?? lease?.state.gatewayUrl;
  }

  #send(message: Message): Promise<Failure | undefined> {
    const { entry } = this;
    const options = { signal: this.host.lifetime, home: this.host.settings.home };
    if ('webhook' in entry) return sendWebhook(entry, message, options);
    return 'ntfy' in entry
      ? sendNtfy(entry, message, options)
      : runCommand(entry, message, options);
  }
}
