// Chooses the node for a new session: the least loaded one that matches and accepts it.
// Reported loads are slightly out of date, so a chosen node checks its own limits and may decline.
import { howToInstall } from '../../agent/process/catalog.js';
import type { IncomingRequest } from '../../bus/commands.js';
import type { Deadline } from '../../bus/deadline.js';
import type { NodeReport } from '../../bus/node-registry.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Call, CreatingMethod, Parsed } from '../../protocol/methods.js';
import { hasLabels } from '../index/session-index.js';
import type { PeerCalls } from './peer-calls.js';
import type { Presence } from './presence.js';
import { NodeUnavailable, type Member, type Roster } from './roster.js';

interface Candidate {
  report: NodeReport;
  /** Absent for this node. */
  member?: Member;
}

interface StartRequest {
  request: IncomingRequest;
  call: Call<CreatingMethod>;
  /** How many times the request has been forwarded so far. */
  hops: number;
  deadline?: Deadline;
}

/** How to start the session on this node. `admit` is called in the same tick as a passed check. */
interface LocalStart<Admitted> {
  rejection(): HoldfastError | undefined;
  admit(): Promise<Admitted>;
}

type Placed<Admitted> = { admitted: Admitted } | { forwarded: true } | { rejection: HoldfastError };

export function matchesNodeSelector(
  { node, labels }: Pick<NodeReport, 'node' | 'labels'>,
  params: Parsed<CreatingMethod>,
): boolean {
  return (
    (params.node === undefined || params.node === node) && hasLabels(labels, params.nodeLabels)
  );
}

export function noMatchingNode({
  node,
  nodeLabels = {},
}: Pick<Parsed<CreatingMethod>, 'node' | 'nodeLabels'>): HoldfastError {
  const labels = Object.entries(nodeLabels).map((label) => label.join('='));
  const requirements = [
    node && `the name ${node}`,
    labels.length > 0 && `the labels ${quote(labels.join(','))}`,
  ];
  return new HoldfastError(
    'not_found',
    `No node has ${requirements.filter(Boolean).join(' and ')}. node.list shows the nodes.`,
    because('no_such_object', { kind: 'node' }),
  );
}

/** Says what rules out the other nodes. */
function whyNoOtherNode(call?: Call<CreatingMethod>): string {
  if (call?.params.workspaceId) return "and a workspace's sessions run only on its own node";
  if (call?.params.node) return 'so it accepts no new sessions';
  if (call?.method !== 'agent.create') return 'and no other node is suitable';
  return `and no other node can run the agent ${quote(call.params.agentId)}`;
}

/** The details have no `node`, which would tell clients that the node is unreachable. */
export function nodesDraining(names: string[], call?: Call<CreatingMethod>): HoldfastError {
  const nodes = names.toSorted();
  const subject = nodes.length > 1 ? `nodes ${nodes.join(', ')} are` : `node ${nodes[0]} is`;
  return new HoldfastError(
    'unavailable',
    `The ${subject} draining, ${whyNoOtherNode(call)}. "holdfast node resume ${nodes[0]}" ends the drain.`,
    because('draining', { nodes }),
  );
}

export function loadOf({ sessions, capacity }: NodeReport): number {
  return sessions / capacity;
}

/** Prefers a rejection that is likely to be temporary, so that the caller retries. */
function mostRetryable(rejections: HoldfastError[]): HoldfastError | undefined {
  const rank = ({ code }: HoldfastError): number =>
    ['storage_full', 'unavailable', 'capacity_exceeded'].indexOf(code);
  const unresponsive = rejections.find(
    (error) => error instanceof NodeUnavailable && error.status === 'unresponsive',
  );
  return unresponsive ?? rejections.sort((a, b) => rank(b) - rank(a))[0];
}

interface PlacementDeps {
  roster: Roster;
  peerCalls: Pick<PeerCalls, 'forward'>;
  presence: Pick<Presence, 'report'>;
}

export class Placement {
  constructor(private readonly deps: PlacementDeps) {}

  async place<Admitted>(
    start: StartRequest,
    local: LocalStart<Admitted>,
  ): Promise<Placed<Admitted>> {
    const { params } = start.call;
    const candidates = this.#candidates(start.call);
    const rejections: HoldfastError[] = [];
    const draining: string[] = [];
    for (const { member, report } of candidates) {
      const rejection = member
        ? (this.#unavailability(member) ?? (await this.#offer(member, start)))
        : local.rejection();
      if (!rejection) return member ? { forwarded: true } : { admitted: await local.admit() };
      if (rejection.details?.cause === 'draining') draining.push(report.node);
      else rejections.push(rejection);
    }
    if (draining.length > 0) rejections.push(nodesDraining(draining, start.call));
    // A peer that has not been seen since this node started might match.
    for (const node of candidates.length === 0 ? this.deps.roster.unseenPeers : []) {
      if (params.node === undefined || params.node === node)
        rejections.push(new NodeUnavailable(node, 'unresponsive'));
    }
    return { rejection: mostRetryable(rejections) ?? noMatchingNode(params) };
  }

  /** Returns the matching nodes, least loaded first. */
  #candidates(call: Call<CreatingMethod>): Candidate[] {
    const { roster, presence } = this.deps;
    const peers = [...roster.members.values()].map((member) => ({ report: member.report, member }));
    let candidates: Candidate[] = [{ report: presence.report() }, ...peers].filter(({ report }) =>
      matchesNodeSelector(report, call.params),
    );
    if (call.method === 'agent.create' && !roster.empty && candidates.length > 0)
      candidates = this.#withAgent(candidates, call.params);
    return candidates.sort((a, b) => loadOf(a.report) - loadOf(b.report));
  }

  /**
   * Prefers nodes that have the agent installed. A node that only defines it reports what is
   * missing.
   */
  #withAgent(candidates: Candidate[], { agentId, node }: Parsed<'agent.create'>): Candidate[] {
    const defined = candidates.filter(({ report }) => Object.hasOwn(report.agents, agentId));
    const installed = defined.filter(({ report }) => report.agents[agentId]);
    if (installed.length > 0) return installed;
    this.deps.roster.requirePeersSeen(node);
    if (defined.length > 0) return defined;
    throw new HoldfastError(
      'not_found',
      howToInstall(agentId) ??
        `No matching node has the agent ${quote(agentId)}. agent.catalog shows which nodes have each agent.`,
      because('no_such_object', { kind: 'agent' }),
    );
  }

  #unavailability(member: Member): NodeUnavailable | undefined {
    const status = this.deps.roster.statusOf(member);
    return status === 'responsive' ? undefined : new NodeUnavailable(member.report.node, status);
  }

  /** Returns the member's rejection, or `undefined` if it accepted the session. */
  async #offer(
    member: Member,
    { request, hops, deadline }: StartRequest,
  ): Promise<HoldfastError | undefined> {
    const { report } = member;
    // Counted now, so that a burst of starts is spread out before the next heartbeat reports it.
    report.sessions++;
    try {
      await this.deps.peerCalls.forward(
        member,
        request,
        { why: 'offer', hops: hops + 1 },
        deadline,
      );
      return undefined;
    } catch (error) {
      report.sessions--;
      // An offer that timed out may still arrive, so the session must not be offered to another
      // node.
      const outcomeUnknown = error instanceof NodeUnavailable && error.outcomeUnknown;
      if (!(error instanceof HoldfastError) || outcomeUnknown) throw error;
      return error;
    }
  }
}
