// Checks that a policy can be enforced: the agent must ask before it acts, and about every call that a
// `deny` or `ask` rule covers.
import type { ApprovalMode } from '../../protocol/agent.js';
import { quote } from '../../protocol/errors.js';
import { parseRule } from '../../protocol/permission-rule.js';
import type { Adapter, Modes, Restriction } from '../adapters/adapter.js';
import type { AgentSession } from '../agent-session.js';
import type { Policy } from './decide.js';

/** The ids that ACP agents commonly use, for an agent without an adapter. */
const PLAIN_MODES: Modes = {
  asking: { mode: 'default' },
  plan: { mode: 'plan' },
  auto: { mode: 'auto' },
};

/**
 * The known modes that are among `offered`. If `offered` is unknown, the modes that the adapter
 * expects.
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

export function modesOf(
  session: AgentSession,
  offered = session.likelyOffer.modes,
): Partial<Modes> {
  return availableModes(session.adapter, offered, session.definition?.askingMode);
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
export function constraintsOf(session: AgentSession, policy: Policy, owner = session): Constraints {
  const { parent } = session;
  const above = parent?.healthy ? constraintsOf(parent, policy, owner) : undefined;
  const { mode, planMode, rules: given } = session === owner ? policy : session.stored.policy;
  const own = [...given.deny, ...given.ask].flatMap((text) => {
    const rule = parseRule(text);
    return rule ? { ...rule, text, denies: given.deny.includes(text) } : [];
  });
  // An agent enforces its own plan mode, but an ancestor's plan mode applies only to calls that it asks
  // about.
  const freeAbove = !above || (above.allowsAll && !above.planMode);
  return {
    rules: [...own, ...(above?.rules ?? [])],
    planMode: planMode || above?.planMode === true,
    mode,
    allowsAll: mode === 'yolo' && own.length === 0 && freeAbove,
  };
}

export function isRestricted({ rules, planMode }: Constraints): boolean {
  return planMode || rules.length > 0;
}

export function askForOf(adapter: Adapter | undefined, { rules, planMode }: Constraints): string[] {
  // A rule against reading also covers read-only shell commands.
  const implied = rules.flatMap((rule): Restriction | [] =>
    rule.kind === 'tool' && rule.name.toLowerCase() === 'read'
      ? { kind: 'shell', pattern: 'cat *', denies: rule.denies }
      : [],
  );
  return [...new Set(adapter?.launchRequirements?.([...rules, ...implied], planMode))].sort();
}

/**
 * Returns why the constraints can't be enforced, if so. `offered` lists the agent's modes, if known.
 */
export function whyUnsafe(
  session: AgentSession,
  constraints: Constraints,
  offered: string[] | undefined,
): string | undefined {
  const { adapter, setup, stored } = session;
  const { rules, mode, allowsAll } = constraints;
  if (stored.toldAlways && isRestricted(constraints))
    return 'The agent has been told to stop asking about some calls, so neither a deny or ask rule nor plan mode would hold. Start a new session.';
  for (const rule of rules) {
    const why =
      !adapter && mode === 'auto'
        ? 'in the mode auto, the agent decides itself what it asks about.'
        : adapter?.whyUnenforceable?.(rule, mode);
    if (why)
      return `${adapter?.title ?? 'This agent'} can't be held to the rule ${quote(rule.text)}: ${why}`;
  }
  if (allowsAll || !offered?.length || modesOf(session, offered).asking) return undefined;
  return (
    `None of the agent's modes (${offered.slice(0, 20).join(', ')}) is known to ask for approvals. ` +
    `Name one as askingMode in the definition of ${setup.agentId}, or use the mode yolo with no deny or ask rule.`
  );
}

/** Whether the process is in a turn, and was launched without settings that the constraints require. */
export function needsRestartFor(
  { stored, adapter }: AgentSession,
  constraints: Constraints,
): boolean {
  const { turn, launched } = stored;
  return (
    turn.context.inFlight &&
    askForOf(adapter, constraints).some((each) => !launched?.askFor.includes(each))
  );
}
