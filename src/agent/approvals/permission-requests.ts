// Handles an agent's permission requests: the policy decides, or a person is asked through an action.
import type { Question } from '../../protocol/agent-conversation.js';
import type { Preview } from '../../protocol/agent.js';
import { newId } from '../../system/new-id.js';
import type { AcpPermissionRequest } from '../acp/messages.js';
import {
  canAsk,
  applyOutcome,
  decideRequest,
  openActions,
  previewOf,
  openAction,
  replyCancelled,
  type ActionDetails,
  type AgentRequest,
} from './actions.js';
import { phaseOf } from '../turn/charts.js';
import { reportUnexpected } from '../core/notices.js';
import { requestsOfTool, type PermissionRequest } from '../policy/own-tool-requests.js';
import { adapterStart } from '../process/launch.js';
import { boundedQuestions, OPTION_QUESTION } from './questions.js';
import type { ToolRecord } from '../core/state.js';
import type { Step } from '../core/step.js';
import { markAsking, mergeToolReport, reportOf, shownFacts, toolOf } from '../turn/tool-calls.js';
import { ensureActiveTurn } from '../turn/turns.js';

const HOLD_MS = 2000;
const INPUT_LENGTH = 4096;

/** The preview size of a diff or plan, chosen so that all open actions fit in one reply. */
const DOCUMENT_BYTES = 8192;

function documentOf({ session }: Step, { itemId }: ToolRecord, part: string): Preview | undefined {
  const found = session.items.head(`${itemId}.${part}`, DOCUMENT_BYTES);
  return found && { ...found, truncated: found.byteLength > DOCUMENT_BYTES };
}

function detailsOf(step: Step, toolCallId: string, tool: ToolRecord, input: string): ActionDetails {
  const { itemId, toolName, title, kind, hasDiff, hidesOld } = tool;
  return {
    ...{ itemId, functionCallId: toolCallId, toolName, title, ...shownFacts(tool) },
    ...(kind === 'switch_mode' && { type: 'plan', plan: documentOf(step, tool, 'plan') }),
    diff: hasDiff && documentOf(step, tool, 'diff'),
    warning: hidesOld && 'This overwrites a file whose present content the diff does not show.',
    inputPreview: previewOf(input, INPUT_LENGTH),
  };
}

/**
 * Asks a person about an own-tool call for which the agent requested no permission. Returns the
 * action's id, or `undefined` if nobody can be asked now.
 */
export function requestOwnToolApproval(
  step: Step,
  deed: PermissionRequest,
  input: object,
): string | undefined {
  const { subject } = deed;
  const open = openActions(step.table('actions')).find(
    ({ request }) => request?.id === undefined && request?.deeds?.[0]?.key === deed.key,
  );
  if (open) return open.action.actionId;
  const toolCallId = newId('own');
  const { name, kind, command, url } = subject;
  const noted =
    canAsk(step) && mergeToolReport(step, { toolCallId, name, kind, command, url, input });
  if (!noted) return undefined;
  const tool = { ...noted, own: true as const };
  markAsking(step, toolCallId, tool);
  const details = detailsOf(step, toolCallId, tool, JSON.stringify(input));
  return openAction(step, { subject, deeds: [deed], allow: 'allow' }, details);
}

/** Finds the agent's options for allowing and denying. Several ways to allow become a question. */
function readOptions(
  { options }: AcpPermissionRequest,
  { title, toolName, kind }: ToolRecord,
): Pick<AgentRequest, 'allow' | 'deny' | 'lasting' | 'form'> & { questions?: Question[] } {
  const ofKind = (wanted: string): typeof options => options.filter((each) => each.kind === wanted);
  const once = ofKind('allow_once');
  const deny = ofKind('reject_once')[0]?.optionId;
  // An `allow_always` option makes the agent change its settings and stop asking, so it is a last
  // resort.
  if (once.length === 0) {
    const allow = ofKind('allow_always')[0]?.optionId;
    return { allow, deny, lasting: allow === undefined ? undefined : true };
  }
  const plainYes =
    kind === 'switch_mode' && once.find(({ optionId }) => /once|default/.test(optionId));
  if (once.length === 1 || plainYes) return { allow: (plainYes || once[0])?.optionId, deny };
  const choices = once.map(({ optionId, name }) => ({ value: optionId, label: name ?? optionId }));
  const text = title ?? toolName;
  const question = { id: OPTION_QUESTION, text, type: 'choice', choices, required: true } as const;
  return { deny, form: 'options', questions: [question] };
}

/** With `mayHold`, the request can be held briefly until its tool's input arrives. */
export function handlePermissionRequest(
  step: Step,
  id: string | number,
  asked: AcpPermissionRequest,
  patient = true,
): void {
  const { session } = step;
  const { adapter, items } = session;
  const report = reportOf(step, asked.toolCall);
  const { toolCallId } = report;
  const placed = ensureActiveTurn(step);
  // A second request for the same call would be judged by the first one's details, so it is rejected.
  const isAsking = step.table('tools').get(toolCallId)?.state === 'asking';
  const tool = placed && !isAsking && canAsk(step) && mergeToolReport(step, report);
  if (!tool) {
    if (phaseOf(step.state) !== 'cancelling')
      reportUnexpected(
        step,
        'was refused a tool that nobody could be asked about just then',
        report.command ?? report.title ?? toolCallId,
      );
    return replyCancelled(step, id);
  }
  // Such an agent requests permission for an MCP tool first, and reports the input a moment later.
  const awaitsInput = tool.kind === 'other' && report.input === undefined && !tool.reported;
  if (patient && adapter?.reportsRunningBeforeApproval && awaitsInput) {
    step.put('tools', toolCallId, tool);
    return step.put('held', toolCallId, { id, request: asked, until: step.now + HOLD_MS });
  }

  const given = items.head(`${tool.itemId}.input`, Infinity)?.text;
  const input: unknown = given && JSON.parse(given);
  const { locations, content } = asked.toolCall;
  // Shown to the person when the agent has reported no input.
  const described =
    !tool.hasDiff &&
    locations.length + content.length > 0 &&
    JSON.stringify({ locations, content });
  const reading =
    adapter?.interpretRequest?.(asked, toolOf(tool), input, () =>
      adapterStart(session, step.state),
    ) ?? {};
  const { questions, forPerson, ...options } = reading.allow
    ? { deny: readOptions(asked, tool).deny, ...reading }
    : { ...readOptions(asked, tool), ...reading };
  const guarded = adapter?.autoApprovedReadTools?.includes(tool.toolName);
  const subject = {
    ...toolOf(tool),
    guarded,
    ...((questions ?? forPerson) && { forPerson: true }),
  };
  const deeds = questions
    ? undefined
    : requestsOfTool(session, subject, given ? Object(input) : undefined);
  const request: AgentRequest = { id, subject, deeds, ...options };
  markAsking(step, toolCallId, tool);
  const decision = decideRequest(step, request);
  if (decision) return applyOutcome(step, { functionCallId: toolCallId }, request, decision);
  if (!given && described) items.write(`${tool.itemId}.input`, described);
  const { command, url } = deeds?.[0]?.subject ?? {};
  openAction(step, request, {
    ...detailsOf(
      step,
      toolCallId,
      { ...tool, ...(deeds && { command, url }) },
      given ?? (described || ''),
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
