// The handlers of the `node.*` methods.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { Deadline } from '../../bus/deadline.js';
import type { NodeReport } from '../../bus/node-registry.js';
import type { NodeParts } from '../node-parts.js';
import { NodeUnavailable, requireAllHeard } from '../cluster/peer-calls.js';
import { nodeFactsOf } from '../cluster/roster.js';

/** A gateway's readiness check waits for `node.list`. */
const REPORT_MS = 1000;

function noSuchNode(node: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `There is no node ${quote(node)}. node.list shows those that exist.`,
  );
}

export async function listNodes({ calls, presence }: NodeParts): Promise<Result<'node.list'>> {
  const { answers, missing } = await calls.gather('report', {}, { timeoutMs: REPORT_MS });
  const nodes = [
    nodeFactsOf(presence.report(), 'answering'),
    ...answers.map(({ value }) => nodeFactsOf(value, 'answering')),
    ...missing.map(({ report, unreachable }) =>
      nodeFactsOf(report, unreachable ? 'unreachable' : 'quiet'),
    ),
  ];
  return { nodes: nodes.sort((a, b) => (a.node < b.node ? -1 : 1)) };
}

export function setOwnDraining(parts: NodeParts, draining: boolean): NodeReport {
  const { nodeFile, presence, log } = parts;
  if (draining !== (nodeFile.state.draining ?? false))
    log.info(draining ? 'the node is draining' : 'the node takes sessions again');
  nodeFile.update({ draining });
  presence.beat();
  return presence.report();
}

export async function setDraining(
  parts: NodeParts,
  node: string,
  draining: boolean,
  deadline: Deadline | undefined,
): Promise<Result<'node.drain'>> {
  if (node === parts.node)
    return { node: nodeFactsOf(setOwnDraining(parts, draining), 'answering') };
  requireAllHeard(parts.roster, node);
  const member = parts.roster.members.get(node);
  if (!member) throw noSuchNode(node);
  if (member.unreachable) throw new NodeUnavailable(node, 'unreachable');
  return {
    node: nodeFactsOf(await parts.calls.setDraining(member, draining, deadline), 'answering'),
  };
}

export async function forgetNode(parts: NodeParts, node: string): Promise<Result<'node.forget'>> {
  const { roster, calls, forgetter } = parts;
  requireAllHeard(roster, node);
  const member = roster.members.get(node);
  if (node === parts.node || (member && typeof (await calls.probe(node)) === 'object'))
    throw new HoldfastError(
      'invalid_lifecycle',
      `The node ${node} is answering. Drain it and stop its supervisor, and then forget it.`,
    );
  if (member && member.report.serving && !member.unreachable) {
    const leftMs = roster.timeoutOf(member) - roster.silenceOf(member);
    // Another node may be a beat ahead, and have told the caller that it is unreachable.
    throw new HoldfastError(
      leftMs <= 2 * roster.beatMs ? 'unavailable' : 'invalid_lifecycle',
      `The node ${node} has only just fallen silent, and may be restarting. It can be forgotten in about ${Math.ceil(leftMs / 1000)} s.`,
    );
  }
  // A repeat finds it among the forgotten.
  const earlier = [...roster.forgotten.values()].filter((each) => each.node === node);
  const which = member?.report ?? earlier.sort((a, b) => b.at - a.at)[0];
  if (!which) throw noSuchNode(node);
  return { lost: await forgetter.forget(which) };
}
