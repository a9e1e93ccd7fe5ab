// Whether an agent can be held to a policy: it must ask before it acts, and about all that a rule names.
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

interface RuleText {
  text: string;
  denies: boolean;
}

/** The `deny` and `ask` rules that bind the session: its own under `policy`, and those of the agents above it. */
export function restrictionsOf(session: AgentSession, policy: Policy): RuleText[] {
  const { parent } = session;
  const inherited = parent?.sound ? restrictionsOf(parent, parent.stored.policy) : [];
  const { deny, ask } = policy.rules;
  const own = [...deny, ...ask].map((text) => ({ text, denies: deny.includes(text) }));
  return [...own, ...inherited];
}

function parsed(rules: RuleText[]): Restriction[] {
  return rules.flatMap(({ text, denies }) => {
    const rule = parseRule(text);
    return rule ? { ...rule, denies } : [];
  });
}

export function askForOf(
  session: AgentSession,
  policy: Policy,
  adapter = session.adapter,
  rules = restrictionsOf(session, policy),
): string[] {
  return [...new Set(adapter?.askFor?.(parsed(rules), policy.planMode))].sort();
}

/** Why the policy would not hold. `offered` are the agent's modes, if they are known. */
export function whyUnsafe(
  session: AgentSession,
  policy: Policy,
  offered: string[] | undefined,
  rules = restrictionsOf(session, policy),
): string | undefined {
  const { adapter, setup } = session;
  for (const { text, denies } of rules) {
    const [rule] = parsed([{ text, denies }]);
    const why =
      !adapter && policy.mode === 'auto'
        ? 'in the mode auto, the agent decides itself what it asks about.'
        : rule && adapter?.whyUnenforceable?.(rule, policy.mode);
    if (why)
      return `${adapter?.title ?? 'This agent'} can't be held to the rule ${quote(text)}: ${why}`;
  }
  if (!offered?.length || modesOf(session, offered).asking) return undefined;
  const needsNoApprovals =
    policy.mode === 'yolo' &&
    rules.length === 0 &&
    (session.parent?.stored.policy.mode ?? 'yolo') === 'yolo';
  if (needsNoApprovals) return undefined;
  return (
    `None of the agent's modes (${offered.slice(0, 20).join(', ')}) is known to ask for approvals. ` +
    `Name one as askingMode in the definition of ${setup.agentId}, or use the mode yolo with no deny or ask rule.`
  );
}

/** Whether the process that is in a turn now could act unasked against those rules. */
export function needsRestartFor(session: AgentSession, policy: Policy, rules: RuleText[]): boolean {
  const { turn, launched } = session.stored;
  return (
    turn.context.inFlight &&
    askForOf(session, policy, session.adapter, rules).some(
      (each) => !launched?.askFor.includes(each),
    )
  );
}
