// Admission control: decides whether this node may create a session, and reserves its id, name and
// key. The limits are exact, because the check and the reservation happen in the same tick.
import type { Deadline } from '../../bus/deadline.js';
import type { Settings } from '../../config/settings.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call, CreatingMethod } from '../../protocol/methods.js';
import { blobIdsOf } from '../../protocol/prompt.js';
import type { Creation, Lineage } from '../../session/creation.js';
import { hasBlob, noSuchBlob } from '../../store/blobs.js';
import type { Binding, CreationKey } from '../../store/description.js';
import { storageFull, type DiskReserve } from '../../store/disk-reserve.js';
import { idempotencyConflict } from '../../store/fingerprint.js';
import type { Layout } from '../../store/layout.js';
import type { NodeFile } from '../../store/node-file.js';
import { steadyNow } from '../../system/clock.js';
import { newId } from '../../system/new-id.js';
import { noSuchServer } from '../../workspace/extensions/server-commands.js';
import { matchesNodeSelector, nodesDraining, noMatchingNode } from '../cluster/placement.js';
import type { SessionLocation } from '../cluster/session-locator.js';
import { isCreationKeyLive } from '../index/retention.js';
import type { SessionIndex } from '../index/session-index.js';
import type { Tombstones } from '../index/tombstones.js';
import { inParentShard } from '../shard/shard-contract.js';
import { nameTaken, type SessionCreator } from './session-creator.js';

/** The local session, or the session on another node that the idempotency key already started. */
export type Admitted = { sessionId: string; replayed: boolean } | { elsewhere: SessionLocation };

interface AdmitOptions {
  /** The size of the request. */
  bytes: number;
  deadline?: Deadline;
  /** Set for a task that an agent starts. */
  lineage?: Lineage;
  /** Set for a terminal that Holdfast starts for work of its own. */
  internal?: { binding?: Binding };
}

interface AdmissionDeps {
  node: string;
  settings: Settings;
  layout: Layout;
  disk: Pick<DiskReserve, 'full'>;
  nodeFile: Pick<NodeFile, 'state'>;
  index: SessionIndex;
  tombstones: Pick<Tombstones, 'findByCreationKey'>;
  creator: Pick<SessionCreator, 'create'>;
}

export class Admission {
  /** The creations in progress, by session id. These promises never reject. */
  readonly pending = new Map<string, Promise<unknown>>();

  constructor(private readonly deps: AdmissionDeps) {}

  /** Whether the key has created a session on this node, or is creating one. */
  hasSeenKey(owner: string, key: CreationKey | undefined): boolean {
    if (!key) return false;
    const { index, tombstones } = this.deps;
    const entry = index.findByKey(owner, key.hash);
    if (entry && isCreationKeyLive(entry)) return true;
    return tombstones.findByCreationKey(owner, key.hash) !== undefined;
  }

  /** Returns the reason why this node cannot accept the session, though another node might. */
  rejection(
    owner: string,
    call: Call<CreatingMethod>,
    { lineage, internal }: Pick<AdmitOptions, 'lineage' | 'internal'> = {},
  ): HoldfastError | undefined {
    const { node, settings, index, disk, nodeFile, layout } = this.deps;
    if (!matchesNodeSelector({ node, labels: settings.labels ?? {} }, call.params))
      return noMatchingNode(call.params);
    // Agents keep running on a draining node, so they may still start tasks and ship their work.
    if (nodeFile.state.draining && !lineage && !internal) return nodesDraining([node], call);
    if (disk.full) return storageFull();
    const counts = {
      'limits.sessions': index.live,
      'limits.sessionsPerOwner': index.liveOf(owner),
    };
    for (const limit of ['limits.sessions', 'limits.sessionsPerOwner'] as const) {
      if (counts[limit] < settings[limit]) continue;
      const message = `The limit of ${settings[limit]} live sessions is reached (${limit}). Close one first.`;
      return new HoldfastError(
        'capacity_exceeded',
        message,
        because('limit_reached', { kind: 'session', limit: settings[limit] }),
      );
    }
    if (call.method !== 'agent.create') return undefined;
    const unknownServer = call.params.mcpServers?.find(
      (serverId) => !Object.hasOwn(settings.mcpServers ?? {}, serverId),
    );
    if (unknownServer) return noSuchServer(settings, unknownServer);
    const missingBlob = blobIdsOf(call.params).find((blobId) => !hasBlob(layout, owner, blobId));
    return missingBlob === undefined ? undefined : noSuchBlob(missingBlob);
  }

  async admit(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey | undefined,
    options: AdmitOptions,
  ): Promise<Admitted> {
    // A failed creation is not remembered, so a repeat waits for the outcome and then looks again.
    for (let earlier; key && (earlier = this.#sessionOfKey(owner, key));) {
      if (!this.pending.has(earlier)) return { sessionId: earlier, replayed: true };
      await this.pending.get(earlier);
    }
    this.#requireAdmissible(owner, call, options);
    const creation = this.#reserve(owner, call, key, options);
    const { sessionId } = creation;
    const creating = this.deps.creator.create(creation, options).finally(() => {
      this.pending.delete(sessionId);
      this.deps.index.reserved.delete(sessionId);
    });
    this.pending.set(sessionId, Promise.allSettled([creating]));
    const elsewhere = await creating;
    return elsewhere ? { elsewhere } : { sessionId, replayed: false };
  }

  /**
   * Returns the task's id. A task's key is scoped to its parent, so it is not claimed in the
   * cluster.
   */
  async admitTask(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey,
    lineage: Lineage,
  ): Promise<string> {
    const admitted = await this.admit(owner, call, key, { bytes: 0, lineage });
    if ('sessionId' in admitted) return admitted.sessionId;
    throw idempotencyConflict();
  }

  /**
   * Returns the session that the key has created or is creating. Throws if the key cannot be
   * reused.
   */
  #sessionOfKey(owner: string, key: CreationKey): string | undefined {
    const { index, tombstones } = this.deps;
    const entry = index.findByKey(owner, key.hash);
    if (entry && this.pending.has(entry.sessionId)) return entry.sessionId;
    const existing = entry && isCreationKeyLive(entry) ? entry : undefined;
    const earlier = existing ?? tombstones.findByCreationKey(owner, key.hash);
    if (!earlier) return undefined;
    if (earlier.key?.fingerprint !== key.fingerprint) throw idempotencyConflict();
    if (existing) return existing.sessionId;
    throw new HoldfastError(
      'session_not_found',
      'The session that this idempotency key started has been deleted. Use a new key to start another.',
    );
  }

  #requireAdmissible(owner: string, call: Call<CreatingMethod>, options: AdmitOptions): void {
    const { name } = call.params;
    if (name !== undefined) {
      const holder = this.deps.index.holderOf(owner, name);
      if (holder) throw nameTaken(name, holder);
    }
    const rejection = this.rejection(owner, call, options);
    if (rejection) throw rejection;
  }

  /**
   * Adds the new session to the index, where it counts against the limits and holds its name and
   * key.
   */
  #reserve(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey | undefined,
    { lineage, internal }: AdmitOptions,
  ): Creation {
    const { index, nodeFile } = this.deps;
    const kind = call.method === 'agent.create' ? 'agent' : 'terminal';
    const { parentId, binding = internal?.binding } = lineage ?? {};
    const sessionId = inParentShard(newId(kind === 'agent' ? 'agent' : 'term'), parentId);
    // Even if the clock was set back, the session must sort as the newest, and must not look like a
    // session from before the node was forgotten.
    const { forgottenAt = 0 } = nodeFile.state;
    const createdAt = Math.max(Date.now(), index.lastCreatedAt + 1, forgottenAt + 1);
    const {
      name,
      labels = {},
      title = name ?? '',
      workspaceId = binding?.workspace?.workspaceId,
    } = call.params;
    index.put({
      sessionId,
      owner,
      createdAt,
      key,
      name,
      labels,
      title,
      parentId,
      workspaceId,
      kind,
      lifecycle: 'created',
      archived: false,
      outputBytes: 0,
      startedAt: steadyNow(),
    });
    index.reserved.add(sessionId);
    return { ...call, sessionId, owner, createdAt, key, lineage, binding };
  }
}
