// Creates an agent's child sessions: on its node, in its directory and sandbox, and within the limits.
import { resolve } from 'node:path';
import { forbidden, HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Call, CreatingMethod, Parsed } from '../../protocol/methods.js';
import { readCallerEnvironment } from '../../store/caller-environment.js';
import type { CreationKey } from '../../store/description.js';
import { isWithin, realPath } from '../../system/paths.js';
import type { AgentSession } from '../agent-session.js';

/** From the strictest to the most permissive. */
const MODES = ['default', 'auto-edit', 'yolo'] as const;

export function mayHaveChildAgents({ host: { settings }, setup }: AgentSession): boolean {
  return settings['limits.tasks'] > 0 && (setup.depth ?? 0) < settings['limits.taskDepth'];
}

/** Call this in the same tick as `createChild`, so that concurrent calls can't exceed the limits. */
export function checkTaskLimits(
  parent: AgentSession,
  { method }: Call<CreatingMethod>,
  key: CreationKey,
): void {
  const { family, settings } = parent.host;
  const children = family.childrenOf(parent.id);
  const live = children.flatMap((each) =>
    isFinished(each.lifecycle) ? [] : (each.key?.hash ?? each.sessionId),
  );
  const taken = new Set([...live, ...family.expectedBy(parent.id)]);
  if (taken.has(key.hash) || children.some((each) => each.key?.hash === key.hash)) return;
  const limit = settings['limits.tasks'];
  if (method === 'agent.create' && !mayHaveChildAgents(parent))
    throw forbidden(
      'This agent may not start another, since there are as many above it as the operator allows (limits.taskDepth).',
    );
  if (taken.size >= limit)
    throw new HoldfastError(
      'capacity_exceeded',
      `An agent may have ${limit} sessions running (limits.tasks). Close one first.`,
      { limit },
    );
}

/** The parent's policy, or a stricter one if the call asks for that. */
export function policyForChild(
  { stored: { policy }, setup }: AgentSession,
  { approvalMode: asked, planMode }: Partial<Parsed<'agent.create'>>,
): Pick<
  Parsed<'agent.create'>,
  'approvalMode' | 'planMode' | 'permissionRules' | 'approvalTimeoutMs'
> {
  const widest = MODES.find((each) => each === policy.mode) ?? 'default';
  if (asked && MODES.indexOf(asked) > MODES.indexOf(widest))
    throw forbidden(
      `A child agent can't have the mode ${asked}, which is wider than its parent's, ${widest}.`,
    );
  return {
    approvalMode: asked ?? widest,
    planMode: policy.planMode || Boolean(planMode),
    permissionRules: policy.rules,
    approvalTimeoutMs: setup.approvalTimeoutMs,
  };
}

/** Returns the child's id. */
export function createChild(
  parent: AgentSession,
  call: Call<CreatingMethod>,
  key: CreationKey,
): Promise<string> {
  const { id, owner, directory, description, host, setup } = parent;
  const { binding, sandbox } = description;
  const { params } = call;
  const root = binding?.root ?? realPath(description.cwd);
  const cwd = realPath(resolve(description.cwd, params.cwd ?? '.'));
  if (!isWithin(cwd, root))
    throw new HoldfastError(
      'path_outside_workspace',
      `${quote(params.cwd ?? '.')} is outside the agent's directory, ${quote(root)}.`,
    );
  if (sandbox && (params.sandbox ?? sandbox.profile) !== sandbox.profile)
    throw forbidden(`What this agent starts runs in its own sandbox, ${sandbox.profile}.`);

  const variables = readCallerEnvironment(directory);
  // A sandbox ignores `callerEnv`. A sandboxed parent's stored environment is explicit, so it goes in
  // `env`.
  const env = sandbox ? { env: { ...variables, ...params.env } } : { callerEnv: variables };
  const lineage = { parentId: id, depth: (setup.depth ?? 0) + 1, sandbox, binding };
  const placed = {
    ...call,
    params: { ...params, ...env, cwd, sandbox: sandbox?.profile ?? params.sandbox },
  };
  // The changed params are common to both creating methods.
  return host.family.create(owner, placed as Call<CreatingMethod>, key, lineage);
}
