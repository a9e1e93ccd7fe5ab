// Gives one task to several agents, each in a worktree of its own. A label ties the sessions together.
import { HoldfastError } from '../protocol/errors.js';
import type { Params } from '../protocol/methods.js';
import type { AgentFacts, SessionFacts } from '../protocol/session.js';
import { headOf } from '../system/truncate-text.js';
import type { CallOptions, MethodInvoker } from './method-invoker.js';
import { worktreeHandle } from './worktree-handle.js';

const LABEL = 'compare';
const MAX_AGENTS = 8;
const TITLE_LENGTH = 120;

export type CompareParams = Omit<Params<'agent.create'>, 'agentId' | 'idempotencyKey'> & {
  /** Two to eight. An agent may be listed more than once. */
  agentIds: string[];
};

type Invoker = Pick<MethodInvoker, 'call'>;

/** The id that the sessions of one comparison share. A task inherits no part in it. */
export function comparisonOf(facts: SessionFacts): string | undefined {
  return facts.worktree && !facts.parentId ? facts.labels[LABEL] : undefined;
}

function namesFor(agentIds: string[], name: string | undefined, comparisonId: string): string[] {
  return agentIds.map((agentId, at) => {
    const earlier = agentIds.slice(0, at).filter((each) => each === agentId).length;
    return `${name ?? comparisonId.slice(0, 4)}-${agentId}${earlier > 0 ? `-${earlier + 1}` : ''}`;
  });
}

/** If one agent can't be started, the others are removed again. */
export async function startComparison(
  invoker: Invoker,
  { agentIds, ...params }: CompareParams,
  options?: CallOptions,
): Promise<[AgentFacts, ...AgentFacts[]]> {
  if (agentIds.length < 2 || agentIds.length > MAX_AGENTS)
    throw new HoldfastError('invalid_request', `A comparison needs 2 to ${MAX_AGENTS} agents.`);
  const [random = 0] = crypto.getRandomValues(new Uint32Array(1));
  const comparisonId = random.toString(16).padStart(8, '0');
  const names = namesFor(agentIds, params.name, comparisonId);
  const task =
    params.title ??
    headOf(
      /\S.*/.exec(typeof params.text === 'string' ? params.text : '')?.[0] ?? 'Compare',
      TITLE_LENGTH,
    );
  const shared = { ...params, labels: { ...params.labels, [LABEL]: comparisonId } };
  const outcomes = await Promise.allSettled(
    agentIds.map((agentId, at) =>
      invoker.call(
        'agent.create',
        {
          ...shared,
          worktree: params.worktree ?? {},
          agentId,
          name: names[at],
          title: `${agentId}: ${task}`,
        },
        options,
      ),
    ),
  );
  const started = outcomes.flatMap((each) => ('value' in each ? each.value.session : []));
  const failed = outcomes.find((each) => 'reason' in each);
  const [first, ...others] = started;
  if (first && !failed) return [first, ...others];
  // The first error is the one to report. A session that is left can be seen and closed.
  await Promise.allSettled(
    started.map(async (facts) => {
      await worktreeHandle(invoker, facts).call('worktree.cleanup', { discard: true });
      await invoker.call('session.delete', { sessionId: facts.sessionId });
    }),
  );
  throw failed?.reason;
}

export async function listComparison(
  invoker: Invoker,
  comparisonId: string,
  options?: CallOptions,
): Promise<AgentFacts[]> {
  const filter = { kind: 'agent', labels: { [LABEL]: comparisonId }, archiveState: 'all' } as const;
  const { sessions } = await invoker.call('session.list', { ...filter, limit: 1000 }, options);
  return sessions
    .filter((each): each is AgentFacts => comparisonOf(each) === comparisonId)
    .sort((a, b) => (a.name ?? a.sessionId).localeCompare(b.name ?? b.sessionId));
}
