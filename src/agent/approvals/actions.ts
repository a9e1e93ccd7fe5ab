// The approvals and questions that wait for a person, and the answers that go back to the agent.
import {
  approvalMachine,
  type ApprovalInput,
  type ApprovalOutcome,
} from '../../../machines/approval.js';
import { MAX_RULES } from '../../protocol/agent-methods.js';
import type { Action, Preview } from '../../protocol/agent.js';
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { clockSkew, toDate } from '../../system/clock.js';
import { hashOf } from '../../system/hash.js';
import { newId } from '../../system/new-id.js';
import { headOf } from '../../system/truncate-text.js';
import { notify, reply } from '../acp/frames.js';
import { drive, isBetweenTurns, phaseOf } from '../turn/charts.js';
import type { Decision } from '../policy/decide.js';
import { constraintsOf, isRestricted } from '../policy/enforcement.js';
import { decideWithAncestors } from '../policy/lineage.js';
import { suggestRules } from '../policy/suggest-rules.js';
import { checkAnswers, replyTo } from './questions.js';
import type { ActionRecord, AgentTables } from '../core/state.js';
import type { Step } from '../core/step.js';
import { markAnswered, updateTool } from '../turn/tool-calls.js';
import { updateProgress } from '../turn/turns.js';

const MAX_OPEN_ACTIONS = 32;
const ACTIONS_KEPT = 256;
const GRANTS_KEPT = 64;

const LABELS = {
  approval: { allow: 'Allow', deny: 'Deny' },
  plan: { allow: 'Approve the plan', deny: 'Keep planning' },
  question: { allow: 'Answer', deny: 'Decline' },
};

export type AgentRequest = NonNullable<ActionRecord['request']>;

/** The fields of an action that describe its request. */
export type ActionDetails = Pick<
  Action,
  'itemId' | 'functionCallId' | 'toolName' | 'inputPreview'
> &
  Partial<Action>;

export function openActions(table: ReadonlyMap<string, AgentTables['actions']>): ActionRecord[] {
  return table.size === 0 ? [] : [...table.values()].filter(({ request }) => request);
}

export function previewOf(text: string, length: number): Preview {
  return {
    text: headOf(text, length),
    truncated: text.length > length,
    byteLength: Buffer.byteLength(text),
  };
}

export function replyCancelled(step: Step, id: string | number): void {
  reply(step, id, { outcome: { outcome: 'cancelled' } });
}

/** Returns why the request can only be denied, or `undefined` if it can be allowed. */
function whyNotAllowable(step: Step, { allow, lasting, form }: AgentRequest): string | undefined {
  if (form) return undefined;
  if (allow === undefined) return 'The agent offers no way to allow this.';
  return lasting && isRestricted(constraintsOf(step.session, step.state.policy))
    ? "The agent offers only to stop asking about such calls, after which the session's rules would not hold."
    : undefined;
}

export function decideRequest(
  step: Step,
  request: AgentRequest,
  policy = step.state.policy,
): Decision {
  const { subject, deeds, lasting, form } = request;
  if (form === 'elicitation') return undefined;
  const decision = decideWithAncestors(
    step.session,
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
  const { session, state } = step;
  const { allow, deny } = LABELS[type];
  if (whyNotAllowable(step, request))
    return { options: [{ id: 'deny', label: deny }], rules: undefined };
  const subjects = request.deeds?.map((each) => each.subject) ?? [request.subject];
  const present = state.policy.rules;
  const rules = suggestRules(subjects, session.description.cwd)?.filter(
    (rule) => !present.allow.includes(rule),
  );
  const widened = rules && {
    ...state.policy,
    rules: { ...present, allow: [...present.allow, ...rules] },
  };
  const suffices =
    widened &&
    widened.rules.allow.length <= MAX_RULES &&
    decideRequest(step, request, widened)?.optionId === 'allow';
  const always = suffices ? [{ id: 'always', label: 'Always allow' }] : [];
  return {
    options: [{ id: 'allow', label: allow }, { id: 'deny', label: deny }, ...always],
    rules: suffices ? rules : undefined,
  };
}

function changePolicy(step: Step, changes: Partial<Step['state']['policy']>): void {
  const { policy, approvalRevision } = step.state;
  step.set({ policy: { ...policy, ...changes }, approvalRevision: approvalRevision + 1 });
}

export function applyOutcome(
  step: Step,
  {
    functionCallId: toolCallId,
    answers,
    questions,
  }: Pick<Action, 'functionCallId' | 'answers' | 'questions'>,
  request: AgentRequest,
  verdict: ApprovalOutcome,
): void {
  const { optionId } = verdict;
  const allowed = optionId === 'allow' || optionId === 'always';
  const by = 'by' in verdict ? verdict.by : undefined;
  if (request.id !== undefined)
    reply(
      step,
      request.id,
      replyTo(step.session.adapter, request, optionId, { answers, questions }),
    );
  if (optionId === 'deny') updateProgress(step, { denied: true });
  if (allowed && request.lasting) step.set({ toldAlways: true });
  // A running tool that asked a question continues, whatever the answer.
  const goesOn = request.form === 'elicitation' && step.table('tools').get(toolCallId)?.started;
  markAnswered(step, toolCallId, allowed || goesOn === true, by);
  const unasked = request.id === undefined ? toolCallId : undefined;
  if (allowed && (unasked || by === 'answer')) {
    for (const { key } of request.deeds ?? []) step.put('grants', key, { toolCallId: unasked });
    step.prune('grants', GRANTS_KEPT);
  }
  // The agent does not know of a synthetic tool call, and will never report its end.
  if (step.table('tools').get(toolCallId)?.own || unasked) {
    if (!allowed) updateTool(step, { toolCallId, status: 'failed' });
    else if (!unasked) updateTool(step, { toolCallId, status: 'completed' });
  }
  const leavesPlan = request.subject.kind === 'switch_mode';
  // Leaving plan mode or allowing permanently may change the agent's mode, and not all agents report
  // that.
  if (allowed && (leavesPlan || request.lasting))
    step.set({ peer: { ...step.state.peer, modeUnsure: true } });
  if (allowed && leavesPlan && step.state.policy.planMode) changePolicy(step, { planMode: false });
}

function saveAction(step: Step, record: ActionRecord): void {
  const { action, request } = record;
  step.emit({ type: 'action_updated', data: action });
  const { actionId, sessionId, turnId, itemId, functionCallId, toolName, state, options } = action;
  const { inputRevision, policyRevision, requestedAt, expiresAt, optionId, decidedBy } = action;
  // A settled action is kept only to check later answers against, so its details are dropped.
  const settled: Action = {
    ...{ actionId, sessionId, turnId, itemId, functionCallId, toolName, state, options },
    ...{ inputRevision, policyRevision, requestedAt, expiresAt, optionId, decidedBy },
    inputPreview: previewOf('', 0),
  };
  const said = answerDigest(action);
  step.put('actions', actionId, request ? record : { action: settled, said });
  step.prune('actions', ACTIONS_KEPT, (each) => !each.request);
}

/** Distinguishes a repeated answer from a different answer with the same option. */
function answerDigest({
  answers,
  message,
}: Pick<Action, 'answers' | 'message'>): string | undefined {
  return (
    (answers ?? message) && hashOf(JSON.stringify([Object.entries(answers ?? {}).sort(), message]))
  );
}

function sendApproval(
  step: Step,
  { action, request }: ActionRecord,
  input: ApprovalInput,
): boolean {
  const { state: value, optionId, decidedBy } = action;
  const [next, effects = []] =
    drive(approvalMachine, { value, context: { optionId, decidedBy } }, input) ?? [];
  if (!next || !request) return Boolean(next);
  saveAction(step, {
    action: { ...action, ...next.context, state: next.value as Action['state'] },
  });
  for (const { type, params } of effects)
    if (type === 'reply') applyOutcome(step, action, request, params as ApprovalOutcome);
  return true;
}

export function canAsk(step: Step): boolean {
  const { state } = step;
  const stopping = phaseOf(state) === 'cancelling' || Boolean(state.progress?.interruption);
  const wanted = !isBetweenTurns(state) && state.runtime.value === 'ready' && !stopping;
  return wanted && openActions(step.table('actions')).length < MAX_OPEN_ACTIONS;
}

/** Opens an action for a person to answer. Returns its id. */
export function openAction(step: Step, request: AgentRequest, details: ActionDetails): string {
  const { session, state, turnId = '' } = step;
  const lasts =
    request.lasting &&
    'The agent offers only to allow such calls from now on, and will not ask again.';
  const action: Action = {
    ...{ actionId: newId('act'), sessionId: session.id, turnId, ...details },
    state: 'requested',
    inputRevision: 1,
    policyRevision: String(state.approvalRevision),
    requestedAt: toDate(step.now),
    expiresAt: toDate(step.now) + session.setup.approvalTimeoutMs,
    warning:
      [details.warning, whyNotAllowable(step, request) ?? lasts].filter(Boolean).join(' ') ||
      undefined,
    ...choicesFor(step, request, details.type),
  };
  saveAction(step, { action, request, clockSkew: clockSkew() || undefined });
  return action.actionId;
}

/** When the action expires, by the steady clock. */
export function expiryOf(record: ActionRecord): number {
  return record.action.expiresAt - (record.clockSkew ?? 0);
}

/** Uses up a person's grant, now that the own-tool call that it allowed has arrived. */
export function useGrant(step: Step, key: string, usedBy: string): void {
  const { toolCallId = '' } = step.table('grants').get(key) ?? {};
  step.put('grants', key, { usedBy });
  if (step.table('tools').has(toolCallId)) updateTool(step, { toolCallId, status: 'completed' });
}

/** Cancels the agent's current prompt, but keeps the turn open. */
export function interruptPrompt(step: Step): void {
  const { peer, turn } = step.state;
  const until = step.now + step.session.host.settings['agent.cancelGrace'];
  updateProgress(step, { interruption: { until, cancelSent: true } });
  if (turn.context.inFlight) notify(step, 'session/cancel', { sessionId: peer.sessionId ?? '' });
}

/**
 * An ACP denial can't carry text, so the agent is interrupted and then gets the message as a prompt.
 */
function interruptWithMessage(
  step: Step,
  { title, toolName, type }: Action,
  request: AgentRequest,
  message: string,
): void {
  const { session, now } = step;
  const what = type === 'question' ? 'declined to answer' : `denied ${quote(title ?? toolName)}`;
  updateProgress(step, {
    message: `The user ${what}, and says:\n\n${message}`,
    interruption: { until: now + session.host.settings['agent.cancelGrace'] },
  });
  cancelActions(step);
  const stopsByItself =
    session.adapter?.endsTurnOnDenial && type === undefined && request.id !== undefined;
  if (!stopsByItself) interruptPrompt(step);
}

function validateAnswer(
  step: Step,
  action: Action,
  request: AgentRequest,
  params: Parsed<'agent.respond'>,
): void {
  const { optionId, inputRevision, policyRevision } = params;
  if ((inputRevision ?? action.inputRevision) !== action.inputRevision)
    throw revisionConflict("The action's input", action.inputRevision);
  if ((policyRevision ?? action.policyRevision) !== action.policyRevision)
    throw revisionConflict('The policy', action.policyRevision);
  const why = optionId !== 'deny' && whyNotAllowable(step, request);
  if (why) throw new HoldfastError('unsupported', `${why} It can only be denied.`);
  if (optionId === 'always' && !action.rules)
    throw new HoldfastError(
      'unsupported',
      'No rule would cover this. Allow it this once, or deny it.',
    );
}

export function respond(step: Step, params: Parsed<'agent.respond'>): void {
  const { actionId, optionId, message } = params;
  const record = step.table('actions').get(actionId);
  if (!record)
    throw new HoldfastError(
      'not_found',
      `The session has no action ${quote(actionId)}. See agent.actions.`,
    );
  const { action, request, said } = record;
  const input = {
    type: 'answer',
    optionId,
    by: 'answer',
    caller: step.session.callerOrOwner(params.caller),
  } as const;
  if (!request) {
    if (answerDigest(params) === said && sendApproval(step, record, input)) return;
    const fate = action.optionId
      ? `has been answered with ${action.optionId}`
      : `is ${action.state}`;
    throw new HoldfastError('already_settled', `The action ${fate}.`, {
      state: action.state,
      optionId: action.optionId,
    });
  }
  validateAnswer(step, action, request, params);
  if (optionId === 'allow') checkAnswers(action.questions, request.bounds, params.answers);
  sendApproval(step, { request, action: { ...action, answers: params.answers, message } }, input);
  if (message) interruptWithMessage(step, action, request, message);
  if (optionId !== 'always') return;
  const { rules } = step.state.policy;
  changePolicy(step, { rules: { ...rules, allow: [...rules.allow, ...(action.rules ?? [])] } });
  reevaluateActions(step);
}

/** Cancels the held requests and open actions of one tool call, or of all. */
export function cancelActions(step: Step, toolCallId?: string): void {
  for (const [heldId, { id }] of [...step.table('held')]) {
    if (heldId !== (toolCallId ?? heldId)) continue;
    step.put('held', heldId);
    replyCancelled(step, id);
  }
  for (const record of openActions(step.table('actions'))) {
    if ((toolCallId ?? record.action.functionCallId) === record.action.functionCallId)
      sendApproval(step, record, { type: 'cancel' });
  }
}

/** Cancels the action of a request that the agent has withdrawn. */
export function withdrawRequest(step: Step, id: unknown): void {
  const record = openActions(step.table('actions')).find(
    ({ request }) => id !== undefined && request?.id === id,
  );
  if (record) sendApproval(step, record, { type: 'cancel' });
}

export function expireActions(step: Step): void {
  for (const record of openActions(step.table('actions'))) {
    if (expiryOf(record) <= step.now) sendApproval(step, record, { type: 'expire' });
  }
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
