// Handles an agent's permission requests: the policy decides, or a person is asked through an action.
import type { Question } from '../../protocol/agent-conversation.js';
import type { Preview } from '../../protocol/agent.js';
import { newId } from '../../system/new-id.js';
import type { AcpPermissionRequest } from '../acp/messages.js';
import { reportUnexpected } from '../core/notices.js';
import type { AgentRequest, ToolRecord } from '../core/state.js';
import { phaseOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import type { PermissionRequest } from '../policy/decide.js';
import { requestsOfTool } from '../policy/own-tool-requests.js';
import { adapterStart } from '../process/launch.js';
import { markAsking, shownFacts, toolOf } from '../turn/tool-calls.js';
import { mergeToolReport, reportOf } from '../turn/tool-updates.js';
import { ensureActiveTurn } from '../turn/turns.js';
import { applyOutcome, openActions, previewOf, replyCancelled } from './actions.js';
import { OPTION_QUESTION } from './answers.js';
import { canAsk, decideRequest, openAction, type ActionDetails } from './asking.js';
import { boundedQuestions } from './questions.js';

const HOLD_MS = 2000;
const INPUT_LENGTH = 4096;

/** The preview size of a diff or plan, chosen so that all open actions fit in one reply. */
const DOCUMENT_BYTES = 8192;

function documentOf({ items }: Step, { itemId }: ToolRecord, part: string): Preview | undefined {
  const found = items.head(`${itemId}.${part}`, DOCUMENT_BYTES);
  return found && { ...found, truncated: found.byteLength > DOCUMENT_BYTES };
}

function detailsOf(step: Step, toolCallId: string, tool: ToolRecord, input: string): ActionDetails {
  const { itemId, toolName, title, kind, hasDiff, hidesOld } = tool;
  return {
    itemId,
    functionCallId: toolCallId,
    toolName,
    title,
    ...shownFacts(tool),
    ...(kind === 'switch_mode' && { type: 'plan', plan: documentOf(step, tool, 'plan') }),
    diff: hasDiff && documentOf(step, tool, 'diff'),
    warning: hidesOld && 'This overwrites a file whose current content the diff does not show.',
    inputPreview: previewOf(input, INPUT_LENGTH),
  };
}

/**
 * Asks a person about an own-tool call for which the agent requested no permission. Returns the
 * action's id, or `undefined` if nobody can be asked now.
 */
export function requestOwnToolApproval(
  step: Step,
  ownRequest: PermissionRequest,
  input: object,
): string | undefined {
  const { subject } = ownRequest;
  const open = openActions(step.table('actions')).find(
    ({ request }) => request?.id === undefined && request?.deeds?.[0]?.key === ownRequest.key,
  );
  if (open) return open.action.actionId;
  const toolCallId = newId('own');
  const { name, kind, command, url } = subject;
  const merged =
    canAsk(step) && mergeToolReport(step, { toolCallId, name, kind, command, url, input });
  if (!merged) return undefined;
  const tool = { ...merged, own: true as const };
  markAsking(step, toolCallId, tool);
  const details = detailsOf(step, toolCallId, tool, JSON.stringify(input));
  return openAction(step, { subject, deeds: [ownRequest], allow: 'allow' }, details);
}

/** Finds the agent's options for allowing and denying. Several ways to allow become a question. */
function readOptions(
  { options }: AcpPermissionRequest,
  { title, toolName, kind }: ToolRecord,
): Pick<AgentRequest, 'allow' | 'deny' | 'lasting' | 'form'> & { questions?: Question[] } {
  const ofKind = (wanted: string): typeof options => options.filter((each) => each.kind === wanted);
  const once = ofKind('allow_once');
  const deny = ofKind('reject_once')[0]?.optionId;
  // An `allow_always` option makes the agent change its settings and stop
  // asking, so it is a last resort.
  if (once.length === 0) {
    const allow = ofKind('allow_always')[0]?.optionId;
    return { allow, deny, lasting: allow === undefined ? undefined : true };
  }
  const plainAllow =
    kind === 'switch_mode' && once.find(({ optionId }) => /once|default/.test(optionId));
  if (once.length === 1 || plainAllow) return { allow: (plainAllow || once[0])?.optionId, deny };
  const choices = once.map(({ optionId, name }) => ({ value: optionId, label: name ?? optionId }));
  const text = title ?? toolName;
  const question = { id: OPTION_QUESTION, text, type: 'choice', choices, required: true } as const;
  return { deny, form: 'options', questions: [question] };
}

/** With `mayHold`, the request can be held briefly until its tool's input arrives. */
export function handlePermissionRequest(
  step: Step,
  id: string | number,
  acpRequest: AcpPermissionRequest,
  mayHold = true,
): void {
  const { agent, items } = step;
  const { adapter } = agent;
  const report = reportOf(step, acpRequest.toolCall);
  const { toolCallId } = report;
  const hasTurn = ensureActiveTurn(step);
  // A second request for the same call would be judged by the first one's details, so it is rejected.
  const isAsking = step.table('tools').get(toolCallId)?.state === 'asking';
  const tool = hasTurn && !isAsking && canAsk(step) && mergeToolReport(step, report);
  if (!tool) {
    if (phaseOf(step.state) !== 'cancelling')
      reportUnexpected(
        step,
        'asked for permission when no approval could be opened, and was denied',
        report.command ?? report.title ?? toolCallId,
      );
    return replyCancelled(step, id);
  }
  // Such an agent requests permission for an MCP tool first, and reports the input a moment later.
  const awaitsInput = tool.kind === 'other' && report.input === undefined && !tool.reported;
  if (mayHold && adapter?.reportsRunningBeforeApproval && awaitsInput) {
    step.put('tools', toolCallId, tool);
    return step.put('held', toolCallId, { id, request: acpRequest, until: step.now + HOLD_MS });
  }

  const inputJson = items.head(`${tool.itemId}.input`, Infinity)?.text;
  const input: unknown = inputJson && JSON.parse(inputJson);
  const { locations, content } = acpRequest.toolCall;
  // Shown to the person when the agent has reported no input.
  const fallbackInput =
    !tool.hasDiff &&
    locations.length + content.length > 0 &&
    JSON.stringify({ locations, content });
  const interpretation =
    adapter?.interpretRequest?.(acpRequest, toolOf(tool), input, () =>
      adapterStart(agent, step.state),
    ) ?? {};
  const { questions, forPerson, ...options } = interpretation.allow
    ? { deny: readOptions(acpRequest, tool).deny, ...interpretation }
    : { ...readOptions(acpRequest, tool), ...interpretation };
  const guarded = adapter?.autoApprovedReadTools?.includes(tool.toolName);
  const subject = {
    ...toolOf(tool),
    guarded,
    ...((questions ?? forPerson) && { forPerson: true }),
  };
  const deeds = questions
    ? undefined
    : requestsOfTool(agent, subject, inputJson ? Object(input) : undefined);
  const request: AgentRequest = { id, subject, deeds, ...options };
  markAsking(step, toolCallId, tool);
  const decision = decideRequest(step, request);
  if (decision) return applyOutcome(step, { functionCallId: toolCallId }, request, decision);
  if (!inputJson && fallbackInput) items.write(`${tool.itemId}.input`, fallbackInput);
  const { command, url } = deeds?.[0]?.subject ?? {};
  openAction(step, request, {
    ...detailsOf(
      step,
      toolCallId,
      { ...tool, ...(deeds && { command, url }) },
      inputJson ?? (fallbackInput || ''),
    ),
    ...(questions && { type: 'question', questions: boundedQuestions(questions) }),
  });
}

/** Handles the held requests whose input has arrived or whose wait has timed out. */
export function releaseHeldRequests(step: Step): void {
  for (const [toolCallId, { id, request, until }] of [...step.table('held')]) {
    if (until > step.now && !step.table('tools').get(toolCallId)?.reported) continue;
    step.put('held', toolCallId);
    handlePermissionRequest(step, id, request, false);
  }
}
