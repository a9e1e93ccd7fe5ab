// Runs this node's `notify` entries, and handles `notify.list` and `notify.test` for the whole fleet.
// A node without entries loads none of the delivery code, and creates nothing in JetStream.
import { setMaxListeners } from 'node:events';
import { findGatewayUrl } from '../../bus/discovery.js';
import { watchEvents } from '../../bus/event-feed.js';
import { causeOf, type JetStream } from '../../bus/jetstream.js';
import type { NodeRegistry } from '../../bus/node-registry.js';
import { NotificationStore } from '../../bus/notification-store.js';
import { prepareBucket } from '../../bus/prepare-streams.js';
import { NOTIFICATIONS } from '../../bus/streams.js';
import type { Settings } from '../../config/settings.js';
import type { EntryRunner, NotifyHost } from '../../notify/entry-runner.js';
import { ATTEMPT_TIMEOUT_MS } from '../../notify/receivers/failure.js';
import { HoldfastError, messageOf } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { EntryStatus, EntryTest } from '../../protocol/notify-methods.js';
import type { Logger } from '../../system/logger.js';
import { newId } from '../../system/new-id.js';
import { requireEpoch, type JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { NodeIdentity } from '../cluster/node-identity.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { Registration } from '../cluster/registration.js';
import type { Roster } from '../cluster/roster.js';
import type { InboxLister } from './list-inbox.js';

/** The most that one page of the inbox holds. */
const INBOX_PAGE = 1000;

/** A peer also needs time to find a gateway, and to reply. */
const PEER_TEST_TIMEOUT_MS = ATTEMPT_TIMEOUT_MS + 5000;

interface NotificationsDeps {
  identity: NodeIdentity;
  settings: Settings;
  jetStream: JetStream;
  jetStreamStatus: JetStreamStatus;
  nodeRegistry: Pick<NodeRegistry, 'holder'>;
  registration: Pick<Registration, 'markUnreachable'>;
  roster: Pick<Roster, 'members' | 'membershipChanged'>;
  peerCalls: Pick<PeerCalls, 'ask' | 'gather'>;
  inboxLister: Pick<InboxLister, 'list'>;
  log: Logger;
}

export class Notifications {
  readonly #stopping = new AbortController();
  #runners: EntryRunner[] = [];
  #running: Promise<void>[] = [];

  constructor(private readonly deps: NotificationsDeps) {}

  get localStatus(): EntryStatus[] {
    return this.#runners.map(({ status }) => status);
  }

  /** Does not wait for JetStream. `lifetime` ends any attempt that `stop` has left in progress. */
  async start(lifetime: AbortSignal): Promise<void> {
    const { settings, identity } = this.deps;
    if (!settings.notify?.length) return;
    const { EntryRunner } = await import('../../notify/entry-runner.js');
    const host = this.#createHost(lifetime);
    setMaxListeners(0, lifetime, this.#stopping.signal);
    this.#runners = settings.notify.flatMap((entry, index) =>
      (entry.node ?? identity.node) === identity.node ? new EntryRunner(entry, index, host) : [],
    );
    this.#running = this.#runners.map((runner) => runner.run(this.#stopping.signal));
  }

  /** Resolves once the attempts in progress have ended, and their positions are stored. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#running);
  }

  async list(): Promise<Result<'notify.list'>> {
    const { replies, incomplete } = await this.deps.peerCalls.gather('notifyStatus', {});
    const entries = [...this.localStatus, ...replies.flatMap(({ value }) => value)];
    return { entries, incomplete: incomplete || undefined };
  }

  async test({ entry, idempotencyKey }: Parsed<'notify.test'>): Promise<Result<'notify.test'>> {
    const { entries, incomplete } = await this.list();
    const chosen = new Map<string, EntryStatus>();
    for (const status of entries) {
      if (entry !== undefined && status.entry !== entry) continue;
      if (!chosen.has(status.entryId) || status.state !== 'standby')
        chosen.set(status.entryId, status);
    }
    const key = idempotencyKey ?? newId('run');
    const tests = [...chosen.values()].map((status) => this.#testOnItsNode(status, key));
    return { entries: await Promise.all(tests), incomplete };
  }

  async testLocally(entryId: string, key: string): Promise<EntryTest> {
    const runner = this.#runners.find(({ status }) => status.entryId === entryId);
    if (!runner) throw new HoldfastError('not_found', 'The node no longer has this entry.');
    return runner.test(key);
  }

  async #testOnItsNode(status: EntryStatus, key: string): Promise<EntryTest> {
    const { roster, peerCalls } = this.deps;
    const { entryId, entry, revision, owner, receiver, node } = status;
    const member = roster.members.get(node);
    const test = member
      ? peerCalls.ask(member, 'notifyTest', { entryId, key }, { timeoutMs: PEER_TEST_TIMEOUT_MS })
      : this.testLocally(entryId, key);
    return test.catch((error: unknown) => ({
      ...{ entryId, entry, revision, owner, receiver, node },
      error: messageOf(error),
    }));
  }

  #createHost(lifetime: AbortSignal): NotifyHost {
    const { identity, settings, jetStream, jetStreamStatus, roster, inboxLister, log } = this.deps;
    return {
      ...{ settings, log, lifetime },
      self: { node: identity.node, instance: identity.instance },
      store: new NotificationStore(jetStream),
      inbox: {
        list: (owner, kinds) => inboxLister.list(owner, { kinds, limit: INBOX_PAGE }),
        watchEvents: (...args) => watchEvents(jetStream, ...args),
        nodesChanged: roster.membershipChanged,
        outageOf: (node) => this.#outageOf(node),
      },
      async prepareStore() {
        requireEpoch(jetStreamStatus);
        await prepareBucket(jetStream, NOTIFICATIONS, settings['nats.replicas'], (stream, error) =>
          log.warn({ stream, cause: causeOf(error) }, "could not raise a stream's replicas"),
        );
      },
      isRunning({ node, instance }) {
        const member = roster.members.get(node);
        return member?.report.instance === instance && member.report.serving && !member.unreachable;
      },
      findGatewayUrl: () => findGatewayUrl(jetStream.connection),
    };
  }

  /** The first survivor to notice an outage flags the node's registration, which then stays as it is. */
  async #outageOf(node: string): Promise<string> {
    const { roster, registration, nodeRegistry } = this.deps;
    const member = roster.members.get(node);
    if (member?.unreachable) await registration.markUnreachable(member.report);
    const { revision } = await nodeRegistry.holder(node);
    return `${member?.report.instance} ${revision}`;
  }
}
