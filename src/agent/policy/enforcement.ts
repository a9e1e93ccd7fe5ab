// Whether an agent can be held to a policy: it must ask before it acts, and about all that a rule names.
import type { ApprovalMode } from '../../protocol/agent.js';
import { quote } from '../../protocol/errors.js';
import { parseRule } from '../../protocol/permission-rule.js';
import type { Adapter, Modes, Restriction } from '../adapters/adapter.js';
import type { AgentSession } from '../agent-session.js';
import type { Policy } from './decide.js';

/** By the names that ACP's agents commonly give them. */
const PLAIN_MODES: Modes = {
  asking: { mode: 'default' },
  plan: { mode: 'plan' },
  auto: { mode: 'auto' },
};

/** Those that the agent has among `offered`. If that is unknown, those that its adapter expects. */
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

/** What binds a session, by its own policy and by those of the agents above it. */
export interface Constraints {
  /** The `deny` and `ask` rules. */
  rules: (Restriction & { text: string })[];
  planMode: boolean;
  /** Its own. */
  mode: ApprovalMode;
  /** Nothing depends on the agent asking. */
  allowsAll: boolean;
}

/** `policy` is that of `owner`, which is the session or an agent above it, and may not be stored yet. */
export function constraintsOf(session: AgentSession, policy: Policy, owner = session): Constraints {
  const { parent } = session;
  const above = parent?.healthy ? constraintsOf(parent, policy, owner) : undefined;
  const { mode, planMode, rules: given } = session === owner ? policy : session.stored.policy;
  const own = [...given.deny, ...given.ask].flatMap((text) => {
    const rule = parseRule(text);
    return rule ? { ...rule, text, denies: given.deny.includes(text) } : [];
  });
  // Its own plan mode is the agent's too, but that of an agent above it binds only what it asks about.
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
  // A rule against reading also fits the commands that only read.
  const implied = rules.flatMap((rule): Restriction | [] =>
    rule.kind === 'tool' && rule.name.toLowerCase() === 'read'
      ? { kind: 'shell', pattern: 'cat *', denies: rule.denies }
      : [],
  );
  return [...new Set(adapter?.launchRequirements?.([...rules, ...implied], planMode))].sort();
}

/** Why they would not hold. `offered` are the agent's modes, if they are known. */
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

/** Whether the process that is in a turn now could act unasked against them. */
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
