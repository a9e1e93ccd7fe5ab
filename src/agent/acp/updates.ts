// Turns the agent's `session/update` notifications into events.
import type { Todo } from '../../protocol/agent-conversation.js';
import { hashOf } from '../../system/hash.js';
import { headOf } from '../../system/truncate-text.js';
import { releaseHeldRequests } from '../approvals/permission-requests.js';
import { emitNotice, reportUnexpected } from '../core/notices.js';
import { isBetweenTurns } from '../core/status.js';
import type { Step } from '../core/step.js';
import { recordServerError } from '../extensions/changes.js';
import { storeContent } from '../turn/contents.js';
import { updateProgress } from '../turn/progress.js';
import { amendEndedTool, reportOf, updateTool } from '../turn/tool-updates.js';
import { assignTextToTurn, endTurn, ensureActiveTurn, extendTurn } from '../turn/turns.js';
import { addUsage, recordContextSize, recordCost } from '../turn/usage.js';
import { amendOffer, recordMode, recordSettings } from './configure.js';
import type { Update } from './messages.js';

/** The most text in one event, so that the event fits in a NATS message. */
const DELTA_LENGTH = 16 << 10;
const PLAN_LENGTH = 64 << 10;

type UpdateOf<Kind> = Extract<Update, { sessionUpdate: Kind }>;

function emitText(
  step: Step,
  type: 'assistant_delta' | 'assistant_thought',
  fullText: string,
  messageId = '',
): void {
  const open = `${type} ${messageId} ${step.turnId}`;
  const itemId = step.state.items.open === open ? step.lastItem : step.newItem(open);
  for (
    let at = 0, text;
    (text = headOf(fullText.slice(at, at + DELTA_LENGTH + 1), DELTA_LENGTH));
    at += text.length
  )
    step.emit({ type, data: { itemId, text } });
}

function handleChunk(
  step: Step,
  { sessionUpdate, content, messageId }: UpdateOf<'agent_message_chunk' | 'agent_thought_chunk'>,
  isMainSession: boolean,
): void {
  const { peer, runtime, compression } = step.state;
  if (peer.echo && sessionUpdate === 'agent_message_chunk') {
    step.set({ peer: { ...peer, echo: undefined } });
    if (peer.echo === hashOf(content[0]?.text ?? '')) return;
  }
  const blocks = content.filter(({ text }) => text !== '');
  if (blocks.length === 0 || compression?.sent || peer.replaying) return;
  // A greeting, or the last output of a stopping process, belongs to no turn.
  if (!peer.prompted || (runtime.value !== 'ready' && isBetweenTurns(step.state)))
    return emitNotice(step, 'info', blocks.map(({ text }) => text).join(''));
  if (!assignTextToTurn(step)) return;
  // A sub-agent's text is not part of the answer, so it is shown as a thought.
  const isAnswer = isMainSession && sessionUpdate === 'agent_message_chunk';
  for (const block of blocks) {
    if (block.text !== undefined)
      emitText(step, isAnswer ? 'assistant_delta' : 'assistant_thought', block.text, messageId);
    else step.emit({ type: 'assistant_content', data: storeContent(step, block) });
  }
  extendTurn(step);
}

function handleToolUpdate(step: Step, update: UpdateOf<'tool_call' | 'tool_call_update'>): void {
  const { peer, compression } = step.state;
  if (compression?.sent || peer.replaying) return;
  const report = reportOf(step, update);
  const isOpen = step.table('tools').has(report.toolCallId);
  // Only an update amends an ended call, because some agents reuse ids for new calls.
  if (!isOpen && update.sessionUpdate === 'tool_call_update' && amendEndedTool(step, report))
    return;
  // An update about a call that ended long ago must not begin a turn.
  if (!isOpen && update.sessionUpdate === 'tool_call_update' && isBetweenTurns(step.state))
    reportUnexpected(
      step,
      'reported on an earlier tool call',
      report.toolCallId,
      report.output ?? report.moreOutput ?? report.status,
    );
  else if (isOpen || ensureActiveTurn(step)) updateTool(step, report);
  else
    reportUnexpected(
      step,
      'reported a tool call after it was stopped',
      report.title ?? report.toolCallId,
    );
  releaseHeldRequests(step);
}

function handlePlan(step: Step, entries: UpdateOf<'plan'>['entries'], markdown?: string): void {
  const { peer, todos: before = [] } = step.state;
  const todos: Todo[] = entries.map(({ content: text, status }) => ({ text, status }));
  if (peer.replaying || (!markdown && JSON.stringify(todos) === JSON.stringify(before))) return;
  if (!markdown) step.set({ todos });
  const plan = markdown ? { markdown: headOf(markdown, PLAN_LENGTH) } : { todos };
  const itemId = step.newItem();
  if (markdown) step.items.write(`${itemId}.plan`, markdown);
  step.emit({ type: 'plan_updated', data: { itemId, ...plan } });
}

function handleCommands(
  step: Step,
  { availableCommands }: UpdateOf<'available_commands_update'>,
): void {
  const blocked = step.agent.adapter?.blockedCommands ?? [];
  const commands = availableCommands
    .map(({ name, description, input }) => ({
      name: name.replace(/^\//, ''),
      description,
      hint: input?.hint,
    }))
    .filter(({ name }) => !blocked.includes(name));
  const compress = commands.find(({ name }) => name === 'compress' || name === 'compact');
  const { compressWith = compress && `/${compress.name}` } = step.state.offer ?? {};
  amendOffer(step, { commands, compressWith });
}

/** Handles the updates that concern the agent's session as a whole. */
function handleSessionUpdate(step: Step, update: Update): void {
  const { modelContext, turn, peer } = step.state;
  switch (update.sessionUpdate) {
    case 'plan':
      return handlePlan(step, update.entries);
    case 'plan_update':
      return handlePlan(step, update.plan.entries, update.plan.content);
    case 'plan_removed':
      return handlePlan(step, []);
    case 'compaction_update':
      if (update.status === 'completed' && !step.state.compression)
        emitNotice(step, 'info', 'The agent compressed its history.');
      if (update.error) emitNotice(step, 'warning', `The compression failed: ${update.error}`);
      return;
    case 'usage_update':
      if (update.cost) recordCost(step, update.cost);
      return recordContextSize(step, update.used, update.size);
    case '_context':
      return recordContextSize(step, update.used, modelContext?.contextWindowSize);
    case '_tokens':
      return peer.replaying ? undefined : addUsage(step, update.usage);
    case '_stop_reason':
      return updateProgress(step, { stopReason: update.stopReason });
    case '_failure':
      if (update.unprompted && !turn.context.unprompted)
        return emitNotice(step, 'error', update.message);
      return updateProgress(step, { error: update.message });
    case '_turn_end':
      if (!turn.context.unprompted) return;
      if (update.usage) addUsage(step, update.usage);
      return endTurn(step);
    case '_echo':
      return step.set({ peer: { ...peer, echo: hashOf(update.text) } });
    case '_server_failed':
      return recordServerError(step, update.server, update.error);
    case 'current_mode_update':
      return recordMode(step, update.currentModeId);
    case 'config_option_update':
      return void recordSettings(step, update);
    case 'available_commands_update':
      return handleCommands(step, update);
    default:
      return;
  }
}

/** `isMainSession` is false for another session in the same process, such as a sub-agent's. */
export function handleUpdate(step: Step, update: Update, isMainSession: boolean): void {
  switch (update.sessionUpdate) {
    case 'agent_message_chunk':
    case 'agent_thought_chunk':
      return handleChunk(step, update, isMainSession);
    case 'tool_call':
    case 'tool_call_update':
      return handleToolUpdate(step, update);
    case 'notice': {
      const { severity, title, description } = update;
      return emitNotice(step, severity, description ? `${title}\n${description}` : title);
    }
    default:
      if (isMainSession) handleSessionUpdate(step, update);
  }
}
