// The lifecycle of a turn's tool calls. Holdfast tracks their states itself because agents' reports are
// unreliable: one agent never reports that an approved tool is running, and another does so before
// asking.
import type { Action, Decider } from '../../protocol/agent.js';
import { quote } from '../../protocol/errors.js';
import { realPath } from '../../system/paths.js';
import { headOf, tailOf } from '../../system/truncate-text.js';
import type { ToolCall } from '../acp/messages.js';
import { mergeTool, readToolReport, type MergedTool, type ToolReport } from '../acp/tool-report.js';
import { cancelActions } from '../approvals/actions.js';
import { failRuntime, phaseOf, sendTurn } from './charts.js';
import { storeContent } from './contents.js';
import { diffOf } from './diffs.js';
import { emitNotice } from '../core/notices.js';
import { decideWithAncestors } from '../policy/lineage.js';
import { isReadable } from '../policy/paths.js';
import { MAX_LINE_LENGTH } from '../policy/shell-line.js';
import { readAgentFile } from '../process/agent-files.js';
import type { AgentTables, ToolRecord } from '../core/state.js';
import type { Step } from '../core/step.js';
import { OWN_SERVER } from '../../protocol/tooling.js';
import { updateProgress } from './turns.js';

const MAX_OPEN_TOOLS = 256;
const ENDED_TOOLS_KEPT = 32;
const MAX_CONTENTS = 16;
const PREVIEW_LENGTH = 2048;

/** How long an agent that confirms approvals may take to do so, allowing for an overloaded machine. */
export const CONFIRM_MS = 30_000;

type Named = Pick<ToolRecord, 'itemId' | 'toolName' | 'title'>;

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
    ...{ kind, paths, url },
    command: command && headOf(command, MAX_LINE_LENGTH),
    mcp: mcp.length === 1 ? mcp[0] : undefined,
  };
}

function namesOf(
  toolCallId: string,
  { itemId, toolName, title }: Named,
): Named & { toolCallId: string } {
  return { itemId, toolCallId, toolName, title };
}

function factsOf(
  toolCallId: string,
  tool: ToolRecord,
): ReturnType<typeof namesOf> & ReturnType<typeof shownFacts> & { hasDiff?: true } {
  return { ...namesOf(toolCallId, tool), ...shownFacts(tool), hasDiff: tool.hasDiff };
}

function previewFrom(step: Step, { itemId }: Named, part: string): string | undefined {
  return step.session.items.head(`${itemId}.${part}`, PREVIEW_LENGTH)?.text;
}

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
    ...step.session.adapter?.normalizeTool?.(call, report, { known, servers, openTools }),
  };
}

export function syncToolPhase(step: Step): void {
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

function saveTool(step: Step, toolCallId: string, tool?: ToolRecord): void {
  step.put('tools', toolCallId, tool);
  syncToolPhase(step);
}

function markStarted(
  step: Step,
  toolCallId: string,
  tool: ToolRecord,
  allowedBy?: Decider,
): ToolRecord {
  if (!tool.started) {
    const preview = previewFrom(step, tool, 'input');
    step.emit({
      type: 'tool_started',
      data: { ...factsOf(toolCallId, tool), preview, allowedBy },
    });
  }
  return { ...tool, state: 'running', started: true };
}

function endTool(
  step: Step,
  toolCallId: string,
  tool: ToolRecord,
  ending: { failed: boolean; unknownOutcome?: true },
): void {
  const { itemId, toolName, kind, title, outputBytes, deniedBy, exitCode, contents } = tool;
  const { items } = step.session;
  const cancelled = ['cancelling', 'cancelled'].includes(phaseOf(step.state));
  const failed = ending.failed || deniedBy !== undefined;
  // An edit without output gets its diff as its result.
  if (tool.hasDiff && !failed && outputBytes === undefined)
    items.write(`${itemId}.output`, items.head(`${itemId}.diff`, Infinity)?.text ?? '');
  const facts = { ...factsOf(toolCallId, tool), preview: previewFrom(step, tool, 'output') };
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

/** Stores the report's input, plan and diff as items. */
function storeInput(step: Step, tool: ToolRecord, report: ToolReport): ToolRecord {
  const { session } = step;
  const { input, changes, planFile, status } = report;
  // The model chooses this path, and anyone who can see the session sees the text, so only plan files
  // are read.
  const isPlanFile = planFile && /\/plans\/.*\.md$/.test(realPath(planFile));
  const plan = report.plan ?? (isPlanFile ? readAgentFile(session, planFile) : undefined);
  if (input !== undefined) session.items.write(`${tool.itemId}.input`, JSON.stringify(input));
  if (plan) session.items.write(`${tool.itemId}.plan`, plan);
  const applied = tool.allowed === true || status === 'completed' || status === 'failed';
  // Keep the diff that was made while the file still had its old content.
  if (!changes || (applied && tool.hasDiff)) return tool;
  // Anyone who can see the session sees the diff, so it includes only files that the agent may read
  // unasked.
  const mayRead = (path: string): boolean =>
    isReadable(path, session.description.cwd) &&
    decideWithAncestors(session, step.state.policy, [{ name: 'read', kind: 'read', paths: [path] }])
      ?.optionId === 'allow';
  const { text, hidesOld } = diffOf(session, changes, applied, mayRead);
  session.items.write(`${tool.itemId}.diff`, text);
  return { ...tool, hasDiff: true, hidesOld: hidesOld || undefined };
}

/**
 * Merges a report's description into the call's record. Returns `undefined` if too many calls are open.
 */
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
    const preview = report.input === undefined ? undefined : previewFrom(step, tool, 'input');
    step.emit({ type: 'tool_requested', data: { ...factsOf(toolCallId, tool), preview } });
  }
  return tool;
}

/** Stores the output, and returns its total size. */
function storeOutput(
  step: Step,
  { itemId, outputBytes }: AgentTables['endedTools'],
  { output, moreOutput }: ToolReport,
): number | undefined {
  const { items } = step.session;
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
  step.emit({ type: 'tool_result_updated', data: { ...namesOf(toolCallId, tool), preview } });
  return true;
}

/**
 * Holdfast's own tools are exempt, because the gate judges their calls whether or not the agent asked.
 */
function isForbidden({ session, state }: Step, tool: ToolRecord): boolean {
  if (tool.mcp?.some(({ server }) => server === OWN_SERVER)) return false;
  const decision = decideWithAncestors(session, state.policy, [toolOf(tool)]);
  return decision?.optionId === 'deny' && decision.by === 'rule';
}

export function updateTool(step: Step, report: ToolReport): void {
  const { toolCallId, status, output, moreOutput, blocks = [] } = report;
  const before = step.table('tools').get(toolCallId);
  let tool = mergeToolReport(step, report);
  if (!tool) return;
  if (status === 'in_progress') tool = { ...tool, reported: true };
  const over = status === 'completed' || status === 'failed';
  const runs =
    status === 'completed' ||
    Boolean(moreOutput) ||
    (status === 'in_progress' &&
      (!step.session.adapter?.reportsRunningBeforeApproval || Boolean(output)));
  if (runs && tool.state === 'pending' && !tool.deniedBy && phaseOf(step.state) !== 'cancelling')
    tool = markStarted(step, toolCallId, tool);
  // Judge the call only when it starts or its description changes, so that a later rule does not apply
  // to it.
  const isNews = !before?.started || (report.input ?? report.command ?? report.kind) !== undefined;
  if (tool.started && !tool.asked && isNews && isForbidden(step, tool))
    tool = { ...tool, forbidden: true };
  const hasOutput = (output ?? moreOutput) !== undefined && (over || tool.state === 'running');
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
  if (over) {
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
      data: { ...namesOf(toolCallId, tool), preview: shown },
    });
  saveTool(step, toolCallId, { ...tool, shown });
}

export function markAsking(step: Step, toolCallId: string, tool: ToolRecord): void {
  saveTool(step, toolCallId, { ...tool, state: 'asking', asked: true, forbidden: undefined });
}

export function markAnswered(step: Step, toolCallId: string, allowed: boolean, by?: Decider): void {
  const tool = step.table('tools').get(toolCallId);
  if (!tool) return;
  const confirms =
    by && !tool.own && step.session.adapter?.confirmsApproval?.(toolOf(tool), allowed);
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
