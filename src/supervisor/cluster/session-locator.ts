// Finds the node that has a session.
import type { Claim } from '../../bus/claims.js';
import type { SessionRecord } from '../../bus/session-registry.js';
import { jetStreamUnavailable } from '../../bus/jetstream.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isSessionId } from '../../protocol/names.js';
import type { NodeParts } from '../node-parts.js';
import { NodeUnavailable, requireAllHeard, type SessionMatch } from './peer-calls.js';
import type { Member } from './roster.js';

const IDS_REMEMBERED = 16_384;

export interface SessionLocation {
  node: string;
  sessionId: string;
  /** Absent if the node has been forgotten, or is not known at all. */
  member?: Member;
}

interface Candidate extends SessionMatch {
  where: SessionLocation | 'here';
}

/** What this node has that a target could mean. */
export function sight(
  { index, graveyard, bindings, unsent }: NodeParts,
  owner: string,
  target: string,
  key?: string,
): SessionMatch | undefined {
  const meant = isSessionId(target)
    ? graveyard.find(owner, target)?.sessionId
    : key && bindings.earlier({ owner, name: target, key });
  if (meant) return { sessionId: meant, createdAt: 0, unfinished: false, buried: true };
  const entry = index.find(owner, target);
  const { sessionId = '', createdAt = 0 } = entry ?? {};
  return (
    entry && {
      sessionId,
      createdAt,
      unfinished: !isFinished(entry.lifecycle),
      unclaimed: unsent.has(sessionId),
    }
  );
}

export class SessionLocator {
  /** Node ids, by `<owner>.<sessionId>`. A session never moves. */
  readonly #known = new Map<string, string>();

  constructor(private readonly parts: NodeParts) {}

  /** There has never been another node, or nothing of one is left. */
  get alone(): boolean {
    const { empty, forgotten } = this.parts.roster;
    return empty && [...forgotten.values()].every(({ cleared }) => cleared);
  }

  /** A session that this node has asked after before. It takes no turn, so calls keep their order. */
  recall(owner: string, sessionId: string): SessionLocation | undefined {
    const { roster } = this.parts;
    const member = roster.byId(this.#known.get(`${owner}.${sessionId}`) ?? '');
    return member && { node: member.report.node, sessionId, member };
  }

  /** `key` is that of a call by name, which may be a repeat. `fromAll` requires every node's answer. */
  async find(
    owner: string,
    target: string,
    { key, fromAll }: { key?: string; fromAll?: boolean } = {},
  ): Promise<SessionLocation | 'here'> {
    const byId = isSessionId(target);
    const copied = (byId ? this.#inDirectory(owner, target) : this.#byClaim(owner, target)).then(
      (candidate) => ({ candidate, failure: undefined }),
      (failure: unknown) => {
        if (this.parts.epoch) this.parts.doubtJetStream(failure);
        return { candidate: undefined, failure };
      },
    );
    const recorded = byId && (await copied).candidate;
    if (recorded) return this.#remember(owner, recorded);
    const question = { owner, target, idempotencyKey: key };
    const { answers, missing } = await this.parts.calls.gather('find', question);
    const own = sight(this.parts, owner, target, key);
    const seen = answers.flatMap(({ member, value }): Candidate[] =>
      value
        ? [{ ...value, where: { node: member.report.node, sessionId: value.sessionId, member } }]
        : [],
    );
    if (own) seen.push({ ...own, where: 'here' });
    const buried = seen.find((each) => each.buried);
    if (buried) return this.#remember(owner, buried.where);
    if (fromAll) this.#requireEveryWord(missing);
    const running = seen.find(({ unfinished, unclaimed }) => unfinished && !unclaimed);
    if (running) return this.#remember(owner, running.where);
    const { candidate: claimed, failure } = await copied;
    const confirmed = seen.find(({ sessionId }) => sessionId === claimed?.sessionId);
    if (confirmed) return this.#remember(owner, confirmed.where);
    // A claim is a leftover if its own node has just denied it.
    const denied = answers.some(
      ({ member }) => member.report.node === claimed?.member?.report.node,
    );
    if (claimed && !denied && !this.parts.index.byId.has(claimed.sessionId)) return claimed;
    const [newest] = seen
      .filter(({ unclaimed }) => !unclaimed)
      .sort((a, b) => b.createdAt - a.createdAt);
    // A silent node may have a newer one, or one so new that the directory lacks it.
    const unsure = missing.find(
      ({ unreachable }) => failure ?? ((byId || !unreachable) && !newest),
    );
    if (unsure)
      throw new NodeUnavailable(unsure.report.node, unsure.unreachable ? 'unreachable' : 'quiet');
    if (!byId || !newest) requireAllHeard(this.parts.roster);
    if (newest) return this.#remember(owner, newest.where);
    if (failure && this.parts.roster.forgotten.size > 0)
      throw jetStreamUnavailable("A forgotten node's session", failure);
    throw sessionNotFound(target);
  }

  /** A silent node may have carried out this call already, and its repeat would reach a namesake. */
  #requireEveryWord(missing: Member[]): void {
    const [node] = [...missing.map(({ report }) => report.node), ...this.parts.roster.unheard];
    if (!node) return;
    throw new HoldfastError(
      'unavailable',
      `The node ${node} is silent, and may have had this call already. Give the session's id, or try again once the node is back or forgotten.`,
      { node },
    );
  }

  /** Gives nothing for a claim that no other node, and no copy, stands behind. */
  async ofClaim(
    owner: string,
    { node, nodeId, sessionId }: Claim,
  ): Promise<SessionLocation | undefined> {
    const { roster, sessionRegistry } = this.parts;
    const member = roster.byId(nodeId);
    if (member) return { node, sessionId, member };
    if (nodeId === this.parts.nodeId) return undefined;
    const { value: record } = await sessionRegistry.get(owner, sessionId);
    if (record) return this.#ofRecord(record);
    // It may have returned since it was forgotten, and remember what the copies don't.
    const namesake = roster.members.get(node);
    return namesake && { node, sessionId, member: namesake };
  }

  #ofRecord({ node, nodeId, sessionId }: SessionRecord): SessionLocation | undefined {
    const { roster } = this.parts;
    if (roster.forgotten.has(nodeId)) return { node, sessionId };
    if (node === this.parts.node) return undefined;
    return { node, sessionId, member: roster.byId(nodeId) ?? roster.members.get(node) };
  }

  async #inDirectory(owner: string, sessionId: string): Promise<SessionLocation | undefined> {
    const { value: record } = await this.#copies().sessionRegistry.get(owner, sessionId);
    return record && this.#ofRecord(record);
  }

  async #byClaim(owner: string, name: string): Promise<SessionLocation | undefined> {
    const claim = await this.#copies().claims.holder({ kind: 'name', owner, what: name });
    if (!claim) return undefined;
    const { sessionId } = claim;
    if (this.parts.index.byId.has(sessionId)) return { node: this.parts.node, sessionId };
    return this.ofClaim(owner, claim);
  }

  /** A JetStream that is known to be away is not waited for. */
  #copies(): NodeParts {
    if (!this.parts.epoch) throw new Error('no answer');
    return this.parts;
  }

  #remember(owner: string, where: SessionLocation | 'here'): SessionLocation | 'here' {
    if (where === 'here' || !where.member) return where;
    this.#known.set(`${owner}.${where.sessionId}`, where.member.report.nodeId);
    const [oldest = ''] = this.#known.keys();
    if (this.#known.size > IDS_REMEMBERED) this.#known.delete(oldest);
    return where;
  }
}
