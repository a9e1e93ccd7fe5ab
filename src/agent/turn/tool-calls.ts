// A turn's tool calls. Their states are Holdfast's own, since agents' reports can't be taken as they are:
// one never says that an approved tool runs, and another says so before it has asked.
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

/** How long an agent that confirms approvals may take over that, on a machine that is short of CPU time. */
export const CONFIRM_MS = 30_000;

type Named = Pick<ToolRecord, 'itemId' | 'toolName' | 'title'>;

export function toolOf(record: ToolRecord): MergedTool {
  const { toolName: name, kind, title, command, url, paths, mcp } = record;
  const { manyPaths, unclear, forPerson, onlyReads, formerKind } = record;
  const marks = { manyPaths, unclear, forPerson, onlyReads, formerKind };
  return { name, kind, title, command, url, paths, mcp, ...marks };
}

/** What the tool does, as events and actions show it. */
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

/** One of the agent's messages about a tool, in the normal form. */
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
  // An edit that has printed nothing has its diff for its result.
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

/** Stores what the report says of the tool's input. */
function storeInput(step: Step, tool: ToolRecord, report: ToolReport): ToolRecord {
  const { session } = step;
  const { input, changes, planFile, status } = report;
  // The model names the file, and its text reaches whoever can see the session.
  const isPlanFile = planFile && /\/plans\/.*\.md$/.test(realPath(planFile));
  const plan = report.plan ?? (isPlanFile ? readAgentFile(session, planFile) : undefined);
  if (input !== undefined) session.items.write(`${tool.itemId}.input`, JSON.stringify(input));
  if (plan) session.items.write(`${tool.itemId}.plan`, plan);
  const applied = tool.allowed === true || status === 'completed' || status === 'failed';
  // The diff that was made while the file still had its old content is the true one.
  if (!changes || (applied && tool.hasDiff)) return tool;
  // The diff reaches whoever can see the session, so it shows no file that the agent may not read unasked.
  const mayRead = (path: string): boolean =>
    isReadable(path, session.description.cwd) &&
    decideWithAncestors(session, step.state.policy, [{ name: 'read', kind: 'read', paths: [path] }])
      ?.optionId === 'allow';
  const { text, hidesOld } = diffOf(session, changes, applied, mayRead);
  session.items.write(`${tool.itemId}.diff`, text);
  return { ...tool, hasDiff: true, hidesOld: hidesOld || undefined };
}

/** Takes in what a report says of the tool itself. Returns nothing if the agent has too many open. */
export function mergeToolReport(step: Step, report: ToolReport): ToolRecord | undefined {
  const { toolCallId } = report;
  const known = step.table('tools').get(toolCallId);
  if (!known && step.table('tools').size >= MAX_OPEN_TOOLS)
    return void failRuntime(
      step,
      'protocol_error',
      `The agent has over ${MAX_OPEN_TOOLS} tool calls open.`,
    );
  // What a person is being asked about stays as it was.
  if (known?.state === 'asking') return known;
  const { name: toolName, ...merged } = mergeTool(known && toolOf(known), report);
  const base = known ?? { itemId: step.newItem(), state: 'pending' as const };
  const tool = storeInput(step, { ...base, ...merged, toolName, confirmBy: undefined }, report);
  // Holdfast's own tools run their commands in tasks.
  if (tool.kind === 'execute' && !toolName.startsWith('mcp__') && !step.state.progress?.ranCommands)
    updateProgress(step, { ranCommands: true });
  if (!known) {
    const preview = report.input === undefined ? undefined : previewFrom(step, tool, 'input');
    step.emit({ type: 'tool_requested', data: { ...factsOf(toolCallId, tool), preview } });
  }
  return tool;
}

/** Stores the output, and returns how much there is. */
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

/** Returns false unless the report is of a tool that ended lately. */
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

/** Holdfast's own tools are judged when their call comes, whether or not the agent has asked. */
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
  // It is judged when it starts and when more is told of it, and so by no rule that came later.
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

/** At a turn's end. `orderly` means that the agent ended it itself. */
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
