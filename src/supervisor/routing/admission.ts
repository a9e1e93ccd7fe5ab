// Decides whether a session may be created, and sees that each key and name makes only one.
// Its limits are exact, because a place is taken in the same turn in which it is checked.
import { requireInTime, type Deadline } from '../../bus/deadline.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Call, CreatingMethod } from '../../protocol/methods.js';
import { blobIdsOf } from '../../protocol/prompt.js';
import { fingerprintOf, idempotencyConflict } from '../../store/fingerprint.js';
import { steadyNow } from '../../system/clock.js';
import { hashOf } from '../../system/hash.js';
import type { Creation, Lineage } from '../../session/creation.js';
import { hasBlob, noSuchBlob } from '../../store/blobs.js';
import type { CreationKey } from '../../store/description.js';
import { storageFull } from '../../store/disk-reserve.js';
import { newId } from '../../system/new-id.js';
import { bindSession, type BoundSession } from '../../workspace/bind-session.js';
import { noSuchServer } from '../../workspace/extensions/server-commands.js';
import type { SessionLocation } from '../cluster/session-locator.js';
import { draining, isWanted, noNodeFits } from '../cluster/placement.js';
import type { NodeParts } from '../node-parts.js';
import { ShardUnavailable } from '../shard/port-calls.js';
import { isCreationKeyLive } from '../index/retention.js';
import { inParentShard } from '../shard/shard-contract.js';

/** The session is here, or its key leads elsewhere. */
export type Admitted = { sessionId: string; replayed: boolean } | { elsewhere: SessionLocation };

interface Admitting {
  /** The size of the request. */
  bytes: number;
  deadline?: Deadline;
  lineage?: Lineage;
}

export function keyOf(call: Call): CreationKey | undefined {
  const { idempotencyKey } = call.params;
  return idempotencyKey
    ? { hash: hashOf(idempotencyKey), fingerprint: fingerprintOf(call) }
    : undefined;
}

function nameTaken(name: string, sessionId: string): HoldfastError {
  return new HoldfastError(
    'name_taken',
    `The session ${sessionId} has the name ${quote(name)}. Close it, or choose another name.`,
    { sessionId },
  );
}

export class Admission {
  /** The creations under way. Calls to these sessions wait for them. */
  readonly pending = new Map<string, Promise<unknown>>();

  constructor(private readonly parts: NodeParts) {}

  /** Whether this key has made a session here, or is making one. */
  knows(owner: string, key: CreationKey | undefined): boolean {
    const { index, graveyard } = this.parts;
    const entry = key && index.findByKey(owner, key.hash);
    if (entry && isCreationKeyLive(entry)) return true;
    return key !== undefined && graveyard.findByKey(owner, key.hash) !== undefined;
  }

  /** Why this node can't take the session, though another might. */
  objection(
    owner: string,
    call: Call<CreatingMethod>,
    lineage?: Lineage,
  ): HoldfastError | undefined {
    const { node, settings, index, disk, nodeFile, layout } = this.parts;
    if (!isWanted({ node, labels: settings.labels ?? {} }, call.params))
      return noNodeFits(call.params);
    // An agent that goes on needs its tasks.
    if (nodeFile.state.draining && !lineage) return draining(node);
    if (disk.full) return storageFull();
    const counts = {
      'limits.sessions': index.live,
      'limits.sessionsPerOwner': index.liveOf(owner),
    };
    for (const limit of ['limits.sessions', 'limits.sessionsPerOwner'] as const) {
      if (counts[limit] < settings[limit]) continue;
      const message = `The limit of ${settings[limit]} live sessions is reached (${limit}). Close one first.`;
      return new HoldfastError('capacity_exceeded', message, { limit: settings[limit] });
    }
    if (call.method !== 'agent.create') return undefined;
    const unpublished = call.params.mcpServers?.find(
      (serverId) => !Object.hasOwn(settings.mcpServers ?? {}, serverId),
    );
    if (unpublished) return noSuchServer(settings, unpublished);
    const lacking = blobIdsOf(call.params).find((blobId) => !hasBlob(layout, owner, blobId));
    return lacking === undefined ? undefined : noSuchBlob(lacking);
  }

  async admit(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey | undefined,
    admitting: Admitting,
  ): Promise<Admitted> {
    const { params } = call;
    const { lineage } = admitting;
    for (let earlier; key && (earlier = this.#earlier(owner, key));) {
      if (!this.pending.has(earlier)) return { sessionId: earlier, replayed: true };
      await this.pending.get(earlier);
    }
    this.#check(owner, call, lineage);
    const kind = call.method === 'agent.create' ? 'agent' : 'terminal';
    const { parentId, binding } = lineage ?? {};
    const sessionId = inParentShard(newId(kind === 'agent' ? 'agent' : 'term'), parentId);
    // Whatever the clock does, it is the newest, and can't pass for a session of the forgotten node.
    const { forgottenAt = 0 } = this.parts.nodeFile.state;
    const createdAt = Math.max(Date.now(), this.parts.index.lastCreatedAt + 1, forgottenAt + 1);
    const {
      name,
      labels = {},
      title = name ?? '',
      workspaceId = binding?.workspace?.workspaceId,
    } = params;
    this.parts.index.put({
      ...{ sessionId, owner, createdAt, key, name, labels, title, parentId, workspaceId },
      ...{ kind, lifecycle: 'created', archived: false, outputBytes: 0, startedAt: steadyNow() },
    });
    this.parts.unsent.add(sessionId);
    const creating = this.#create(
      { ...call, sessionId, owner, createdAt, key, lineage, binding },
      admitting,
    ).finally(() => {
      this.pending.delete(sessionId);
      this.parts.unsent.delete(sessionId);
    });
    this.pending.set(sessionId, Promise.allSettled([creating]));
    return creating;
  }

  /** A task's key is its parent's own, so it needs no claim, and leads to no other node. */
  async admitChild(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey,
    lineage: Lineage,
  ): Promise<string> {
    const admitted = await this.admit(owner, call, key, { bytes: 0, lineage });
    if ('sessionId' in admitted) return admitted.sessionId;
    throw idempotencyConflict();
  }

  /** The session that this key has made, or is making. */
  #earlier(owner: string, key: CreationKey): string | undefined {
    const { index, graveyard } = this.parts;
    const entry = index.findByKey(owner, key.hash);
    // That creation may yet fail, and errors are not remembered.
    if (entry && this.pending.has(entry.sessionId)) return entry.sessionId;
    const current = entry && isCreationKeyLive(entry) ? entry : undefined;
    const earlier = current ?? graveyard.findByKey(owner, key.hash);
    if (earlier && earlier.key?.fingerprint !== key.fingerprint) throw idempotencyConflict();
    if (!earlier || current) return current?.sessionId;
    throw new HoldfastError(
      'session_not_found',
      'The session that this idempotencyKey started has been deleted. Use a new key to start another.',
    );
  }

  #check(owner: string, call: Call<CreatingMethod>, lineage?: Lineage): void {
    const { name } = call.params;
    const namesake = name === undefined ? undefined : this.parts.index.find(owner, name);
    if (namesake && !isFinished(namesake.lifecycle))
      throw nameTaken(name ?? '', namesake.sessionId);
    const objection = this.objection(owner, call, lineage);
    if (objection) throw objection;
  }

  async #create(creation: Creation, { bytes, deadline }: Admitting): Promise<Admitted> {
    const { sessionId, owner, params, key } = creation;
    const { index, claims, presence, workspaces } = this.parts;
    const { name } = params;
    const shard = this.parts.shardFor(sessionId);
    let claimed = false;
    let bound: BoundSession | undefined;
    presence.changed();
    try {
      await presence.confirmed();
      const elsewhere = key && !creation.lineage && (await claims.takeKey(owner, sessionId, key));
      if (elsewhere) {
        index.remove(sessionId);
        return { elsewhere };
      }
      const holder = name !== undefined && (await claims.takeName(owner, sessionId, name));
      claimed = true;
      if (holder) throw nameTaken(name, holder.sessionId);
      await workspaces.beforeSession(owner, creation);
      requireInTime(deadline);
      if (params.workspaceId) {
        bound = await bindSession(workspaces.get(owner, params.workspaceId), sessionId, creation);
        // `cwd` is a param of both methods.
        creation = {
          ...creation,
          binding: bound.binding,
          params: { ...params, cwd: bound.cwd },
        } as Creation;
      }
      await shard.whenReady(bytes, (calls) => {
        this.parts.unsent.delete(sessionId);
        // Making a worktree may take any time, and has begun the start.
        return calls.ask('create', creation, bound?.pinned ?? [], bound ? undefined : deadline);
      });
    } catch (error) {
      // The shard's successor finds out whether the process was spawned, and the index then tells.
      const unknown = error instanceof ShardUnavailable && !this.parts.unsent.has(sessionId);
      if (unknown && !shard.calls) await shard.becameReady.wait();
      if (unknown && index.byId.has(sessionId)) return this.#created(sessionId, bound);
      await this.#settle(bound, false);
      index.remove(sessionId);
      // A claim that stays is taken over by this node's next attempt.
      if (claimed) await claims.release(owner, sessionId, { name, key }).catch(() => {});
      throw error;
    }
    return this.#created(sessionId, bound);
  }

  async #created(sessionId: string, bound: BoundSession | undefined): Promise<Admitted> {
    if (bound) await this.#settle(bound, true);
    return { sessionId, replayed: false };
  }

  /** What fails here is done at the next start. */
  async #settle(bound: BoundSession | undefined, created: boolean): Promise<void> {
    await bound
      ?.settle(created)
      .catch((error: unknown) =>
        this.parts.log.error({ err: error }, 'a worktree could not be settled'),
      );
  }
}
