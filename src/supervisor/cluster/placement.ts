// Chooses the node of a new session. Loads are a moment old, so each node that is chosen has the last word.
import { howToInstall } from '../../agent/process/catalog.js';
import type { IncomingRequest } from '../../bus/commands.js';
import type { Deadline } from '../../bus/deadline.js';
import type { NodeReport } from '../../bus/node-registry.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Call, CreatingMethod, Parsed } from '../../protocol/methods.js';
import type { NodeParts } from '../node-parts.js';
import { hasLabels } from '../index/session-index.js';
import { NodeUnavailable, requireAllHeard } from './peer-calls.js';
import type { Member, Roster } from './roster.js';

/** This node has no `member`. */
interface Choice {
  report: NodeReport;
  member?: Member;
}

interface Start {
  request: IncomingRequest;
  call: Call<CreatingMethod>;
  hops: number;
  deadline?: Deadline;
}

export function isWanted(
  { node, labels }: Pick<NodeReport, 'node' | 'labels'>,
  params: Parsed<CreatingMethod>,
): boolean {
  return (params.node ?? node) === node && hasLabels(labels, params.nodeLabels);
}

export function noNodeFits({
  node,
  nodeLabels = {},
}: Pick<Parsed<CreatingMethod>, 'node' | 'nodeLabels'>): HoldfastError {
  const labels = Object.entries(nodeLabels).map((label) => label.join('='));
  const wanted = [
    node && `the name ${node}`,
    labels.length > 0 && `the labels ${quote(labels.join(','))}`,
  ];
  return new HoldfastError(
    'not_found',
    `No node has ${wanted.filter(Boolean).join(' and ')}. node.list shows those that exist.`,
  );
}

export function draining(node: string): HoldfastError {
  return new HoldfastError(
    'unavailable',
    `The node ${node} is draining, and no other fits. Add a node, or end that with node.resume.`,
  );
}

/** Where the agent is installed; failing that where it is defined, which then says what it lacks. */
function withAgent(
  roster: Roster,
  choices: Choice[],
  { agentId, node }: Parsed<'agent.create'>,
): Choice[] {
  const defined = choices.filter(({ report }) => Object.hasOwn(report.agents, agentId));
  const installed = defined.filter(({ report }) => report.agents[agentId]);
  if (installed.length > 0) return installed;
  requireAllHeard(roster, node);
  if (defined.length > 0) return defined;
  throw new HoldfastError(
    'not_found',
    howToInstall(agentId) ??
      `No node that fits has the agent ${quote(agentId)}. agent.catalog shows which have which.`,
  );
}

function loadOf({ report }: Choice): number {
  return report.sessions / report.capacity;
}

/** What may pass by itself comes first, since the caller then tries again. */
function mostHopeful(refusals: HoldfastError[]): HoldfastError | undefined {
  const rank = ({ code }: HoldfastError): number =>
    ['storage_full', 'unavailable', 'capacity_exceeded'].indexOf(code);
  const passing = refusals.find((each) => each instanceof NodeUnavailable && each.how === 'quiet');
  return passing ?? refusals.sort((a, b) => rank(b) - rank(a))[0];
}

/** `admit` is called in the very turn in which `objection` had none. */
export async function place<Admitted>(
  parts: NodeParts,
  { request, call, hops, deadline }: Start,
  here: { objection(): HoldfastError | undefined; admit(): Promise<Admitted> },
): Promise<{ admitted: Admitted } | { passed: true } | { refusal: HoldfastError }> {
  const { roster, calls, presence } = parts;
  const members = [...roster.members.values()].map((member) => ({ report: member.report, member }));
  let choices: Choice[] = [{ report: presence.report() }, ...members].filter(({ report }) =>
    isWanted(report, call.params),
  );
  if (call.method === 'agent.create' && !roster.empty && choices.length > 0)
    choices = withAgent(roster, choices, call.params);
  const refusals: HoldfastError[] = [];
  for (const { report, member } of choices.sort((a, b) => loadOf(a) - loadOf(b))) {
    if (!member) {
      const objection = here.objection();
      if (!objection) return { admitted: await here.admit() };
      refusals.push(objection);
      continue;
    }
    const standing = roster.statusOf(member);
    if (standing !== 'answering') refusals.push(new NodeUnavailable(report.node, standing));
    else {
      // So that a burst is spread before the next beat tells of it.
      report.sessions++;
      try {
        await calls.pass(member, request, { why: 'offer', hops: hops + 1 }, deadline);
        return { passed: true };
      } catch (error) {
        report.sessions--;
        if (!(error instanceof HoldfastError) || (error instanceof NodeUnavailable && error.unsure))
          throw error;
        refusals.push(error);
      }
    }
  }
  for (const node of roster.unheard) {
    if (choices.length === 0 && node === (call.params.node ?? node))
      refusals.push(new NodeUnavailable(node, 'quiet'));
  }
  return { refusal: mostHopeful(refusals) ?? noNodeFits(call.params) };
}
