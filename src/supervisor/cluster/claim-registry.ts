// Claims session names and idempotency keys for this node, so that each is unique in the cluster.
// It decides whether an existing claim is still valid, and restores this node's claims after a
// wipe.
import pLimit from 'p-limit';
import type { Claim, ClaimStore, ClaimTarget } from '../../bus/claims.js';
import type { Epoch } from '../../bus/prepare-streams.js';
import type { SessionRegistry } from '../../bus/session-registry.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { CreationKey } from '../../store/description.js';
import { idempotencyConflict } from '../../store/fingerprint.js';
import type { SessionKey } from '../../store/layout.js';
import type { NodeFile } from '../../store/node-file.js';
import { steadyNow } from '../../system/clock.js';
import { oneAtATime } from '../../system/timers.js';
import { isCreationKeyLive } from '../index/retention.js';
import type { SessionIndex } from '../index/session-index.js';
import type { Tombstones } from '../index/tombstones.js';
import { requireEpoch, usingJetStream, type JetStreamStatus } from './jetstream-monitor.js';
import type { NodeIdentity } from './node-identity.js';
import type { PeerCalls } from './peer-calls.js';
import type { Presence } from './presence.js';
import type { Roster } from './roster.js';
import type { SessionLocation, SessionLocator } from './session-locator.js';

const CONCURRENT_RESTORES = 64;

/** For this long after a wipe, new claims wait until the other nodes have restored theirs. */
const RESTORE_GRACE_MS = 10_000;

/** How long one call waits for that before it fails with `unavailable`. */
const RESTORE_WAIT_MS = 2000;

type SessionClaims = SessionKey & { name?: string; key?: CreationKey };

function claimsBeingRestored(): HoldfastError {
  return new HoldfastError(
    'unavailable',
    'JetStream lost its data, and the nodes are still restoring session names and keys. Try again.',
  );
}

interface ClaimRegistryDeps {
  identity: NodeIdentity;
  nodeFile: Pick<NodeFile, 'state' | 'update'>;
  index: Pick<SessionIndex, 'byId' | 'reserved' | 'renames'>;
  tombstones: Pick<Tombstones, 'all'>;
  claimStore: ClaimStore;
  sessionRegistry: Pick<SessionRegistry, 'get'>;
  jetStreamStatus: JetStreamStatus;
  roster: Roster;
  peerCalls: Pick<PeerCalls, 'ask'>;
  presence: Pick<Presence, 'sendHeartbeat'>;
  locator: Pick<SessionLocator, 'locateClaim'>;
}

export class ClaimRegistry {
  /** The epoch of the claim buckets, and when this node saw it change (0 if it has not). */
  #epoch?: { claims: string; changedAt: number };
  readonly #restoreSerially = oneAtATime(() => this.#restoreAll());

  constructor(private readonly deps: ClaimRegistryDeps) {}

  /** Returns `undefined` if the claim was won, and otherwise the session that holds the key. */
  claimKey(
    owner: string,
    sessionId: string,
    key: CreationKey,
  ): Promise<SessionLocation | undefined> {
    return this.#claim({ kind: 'key', owner, value: key.hash }, sessionId, key, (existing) =>
      this.#holderOfKey(owner, existing, key),
    );
  }

  /**
   * Returns `undefined` if the claim was won, and otherwise the unfinished session that has the
   * name. A finished session keeps its claim, so that the name resolves to it, until another takes
   * it over.
   */
  claimName(
    owner: string,
    sessionId: string,
    name: string,
    operation?: string,
  ): Promise<SessionLocation | undefined> {
    const target: ClaimTarget = { kind: 'name', owner, value: name };
    const holderOf = async (existing: Claim): Promise<SessionLocation | undefined> => {
      const location = await this.deps.locator.locateClaim(owner, existing);
      return location && (await this.#holdsName(owner, location, name)) ? location : undefined;
    };
    return this.#claim(target, sessionId, undefined, holderOf, operation);
  }

  /**
   * Returns the session that holds a key, without claiming it. Releases a stale claim of this node.
   */
  findKeyHolder(owner: string, key: CreationKey): Promise<SessionLocation | undefined> {
    const { claimStore, identity, index } = this.deps;
    return this.#usingJetStream(async () => {
      const target: ClaimTarget = { kind: 'key', owner, value: key.hash };
      const existing = await claimStore.holder(target);
      if (!existing) return undefined;
      const location = await this.#holderOfKey(owner, existing, key);
      const stale = existing.nodeId === identity.nodeId && !index.byId.has(existing.sessionId);
      if (stale) await claimStore.release(target, existing.sessionId);
      return location;
    });
  }

  /**
   * Proposes a node to create a workspace. Returns the first node that was proposed for that key.
   */
  claimWorkspaceNode(
    owner: string,
    key: CreationKey,
    { node, nodeId }: Pick<Claim, 'node' | 'nodeId'>,
  ): Promise<Claim> {
    const { claimStore, jetStreamStatus } = this.deps;
    const value = `workspace-${key.hash}-${key.fingerprint}`;
    const claim = { node, nodeId, sessionId: '' };
    return usingJetStream(
      jetStreamStatus,
      'Creating a workspace with an idempotency key and no node',
      async () =>
        (await claimStore.acquire({ kind: 'key', owner, value }, claim, async () => true)) ?? claim,
    );
  }

  /**
   * Rewrites this node's claims if the epoch has changed. Call it only once the index is complete.
   */
  restore({ claims }: Epoch): Promise<void> {
    const restored = this.deps.nodeFile.state.claimsIn === claims;
    if (this.#epoch?.claims !== claims)
      this.#epoch = { claims, changedAt: restored ? 0 : steadyNow() };
    return this.#restoreSerially();
  }

  async #restoreAll(): Promise<void> {
    const { nodeFile, index, tombstones, presence } = this.deps;
    const epoch = this.#epoch?.claims;
    if (nodeFile.state.claimsIn === epoch) return;
    const sessions = [...index.byId.values()].map((entry) => ({
      owner: entry.owner,
      sessionId: entry.sessionId,
      key: isCreationKeyLive(entry) ? entry.key : undefined,
      name: isFinished(entry.lifecycle) ? undefined : entry.name,
    }));
    for (const [sessionId, { owner, name, claimed }] of index.renames)
      if (claimed) sessions.push({ owner, sessionId, name, key: undefined });
    const limit = pLimit(CONCURRENT_RESTORES);
    try {
      // Existing sessions go first, since other nodes wait only briefly and tombstones may be many.
      await limit.map(sessions, (session) => this.#restoreSession(session));
      await limit.map(await tombstones.all(), ({ owner, sessionId, key }) =>
        this.#restoreSession({ owner, sessionId, key }),
      );
      nodeFile.update({ claimsIn: epoch });
      presence.sendHeartbeat();
    } finally {
      limit.clearQueue();
    }
  }

  async #restoreSession({ owner, sessionId, name, key }: SessionClaims): Promise<void> {
    const { index, claimStore } = this.deps;
    if (index.reserved.has(sessionId)) return;
    // The session may have been renamed while this waited its turn, and another may have the name.
    const names = [index.byId.get(sessionId)?.name, index.renames.get(sessionId)?.name];
    if (name !== undefined && names.includes(name))
      await claimStore.restore({ kind: 'name', owner, value: name }, this.#ownClaim(sessionId));
    if (!key) return;
    const claim = this.#ownClaim(sessionId, key);
    await claimStore.restore({ kind: 'key', owner, value: key.hash }, claim);
  }

  #ownClaim(sessionId: string, key?: CreationKey): Claim {
    const { node, nodeId } = this.deps.identity;
    return { node, nodeId, sessionId, fingerprint: key?.fingerprint };
  }

  async #holderOfKey(
    owner: string,
    existing: Claim,
    key: CreationKey,
  ): Promise<SessionLocation | undefined> {
    const location = await this.deps.locator.locateClaim(owner, existing);
    // A member compares the fingerprints itself, since only it knows whether its claim is stale.
    if (location && !location.member && existing.fingerprint !== key.fingerprint)
      throw idempotencyConflict();
    return location;
  }

  /** Whether the session is unfinished, and has not left this claim behind in a rename. */
  async #holdsName(
    owner: string,
    { member, sessionId }: SessionLocation,
    name: string,
  ): Promise<boolean> {
    const { roster, peerCalls, sessionRegistry } = this.deps;
    if (member && roster.statusOf(member) === 'responsive') {
      const match = await peerCalls.ask(member, 'find', { owner, target: sessionId });
      return match?.unfinished === true && (match.names?.includes(name) ?? true);
    }
    const { value: record } = await sessionRegistry.get(owner, sessionId);
    if (record && roster.forgotten.has(record.nodeId)) return false;
    // A session with no record may be too new to have been replicated, and so may a rename.
    return !record || !isFinished(record.lifecycle);
  }

  /**
   * `holderOf` returns the session behind an existing claim, or `undefined` if the claim is stale.
   */
  #claim(
    target: ClaimTarget,
    sessionId: string,
    key: CreationKey | undefined,
    holderOf: (existing: Claim) => Promise<SessionLocation | undefined>,
    operation?: string,
  ): Promise<SessionLocation | undefined> {
    const { roster, claimStore, jetStreamStatus } = this.deps;
    return this.#usingJetStream(async () => {
      // Without peers the local index already guarantees uniqueness, so a wipe does not matter.
      const epoch = roster.members.size > 0 ? requireEpoch(jetStreamStatus) : undefined;
      if (epoch) await this.#waitForPeersToRestore();
      let holder: SessionLocation | undefined;
      const isValid = async (existing: Claim): Promise<boolean> =>
        (holder = await holderOf(existing)) !== undefined;
      if (await claimStore.acquire(target, this.#ownClaim(sessionId, key), isValid)) return holder;
      // A claim won in a bucket that has just been wiped proves nothing.
      if (!epoch || (await claimStore.isIntact(target.kind, epoch))) return undefined;
      await claimStore.release(target, sessionId);
      jetStreamStatus.recheck();
      throw claimsBeingRestored();
    }, operation);
  }

  async #waitForPeersToRestore(): Promise<void> {
    const { roster } = this.deps;
    const anyRestoring = (): boolean =>
      steadyNow() < (this.#epoch?.changedAt ?? 0) + RESTORE_GRACE_MS &&
      [...roster.members.values()].some(
        ({ report, unreachable }) => !unreachable && report.claimsIn !== this.#epoch?.claims,
      );
    const deadline = steadyNow() + RESTORE_WAIT_MS;
    while (anyRestoring()) {
      if (steadyNow() >= deadline) throw claimsBeingRestored();
      await roster.heartbeatReceived.wait(deadline - steadyNow());
    }
  }

  #usingJetStream<T>(
    work: () => Promise<T>,
    operation = 'Starting a session with a name or an idempotency key',
  ): Promise<T> {
    return usingJetStream(this.deps.jetStreamStatus, operation, work);
  }
}
