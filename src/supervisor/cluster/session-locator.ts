// Finds the node that has a session, given the session's id or name.
import type { Claim, ClaimStore } from '../../bus/claims.js';
import { jetStreamUnavailable } from '../../bus/jetstream.js';
import type { SessionRecord, SessionRegistry } from '../../bus/session-registry.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isSessionId } from '../../protocol/names.js';
import { namedAt } from '../index/index-entry.js';
import type { KeyBindings } from '../index/key-bindings.js';
import type { SessionIndex } from '../index/session-index.js';
import type { Tombstones } from '../index/tombstones.js';
import { requireEpoch, type JetStreamStatus } from './jetstream-monitor.js';
import type { NodeIdentity } from './node-identity.js';
import type { PeerCalls } from './peer-calls.js';
import type { SessionMatch } from './peer-protocol.js';
import { memberUnavailable, type Member, type Roster } from './roster.js';

const MAX_CACHED_SESSIONS = 16_384;

export interface SessionLocation {
  node: string;
  sessionId: string;
  /** Absent if the node has been forgotten, or is unknown. */
  member?: Member;
}

type Location = SessionLocation | 'here';

type Candidate = SessionMatch & { location: Location };

interface FindOptions {
  /** The idempotency key of a call by name, which may be a repeat. */
  key?: string;
  /** Fail unless every node replies. */
  requireAllNodes?: boolean;
}

interface SessionLocatorDeps {
  identity: NodeIdentity;
  index: Pick<SessionIndex, 'find' | 'byId' | 'reserved' | 'renames'>;
  tombstones: Pick<Tombstones, 'find'>;
  keyBindings: Pick<KeyBindings, 'boundSession'>;
  roster: Roster;
  peerCalls: Pick<PeerCalls, 'gather'>;
  sessionRegistry: Pick<SessionRegistry, 'get'>;
  claimStore: Pick<ClaimStore, 'holder'>;
  jetStreamStatus: JetStreamStatus;
}

export class SessionLocator {
  /** Node ids, by `<owner>.<sessionId>`. A session never moves, so entries do not go stale. */
  readonly #cache = new Map<string, string>();

  constructor(private readonly deps: SessionLocatorDeps) {}

  /** Synchronous, so that calls to a known session are forwarded in their order of arrival. */
  findCached(owner: string, sessionId: string): SessionLocation | undefined {
    const member = this.deps.roster.byId(this.#cache.get(`${owner}.${sessionId}`) ?? '');
    return member && { node: member.report.node, sessionId, member };
  }

  /** Returns this node's best match for an id or a name. */
  matchLocally(owner: string, target: string, key?: string): SessionMatch | undefined {
    const { index, tombstones, keyBindings } = this.deps;
    const definitiveId = isSessionId(target)
      ? tombstones.find(owner, target)?.sessionId
      : key && keyBindings.boundSession({ owner, name: target, key });
    if (definitiveId)
      return { sessionId: definitiveId, createdAt: 0, unfinished: false, buried: true };
    const entry = index.find(owner, target);
    if (!entry) return undefined;
    const { sessionId, name, lifecycle } = entry;
    const unclaimed = index.reserved.has(sessionId);
    const names = [name, index.renames.get(sessionId)?.name].filter((each) => each !== undefined);
    const unfinished = !isFinished(lifecycle);
    return { sessionId, createdAt: namedAt(entry), unfinished, unclaimed, names };
  }

  /**
   * Asks JetStream and the other nodes. For a name, the order of preference is: the session that
   * the key is bound to, a running session, the holder of the name's claim, and the newest finished
   * session.
   */
  async find(
    owner: string,
    target: string,
    { key, requireAllNodes }: FindOptions = {},
  ): Promise<Location> {
    const { roster, peerCalls, index } = this.deps;
    const byId = isSessionId(target);
    const lookup = this.#lookUpInJetStream(owner, target);
    const registered = byId && (await lookup).stored;
    if (registered) return this.#remember(owner, registered);

    const question = { owner, target, idempotencyKey: key };
    const { replies, missing } = await peerCalls.gather('find', question);
    const candidates = replies.flatMap(({ member, value }): Candidate[] => {
      if (!value) return [];
      const location = { node: member.report.node, sessionId: value.sessionId, member };
      return [{ ...value, location }];
    });
    const local = this.matchLocally(owner, target, key);
    if (local) candidates.push({ ...local, location: 'here' });

    const definitive = candidates.find(({ buried }) => buried);
    if (definitive) return this.#remember(owner, definitive.location);
    if (requireAllNodes) this.#requireAllReplied(missing);
    const running = candidates.find(({ unfinished, unclaimed }) => unfinished && !unclaimed);
    if (running) return this.#remember(owner, running.location);

    const { stored, failure } = await lookup;
    const confirmed = candidates.find(({ sessionId }) => sessionId === stored?.sessionId);
    if (confirmed) return this.#remember(owner, confirmed.location);
    // A claim is stale if its own node has just replied without that session.
    const stale = replies.some(({ member }) => member.report.node === stored?.member?.report.node);
    if (stored && !stale && !index.byId.has(stored.sessionId)) return stored;

    const [newest] = candidates
      .filter(({ unclaimed }) => !unclaimed)
      .sort((a, b) => b.createdAt - a.createdAt);
    // A missing node may have a newer session of that name, or one that is not yet in the registry.
    const possibleHolder = missing.find(
      ({ unreachable }) => failure ?? ((byId || !unreachable) && !newest),
    );
    if (possibleHolder) throw memberUnavailable(possibleHolder);
    if (!byId || !newest) roster.requirePeersSeen();
    if (newest) return this.#remember(owner, newest.location);
    if (failure && roster.forgotten.size > 0)
      throw jetStreamUnavailable("A forgotten node's session", failure);
    throw sessionNotFound(target);
  }

  /** Returns `undefined` if neither another node nor a replica has the claim's session. */
  async locateClaim(
    owner: string,
    { node, nodeId, sessionId }: Claim,
  ): Promise<SessionLocation | undefined> {
    const { roster, sessionRegistry, identity } = this.deps;
    const member = roster.byId(nodeId);
    if (member) return { node, sessionId, member };
    if (nodeId === identity.nodeId) return undefined;
    const { value: record } = await sessionRegistry.get(owner, sessionId);
    if (record) return this.#locateRecord(record);
    // The node may have rejoined under a new id, and still have a session whose replicas are gone.
    const rejoined = roster.members.get(node);
    return rejoined && { node, sessionId, member: rejoined };
  }

  /**
   * A missing node may have carried out the call already. The repeat would then hit another
   * session.
   */
  #requireAllReplied(missing: Member[]): void {
    const [node] = [...missing.map(({ report }) => report.node), ...this.deps.roster.unseenPeers];
    if (!node) return;
    throw new HoldfastError(
      'unavailable',
      `The node ${node} is not responding, and may already have carried out this call. Use the session's id instead of its name, or try again once the node is back or forgotten.`,
      { node },
    );
  }

  /** Looks up an id in the session registry, or a name among the claims. Never rejects. */
  async #lookUpInJetStream(
    owner: string,
    target: string,
  ): Promise<{ stored?: SessionLocation; failure?: unknown }> {
    const { jetStreamStatus, sessionRegistry } = this.deps;
    try {
      requireEpoch(jetStreamStatus);
      if (!isSessionId(target)) return { stored: await this.#locateName(owner, target) };
      const { value: record } = await sessionRegistry.get(owner, target);
      return { stored: record && this.#locateRecord(record) };
    } catch (failure) {
      if (jetStreamStatus.epoch) jetStreamStatus.recheck(failure);
      return { failure };
    }
  }

  async #locateName(owner: string, name: string): Promise<SessionLocation | undefined> {
    const { claimStore, sessionRegistry, index, identity, roster } = this.deps;
    const claim = await claimStore.holder({ kind: 'name', owner, value: name });
    if (!claim) return undefined;
    const { sessionId } = claim;
    if (index.byId.has(sessionId)) return { node: identity.node, sessionId };
    const location = await this.locateClaim(owner, claim);
    if (!location || (location.member && roster.statusOf(location.member) === 'responsive'))
      return location;
    // An interrupted rename leaves a claim on a name that the session does not have. Its node would
    // say so, but can't.
    const { value: record } = await sessionRegistry.get(owner, sessionId);
    return record && record.name !== name ? undefined : location;
  }

  #locateRecord({ node, nodeId, sessionId }: SessionRecord): SessionLocation | undefined {
    const { roster, identity } = this.deps;
    if (roster.forgotten.has(nodeId)) return { node, sessionId };
    if (node === identity.node) return undefined;
    return { node, sessionId, member: roster.byId(nodeId) ?? roster.members.get(node) };
  }

  #remember(owner: string, location: Location): Location {
    if (location === 'here' || !location.member) return location;
    this.#cache.set(`${owner}.${location.sessionId}`, location.member.report.nodeId);
    const [oldest = ''] = this.#cache.keys();
    if (this.#cache.size > MAX_CACHED_SESSIONS) this.#cache.delete(oldest);
    return location;
  }
}
