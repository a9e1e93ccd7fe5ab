// Stores and settles actions: the approvals and questions that wait for a person.
// Settling one replies to the agent and updates its tool call.
import {
  approvalMachine,
  type Answer,
  type ApprovalInput,
  type ApprovalOutcome,
} from '../../../machines/approval.js';
import { ChartDriver } from '../../../machines/driver.js';
import type { Action, Preview } from '../../protocol/agent.js';
import { hashOf } from '../../system/hash.js';
import { headOf } from '../../system/truncate-text.js';
import { reply } from '../acp/frames.js';
import type { ActionRecord, AgentRequest, AgentTables } from '../core/state.js';
import type { Step } from '../core/step.js';
import type { Policy } from '../policy/decide.js';
import { updateProgress } from '../turn/progress.js';
import { endSyntheticTool, markAnswered } from '../turn/tool-calls.js';
import { replyTo } from './answers.js';

const driver = new ChartDriver(approvalMachine);

const ACTIONS_KEPT = 256;
const GRANTS_KEPT = 64;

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

export function changePolicy(step: Step, changes: Partial<Policy>): void {
  const { policy, approvalRevision } = step.state;
  step.set({ policy: { ...policy, ...changes }, approvalRevision: approvalRevision + 1 });
}

/** Replies to the agent, and updates the tool call, the grants and the policy to match. */
export function applyOutcome(
  step: Step,
  {
    functionCallId: toolCallId,
    answers,
    questions,
  }: Pick<Action, 'functionCallId' | 'answers' | 'questions'>,
  request: AgentRequest,
  outcome: ApprovalOutcome,
): void {
  const { optionId } = outcome;
  const allowed = optionId === 'allow' || optionId === 'always';
  const by = 'by' in outcome ? outcome.by : undefined;
  if (request.id !== undefined)
    reply(step, request.id, replyTo(step.agent.adapter, request, optionId, { answers, questions }));
  if (optionId === 'deny') updateProgress(step, { denied: true });
  if (allowed && request.lasting) step.set({ toldAlways: true });
  // A running tool that asked a question continues, whatever the answer.
  const keepsRunning =
    request.form === 'elicitation' && step.table('tools').get(toolCallId)?.started;
  markAnswered(step, toolCallId, allowed || keepsRunning === true, by);
  // A request without an id came from a call to one of Holdfast's own tools, not over ACP.
  const ownToolCallId = request.id === undefined ? toolCallId : undefined;
  if (allowed && (ownToolCallId || by === 'answer')) {
    for (const { key } of request.deeds ?? [])
      step.put('grants', key, { toolCallId: ownToolCallId });
    step.prune('grants', GRANTS_KEPT);
  }
  // The agent never reports the end of a synthetic call. An allowed own-tool call ends in `useGrant`.
  if (step.table('tools').get(toolCallId)?.own && !(allowed && ownToolCallId))
    endSyntheticTool(step, toolCallId, !allowed);
  const leavesPlan = request.subject.kind === 'switch_mode';
  // Leaving plan mode or allowing permanently may change the agent's mode without a report.
  if (allowed && (leavesPlan || request.lasting))
    step.set({ peer: { ...step.state.peer, modeUnsure: true } });
  if (allowed && leavesPlan && step.state.policy.planMode) changePolicy(step, { planMode: false });
}

export function saveAction(step: Step, record: ActionRecord): void {
  const { action, request } = record;
  step.emit({ type: 'action_updated', data: action });
  const { actionId, sessionId, turnId, itemId, functionCallId, toolName, state, options } = action;
  const { inputRevision, policyRevision, requestedAt, expiresAt, optionId, decidedBy } = action;
  // A settled action is kept only to check later answers against, so its details are dropped.
  const settled: Action = {
    actionId,
    sessionId,
    turnId,
    itemId,
    functionCallId,
    toolName,
    state,
    options,
    inputRevision,
    policyRevision,
    requestedAt,
    expiresAt,
    optionId,
    decidedBy,
    inputPreview: previewOf('', 0),
  };
  const said = answerDigest(action);
  step.put('actions', actionId, request ? record : { action: settled, said });
  step.prune('actions', ACTIONS_KEPT, (each) => !each.request);
}

/** Distinguishes a repeated answer from a different answer with the same option. */
export function answerDigest({
  answers,
  message,
}: Pick<Action, 'answers' | 'message'>): string | undefined {
  return (
    (answers ?? message) && hashOf(JSON.stringify([Object.entries(answers ?? {}).sort(), message]))
  );
}

/** Returns false if the chart does not accept the input. */
export function sendApproval(
  step: Step,
  { action, request }: ActionRecord,
  input: ApprovalInput,
): boolean {
  const { state, optionId, decidedBy } = action;
  // Only this chart sets `optionId`, which the protocol types as any string.
  const context = { optionId: optionId as Answer | undefined, decidedBy };
  return driver.send({ value: state, context }, input, (next, effects) => {
    // A settled action accepts only a repeat of its answer, which changes nothing.
    if (!request) return;
    // The chart's states are named after the protocol's action states.
    saveAction(step, {
      action: { ...action, ...next.context, state: next.value as Action['state'] },
    });
    for (const effect of effects)
      if (effect.type === 'reply') applyOutcome(step, action, request, effect.params);
  });
}

/** When the action expires, by the steady clock. */
export function expiryOf(record: ActionRecord): number {
  return record.action.expiresAt - (record.clockSkew ?? 0);
}

/** Uses up a person's grant, now that the own-tool call that it allowed has arrived. */
export function useGrant(step: Step, key: string, usedBy: string): void {
  const { toolCallId = '' } = step.table('grants').get(key) ?? {};
  step.put('grants', key, { usedBy });
  endSyntheticTool(step, toolCallId, false);
}

/** Cancels the held requests and open actions of one tool call, or of all. */
export function cancelActions(step: Step, toolCallId?: string): void {
  for (const [heldId, { id }] of [...step.table('held')]) {
    if (toolCallId !== undefined && heldId !== toolCallId) continue;
    step.put('held', heldId);
    replyCancelled(step, id);
  }
  for (const record of openActions(step.table('actions'))) {
    if (toolCallId === undefined || record.action.functionCallId === toolCallId)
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
