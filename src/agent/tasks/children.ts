// Creates an agent's child sessions: on its node, in its directory and sandbox, and within the limits.
import { resolve } from 'node:path';
import { forbidden, HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Call, CreatingMethod, Parsed } from '../../protocol/methods.js';
import { readCallerEnvironment } from '../../store/caller-environment.js';
import type { CreationKey } from '../../store/description.js';
import { isWithin, realPath } from '../../system/paths.js';
import type { AgentHost } from '../agent-host.js';
import type { AgentContext } from '../core/context.js';

export interface ParentDeps {
  readonly agent: AgentContext;
  readonly host: Pick<AgentHost, 'family'>;
}

/** From the strictest to the most permissive. */
const MODES = ['default', 'auto-edit', 'yolo'] as const;

export function mayHaveChildAgents({
  settings,
  setup,
}: Pick<AgentContext, 'settings' | 'setup'>): boolean {
  return settings['limits.tasks'] > 0 && (setup.depth ?? 0) < settings['limits.taskDepth'];
}

/** Call this in the same tick as `createChild`, so that concurrent calls can't exceed the limits. */
export function checkTaskLimits(
  parent: ParentDeps,
  { method }: Call<CreatingMethod>,
  key: CreationKey,
): void {
  const { family } = parent.host;
  const { settings, store } = parent.agent;
  const children = family.childrenOf(store.id);
  const live = children.flatMap((each) =>
    isFinished(each.lifecycle) ? [] : (each.key?.hash ?? each.sessionId),
  );
  const counted = new Set([...live, ...family.expectedBy(store.id)]);
  // A repeated call creates no new child.
  if (counted.has(key.hash) || children.some((each) => each.key?.hash === key.hash)) return;
  const limit = settings['limits.tasks'];
  if (method === 'agent.create' && !mayHaveChildAgents(parent.agent))
    throw forbidden(
      `Maximum agent nesting depth reached (limits.taskDepth is ${settings['limits.taskDepth']}). Do the work in this agent instead.`,
    );
  if (counted.size >= limit)
    throw new HoldfastError(
      'capacity_exceeded',
      `Maximum number of running tasks reached (limits.tasks is ${limit}). Close one first.`,
      { limit },
    );
}

/** The parent's policy, or a stricter one if the call asks for that. */
export function policyForChild(
  { store, setup }: Pick<AgentContext, 'store' | 'setup'>,
  { approvalMode: requested, planMode }: Partial<Parsed<'agent.create'>>,
): Pick<
  Parsed<'agent.create'>,
  'approvalMode' | 'planMode' | 'permissionRules' | 'approvalTimeoutMs'
> {
  const { policy } = store.state;
  const parentMode = MODES.find((each) => each === policy.mode) ?? 'default';
  if (requested && MODES.indexOf(requested) > MODES.indexOf(parentMode))
    throw forbidden(
      `A child agent can't use ${requested} mode, which is more permissive than its parent's ${parentMode} mode.`,
    );
  return {
    approvalMode: requested ?? parentMode,
    planMode: policy.planMode || Boolean(planMode),
    permissionRules: policy.rules,
    approvalTimeoutMs: setup.approvalTimeoutMs,
  };
}

/** Returns the child's id. */
export function createChild(
  parent: ParentDeps,
  call: Call<CreatingMethod>,
  key: CreationKey,
): Promise<string> {
  const { host, agent } = parent;
  const { id, owner, directory, description } = agent.store;
  const { binding, sandbox } = description;
  const { params } = call;
  const root = binding?.root ?? realPath(description.cwd);
  const cwd = realPath(resolve(description.cwd, params.cwd ?? '.'));
  if (!isWithin(cwd, root))
    throw new HoldfastError(
      'path_outside_workspace',
      `${quote(params.cwd ?? '.')} is outside the agent's directory, ${quote(root)}.`,
    );
  if (sandbox && params.sandbox !== undefined && params.sandbox !== sandbox.profile)
    throw forbidden(`This agent's tasks must run in its own sandbox, ${sandbox.profile}.`);

  const parentEnv = readCallerEnvironment(directory);
  // A sandbox ignores `callerEnv`. A sandboxed parent's stored environment
  // is explicit, so it goes in `env`.
  const env = sandbox ? { env: { ...parentEnv, ...params.env } } : { callerEnv: parentEnv };
  const lineage = { parentId: id, depth: (agent.setup.depth ?? 0) + 1, sandbox, binding };
  const childCall = {
    ...call,
    params: { ...params, ...env, cwd, sandbox: sandbox?.profile ?? params.sandbox },
  };
  // The changed params are common to both creating methods.
  return host.family.create(owner, childCall as Call<CreatingMethod>, key, lineage);
}
