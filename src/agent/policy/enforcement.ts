// Checks that a policy can be enforced: the agent must ask before it acts, and
// about every call that a `deny` or `ask` rule covers.
import type { ApprovalMode } from '../../protocol/agent.js';
import { quote } from '../../protocol/errors.js';
import { parseRule } from '../../protocol/permission-rule.js';
import type { Adapter, Modes, Restriction } from '../adapters/adapter.js';
import type { AgentContext } from '../core/context.js';
import type { Policy } from './decide.js';

/** The ids that ACP agents commonly use, for an agent without an adapter. */
const PLAIN_MODES: Modes = {
  asking: { mode: 'default' },
  plan: { mode: 'plan' },
  auto: { mode: 'auto' },
};

/**
 * The known modes that are among `offered`. If `offered` is unknown, the
 * modes that the adapter expects.
 */
export function availableModes(
  adapter: Adapter | undefined,
  offered: string[] | undefined,
  askingMode?: string,
): Partial<Modes> {
  if (!offered) return adapter?.modes ?? {};
  const known = adapter?.modes ?? PLAIN_MODES;
  const all = askingMode ? { ...known, asking: { ...known.asking, mode: askingMode } } : known;
  return Object.fromEntries(Object.entries(all).filter(([, { mode }]) => offered.includes(mode)));
}

export function modesOf(agent: AgentContext, offered = agent.likelyOffer.modes): Partial<Modes> {
  return availableModes(agent.adapter, offered, agent.definition?.askingMode);
}

/** The combined restrictions of a session's policy and its ancestors' policies. */
export interface Constraints {
  /** The `deny` and `ask` rules. */
  rules: (Restriction & { text: string })[];
  planMode: boolean;
  /** The session's own mode. */
  mode: ApprovalMode;
  /** Everything is allowed, so it does not matter whether the agent asks. */
  allowsAll: boolean;
}

/** `policy` replaces the stored policy of `policyOwner`, which is the agent itself or an ancestor. */
export function constraintsOf(
  agent: AgentContext,
  policy: Policy,
  policyOwner = agent,
): Constraints {
  const { parent } = agent;
  const inherited = parent?.store.healthy ? constraintsOf(parent, policy, policyOwner) : undefined;
  const {
    mode,
    planMode,
    rules: policyRules,
  } = agent === policyOwner ? policy : agent.store.state.policy;
  const own = [...policyRules.deny, ...policyRules.ask].flatMap((text) => {
    const rule = parseRule(text);
    return rule ? { ...rule, text, denies: policyRules.deny.includes(text) } : [];
  });
  // An agent enforces its own plan mode, but an ancestor's plan mode
  // applies only to calls that it asks about.
  const ancestorsAllowAll = !inherited || (inherited.allowsAll && !inherited.planMode);
  return {
    rules: [...own, ...(inherited?.rules ?? [])],
    planMode: planMode || inherited?.planMode === true,
    mode,
    allowsAll: mode === 'yolo' && own.length === 0 && ancestorsAllowAll,
  };
}

export function isRestricted({ rules, planMode }: Constraints): boolean {
  return planMode || rules.length > 0;
}

/** What the agent must be launched with, so that it asks about everything that the constraints cover. */
export function launchRequirementsFor(
  adapter: Adapter | undefined,
  { rules, planMode }: Constraints,
): string[] {
  // A rule against reading also covers read-only shell commands.
  const implied = rules.flatMap((rule): Restriction | [] =>
    rule.kind === 'tool' && rule.name.toLowerCase() === 'read'
      ? { kind: 'shell', pattern: 'cat *', denies: rule.denies }
      : [],
  );
  return [...new Set(adapter?.launchRequirements?.([...rules, ...implied], planMode))].sort();
}

/** Returns why the constraints can't be enforced, if so. `offered` lists the agent's modes, if known. */
export function whyUnsafe(
  agent: AgentContext,
  constraints: Constraints,
  offered: string[] | undefined,
): string | undefined {
  const { adapter, setup, store } = agent;
  const { rules, mode, allowsAll } = constraints;
  if (store.state.toldAlways && isRestricted(constraints))
    return "The agent was allowed to stop asking about some calls, so deny rules, ask rules and plan mode can't be enforced. Start a new session.";
  for (const rule of rules) {
    const reason =
      !adapter && mode === 'auto'
        ? 'in auto mode, the agent decides for itself what it asks about.'
        : adapter?.whyUnenforceable?.(rule, mode);
    if (reason)
      return `The rule ${quote(rule.text)} can't be enforced on ${adapter?.title ?? 'this agent'}: ${reason}`;
  }
  if (allowsAll || !offered?.length || modesOf(agent, offered).asking) return undefined;
  return (
    `None of the agent's modes (${offered.slice(0, 20).join(', ')}) is known to ask for approvals. ` +
    `Name one as askingMode in the definition of ${setup.agentId}, or use yolo mode with no deny or ask rule.`
  );
}

/** Whether the process is in a turn, and was launched without settings that the constraints require. */
export function needsRestartFor(
  { store, adapter }: Pick<AgentContext, 'store' | 'adapter'>,
  constraints: Constraints,
): boolean {
  const { turn, launched } = store.state;
  return (
    turn.context.inFlight &&
    launchRequirementsFor(adapter, constraints).some((each) => !launched?.askFor.includes(each))
  );
}
