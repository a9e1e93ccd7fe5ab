// Handles `session.list` by merging one page from each node.
import type { Responder } from '../../bus/commands.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { ReplicaIndex } from '../cluster/replica-index.js';
import type { Roster } from '../cluster/roster.js';
import { isBefore, newestFirst } from '../index/entry-list.js';
import { pageAfter, type SessionIndex } from '../index/session-index.js';
import { buildSessionPage, type SessionPage } from '../index/session-page.js';
import type { ShardPool } from '../shard/shard-pool.js';

type Filter = Parsed<'session.list'>;

interface SessionListerDeps {
  index: Pick<SessionIndex, 'list'>;
  shards: Pick<ShardPool, 'facts'>;
  roster: Pick<Roster, 'forgotten'>;
  peerCalls: Pick<PeerCalls, 'gather'>;
  replicaIndex: Pick<ReplicaIndex, 'list'>;
  jetStreamStatus: JetStreamStatus;
}

export class SessionLister {
  constructor(private readonly deps: SessionListerDeps) {}

  localPage(owner: string, filter: Filter): Promise<SessionPage> {
    const { index, shards } = this.deps;
    return buildSessionPage(index, owner, filter, (sessionIds) => shards.facts(sessionIds));
  }

  async list(owner: string, filter: Filter, responder: Responder): Promise<Result<'session.list'>> {
    const [local, remote] = await Promise.all([
      this.localPage(owner, filter),
      this.#remotePages(owner, filter),
    ]);
    const pages = [local, ...remote.pages];
    // The merged list is complete only as far back as every node's page is.
    const [through] = pages.flatMap((page) => page.through ?? []).sort(newestFirst);
    // Later map entries win. Replicas come last in `pages`, so reversing lets a node's own facts
    // win.
    const byId = new Map(
      pages
        .reverse()
        .flatMap((page) => page.sessions)
        .map((session) => [session.sessionId, session]),
    );
    const merged = [...byId.values()]
      .filter((session) => !through || !isBefore(session, through))
      .sort(newestFirst);
    const incomplete = remote.incomplete || undefined;
    return responder.fit(filter.limit, (size) => {
      const sessions = merged.slice(0, size);
      const last = merged.length > size ? sessions.at(-1) : through;
      return { sessions, nextPage: last && pageAfter(last), incomplete };
    });
  }

  /**
   * Returns the other nodes' pages, followed by pages from the replicas of nodes that cannot reply.
   */
  async #remotePages(
    owner: string,
    params: Filter,
  ): Promise<{ pages: SessionPage[]; incomplete: boolean }> {
    const { peerCalls, roster, replicaIndex, jetStreamStatus } = this.deps;
    const { replies, missing, incomplete } = await peerCalls.gather('list', { owner, params });
    const pages = replies.map(({ value }) => value);
    const forgotten = [...roster.forgotten.values()].filter(({ cleared }) => !cleared);
    const absentNodes = [...missing.map(({ report }) => report), ...forgotten];
    if (absentNodes.length === 0) return { pages, incomplete };
    if (!jetStreamStatus.epoch) return { pages, incomplete: true };
    try {
      const nodeIds = absentNodes.map(({ nodeId }) => nodeId);
      return {
        pages: [...pages, ...(await replicaIndex.list(nodeIds, owner, params))],
        incomplete,
      };
    } catch (error) {
      if (error instanceof HoldfastError) throw error;
      jetStreamStatus.recheck(error);
      return { pages, incomplete: true };
    }
  }
}
