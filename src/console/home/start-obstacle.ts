// Says why no node would accept a new session with the choices in a start dialog.
import type { Result } from 'holdfast/browser';
import type { Wording } from '../state/error-wording.js';

type NodeState = Pick<Result<'node.list'>['nodes'][number], 'node' | 'state' | 'agents'>;

export interface Placement {
  /** The node that the person chose, or else the chosen workspace's node. */
  node?: string;
  inWorkspace?: boolean;
  agentId?: string;
}

/** For example "a and b are draining, and c is unreachable". */
function describeStates(nodes: NodeState[]): string {
  return ['draining', 'unreachable']
    .flatMap((state) => {
      const names = nodes.filter((each) => each.state === state).map(({ node }) => node);
      const list = new Intl.ListFormat('en').format(names);
      return names.length > 0 ? `${list} ${names.length > 1 ? 'are' : 'is'} ${state}` : [];
    })
    .join(', and ');
}

export function startObstacle(
  nodes: NodeState[],
  { node, inWorkspace, agentId }: Placement,
): Wording | undefined {
  if (node) {
    const state = nodes.find((each) => each.node === node)?.state ?? 'no longer part of the fleet';
    if (state === 'up') return undefined;
    const or = state === 'draining' ? `, or resume ${node} under Nodes` : '';
    return inWorkspace
      ? [
          `This workspace is on the node ${node}, which is ${state}. Choose another workspace${or}.`,
          'workspace',
        ]
      : [`The node ${node} is ${state}. Choose another node${or}.`, 'node', 'workspace'];
  }
  const isClosed = (list: NodeState[]): boolean => list.every(({ state }) => state !== 'up');
  const advice = (list: NodeState[]): string =>
    list.some(({ state }) => state === 'draining') ? ' Resume a node under Nodes.' : '';
  if (isClosed(nodes))
    return [`No node is accepting new sessions: ${describeStates(nodes)}.${advice(nodes)}`, 'node'];
  const hosts = nodes.filter(({ agents }) => agentId && agents.includes(agentId));
  // An agent that no node reports may have been installed since. The services decide that.
  if (hosts.length === 0 || !isClosed(hosts)) return undefined;
  return [
    `No node that has ${agentId} is accepting new sessions: ${describeStates(hosts)}.${advice(hosts)}`,
    'agent',
  ];
}
