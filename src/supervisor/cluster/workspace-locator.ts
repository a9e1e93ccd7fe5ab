// Finds the node that has a workspace, an upload or a directory, and chooses the node for a new
// workspace.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import type { CreationKey } from '../../store/description.js';
import type { ClaimRegistry } from './claim-registry.js';
import type { NodeIdentity } from './node-identity.js';
import type { PeerCalls } from './peer-calls.js';
import type { WorkspaceQuery } from './peer-protocol.js';
import { loadOf, nodesDraining, noMatchingNode } from './placement.js';
import type { Presence } from './presence.js';
import { memberUnavailable, type Member, type Roster } from './roster.js';

const MAX_CACHED_WORKSPACES = 4096;

export type WorkspaceNode = Member | 'here';

function requireServing(member: Member): Member {
  if (member.unreachable || !member.report.serving) throw memberUnavailable(member);
  return member;
}

interface WorkspaceLocatorDeps {
  identity: NodeIdentity;
  roster: Roster;
  peerCalls: Pick<PeerCalls, 'gather'>;
  presence: Pick<Presence, 'report'>;
  claims: Pick<ClaimRegistry, 'claimWorkspaceNode'>;
  isLocal(owner: string, query: WorkspaceQuery): Promise<boolean>;
}

export class WorkspaceLocator {
  /** Node ids, by `<owner>.<workspaceId>`. A workspace never moves, so entries do not go stale. */
  readonly #cache = new Map<string, string>();

  constructor(private readonly deps: WorkspaceLocatorDeps) {}

  /** Returns `here` if no node has a match, so that the local handler reports `not_found`. */
  async find(owner: string, query: WorkspaceQuery): Promise<WorkspaceNode> {
    const { roster, isLocal } = this.deps;
    if (roster.empty || (await isLocal(owner, query))) return 'here';
    const cacheKey = `${owner}.${query.workspaceId}`;
    const cached = query.workspaceId && roster.byId(this.#cache.get(cacheKey) ?? '');
    if (cached) return requireServing(cached);
    const { holders, missing } = await this.#askPeers(owner, query);
    const [holder] = holders;
    if (!holder) {
      if (missing[0]) throw memberUnavailable(missing[0]);
      roster.requirePeersSeen();
      return 'here';
    }
    if (query.workspaceId) this.#cache.set(cacheKey, holder.report.nodeId);
    const [oldest = ''] = this.#cache.keys();
    if (this.#cache.size > MAX_CACHED_WORKSPACES) this.#cache.delete(oldest);
    return holder;
  }

  /** Returns the node that the caller named, or else the only node that has the directory. */
  async findDirectory(
    owner: string,
    { path = '', node }: { path?: string; node?: string },
  ): Promise<WorkspaceNode> {
    const { roster, isLocal, identity } = this.deps;
    if (node !== undefined) return this.#byName(node);
    if (roster.empty) return 'here';
    const [local, { holders, missing }] = await Promise.all([
      isLocal(owner, { path }),
      this.#askPeers(owner, { path }),
    ]);
    const unresponsive = missing.find(({ unreachable }) => !unreachable);
    if (unresponsive) throw memberUnavailable(unresponsive);
    roster.requirePeersSeen();
    const names = holders.map(({ report }) => report.node);
    if (local) names.push(identity.node);
    if (names.length <= 1) return holders[0] ?? 'here';
    throw new HoldfastError(
      'invalid_request',
      `The nodes ${names.sort().join(', ')} each have ${quote(path)}. Choose one with "node".`,
    );
  }

  async chooseForCreation(
    owner: string,
    params: Parsed<'workspace.create'>,
    key: CreationKey | undefined,
  ): Promise<WorkspaceNode> {
    const { roster, claims, isLocal, identity } = this.deps;
    const { sourceWorkspaceId, path, node } = params;
    if (roster.empty) return node === undefined ? 'here' : this.#byName(node);
    // A repeat goes to the node that created the workspace.
    if (key && (await isLocal(owner, { keyHash: key.hash }))) return 'here';
    const [creator] = key ? (await this.#askPeers(owner, { keyHash: key.hash })).holders : [];
    if (creator) return creator;
    if (sourceWorkspaceId) return this.find(owner, { workspaceId: sourceWorkspaceId });
    if (node !== undefined) return this.#byName(node);

    const chosen =
      path === undefined ? this.#leastLoaded() : await this.findDirectory(owner, params);
    if (!key) return chosen;
    // A repeat may reach another node at the same moment, or while the chosen node is unresponsive.
    const proposed = chosen === 'here' ? identity : chosen.report;
    const { nodeId } = await claims.claimWorkspaceNode(owner, key, proposed);
    if (nodeId === identity.nodeId) return 'here';
    const winner = roster.byId(nodeId);
    return winner ? requireServing(winner) : chosen;
  }

  #leastLoaded(): WorkspaceNode {
    const { roster, presence } = this.deps;
    const candidates = [
      { report: presence.report(), member: undefined },
      ...roster.responsive.map((member) => ({ report: member.report, member })),
    ];
    const [best] = candidates
      .filter(({ report }) => !report.draining)
      .sort((a, b) => loadOf(a.report) - loadOf(b.report));
    if (!best) throw nodesDraining(candidates.map(({ report }) => report.node));
    return best.member ?? 'here';
  }

  #byName(node: string): WorkspaceNode {
    const { roster, identity } = this.deps;
    if (node === identity.node) return 'here';
    const member = roster.members.get(node);
    if (member) return requireServing(member);
    roster.requirePeersSeen(node);
    throw noMatchingNode({ node });
  }

  async #askPeers(
    owner: string,
    query: WorkspaceQuery,
  ): Promise<{ holders: Member[]; missing: Member[] }> {
    const { replies, missing } = await this.deps.peerCalls.gather('holds', { owner, ...query });
    return { holders: replies.flatMap(({ member, value }) => (value ? member : [])), missing };
  }
}
