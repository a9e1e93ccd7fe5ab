// The agent's requests for permission: decided by the policy, or put to a person as an action.
import type { RequestPermissionResponse } from '@agentclientprotocol/sdk';
import { approvalMachine, type ApprovalInput, type Verdict } from '../../machines/approval.js';
import type { Action, Preview } from '../protocol/agent.js';
import { HoldfastError, quote, revisionConflict } from '../protocol/errors.js';
import type { Parsed } from '../protocol/methods.js';
import { newId } from '../system/new-id.js';
import { reply } from './acp/frames.js';
import type { PermissionRequest } from './acp/messages.js';
import { describedInput, readToolReport, subjectOf } from './acp/tool-report.js';
import { drive, phaseOf } from './charts.js';
import type { Decision } from './policy/decide.js';
import { deedsOfTool, type Deed } from './policy/deeds.js';
import { decideInFamily } from './policy/lineage.js';
import { headOf } from '../system/text-ends.js';
import type { ActionRecord, AgentTables, ToolRecord } from './state.js';
import type { Step } from './step.js';
import { markAnswered, markAsking, noteTool, updateTool } from './tools.js';

const MAX_OPEN_ACTIONS = 32;
const ACTIONS_KEPT = 256;
const GRANTS_KEPT = 64;
const HOLD_MS = 2000;
const PREVIEW_LENGTH = 4096;

const OPTIONS = [
  { id: 'allow', label: 'Allow' },
  { id: 'deny', label: 'Deny' },
];

type Request = NonNullable<ActionRecord['request']>;

export function openActions(table: ReadonlyMap<string, AgentTables['actions']>): ActionRecord[] {
  return table.size === 0 ? [] : [...table.values()].filter(({ request }) => request);
}

function tell(step: Step, id: Request['id'], optionId?: string): void {
  if (id === undefined) return;
  const outcome =
    optionId === undefined
      ? ({ outcome: 'cancelled' } as const)
      : ({ outcome: 'selected', optionId } as const);
  reply(step, id, { outcome } satisfies RequestPermissionResponse);
}

function carryOut(step: Step, toolCallId: string, request: Request, verdict: Verdict): void {
  const allowed = verdict.optionId === 'allow' && request.allow !== undefined;
  tell(
    step,
    request.id,
    verdict.optionId === 'cancelled' ? undefined : allowed ? request.allow : request.deny,
  );
  markAnswered(step, toolCallId, allowed, 'by' in verdict ? verdict.by : undefined);
  const unasked = request.id === undefined ? toolCallId : undefined;
  if (allowed && (unasked || ('by' in verdict && verdict.by === 'answer'))) {
    for (const { key } of request.deeds ?? []) step.put('grants', key, { toolCallId: unasked });
    step.prune('grants', GRANTS_KEPT);
  }
  if (unasked && !allowed) updateTool(step, { toolCallId, status: 'failed', exitedBadly: false });
  const { policy, approvalRevision } = step.state;
  if (allowed && request.subject.kind === 'switch_mode' && policy.planMode)
    step.set({ policy: { ...policy, planMode: false }, approvalRevision: approvalRevision + 1 });
}

function store(step: Step, record: ActionRecord): void {
  step.announce({ type: 'action_updated', data: record.action });
  // One that is settled is kept only to judge later answers by.
  const action = record.request
    ? record.action
    : { ...record.action, title: undefined, inputPreview: previewOf('', 0) };
  step.put('actions', action.actionId, { ...record, action });
  step.prune('actions', ACTIONS_KEPT, ({ request }) => !request);
}

function send(step: Step, { action, request }: ActionRecord, input: ApprovalInput): boolean {
  const { state: value, optionId, decidedBy } = action;
  const [next, effects = []] =
    drive(approvalMachine, { value, context: { optionId, decidedBy } }, input) ?? [];
  if (!next || !request) return Boolean(next);
  // The chart's states are the protocol's, and its effect has a verdict as its param.
  store(step, { action: { ...action, ...next.context, state: next.value as Action['state'] } });
  for (const { type, params } of effects)
    if (type === 'reply') carryOut(step, action.functionCallId, request, params as Verdict);
  return true;
}

function decisionOn({ session, state }: Step, { subject, deeds }: Request): Decision {
  return decideInFamily(session, state.policy, deeds?.map((each) => each.subject) ?? [subject]);
}

function canAsk(step: Step): boolean {
  const { state } = step;
  const wanted = state.turn.context.inFlight && phaseOf(state) !== 'cancelling';
  return wanted && openActions(step.table('actions')).length < MAX_OPEN_ACTIONS;
}

/** Gives the action's id. */
function putToPerson(
  step: Step,
  toolCallId: string,
  tool: ToolRecord,
  request: Request,
  input: string,
): string {
  const { session, state, turnId = '' } = step;
  const action: Action = {
    ...{ actionId: newId('act'), sessionId: session.id, turnId, itemId: tool.itemId },
    ...{ functionCallId: toolCallId, toolName: tool.toolName, title: tool.title },
    state: 'requested',
    inputRevision: 1,
    policyRevision: String(state.approvalRevision),
    requestedAt: step.now,
    expiresAt: step.now + session.setup.approvalTimeoutMs,
    options: OPTIONS,
    inputPreview: previewOf(input, PREVIEW_LENGTH),
  };
  store(step, { action, request });
  return action.actionId;
}

/** For one of Holdfast's own tools, which the agent has called unasked. Gives nothing if nobody can be asked now. */
export function askAbout(step: Step, deed: Deed, input: string): string | undefined {
  const { subject } = deed;
  const open = openActions(step.table('actions')).find(
    ({ request }) => request?.id === undefined && request?.deeds?.[0]?.key === deed.key,
  );
  if (open) return open.action.actionId;
  const toolCallId = newId('own');
  const tool =
    canAsk(step) &&
    noteTool(step, {
      toolCallId,
      name: subject.name,
      kind: subject.kind,
      input,
      exitedBadly: false,
    });
  if (!tool) return undefined;
  markAsking(step, toolCallId, tool);
  return putToPerson(step, toolCallId, tool, { subject, deeds: [deed], allow: 'allow' }, input);
}

/** With `patient`, it may be held until its tool's input is known. */
export function takeRequest(
  step: Step,
  id: string | number,
  asked: PermissionRequest,
  patient = true,
): void {
  const { session } = step;
  const { toolCall, options, _meta } = asked;
  const report = readToolReport(toolCall);
  const tool = canAsk(step) && noteTool(step, report);
  if (!tool) return tell(step, id);
  // Such an agent asks about an MCP server's tool first, and tells of its input a moment later.
  if (
    patient &&
    session.preset.runsBeforeAsking &&
    tool.kind === 'other' &&
    !report.input &&
    !tool.reported
  ) {
    step.put('tools', report.toolCallId, tool);
    return step.put('held', report.toolCallId, { id, request: asked, until: step.now + HOLD_MS });
  }

  const given = report.input ?? session.items.head(`${tool.itemId}.input`, Infinity)?.text;
  const input = given ?? describedInput(toolCall);
  if (input && !given) session.items.write(`${tool.itemId}.input`, input);
  // An `always` option would have the agent change its own settings, and stop asking.
  const once = options.filter(({ kind }) => kind === 'allow_once');
  const subject = subjectOf(tool, toolCall, input, _meta);
  const request: Request = {
    id,
    subject,
    deeds: deedsOfTool(session, subject, given ? Object(JSON.parse(given)) : undefined),
    allow: (once.find(({ optionId }) => optionId.includes('once')) ?? once[0])?.optionId,
    deny: options.find(({ kind }) => kind === 'reject_once')?.optionId,
  };
  markAsking(step, report.toolCallId, tool);
  const decision = decisionOn(step, request);
  if (decision) carryOut(step, report.toolCallId, request, decision);
  else putToPerson(step, report.toolCallId, tool, request, input);
}

/** Takes up the held requests whose input has come, or whose time has passed. */
export function releaseRequests(step: Step): void {
  for (const [toolCallId, { id, request, until }] of [...step.table('held')]) {
    if (until > step.now && !step.table('tools').get(toolCallId)?.reported) continue;
    step.put('held', toolCallId);
    takeRequest(step, id, request, false);
  }
}

/** The call that a person allowed has come, and is carried out. */
export function useGrant(step: Step, key: string, usedBy: string): void {
  const { toolCallId = '' } = step.table('grants').get(key) ?? {};
  step.put('grants', key, { usedBy });
  if (step.table('tools').has(toolCallId))
    updateTool(step, { toolCallId, status: 'completed', exitedBadly: false });
}

export function respond(step: Step, params: Parsed<'agent.respond'>): void {
  const { actionId, optionId, inputRevision, policyRevision } = params;
  const record = step.table('actions').get(actionId);
  if (!record)
    throw new HoldfastError(
      'not_found',
      `The session has no action ${quote(actionId)}. See agent.actions.`,
    );
  const { action, request } = record;
  if (request && (inputRevision ?? action.inputRevision) !== action.inputRevision)
    throw revisionConflict("The action's input", action.inputRevision);
  if (request && (policyRevision ?? action.policyRevision) !== action.policyRevision)
    throw revisionConflict('The policy', action.policyRevision);
  if (
    send(step, record, {
      type: 'answer',
      optionId,
      by: 'answer',
      caller: step.session.callerOf(params.caller),
    })
  )
    return;
  const fate = action.optionId ? `has been answered with ${action.optionId}` : `is ${action.state}`;
  throw new HoldfastError('already_settled', `The action ${fate}.`, {
    state: action.state,
    optionId: action.optionId,
  });
}

/** All that are open, or one tool's. */
export function cancelActions(step: Step, toolCallId?: string): void {
  for (const [heldId, { id }] of [...step.table('held')]) {
    if (heldId !== (toolCallId ?? heldId)) continue;
    step.put('held', heldId);
    tell(step, id);
  }
  for (const record of openActions(step.table('actions'))) {
    if ((toolCallId ?? record.action.functionCallId) === record.action.functionCallId)
      send(step, record, { type: 'cancel' });
  }
}

/** The agent no longer wants an answer. */
export function withdrawRequest(step: Step, id: unknown): void {
  const record = openActions(step.table('actions')).find(
    ({ request }) => id !== undefined && request?.id === id,
  );
  if (record) send(step, record, { type: 'cancel' });
}

export function expireActions(step: Step): void {
  for (const record of openActions(step.table('actions'))) {
    if (record.action.expiresAt <= step.now) send(step, record, { type: 'expire' });
  }
}

/** After a change of its policy, or of one above it. */
export function reconsiderActions(step: Step): void {
  const { approvalRevision } = step.state;
  for (const record of openActions(step.table('actions'))) {
    const revised = {
      ...record,
      action: { ...record.action, policyRevision: String(approvalRevision) },
    };
    const decision = record.request && decisionOn(step, record.request);
    if (decision) send(step, revised, { type: 'answer', ...decision });
    else if (revised.action.policyRevision !== record.action.policyRevision) store(step, revised);
  }
}

function previewOf(text: string, length: number): Preview {
  return {
    text: headOf(text, length),
    truncated: text.length > length,
    byteLength: Buffer.byteLength(text),
  };
}
