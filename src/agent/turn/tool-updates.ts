// Applies an agent's reports to its tool calls: stores their input and output, and
// kills an agent that runs a denied call without asking.
import { quote } from '../../protocol/errors.js';
import { OWN_SERVER } from '../../protocol/tooling.js';
import { realPath } from '../../system/paths.js';
import { tailOf } from '../../system/truncate-text.js';
import type { ToolCall } from '../acp/messages.js';
import { mergeTool, readToolReport, type MergedTool, type ToolReport } from '../acp/tool-report.js';
import { cancelActions } from '../approvals/actions.js';
import { emitNotice } from '../core/notices.js';
import type { AgentTables, ToolRecord } from '../core/state.js';
import { phaseOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import { decideWithAncestors } from '../policy/lineage.js';
import { isReadable } from '../policy/paths.js';
import { readAgentFile } from '../process/agent-files.js';
import { failRuntime } from '../process/runtime.js';
import { storeContent } from './contents.js';
import { diffOf } from './diffs.js';
import { updateProgress } from './progress.js';
import {
  endTool,
  itemPreview,
  markStarted,
  PREVIEW_LENGTH,
  saveTool,
  syncToolPhase,
  toolEventData,
  toolIdentity,
  toolOf,
} from './tool-calls.js';

const MAX_OPEN_TOOLS = 256;

const MAX_CONTENTS = 16;

/** Converts one of the agent's tool messages to the vendor-neutral form. */
export function reportOf(step: Step, call: ToolCall): ToolReport {
  const record = step.table('tools').get(call.toolCallId);
  const known = record && toolOf(record);
  const servers = [
    OWN_SERVER,
    ...[...step.table('servers').values()].map(({ serverId }) => serverId),
  ];
  const report = readToolReport(call, known, servers);
  const openTools = (): [string, MergedTool][] =>
    [...step.table('tools')].map(([toolCallId, each]) => [toolCallId, toolOf(each)]);
  return {
    ...report,
    ...step.agent.adapter?.normalizeTool?.(call, report, { known, servers, openTools }),
  };
}

/** Stores the report's input, plan and diff as items. */
function storeInput(step: Step, tool: ToolRecord, report: ToolReport): ToolRecord {
  const { agent, items } = step;
  const { input, changes, planFile, status } = report;
  // The model chooses this path, and anyone who can see the session sees
  // the text, so only plan files are read.
  const isPlanFile = planFile && /\/plans\/.*\.md$/.test(realPath(planFile));
  const plan = report.plan ?? (isPlanFile ? readAgentFile(agent, planFile) : undefined);
  if (input !== undefined) items.write(`${tool.itemId}.input`, JSON.stringify(input));
  if (plan) items.write(`${tool.itemId}.plan`, plan);
  const applied = tool.allowed === true || status === 'completed' || status === 'failed';
  // Keep the diff that was made while the file still had its old content.
  if (!changes || (applied && tool.hasDiff)) return tool;
  // Anyone who can see the session sees the diff, so it includes only
  // files that the agent may read unasked.
  const mayRead = (path: string): boolean =>
    isReadable(path, agent.cwd) &&
    decideWithAncestors(agent, step.state.policy, [{ name: 'read', kind: 'read', paths: [path] }])
      ?.optionId === 'allow';
  const { text, hidesOld } = diffOf(agent, changes, applied, mayRead);
  items.write(`${tool.itemId}.diff`, text);
  return { ...tool, hasDiff: true, hidesOld: hidesOld || undefined };
}

/** Merges a report's description into the call's record. Returns `undefined` if too many calls are open. */
export function mergeToolReport(step: Step, report: ToolReport): ToolRecord | undefined {
  const { toolCallId } = report;
  const known = step.table('tools').get(toolCallId);
  if (!known && step.table('tools').size >= MAX_OPEN_TOOLS)
    return void failRuntime(
      step,
      'protocol_error',
      `The agent has over ${MAX_OPEN_TOOLS} tool calls open.`,
    );
  // A call must not change while a person is deciding on it.
  if (known?.state === 'asking') return known;
  const { name: toolName, ...merged } = mergeTool(known && toolOf(known), report);
  const base = known ?? { itemId: step.newItem(), state: 'pending' as const };
  const tool = storeInput(step, { ...base, ...merged, toolName, confirmBy: undefined }, report);
  // Holdfast's own tools do not count: their commands run in tasks, which a cancel does not sweep.
  if (tool.kind === 'execute' && !toolName.startsWith('mcp__') && !step.state.progress?.ranCommands)
    updateProgress(step, { ranCommands: true });
  if (!known) {
    const preview = report.input === undefined ? undefined : itemPreview(step, tool, 'input');
    step.emit({ type: 'tool_requested', data: { ...toolEventData(toolCallId, tool), preview } });
  }
  return tool;
}

/** Stores the output, and returns its total size. */
function storeOutput(
  step: Step,
  { itemId, outputBytes }: AgentTables['endedTools'],
  { output, moreOutput }: ToolReport,
): number | undefined {
  const { items } = step;
  if (output === undefined)
    return moreOutput
      ? items.writeAt(`${itemId}.output`, outputBytes ?? 0, moreOutput)
      : outputBytes;
  items.write(`${itemId}.output`, output);
  return Buffer.byteLength(output);
}

/** Applies a report to a call that ended recently. Returns false if there is no such call. */
export function amendEndedTool(step: Step, report: ToolReport): boolean {
  const { toolCallId, output, moreOutput } = report;
  let tool = step.table('endedTools').get(toolCallId);
  if (!tool) return false;
  const { status, exitCode } = report;
  if (tool.unknownOutcome && (status === 'completed' || status === 'failed')) {
    const how = exitCode === undefined ? status : `ended with exit code ${exitCode}`;
    emitNotice(
      step,
      'info',
      `${quote(tool.title ?? tool.toolName)}, which outlasted its turn, has ${how}.`,
    );
    step.put('endedTools', toolCallId, (tool = { ...tool, unknownOutcome: undefined }));
  }
  const outputBytes = storeOutput(step, tool, report);
  if (outputBytes === tool.outputBytes) return true;
  step.put('endedTools', toolCallId, { ...tool, outputBytes });
  const preview = tailOf(output ?? moreOutput ?? '', PREVIEW_LENGTH);
  step.emit({ type: 'tool_result_updated', data: { ...toolIdentity(toolCallId, tool), preview } });
  return true;
}

/** Holdfast's own tools are exempt, because the gate judges their calls whether or not the agent asked. */
function isForbidden({ agent, state }: Step, tool: ToolRecord): boolean {
  if (tool.mcp?.some(({ server }) => server === OWN_SERVER)) return false;
  const decision = decideWithAncestors(agent, state.policy, [toolOf(tool)]);
  return decision?.optionId === 'deny' && decision.by === 'rule';
}

/** Applies a report to an open call, or opens the call. */
export function updateTool(step: Step, report: ToolReport): void {
  const { toolCallId, status, output, moreOutput, blocks = [] } = report;
  const before = step.table('tools').get(toolCallId);
  let tool = mergeToolReport(step, report);
  if (!tool) return;
  if (status === 'in_progress') tool = { ...tool, reported: true };
  const hasEnded = status === 'completed' || status === 'failed';
  const isRunning =
    status === 'completed' ||
    Boolean(moreOutput) ||
    (status === 'in_progress' &&
      (!step.agent.adapter?.reportsRunningBeforeApproval || Boolean(output)));
  if (
    isRunning &&
    tool.state === 'pending' &&
    !tool.deniedBy &&
    phaseOf(step.state) !== 'cancelling'
  )
    tool = markStarted(step, toolCallId, tool);
  // Judge the call only when it starts or its description changes, so that
  // a later rule does not apply to it.
  const describesCall =
    !before?.started || (report.input ?? report.command ?? report.kind) !== undefined;
  if (tool.started && !tool.asked && describesCall && isForbidden(step, tool))
    tool = { ...tool, forbidden: true };
  const hasOutput = (output ?? moreOutput) !== undefined && (hasEnded || tool.state === 'running');
  if (hasOutput) tool = { ...tool, outputBytes: storeOutput(step, tool, report) };
  // As in ACP, a later message's content replaces an earlier one's.
  if (blocks.length > 0)
    tool = {
      ...tool,
      contents: blocks.slice(0, MAX_CONTENTS).map((block) => storeContent(step, block)),
    };
  if (blocks.length > MAX_CONTENTS)
    emitNotice(
      step,
      'info',
      `Only the first ${MAX_CONTENTS} of the ${blocks.length} images and resources that ${tool.toolName} returned are kept.`,
    );
  if (typeof report.exitCode === 'number') tool = { ...tool, exitCode: report.exitCode };
  if (report.deniedByRule) {
    tool = { ...tool, deniedBy: 'rule' };
    updateProgress(step, { denied: true });
  }
  if (hasEnded) {
    cancelActions(step, toolCallId);
    endTool(step, toolCallId, tool, { failed: status === 'failed' || Boolean(tool.exitCode) });
    syncToolPhase(step);
    const message = `The agent ran ${quote(tool.command ?? tool.toolName)} without asking, though a rule denies that. It was killed.`;
    if (tool.forbidden && status === 'completed') failRuntime(step, 'rule_violated', message);
    return;
  }
  const shown = hasOutput
    ? tailOf(output ?? (tool.shown ?? '') + moreOutput, PREVIEW_LENGTH)
    : tool.shown;
  if (shown !== tool.shown)
    step.emit({
      type: 'tool_result_updated',
      data: { ...toolIdentity(toolCallId, tool), preview: shown },
    });
  saveTool(step, toolCallId, { ...tool, shown });
}
