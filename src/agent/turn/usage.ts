// Counts tokens and cost per turn and per session, and tracks how full the model's context is.
import type { Usage } from '../../protocol/agent-conversation.js';
import { toDate } from '../../system/clock.js';
import { tokens } from '../acp/messages.js';
import { isBetweenTurns } from '../core/status.js';
import type { Step } from '../core/step.js';
import { updateProgress } from './progress.js';

const TOKEN_FIELDS = tokens.keyof().options;

/** Costs are decimal fractions, whose sums and differences would otherwise show rounding errors. */
function rounded(amount: number): number {
  return Number(amount.toFixed(8));
}

function sum(before: Usage = {}, more: Usage): Usage {
  const all = { ...before };
  for (const field of TOKEN_FIELDS)
    if (more[field] !== undefined) all[field] = (all[field] ?? 0) + more[field];
  if (more.cost) {
    const earlier = before.cost?.currency === more.cost.currency ? before.cost.amount : 0;
    all.cost = { ...more.cost, amount: rounded(earlier + more.cost.amount) };
  }
  return all;
}

export function addUsage(step: Step, reported: Usage): void {
  const { inputTokens, outputTokens, totalTokens, cost } = reported;
  if (!inputTokens && !outputTokens && !totalTokens && !cost?.amount) return;
  const hasTokens = (inputTokens ?? outputTokens) !== undefined;
  const more = hasTokens
    ? { ...reported, totalTokens: totalTokens ?? (inputTokens ?? 0) + (outputTokens ?? 0) }
    : reported;
  step.set({ usage: sum(step.state.usage, more) });
  if (!isBetweenTurns(step.state))
    updateProgress(step, { usage: sum(step.state.progress?.usage, more) });
}

/** The increase in a cumulative figure. A decrease means that the count has restarted from zero. */
function increaseOf(now: number, before = 0): number {
  return now >= before ? now - before : now;
}

/** `result` is the agent's reply to a prompt. */
export function recordTurnTokens(step: Step, result: unknown): void {
  const { adapter } = step.agent;
  const reported = tokens.safeParse(
    adapter?.readUsage ? adapter.readUsage(result) : Object(result).usage,
  ).data;
  if (!reported) return;
  if ((adapter?.usageScope?.tokens ?? 'turn') === 'turn') return addUsage(step, reported);
  const { totals } = step.state;
  const increase: Usage = {};
  for (const field of TOKEN_FIELDS)
    if (reported[field] !== undefined)
      increase[field] = increaseOf(reported[field], totals?.[field]);
  step.set({ totals: { ...reported, cost: totals?.cost } });
  addUsage(step, increase);
}

/** ACP reports cost cumulatively. */
export function recordCost(step: Step, cost: NonNullable<Usage['cost']>): void {
  const { totals } = step.state;
  if (cost.amount === 0 || cost.amount === totals?.cost?.amount) return;
  step.set({ totals: { ...totals, cost } });
  addUsage(step, { cost: { ...cost, amount: increaseOf(cost.amount, totals?.cost?.amount) } });
}

/** Resets the cumulative figures that restart from zero when a new process opens its session. */
export function resetTotals(step: Step, resumed: boolean): void {
  const { totals } = step.state;
  if (!totals) return;
  const { usageScope } = step.agent.adapter ?? {};
  const { cost, ...counted } = totals;
  step.set({
    totals: {
      ...(resumed && usageScope?.tokens === 'session' && counted),
      ...(resumed && usageScope?.cost !== 'process' && { cost }),
    },
  });
}

export function recordContextSize(
  step: Step,
  inputTokens: number | undefined,
  size: number | undefined,
): void {
  const { peer, modelContext: last } = step.state;
  // After a cancel, one agent reports that nothing is used.
  if (!inputTokens || !size) return;
  if (
    inputTokens === last?.inputTokens &&
    size === last.contextWindowSize &&
    peer.model === last.modelId
  )
    return;
  const modelContext = {
    modelId: peer.model,
    inputTokens,
    contextWindowSize: size,
    observedAt: toDate(step.now),
  };
  step.set({ modelContext });
  step.emit({ type: 'context_changed', data: { modelContext } });
}
