// Decides on a request by the policy, or else opens an action with the answers that a person can give.
import { MAX_RULES } from '../../protocol/agent-methods.js';
import type { Action } from '../../protocol/agent.js';
import { clockSkew, toDate } from '../../system/clock.js';
import { newId } from '../../system/new-id.js';
import type { AgentRequest } from '../core/state.js';
import { isBetweenTurns, phaseOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import type { Decision } from '../policy/decide.js';
import { constraintsOf, isRestricted } from '../policy/enforcement.js';
import { decideWithAncestors } from '../policy/lineage.js';
import { suggestRules } from '../policy/suggest-rules.js';
import { openActions, saveAction, sendApproval } from './actions.js';

const MAX_OPEN_ACTIONS = 32;

const LABELS = {
  approval: { allow: 'Allow', deny: 'Deny' },
  plan: { allow: 'Approve the plan', deny: 'Keep planning' },
  question: { allow: 'Answer', deny: 'Decline' },
};

/** The fields of an action that describe its request. */
export type ActionDetails = Pick<
  Action,
  'itemId' | 'functionCallId' | 'toolName' | 'inputPreview'
> &
  Partial<Action>;

/** Returns why the request can only be denied, or `undefined` if it can be allowed. */
export function whyNotAllowable(
  step: Step,
  { allow, lasting, form }: AgentRequest,
): string | undefined {
  if (form) return undefined;
  if (allow === undefined) return 'The agent offers no way to allow this.';
  return lasting && isRestricted(constraintsOf(step.agent, step.state.policy))
    ? "The agent can only allow such calls permanently, after which the session's rules could not be enforced."
    : undefined;
}

/** Returns `undefined` if a person must decide. */
export function decideRequest(
  step: Step,
  request: AgentRequest,
  policy = step.state.policy,
): Decision {
  const { subject, deeds, lasting, form } = request;
  if (form === 'elicitation') return undefined;
  const decision = decideWithAncestors(
    step.agent,
    policy,
    deeds?.map((each) => each.subject) ?? [subject],
  );
  if (decision?.optionId !== 'allow') return decision;
  // A rule allows one call, so it must not pick an option that makes the agent stop asking.
  return whyNotAllowable(step, request) || (lasting && policy.mode !== 'yolo')
    ? undefined
    : decision;
}

/** The answers that a person can give under the current policy. */
function choicesFor(
  step: Step,
  request: AgentRequest,
  type: Action['type'] = 'approval',
): Pick<Action, 'options' | 'rules'> {
  const { agent, state } = step;
  const { allow, deny } = LABELS[type];
  if (whyNotAllowable(step, request))
    return { options: [{ id: 'deny', label: deny }], rules: undefined };
  const subjects = request.deeds?.map((each) => each.subject) ?? [request.subject];
  const currentRules = state.policy.rules;
  const rules = suggestRules(subjects, agent.cwd)?.filter(
    (rule) => !currentRules.allow.includes(rule),
  );
  const widened = rules && {
    ...state.policy,
    rules: { ...currentRules, allow: [...currentRules.allow, ...rules] },
  };
  const rulesSuffice =
    widened &&
    widened.rules.allow.length <= MAX_RULES &&
    decideRequest(step, request, widened)?.optionId === 'allow';
  const always = rulesSuffice ? [{ id: 'always', label: 'Always allow' }] : [];
  return {
    options: [{ id: 'allow', label: allow }, { id: 'deny', label: deny }, ...always],
    rules: rulesSuffice ? rules : undefined,
  };
}

/** Whether an action can be opened now: a turn is running normally, and not too many are open. */
export function canAsk(step: Step): boolean {
  const { state } = step;
  const stopping = phaseOf(state) === 'cancelling' || Boolean(state.progress?.interruption);
  const isRunning = !isBetweenTurns(state) && state.runtime.value === 'ready' && !stopping;
  return isRunning && openActions(step.table('actions')).length < MAX_OPEN_ACTIONS;
}

/** Opens an action for a person to answer. Returns its id. */
export function openAction(step: Step, request: AgentRequest, details: ActionDetails): string {
  const { agent, state, turnId = '' } = step;
  const lastingWarning =
    request.lasting && 'The agent can only allow such calls permanently, and will not ask again.';
  const action: Action = {
    actionId: newId('act'),
    sessionId: step.store.id,
    turnId,
    ...details,
    state: 'requested',
    inputRevision: 1,
    policyRevision: String(state.approvalRevision),
    requestedAt: toDate(step.now),
    expiresAt: toDate(step.now) + agent.setup.approvalTimeoutMs,
    warning:
      [details.warning, whyNotAllowable(step, request) ?? lastingWarning]
        .filter(Boolean)
        .join(' ') || undefined,
    ...choicesFor(step, request, details.type),
  };
  saveAction(step, { action, request, clockSkew: clockSkew() || undefined });
  return action.actionId;
}

/** Applies a changed policy, the session's own or an ancestor's, to the open actions. */
export function reevaluateActions(step: Step): void {
  for (const record of openActions(step.table('actions'))) {
    const { action, request } = record;
    if (!request) continue;
    const policyRevision = String(step.state.approvalRevision);
    const decision = decideRequest(step, request);
    const choices = decision ? {} : choicesFor(step, request, action.type);
    const revised = { ...record, action: { ...action, policyRevision, ...choices } };
    if (decision) sendApproval(step, revised, { type: 'answer', ...decision });
    else if (JSON.stringify(revised.action) !== JSON.stringify(action)) saveAction(step, revised);
  }
}
