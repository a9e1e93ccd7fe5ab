// Decides whether a session may be created, and sees that each key and name makes only one.
// Its limits are exact, because a place is taken in the same turn in which it is checked.
import type { Claim } from '../bus/directory.js';
import { CREATION_KEY_MS, jetStreamAway } from '../bus/jetstream.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { Call, CreatingMethod, Parsed } from '../protocol/methods.js';
import { fingerprintOf, hashOf, idempotencyConflict } from '../session/fingerprint.js';
import type { Creation } from '../session/creation.js';
import type { CreationKey } from '../store/description.js';
import { storageFull } from '../store/disk-reserve.js';
import { newId } from '../system/new-id.js';
import type { NodeParts } from './node-parts.js';
import { ThreadGone } from './port-calls.js';
import { hasLabels } from './session-index.js';

/** The session is here, or its key belongs to another node. */
export type Admitted = { sessionId: string; replayed: boolean } | { node: string };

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
  /** Those of them that their shard has not been told of. */
  readonly unsent = new Set<string>();
  #lastCreatedAt = 0;

  constructor(private readonly parts: NodeParts) {}

  async admit(owner: string, call: Call<CreatingMethod>, bytes: number): Promise<Admitted> {
    const { params } = call;
    const { idempotencyKey } = params;
    const key = idempotencyKey
      ? { hash: hashOf(idempotencyKey), fingerprint: fingerprintOf(call) }
      : undefined;
    for (let earlier; key && (earlier = this.#earlier(owner, key));) {
      if (!this.pending.has(earlier)) return { sessionId: earlier, replayed: true };
      await this.pending.get(earlier);
    }
    this.#check(owner, params);
    const kind = call.method === 'agent.create' ? 'agent' : 'terminal';
    const sessionId = newId(kind === 'agent' ? 'agent' : 'term');
    // No two are equal, so "newest" is never in doubt.
    const createdAt = (this.#lastCreatedAt = Math.max(Date.now(), this.#lastCreatedAt + 1));
    const { name, labels = {}, title = name ?? '' } = params;
    this.parts.index.put({
      ...{ sessionId, owner, createdAt, key, name, labels, title },
      ...{ kind, lifecycle: 'created', archived: false, outputBytes: 0 },
    });
    this.unsent.add(sessionId);
    const creating = this.#create({ ...call, sessionId, owner, createdAt, key }, bytes).finally(
      () => {
        this.pending.delete(sessionId);
        this.unsent.delete(sessionId);
      },
    );
    this.pending.set(sessionId, Promise.allSettled([creating]));
    return creating;
  }

  /** The session that this key has made, or is making. */
  #earlier(owner: string, key: CreationKey): string | undefined {
    const { index, graveyard } = this.parts;
    const entry = index.findByKey(owner, key.hash);
    // That creation may yet fail, and errors are not remembered.
    if (entry && this.pending.has(entry.sessionId)) return entry.sessionId;
    const current = entry && entry.createdAt + CREATION_KEY_MS > Date.now() ? entry : undefined;
    const earlier = current ?? graveyard.findByKey(owner, key.hash);
    if (earlier && earlier.key?.fingerprint !== key.fingerprint) throw idempotencyConflict();
    if (!earlier || current) return current?.sessionId;
    throw new HoldfastError(
      'session_not_found',
      'The session that this idempotencyKey started has been deleted. Use a new key to start another.',
    );
  }

  #check(owner: string, params: Parsed<CreatingMethod>): void {
    const { node, settings, index, disk } = this.parts;
    if ((params.node ?? node) !== node || !hasLabels(settings.labels ?? {}, params.nodeLabels)) {
      throw new HoldfastError('not_found', 'No node fits "node" and "nodeLabels". See node.list.');
    }
    const namesake = params.name === undefined ? undefined : index.find(owner, params.name);
    if (namesake && !isFinished(namesake.lifecycle))
      throw nameTaken(namesake.name ?? '', namesake.sessionId);
    if (disk.full) throw storageFull();
    const counts = {
      'limits.sessions': index.live,
      'limits.sessionsPerOwner': index.liveOf(owner),
    };
    for (const limit of ['limits.sessions', 'limits.sessionsPerOwner'] as const) {
      if (counts[limit] < settings[limit]) continue;
      const message = `The limit of ${settings[limit]} live sessions is reached (${limit}). Close one first.`;
      throw new HoldfastError('capacity_exceeded', message, { limit: settings[limit] });
    }
  }

  async #create(creation: Creation, bytes: number): Promise<Admitted> {
    const { sessionId, owner, params, key } = creation;
    const { index, directory } = this.parts;
    const shard = this.parts.shardFor(sessionId);
    let claimed = false;
    try {
      const elsewhere = key && (await this.#claim(directory.claimKey(owner, key.hash, sessionId)));
      if (elsewhere) {
        index.remove(sessionId);
        return { node: elsewhere.node };
      }
      const { name } = params;
      const holder =
        name !== undefined && (await this.#claim(directory.claimName(owner, name, sessionId)));
      claimed = true;
      if (holder) throw nameTaken(name, holder.sessionId);
      await shard.reach(bytes, (calls) => {
        this.unsent.delete(sessionId);
        return calls.ask('create', creation);
      });
    } catch (error) {
      // The shard's successor finds out whether the process was spawned, and the index then tells.
      const unknown = error instanceof ThreadGone && !this.unsent.has(sessionId);
      if (unknown && !shard.calls) await shard.becameReady.next();
      if (unknown && index.byId.has(sessionId)) return { sessionId, replayed: false };
      index.remove(sessionId);
      // A claim that stays is taken over by this node's next attempt.
      if (claimed)
        await directory.release(owner, sessionId, params.name, key?.hash).catch(() => {});
      throw error;
    }
    return { sessionId, replayed: false };
  }

  async #claim(attempt: Promise<Claim | undefined>): Promise<Claim | undefined> {
    try {
      return await attempt;
    } catch (error) {
      this.parts.jetStreamFailed(error);
      throw jetStreamAway('A start with a name or an idempotencyKey', error);
    }
  }
}
