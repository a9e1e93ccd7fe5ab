// This node's claims on names and keys: taking them, judging another's, and making them again after a wipe.
import pLimit from 'p-limit';
import { ClaimStore, type Claim, type ClaimTarget } from '../../bus/claims.js';
import { areClaimsIntact, type Epoch } from '../../bus/prepare-streams.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { idempotencyConflict } from '../../store/fingerprint.js';
import type { CreationKey } from '../../store/description.js';
import type { SessionKey } from '../../store/layout.js';
import { steadyNow } from '../../system/clock.js';
import { oneAtATime } from '../../system/timers.js';
import { needingJetStream, type NodeParts } from '../node-parts.js';
import { isCreationKeyLive } from '../index/retention.js';
import type { SessionLocation } from './session-locator.js';

const CLAIMS_AT_ONCE = 64;

/** After a wipe, starts wait so long for the other nodes' claims; each call for the second. */
const REFILL_MS = 10_000;
const WAIT_MS = 2000;

interface Wanted {
  name?: string;
  key?: CreationKey;
}

function refilling(): HoldfastError {
  return new HoldfastError(
    'unavailable',
    "The nodes are filling JetStream's claims again. Try again.",
  );
}

export class ClaimRegistry {
  readonly #claims: ClaimStore;
  #epoch?: { claims: string; since: number };
  readonly #refill = oneAtATime(() => this.#restoreAll());

  constructor(private readonly parts: NodeParts) {
    this.#claims = new ClaimStore(parts.jetStream);
  }

  holder(claimed: ClaimTarget): Promise<Claim | undefined> {
    return this.#claims.holder(claimed);
  }

  /** Gives where the key's session is, if it is not this node's to make. */
  takeKey(
    owner: string,
    sessionId: string,
    key: CreationKey,
  ): Promise<SessionLocation | undefined> {
    return this.#take({ kind: 'key', owner, what: key.hash }, sessionId, key, (held) =>
      this.#behindKey(owner, held, key),
    );
  }

  /** A name's claim stays when its session finishes, so that the name still leads to it. */
  takeName(owner: string, sessionId: string, name: string): Promise<SessionLocation | undefined> {
    return this.#take({ kind: 'name', owner, what: name }, sessionId, undefined, async (held) => {
      const where = await this.parts.locator.ofClaim(owner, held);
      return where && (await this.#isUnfinished(owner, where)) ? where : undefined;
    });
  }

  /** For a start that this node can't make: gives where its key leads, or else sees that it is free. */
  followKey(owner: string, key: CreationKey): Promise<SessionLocation | undefined> {
    return this.#guarded(async () => {
      const claimed: ClaimTarget = { kind: 'key', owner, what: key.hash };
      const held = await this.#claims.holder(claimed);
      const where = held && (await this.#behindKey(owner, held, key));
      const leftover =
        held?.nodeId === this.parts.nodeId && !this.parts.index.byId.has(held.sessionId);
      if (leftover) await this.#claims.release(claimed, held.sessionId);
      return where;
    });
  }

  /** The node on which a workspace's creation is carried out: the first that was chosen for it. */
  settleNode(
    owner: string,
    key: CreationKey,
    { node, nodeId }: Pick<Claim, 'node' | 'nodeId'>,
  ): Promise<Claim> {
    const claimed: ClaimTarget = {
      kind: 'key',
      owner,
      what: `workspace-${key.hash}-${key.fingerprint}`,
    };
    const claim = { node, nodeId, sessionId: '' };
    return needingJetStream(
      this.parts,
      'A workspace with an idempotencyKey and no node',
      async () => (await this.#claims.take(claimed, claim, async () => true)) ?? claim,
    );
  }

  async release(owner: string, sessionId: string, { name, key }: Wanted): Promise<void> {
    if (name !== undefined)
      await this.#claims.release({ kind: 'name', owner, what: name }, sessionId);
    if (key) await this.#claims.release({ kind: 'key', owner, what: key.hash }, sessionId);
  }

  /** To be called once the index is whole. */
  refill({ claims }: Epoch): Promise<void> {
    const known = this.parts.nodeFile.state.claimsIn === claims;
    if (this.#epoch?.claims !== claims) this.#epoch = { claims, since: known ? 0 : steadyNow() };
    return this.#refill();
  }

  async #restoreAll(): Promise<void> {
    const { nodeFile, index, graveyard, presence } = this.parts;
    const claims = this.#epoch?.claims;
    if (nodeFile.state.claimsIn === claims) return;
    const live = [...index.byId.values()].map((entry) => ({
      owner: entry.owner,
      sessionId: entry.sessionId,
      key: isCreationKeyLive(entry) ? entry.key : undefined,
      name: isFinished(entry.lifecycle) ? undefined : entry.name,
    }));
    const putBack = async ({ owner, sessionId, name, key }: Wanted & SessionKey): Promise<void> => {
      if (this.parts.unsent.has(sessionId)) return;
      const put = (kind: ClaimTarget['kind'], what: string, of?: CreationKey): Promise<unknown> =>
        this.#claims.restore({ kind, owner, what }, this.#claim(sessionId, of));
      if (name !== undefined) await put('name', name);
      if (key) await put('key', key.hash, key);
    };
    const limit = pLimit(CLAIMS_AT_ONCE);
    try {
      // Other nodes wait only so long, and the deleted sessions may be many.
      await limit.map(live, putBack);
      await limit.map(await graveyard.all(), (each) => putBack({ ...each, name: undefined }));
      nodeFile.update({ claimsIn: claims });
      presence.beat();
    } finally {
      limit.clearQueue();
    }
  }

  #claim(sessionId: string, key?: CreationKey): Claim {
    const { node, nodeId } = this.parts;
    return { node, nodeId, sessionId, fingerprint: key?.fingerprint };
  }

  async #behindKey(
    owner: string,
    held: Claim,
    key: CreationKey,
  ): Promise<SessionLocation | undefined> {
    const where = await this.parts.locator.ofClaim(owner, held);
    // A node compares them itself, and knows whether its claim is a leftover.
    if (where && !where.member && held.fingerprint !== key.fingerprint) throw idempotencyConflict();
    return where;
  }

  async #isUnfinished(owner: string, { member, sessionId }: SessionLocation): Promise<boolean> {
    const { roster, calls, sessionRegistry } = this.parts;
    if (member && roster.statusOf(member) === 'answering')
      return (await calls.ask(member, 'find', { owner, target: sessionId }))?.unfinished ?? false;
    const { value: record } = await sessionRegistry.get(owner, sessionId);
    if (record && roster.forgotten.has(record.nodeId)) return false;
    return !record || !isFinished(record.lifecycle);
  }

  #take(
    claimed: ClaimTarget,
    sessionId: string,
    key: CreationKey | undefined,
    behind: (held: Claim) => Promise<SessionLocation | undefined>,
  ): Promise<SessionLocation | undefined> {
    return this.#guarded(async () => {
      const { roster, jetStream, epoch } = this.parts;
      const inCompany = roster.members.size > 0;
      if (inCompany && !epoch) throw new Error('no answer');
      if (inCompany) await this.#othersRefilled();
      let where: SessionLocation | undefined;
      const stands = async (held: Claim): Promise<boolean> =>
        (where = await behind(held)) !== undefined;
      const inTheWay = await this.#claims.take(claimed, this.#claim(sessionId, key), stands);
      if (inTheWay) return where;
      // A claim that was won in an emptied bucket proves nothing.
      if (!inCompany || !epoch || (await areClaimsIntact(jetStream, claimed.kind, epoch)))
        return undefined;
      await this.#claims.release(claimed, sessionId);
      this.parts.doubtJetStream();
      throw refilling();
    });
  }

  async #othersRefilled(): Promise<void> {
    const { roster } = this.parts;
    const behind = (): boolean =>
      steadyNow() < (this.#epoch?.since ?? 0) + REFILL_MS &&
      [...roster.members.values()].some(
        ({ report, unreachable }) => !unreachable && report.claimsIn !== this.#epoch?.claims,
      );
    for (const deadline = steadyNow() + WAIT_MS; behind();) {
      if (steadyNow() >= deadline) throw refilling();
      await roster.heartbeatReceived.wait(deadline - steadyNow());
    }
  }

  #guarded<T>(work: () => Promise<T>): Promise<T> {
    return needingJetStream(this.parts, 'A start with a name or an idempotencyKey', work);
  }
}
