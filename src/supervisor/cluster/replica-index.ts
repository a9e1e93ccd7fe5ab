// An index of the sessions whose nodes can't list them, made from the directory when a list needs it.
import pLimit from 'p-limit';
import type { SessionRecord } from '../../bus/session-registry.js';
import type { ScanPosition } from '../../bus/jetstream.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { oneAtATime, waitAtMost } from '../../system/timers.js';
import { pageOf, type SessionPage } from '../handlers/list-sessions.js';
import type { NodeParts } from '../node-parts.js';
import { SessionIndex } from '../index/session-index.js';
import type { IndexEntry } from '../shard/shard-contract.js';
import { factsFromRecord } from './replica-facts.js';

/** A list waits so long for the directory to be read, which then goes on. */
const LOAD_MS = 2000;

const UNUSED_MS = 600_000;

/** For all lists together, since the claims of a start wait behind them. */
const READS_AT_ONCE = 32;

interface Stranded {
  index: SessionIndex;
  place?: ScanPosition;
  readonly unused: NodeJS.Timeout;
}

function entryOf(record: SessionRecord): IndexEntry {
  const { sessionId, owner, kind, title, labels, parentId, lifecycle, archived, createdAt } =
    record;
  return {
    sessionId,
    owner,
    kind,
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

export class StrandedIndex {
  readonly #byNode = new Map<string, Stranded>();
  readonly #reading = pLimit(READS_AT_ONCE);
  readonly #catchUp = oneAtATime(() => this.#load());

  constructor(private readonly parts: NodeParts) {}

  /** One page for each node. */
  async list(
    nodeIds: string[],
    owner: string,
    params: Parsed<'session.list'>,
  ): Promise<SessionPage[]> {
    const nodes = nodeIds.map((nodeId) => ({ nodeId, stranded: this.#of(nodeId) }));
    const loading = this.#catchUp();
    // It may fail after this call has given up.
    loading.catch((error: unknown) => this.parts.doubtJetStream(error));
    if (
      !(await waitAtMost(
        LOAD_MS,
        loading.then(() => true),
      ))
    )
      throw new HoldfastError(
        'unavailable',
        'The sessions of a silent node are being looked up. Try again.',
      );
    return Promise.all(
      nodes.map(({ nodeId, stranded: { index } }) =>
        pageOf(index, owner, params, (ids) =>
          this.#reading.map(ids, (id) => this.#facts(nodeId, index, owner, id)),
        ),
      ),
    );
  }

  #of(nodeId: string): Stranded {
    const stranded = this.#byNode.get(nodeId) ?? {
      index: new SessionIndex(),
      unused: setTimeout(() => this.#byNode.delete(nodeId), UNUSED_MS).unref(),
    };
    this.#byNode.set(nodeId, stranded);
    stranded.unused.refresh();
    return stranded;
  }

  /** A scan does not show what was removed, so each record of a page is fetched. */
  async #facts(
    nodeId: string,
    index: SessionIndex,
    owner: string,
    sessionId: string,
  ): Promise<SessionPage['sessions'][number] | undefined> {
    // Else each in the queue would wait for its own timeout.
    if (!this.parts.epoch) throw new Error('no answer');
    const { value: record } = await this.parts.sessionRegistry.get(owner, sessionId);
    if (record?.nodeId !== nodeId || record.gone?.deleted) return void index.remove(sessionId);
    return factsFromRecord(record, this.parts.roster.forgotten.has(nodeId));
  }

  async #load(): Promise<void> {
    const nodes = new Map(this.#byNode);
    const [furthestBack] = [...nodes.values()].sort(
      (a, b) => (a.place?.seq ?? -1) - (b.place?.seq ?? -1),
    );
    const place = await this.parts.sessionRegistry.scan(furthestBack?.place, (record) => {
      const { index } = nodes.get(record.nodeId) ?? {};
      if (record.gone?.deleted) index?.remove(record.sessionId);
      else index?.put(entryOf(record));
    });
    for (const stranded of nodes.values()) stranded.place = place;
  }
}
