// A turn's tool calls. Their states are Holdfast's own, since agents' reports can't be taken as they are:
// one never says that an approved tool runs, and another says so before it has asked.
import type { Decider } from '../protocol/agent.js';
import type { ToolReport } from './acp/tool-report.js';
import { cancelActions } from './actions.js';
import { breakRuntime, phaseOf, sendTurn } from './charts.js';
import { headOf, tailOf } from '../system/text-ends.js';
import type { ToolRecord } from './state.js';
import type { Step } from './step.js';

const MAX_OPEN_TOOLS = 256;
const PREVIEW_LENGTH = 2048;

function factsOf(
  toolCallId: string,
  { itemId, toolName, title }: ToolRecord,
): { itemId: string; toolCallId: string; toolName: string; title?: string } {
  return { itemId, toolCallId, toolName, title };
}

function previewFrom(
  step: Step,
  { itemId }: ToolRecord,
  part: 'input' | 'output',
): string | undefined {
  return step.session.items.head(`${itemId}.${part}`, PREVIEW_LENGTH)?.text;
}

function save(step: Step, toolCallId: string, tool?: ToolRecord): void {
  step.put('tools', toolCallId, tool);
  const states = [...step.table('tools').values()].map(({ state }) => state);
  const count = (wanted: ToolRecord['state']): number =>
    states.filter((each) => each === wanted).length;
  sendTurn(step, {
    type: 'tools_changed',
    asking: count('asking'),
    running: count('running'),
    pending: count('pending'),
  });
}

function started(
  step: Step,
  toolCallId: string,
  tool: ToolRecord,
  allowedBy?: Decider,
): ToolRecord {
  if (!tool.started) {
    const preview = previewFrom(step, tool, 'input');
    step.announce({
      type: 'tool_started',
      data: { ...factsOf(toolCallId, tool), preview, allowedBy },
    });
  }
  return { ...tool, state: 'running', started: true };
}

function announceEnd(
  step: Step,
  toolCallId: string,
  tool: ToolRecord,
  ending: { failed: boolean; unknownOutcome?: true },
): void {
  const { deniedBy } = tool;
  const cancelled = ['cancelling', 'cancelled'].includes(phaseOf(step.state));
  const facts = { ...factsOf(toolCallId, tool), preview: previewFrom(step, tool, 'output') };
  const failed = ending.failed || deniedBy !== undefined;
  step.announce({
    type: 'tool_completed',
    data: { ...facts, ...ending, failed, cancelled, deniedBy },
  });
}

/** Takes in what a report says of the tool itself. Gives nothing if the agent has too many open. */
export function noteTool(step: Step, report: ToolReport): ToolRecord | undefined {
  const { toolCallId, input } = report;
  const known = step.table('tools').get(toolCallId);
  if (!known && step.table('tools').size >= MAX_OPEN_TOOLS)
    return void breakRuntime(
      step,
      'protocol_error',
      `The agent has over ${MAX_OPEN_TOOLS} tool calls open.`,
    );
  const kind = report.kind ?? known?.kind ?? 'other';
  const tool: ToolRecord = {
    ...(known ?? { itemId: step.newItem(), state: 'pending' }),
    toolName:
      report.name ??
      known?.toolName ??
      (/^[\w.-]{1,128}$/.test(report.title ?? '') ? report.title : undefined) ??
      kind,
    kind,
    title: report.title ? headOf(report.title, 512) : known?.title,
  };
  // What a person is being asked about stays as it was.
  if (input !== undefined && tool.state !== 'asking')
    step.session.items.write(`${tool.itemId}.input`, input);
  if (!known) {
    const preview = input && headOf(input, PREVIEW_LENGTH);
    step.announce({ type: 'tool_requested', data: { ...factsOf(toolCallId, tool), preview } });
  }
  return tool;
}

export function updateTool(step: Step, report: ToolReport): void {
  const { toolCallId, status, output } = report;
  let tool = noteTool(step, report);
  if (!tool) return;
  if (status === 'in_progress') tool = { ...tool, reported: true };
  const over = status === 'completed' || status === 'failed';
  const runs =
    status === 'completed' ||
    (status === 'in_progress' && (!step.session.preset.runsBeforeAsking || Boolean(output)));
  if (runs && tool.state === 'pending' && !tool.deniedBy && phaseOf(step.state) !== 'cancelling')
    tool = started(step, toolCallId, tool);
  const hasOutput = output !== undefined && (over || tool.state === 'running');
  if (hasOutput) step.session.items.write(`${tool.itemId}.output`, output);
  if (over) {
    cancelActions(step, toolCallId);
    announceEnd(step, toolCallId, tool, { failed: status === 'failed' || report.exitedBadly });
    return save(step, toolCallId);
  }
  const shown = hasOutput ? tailOf(output, PREVIEW_LENGTH) : tool.shown;
  if (shown !== tool.shown)
    step.announce({
      type: 'tool_result_updated',
      data: { ...factsOf(toolCallId, tool), preview: shown },
    });
  save(step, toolCallId, { ...tool, shown });
}

export function markAsking(step: Step, toolCallId: string, tool: ToolRecord): void {
  save(step, toolCallId, { ...tool, state: 'asking' });
}

export function markAnswered(step: Step, toolCallId: string, allowed: boolean, by?: Decider): void {
  const tool = step.table('tools').get(toolCallId);
  if (tool)
    save(
      step,
      toolCallId,
      allowed ? started(step, toolCallId, tool, by) : { ...tool, state: 'pending', deniedBy: by },
    );
}

/** At a turn's end. `orderly` means that the agent ended it itself. */
export function closeTools(step: Step, orderly: boolean): void {
  for (const [toolCallId, tool] of [...step.table('tools')]) {
    const mayHaveRun = !tool.deniedBy && (tool.started || !orderly);
    announceEnd(
      step,
      toolCallId,
      tool,
      mayHaveRun ? { failed: true, unknownOutcome: true } : { failed: true },
    );
    step.put('tools', toolCallId);
  }
}
