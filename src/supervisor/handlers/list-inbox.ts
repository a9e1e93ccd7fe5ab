// Handles `inbox.list` by merging one page from each node with what is known of the absent nodes.
import type { Responder } from '../../bus/commands.js';
import { nodeItem } from '../../protocol/inbox-items.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { hashOf } from '../../system/hash.js';
import type { JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { ReplicaIndex } from '../cluster/replica-index.js';
import type { Roster } from '../cluster/roster.js';
import {
  buildInboxPage,
  mergeInboxPages,
  totalOf,
  type InboxFilter,
  type InboxPage,
} from '../index/inbox-page.js';
import type { ShardPool } from '../shard/shard-pool.js';

interface InboxListerDeps {
  node: string;
  shards: Pick<ShardPool, 'inbox'>;
  roster: Pick<Roster, 'forgotten' | 'msSinceHeartbeat'>;
  peerCalls: Pick<PeerCalls, 'gather'>;
  replicaIndex: Pick<ReplicaIndex, 'inboxItems'>;
  jetStreamStatus: JetStreamStatus;
}

/** An item keeps its content for as long as it keeps its id, but its session can be renamed. */
function revisionOf({ items, counts }: InboxPage, incomplete: boolean): string {
  const shown = items.map(({ itemId, summary, session }) => [
    itemId,
    summary,
    session?.name,
    session?.title,
  ]);
  return hashOf(JSON.stringify([shown, Object.entries(counts).sort(), incomplete]));
}

export class InboxLister {
  constructor(private readonly deps: InboxListerDeps) {}

  async localPage(owner: string, filter: InboxFilter): Promise<InboxPage> {
    const { shards, node } = this.deps;
    const { items, counts } = mergeInboxPages(await shards.inbox(owner, filter), filter.limit);
    // The node may have been renamed since a finished session's items were stored.
    return { items: items.map((item) => ({ ...item, node })), counts };
  }

  /** With a `responder`, the items are cut to fit in its reply. */
  async list(
    owner: string,
    { kinds, exceptSessionId, limit, ifChanged }: Parsed<'inbox.list'>,
    responder?: Responder,
  ): Promise<Result<'inbox.list'>> {
    const { peerCalls, roster } = this.deps;
    const filter = { kinds, exceptSessionId, limit };
    const [local, peers, lost] = await Promise.all([
      this.localPage(owner, filter),
      peerCalls.gather('inbox', { owner, filter }),
      this.#lostWithNodes(owner),
    ]);
    const nodes = peers.missing
      .filter(({ unreachable }) => unreachable)
      .map((member) =>
        nodeItem(member.report.node, Math.round(Date.now() - roster.msSinceHeartbeat(member))),
      );
    const absent = buildInboxPage([...nodes, ...(lost ?? [])], filter);
    const page = mergeInboxPages(
      [local, absent, ...peers.replies.map(({ value }) => value)],
      limit,
    );
    const incomplete = peers.incomplete || !lost;
    const revision = revisionOf(page, incomplete);
    const summary = {
      total: totalOf(page),
      counts: page.counts,
      revision,
      incomplete: incomplete || undefined,
    };
    if (revision === ifChanged) return { items: [], ...summary, unchanged: true };
    const upTo = (size: number): Result<'inbox.list'> => ({
      items: page.items.slice(0, size),
      ...summary,
    });
    return responder ? responder.fit(limit, upTo) : upTo(limit);
  }

  /** The items of forgotten nodes' sessions, or `undefined` if they can't be read now. */
  async #lostWithNodes(owner: string): Promise<InboxItem[] | undefined> {
    const { roster, replicaIndex, jetStreamStatus } = this.deps;
    const forgotten = [...roster.forgotten.values()].filter(({ cleared }) => !cleared);
    if (forgotten.length === 0) return [];
    if (!jetStreamStatus.epoch) return undefined;
    const nodeIds = forgotten.map(({ nodeId }) => nodeId);
    // The index reports a failure of JetStream itself, and the other nodes' items are still useful.
    return replicaIndex.inboxItems(nodeIds, owner).catch(() => undefined);
  }
}
