// The lifecycle of a turn's tool calls. Holdfast tracks their states itself because
// agents' reports are unreliable: one agent never reports that an approved tool is
// running, and another does so before asking.
import type { Action, Decider } from '../../protocol/agent.js';
import { headOf } from '../../system/truncate-text.js';
import type { MergedTool } from '../acp/tool-report.js';
import type { ToolRecord } from '../core/state.js';
import { phaseOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import { MAX_LINE_LENGTH } from '../policy/shell-line.js';
import { transitionTurn } from './turn-chart.js';

const ENDED_TOOLS_KEPT = 32;
export const PREVIEW_LENGTH = 2048;

/** How long an agent that confirms approvals may take to do so, allowing for an overloaded machine. */
export const CONFIRM_MS = 30_000;

type ToolNames = Pick<ToolRecord, 'itemId' | 'toolName' | 'title'>;

export function toolOf(record: ToolRecord): MergedTool {
  const { toolName: name, kind, title, command, url, paths, mcp } = record;
  const { manyPaths, unclear, forPerson, onlyReads, formerKind } = record;
  const marks = { manyPaths, unclear, forPerson, onlyReads, formerKind };
  return { name, kind, title, command, url, paths, mcp, ...marks };
}

/** What the tool call does, in the fields that events and actions show. */
export function shownFacts(
  tool: ToolRecord,
): Pick<Action, 'kind' | 'command' | 'paths' | 'url' | 'mcp'> {
  const { kind, command, paths, url, mcp = [] } = tool;
  return {
    kind,
    paths,
    url,
    command: command && headOf(command, MAX_LINE_LENGTH),
    mcp: mcp.length === 1 ? mcp[0] : undefined,
  };
}

export function toolIdentity(
  toolCallId: string,
  { itemId, toolName, title }: ToolNames,
): ToolNames & { toolCallId: string } {
  return { itemId, toolCallId, toolName, title };
}

export function toolEventData(
  toolCallId: string,
  tool: ToolRecord,
): ReturnType<typeof toolIdentity> & ReturnType<typeof shownFacts> & { hasDiff?: true } {
  return { ...toolIdentity(toolCallId, tool), ...shownFacts(tool), hasDiff: tool.hasDiff };
}

export function itemPreview(step: Step, { itemId }: ToolNames, part: string): string | undefined {
  return step.items.head(`${itemId}.${part}`, PREVIEW_LENGTH)?.text;
}

/** Updates the turn's phase from the states of the open calls. */
export function syncToolPhase(step: Step): void {
  const states = [...step.table('tools').values()].map(({ state }) => state);
  const count = (wanted: ToolRecord['state']): number =>
    states.filter((each) => each === wanted).length;
  // This input has no effects to carry out.
  transitionTurn(step, {
    type: 'tools_changed',
    asking: count('asking'),
    running: count('running'),
    pending: count('pending'),
  });
}

export function saveTool(step: Step, toolCallId: string, tool: ToolRecord): void {
  step.put('tools', toolCallId, tool);
  syncToolPhase(step);
}

export function markStarted(
  step: Step,
  toolCallId: string,
  tool: ToolRecord,
  allowedBy?: Decider,
): ToolRecord {
  if (!tool.started) {
    const preview = itemPreview(step, tool, 'input');
    step.emit({
      type: 'tool_started',
      data: { ...toolEventData(toolCallId, tool), preview, allowedBy },
    });
  }
  return { ...tool, state: 'running', started: true };
}

export function endTool(
  step: Step,
  toolCallId: string,
  tool: ToolRecord,
  ending: { failed: boolean; unknownOutcome?: true },
): void {
  const { itemId, toolName, kind, title, outputBytes, deniedBy, exitCode, contents } = tool;
  const { items } = step;
  const cancelled = ['cancelling', 'cancelled'].includes(phaseOf(step.state));
  const failed = ending.failed || deniedBy !== undefined;
  // An edit without output gets its diff as its result.
  if (tool.hasDiff && !failed && outputBytes === undefined)
    items.write(`${itemId}.output`, items.head(`${itemId}.diff`, Infinity)?.text ?? '');
  const facts = { ...toolEventData(toolCallId, tool), preview: itemPreview(step, tool, 'output') };
  step.emit({
    type: 'tool_completed',
    data: { ...facts, ...ending, failed, cancelled, deniedBy, exitCode, contents },
  });
  step.put('tools', toolCallId);
  step.put('endedTools', toolCallId, {
    itemId,
    toolName,
    kind,
    title,
    outputBytes,
    unknownOutcome: ending.unknownOutcome,
  });
  step.prune('endedTools', ENDED_TOOLS_KEPT);
}

/** Marks a call as waiting for approval. */
export function markAsking(step: Step, toolCallId: string, tool: ToolRecord): void {
  saveTool(step, toolCallId, { ...tool, state: 'asking', asked: true, forbidden: undefined });
}

/** Starts an allowed call. A denied one stays open until the agent reports its end. */
export function markAnswered(step: Step, toolCallId: string, allowed: boolean, by?: Decider): void {
  const tool = step.table('tools').get(toolCallId);
  if (!tool) return;
  const confirms = by && !tool.own && step.agent.adapter?.confirmsApproval?.(toolOf(tool), allowed);
  saveTool(step, toolCallId, {
    ...(allowed
      ? { ...markStarted(step, toolCallId, tool, by), allowed: true, deniedBy: undefined }
      : { ...tool, state: 'pending', deniedBy: by }),
    confirmBy: confirms ? step.now + CONFIRM_MS : undefined,
  });
}

/** Ends the open calls when a turn ends. `orderly` means that the agent ended the turn itself. */
export function closeTools(step: Step, orderly: boolean): void {
  for (const [toolCallId, tool] of [...step.table('tools')]) {
    const mayHaveRun = !tool.deniedBy && (tool.started || !orderly);
    endTool(
      step,
      toolCallId,
      tool,
      mayHaveRun ? { failed: true, unknownOutcome: true } : { failed: true },
    );
  }
}

/** Ends a call that Holdfast made up, on which the agent will never report. */
export function endSyntheticTool(step: Step, toolCallId: string, failed: boolean): void {
  const tool = step.table('tools').get(toolCallId);
  if (!tool) return;
  endTool(step, toolCallId, tool, { failed });
  syncToolPhase(step);
}
