// Lists the sessions of unreachable and forgotten nodes. An index of each such node is built from
// the session registry on demand, and dropped when it has not been used for a while.
import pLimit from 'p-limit';
import type { ScanPosition } from '../../bus/jetstream.js';
import type { SessionRecord, SessionRegistry } from '../../bus/session-registry.js';
import { HoldfastError } from '../../protocol/errors.js';
import { inboxItemsOf } from '../../protocol/inbox-items.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { Parsed } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import { oneAtATime, waitAtMost } from '../../system/timers.js';
import type { IndexEntry } from '../index/index-entry.js';
import { SessionIndex } from '../index/session-index.js';
import { buildSessionPage, type SessionPage } from '../index/session-page.js';
import { requireEpoch, type JetStreamStatus } from './jetstream-monitor.js';
import { factsFromRecord } from './replica-facts.js';
import type { Roster } from './roster.js';

/**
 * A list waits this long for the scan of the registry. After that the scan continues without it.
 */
const SCAN_WAIT_MS = 2000;

const DROP_UNUSED_AFTER_MS = 600_000;

/** Shared by all lists, since a new session's claims queue behind these reads. */
const CONCURRENT_READS = 32;

interface NodeIndex {
  index: SessionIndex;
  /** The records that have inbox items, by session id. */
  unseen: Map<string, SessionRecord>;
  /** How far the registry has been scanned. */
  position?: ScanPosition;
  readonly dropTimer: NodeJS.Timeout;
}

function entryFromRecord(record: SessionRecord): IndexEntry {
  const { sessionId, owner, kind, title, labels, parentId, lifecycle, archived, createdAt } =
    record;
  return {
    sessionId,
    owner,
    kind,
    name: record.name,
    title,
    labels,
    parentId,
    lifecycle,
    archived,
    createdAt,
    workspaceId: record.workspace?.workspaceId,
    outputBytes: 0,
  };
}

interface ReplicaIndexDeps {
  sessionRegistry: Pick<SessionRegistry, 'get' | 'scan'>;
  jetStreamStatus: JetStreamStatus;
  roster: Pick<Roster, 'forgotten'>;
}

export class ReplicaIndex {
  readonly #byNodeId = new Map<string, NodeIndex>();
  readonly #readLimit = pLimit(CONCURRENT_READS);
  readonly #catchUp = oneAtATime(() => this.#scanRegistry());

  constructor(private readonly deps: ReplicaIndexDeps) {}

  /** Returns one page for each node. */
  async list(
    nodeIds: string[],
    owner: string,
    params: Parsed<'session.list'>,
  ): Promise<SessionPage[]> {
    const nodes = nodeIds.map((nodeId) => ({ nodeId, index: this.#indexOf(nodeId).index }));
    await this.#requireScanned();
    return Promise.all(
      nodes.map(({ nodeId, index }) =>
        buildSessionPage(index, owner, params, (ids) =>
          this.#readLimit.map(ids, (id) => this.#fetchFacts(nodeId, index, owner, id)),
        ),
      ),
    );
  }

  /** Returns the inbox items of the sessions that were lost with these forgotten nodes. */
  async inboxItems(nodeIds: string[], owner: string): Promise<InboxItem[]> {
    const nodes = nodeIds.map((nodeId) => this.#indexOf(nodeId));
    await this.#requireScanned();
    return nodes
      .flatMap(({ unseen }) => [...unseen.values()])
      .filter((record) => record.owner === owner)
      .flatMap((record) => inboxItemsOf(factsFromRecord(record, true)));
  }

  async #requireScanned(): Promise<void> {
    const scanned = this.#catchUp().then(() => true);
    // The scan may fail after this call has stopped waiting for it.
    scanned.catch((error: unknown) => this.deps.jetStreamStatus.recheck(error));
    if (!(await waitAtMost(SCAN_WAIT_MS, scanned)))
      throw new HoldfastError(
        'unavailable',
        'The sessions of an unreachable node are still being loaded from JetStream. Try again.',
      );
  }

  #indexOf(nodeId: string): NodeIndex {
    const nodeIndex = this.#byNodeId.get(nodeId) ?? {
      index: new SessionIndex(),
      unseen: new Map(),
      dropTimer: setTimeout(() => this.#byNodeId.delete(nodeId), DROP_UNUSED_AFTER_MS).unref(),
    };
    this.#byNodeId.set(nodeId, nodeIndex);
    nodeIndex.dropTimer.refresh();
    return nodeIndex;
  }

  /** A scan does not report removed records, so each record on a page is fetched again. */
  async #fetchFacts(
    nodeId: string,
    index: SessionIndex,
    owner: string,
    sessionId: string,
  ): Promise<SessionFacts | undefined> {
    const { jetStreamStatus, sessionRegistry, roster } = this.deps;
    requireEpoch(jetStreamStatus);
    const { value: record } = await sessionRegistry.get(owner, sessionId);
    if (record?.nodeId !== nodeId || record.gone?.deleted) return void index.remove(sessionId);
    return factsFromRecord(record, roster.forgotten.has(nodeId));
  }

  async #scanRegistry(): Promise<void> {
    const nodes = new Map(this.#byNodeId);
    const [furthestBehind] = [...nodes.values()].sort(
      (a, b) => (a.position?.seq ?? -1) - (b.position?.seq ?? -1),
    );
    const position = await this.deps.sessionRegistry.scan(furthestBehind?.position, (record) => {
      const { index, unseen } = nodes.get(record.nodeId) ?? {};
      // A node that returns takes its sessions back under a new id.
      for (const each of nodes.values()) each.unseen.delete(record.sessionId);
      if (record.gone && record.unseen?.length) unseen?.set(record.sessionId, record);
      if (record.gone?.deleted) index?.remove(record.sessionId);
      else index?.put(entryFromRecord(record));
    });
    for (const nodeIndex of nodes.values()) nodeIndex.position = position;
  }
}
