// Carries out `agent.respond`: validates a person's answer to an action, and settles the action.
import type { Action } from '../../protocol/agent.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { requestCancel } from '../acp/frames.js';
import type { AgentRequest } from '../core/state.js';
import type { Step } from '../core/step.js';
import { updateProgress } from '../turn/progress.js';
import { answerDigest, cancelActions, changePolicy, sendApproval } from './actions.js';
import { checkAnswers } from './answers.js';
import { reevaluateActions, whyNotAllowable } from './asking.js';

/** Cancels the agent's current prompt, but keeps the turn open. */
export function interruptPrompt(step: Step): void {
  const { turn } = step.state;
  const until = step.now + step.agent.settings['agent.cancelGrace'];
  updateProgress(step, { interruption: { until, cancelSent: true } });
  if (turn.context.inFlight) requestCancel(step);
}

/** An ACP denial can't carry text, so the agent is interrupted and then gets the message as a prompt. */
function interruptWithMessage(
  step: Step,
  { title, toolName, type }: Action,
  request: AgentRequest,
  message: string,
): void {
  const { agent, now } = step;
  const what = type === 'question' ? 'declined to answer' : `denied ${quote(title ?? toolName)}`;
  updateProgress(step, {
    message: `The user ${what}, and says:\n\n${message}`,
    interruption: { until: now + agent.settings['agent.cancelGrace'] },
  });
  cancelActions(step);
  const stopsByItself =
    agent.adapter?.endsTurnOnDenial && type === undefined && request.id !== undefined;
  if (!stopsByItself) interruptPrompt(step);
}

function validateAnswer(
  step: Step,
  action: Action,
  request: AgentRequest,
  params: Parsed<'agent.respond'>,
): void {
  const { optionId, inputRevision, policyRevision } = params;
  if (inputRevision !== undefined && inputRevision !== action.inputRevision)
    throw revisionConflict("The action's input", action.inputRevision);
  if (policyRevision !== undefined && policyRevision !== action.policyRevision)
    throw revisionConflict('The policy', action.policyRevision);
  const reason = optionId !== 'deny' && whyNotAllowable(step, request);
  if (reason) throw new HoldfastError('unsupported', `${reason} The request can only be denied.`);
  if (optionId === 'always' && !action.rules)
    throw new HoldfastError(
      'unsupported',
      'No rule would cover this request. Allow it once, or deny it.',
    );
}

export function respond(step: Step, params: Parsed<'agent.respond'>): void {
  const { actionId, optionId, message } = params;
  const record = step.table('actions').get(actionId);
  if (!record)
    throw new HoldfastError(
      'not_found',
      `The session has no action ${quote(actionId)}. See agent.actions.`,
      because('no_such_object', { kind: 'action' }),
    );
  const { action, request, said } = record;
  const input = {
    type: 'answer',
    optionId,
    by: 'answer',
    caller: step.store.callerOrOwner(params.caller),
  } as const;
  if (!request) {
    if (answerDigest(params) === said && sendApproval(step, record, input)) return;
    const status = action.optionId
      ? `has been answered with ${action.optionId}`
      : `is ${action.state}`;
    throw new HoldfastError('already_settled', `The action ${status}.`, {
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
