// Handles the `node.*` methods, with which operators list, drain and forget nodes.
import type { Deadline } from '../../bus/deadline.js';
import type { NodeReport } from '../../bus/node-registry.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { NodeFacts } from '../../protocol/node.js';
import type { NodeFile } from '../../store/node-file.js';
import type { Logger } from '../../system/logger.js';
import type { NodeForgetter } from '../cluster/node-forgetter.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { Presence } from '../cluster/presence.js';
import { memberUnavailable, type MemberStatus, type Roster } from '../cluster/roster.js';

/** Short, because a gateway's readiness check waits for `node.list`. */
const REPORT_TIMEOUT_MS = 1000;

function noSuchNode(node: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `There is no node ${quote(node)}. node.list shows the nodes.`,
    because('no_such_object', { kind: 'node' }),
  );
}

function nodeFactsOf(report: NodeReport, status: MemberStatus): NodeFacts {
  const { node, labels, sessions, capacity, version, draining } = report;
  const state = status === 'unreachable' ? status : draining ? 'draining' : 'up';
  const agents = Object.keys(report.agents).filter((agentId) => report.agents[agentId]);
  const silent = status !== 'responsive' || undefined;
  return { node, state, labels, sessions, capacity, version, agents, silent };
}

interface NodeAdminDeps {
  node: string;
  nodeFile: Pick<NodeFile, 'state' | 'update'>;
  roster: Roster;
  peerCalls: Pick<PeerCalls, 'gather' | 'setDraining' | 'probe'>;
  presence: Pick<Presence, 'report' | 'sendHeartbeat'>;
  forgetter: Pick<NodeForgetter, 'forget'>;
  log: Logger;
}

export class NodeAdmin {
  constructor(private readonly deps: NodeAdminDeps) {}

  async list(): Promise<Result<'node.list'>> {
    const { peerCalls, presence } = this.deps;
    const options = { timeoutMs: REPORT_TIMEOUT_MS };
    const { replies, missing } = await peerCalls.gather('report', {}, options);
    const nodes = [
      nodeFactsOf(presence.report(), 'responsive'),
      ...replies.map(({ value }) => nodeFactsOf(value, 'responsive')),
      ...missing.map(({ report, unreachable }) =>
        nodeFactsOf(report, unreachable ? 'unreachable' : 'unresponsive'),
      ),
    ];
    return { nodes: nodes.sort((a, b) => (a.node < b.node ? -1 : 1)) };
  }

  setDrainingLocally(draining: boolean): NodeReport {
    const { nodeFile, presence, log } = this.deps;
    if (draining !== (nodeFile.state.draining ?? false))
      log.info(draining ? 'the node is draining' : 'the node accepts new sessions again');
    nodeFile.update({ draining });
    presence.sendHeartbeat();
    return presence.report();
  }

  async setDraining(
    node: string,
    draining: boolean,
    deadline: Deadline | undefined,
  ): Promise<Result<'node.drain'>> {
    const { roster, peerCalls } = this.deps;
    if (node === this.deps.node)
      return { node: nodeFactsOf(this.setDrainingLocally(draining), 'responsive') };
    roster.requirePeersSeen(node);
    const member = roster.members.get(node);
    if (!member) throw noSuchNode(node);
    if (member.unreachable) throw memberUnavailable(member);
    const report = await peerCalls.setDraining(member, draining, deadline);
    return { node: nodeFactsOf(report, 'responsive') };
  }

  async forget(node: string): Promise<Result<'node.forget'>> {
    const { roster, peerCalls, forgetter } = this.deps;
    roster.requirePeersSeen(node);
    const member = roster.members.get(node);
    if (node === this.deps.node || (member && (await peerCalls.probe(node)) === 'responsive'))
      throw new HoldfastError(
        'invalid_lifecycle',
        `The node ${node} is still running. Drain it and stop its supervisor, and then forget it.`,
      );
    if (member && member.report.serving && !member.unreachable) {
      const remainingMs = roster.timeoutOf(member) - roster.msSinceHeartbeat(member);
      // Another node may be a heartbeat ahead, and have reported this one as unreachable already.
      // The error is then retryable, so that the caller's next attempt succeeds.
      throw new HoldfastError(
        remainingMs <= 2 * roster.heartbeatMs ? 'unavailable' : 'invalid_lifecycle',
        `The node ${node} has only just stopped responding, and may be restarting. It can be forgotten in about ${Math.ceil(remainingMs / 1000)} s.`,
      );
    }
    // A repeated call finds the node among the forgotten ones.
    const [lastForgotten] = [...roster.forgotten.values()]
      .filter((forgotten) => forgotten.node === node)
      .sort((a, b) => b.at - a.at);
    const target = member?.report ?? lastForgotten;
    if (!target) throw noSuchNode(node);
    return { lost: await forgetter.forget(target) };
  }
}
