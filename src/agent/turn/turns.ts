// Begins, cancels and ends turns: sends inputs to the turn chart and carries out its effects.
import type { TurnInput } from '../../../machines/turn.js';
import type { QueuePause } from '../../protocol/agent-methods.js';
import type { Failure } from '../../protocol/agent.js';
import type { Caller } from '../../protocol/caller.js';
import type { EventDraft } from '../../protocol/session.js';
import { isCutShort } from '../../protocol/stop-reasons.js';
import { newId } from '../../system/new-id.js';
import { nowTicks } from '../../system/process-identity.js';
import { requestCancel, requestText } from '../acp/frames.js';
import { cancelActions } from '../approvals/actions.js';
import { isBetweenTurns, phaseOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import { scheduleEndCheckpoint, scheduleStartCheckpoint } from './checkpoints.js';
import { updateProgress } from './progress.js';
import { summaryOf, textOf, type StoredPrompt } from './prompts.js';
import { closeTools } from './tool-calls.js';
import { transitionTurn } from './turn-chart.js';

const TURNS_KEPT = 256;

/** The most prompt text in an `accepted` event, so that the event fits in a NATS message. */
const EVENT_TEXT_LENGTH = 64 << 10;

/** Text that arrives this soon after a turn's end is treated as the rest of its answer. */
const LATE_MS = 1000;

/** Adds the turn's usage to the event that ends it. */
function withUsage({ state }: Step, event: EventDraft): EventDraft {
  const { usage } = state.progress ?? {};
  // `completed`, `failed` and `cancelled` all have a `usage` field.
  return usage && isBetweenTurns(state)
    ? ({ ...event, data: { ...event.data, usage } } as EventDraft)
    : event;
}

/** Returns false if the chart does not accept the input. */
export function sendTurn(step: Step, input: TurnInput): boolean {
  const wasInFlight = step.state.turn.context.inFlight;
  return transitionTurn(step, input, (effects) => {
    for (const effect of effects) {
      if (effect.type === 'interrupt' && wasInFlight) {
        requestCancel(step);
        cancelActions(step);
      } else if (effect.type === 'closeOpenWork') {
        cancelActions(step);
        closeTools(step, input.type === 'answered' || input.type === 'swept');
      } else if (effect.type === 'emitEvent') {
        step.emit(withUsage(step, effect.params));
      }
    }
    if (!isBetweenTurns(step.state)) return;
    recordEnding(step);
    step.turnId = undefined;
  });
}

function beginTurn(
  step: Step,
  type: 'agent.prompt' | 'agent_began',
  prompt?: StoredPrompt,
): string {
  const { setup } = step.agent;
  const turnId = newId('turn');
  const deadline = setup.turnTimeoutMs && step.now + setup.turnTimeoutMs;
  // An agent may start a command before reporting it, so count from the end of the previous turn.
  const sentTicks = type === 'agent_began' ? step.state.lastPrompt?.endedTicks : undefined;
  step.set({ admittedAt: step.now, progress: { sentTicks } });
  step.put('turns', turnId, { after: step.store.journal.lastSeq, promptFile: prompt?.file ?? '' });
  step.prune('turns', TURNS_KEPT);
  scheduleStartCheckpoint(step, turnId, prompt && textOf(prompt.blocks));
  sendTurn(step, { type, turnId, deadline });
  return turnId;
}

/**
 * Sets `step.turnId` for text that arrives now. Returns false if the
 * text is not part of the conversation.
 */
export function assignTextToTurn(step: Step): boolean {
  const { lastPrompt, compression, peer } = step.state;
  if (compression?.sent || peer.replaying) return false;
  // An agent that marks the end of its own turns sends no late text, and may begin a new turn at once.
  if (step.agent.adapter?.marksTurnEnd && phaseOf(step.state) === 'completed' && lastPrompt?.turnId)
    return ensureActiveTurn(step);
  if (!isBetweenTurns(step.state) || !lastPrompt || step.now - lastPrompt.endedAt >= LATE_MS)
    return ensureActiveTurn(step);
  // The text is the rest of a compression's summary.
  if (!lastPrompt.turnId) return false;
  step.turnId = lastPrompt.turnId;
  step.set({ lastPrompt: { ...lastPrompt, endedAt: step.now } });
  return true;
}

/** Extends an ended turn's event range over the late text that this step has emitted. */
export function extendTurn(step: Step): void {
  const { turnId = '' } = step;
  const record = step.table('turns').get(turnId);
  const through = step.store.journal.lastSeq + step.events.length;
  if (record?.ending) step.put('turns', turnId, { ...record, through });
}

/**
 * Begins an unprompted turn if none is active. Returns false if the
 * agent's work can't belong to a turn.
 */
export function ensureActiveTurn(step: Step): boolean {
  const { compression, peer, runtime, lastPrompt } = step.state;
  if (compression?.sent || peer.replaying) return false;
  if (!isBetweenTurns(step.state)) return true;
  // A message that was in transit during a cancel must not restart the work.
  const cancelled =
    phaseOf(step.state) === 'cancelled' && step.now - (lastPrompt?.endedAt ?? 0) < LATE_MS;
  if (runtime.value !== 'ready' || cancelled) return false;
  beginTurn(step, 'agent_began');
  return true;
}

/**
 * Sends a pending denial message to the stopped agent, which continues
 * the turn. Returns whether it did.
 */
export function sendDenialMessage(step: Step): boolean {
  const { message } = step.state.progress ?? {};
  if (!message || phaseOf(step.state) === 'cancelling') return false;
  updateProgress(step, {
    message: undefined,
    interruption: undefined,
    stopReason: undefined,
    error: undefined,
  });
  closeTools(step, true);
  requestText(step, 'prompt', message);
  sendTurn(step, { type: 'prompt_sent' });
  return true;
}

/** Handles the end of the agent's work on the turn. */
export function endTurn(step: Step, reportedReason = 'end_turn'): void {
  if (sendDenialMessage(step)) return;
  const { stopReason = reportedReason, denied, ranCommands, error } = step.state.progress ?? {};
  if (error !== undefined && phaseOf(step.state) !== 'cancelling') {
    const message = `The agent failed: ${error}`;
    return void sendTurn(step, { type: 'broke', failure: { code: 'agent_error', message } });
  }
  sendTurn(step, {
    type: 'answered',
    stopReason: stopReason === 'cancelled' && denied ? 'denied' : stopReason,
    ranCommands,
  });
}

/**
 * Begins a turn and returns its id. No turn may be active, except an
 * unprompted one, which is superseded.
 */
export function admitPrompt(
  step: Step,
  stored: StoredPrompt,
  caller: Caller,
  messageId?: string,
): string {
  const { blocks } = stored;
  const { sentTicks, ranCommands, message } = step.state.progress ?? {};
  const supersedes = sendTurn(step, { type: 'superseded' });
  const turnId = beginTurn(step, 'agent.prompt', stored);
  if (supersedes) updateProgress(step, { sentTicks, ranCommands, message });
  const itemId = step.newItem();
  const { text: prompt, ...summary } = summaryOf(blocks, EVENT_TEXT_LENGTH);
  if (summary.truncated) step.items.write(`${itemId}.input`, textOf(blocks));
  step.emit({ type: 'accepted', data: { itemId, prompt, ...summary, messageId, caller } });
  return turnId;
}

/** Does nothing unless that turn is in progress. */
export function cancelTurn(step: Step, turnId: string, failure?: Failure): void {
  const deadline = step.now + step.agent.settings['agent.cancelGrace'];
  sendTurn(step, { type: 'agent.cancel', turnId, deadline, failure });
}

/** Why the turn that has just ended must not be followed up, if it must not. */
function pauseReasonOf({ state }: Step, stopReason?: string): QueuePause['reason'] | undefined {
  const phase = phaseOf(state);
  if (phase === 'cancelled' || phase === 'failed') return phase;
  if (state.progress?.denied) return 'denied';
  return isCutShort(stopReason) ? 'cut_short' : undefined;
}

/** Records a turn's outcome. Its final event must be the last one emitted. */
function recordEnding(step: Step): void {
  const { turnId = '' } = step.state.turn.context;
  const [record, phase] = [step.table('turns').get(turnId), phaseOf(step.state)];
  // Add one, since the session's `running` event may be stored ahead of this step's events.
  const through = step.store.journal.lastSeq + step.events.length + 1;
  if (record)
    step.put('turns', turnId, {
      ...record,
      through,
      ending: { phase, ...step.events.at(-1)?.data },
    });
  for (const each of [...step.table('operations').values()]) {
    if (each.status === 'running' && each.turnId === turnId)
      step.put('operations', each.operationId, { ...each, status: 'completed' });
  }
  for (const [id, message] of [...step.table('queue')]) if (message.turnId) step.put('queue', id);
  step.prune('grants', 0);
  scheduleEndCheckpoint(step, turnId);
  const { stopReason } = step.table('turns').get(turnId)?.ending ?? {};
  const reason = pauseReasonOf(step, stopReason);
  // A queue that is already paused keeps its cause, whatever becomes of later turns.
  if (reason && step.table('queue').size > 0 && !step.state.queuePaused)
    step.set({ queuePaused: true, queuePausedBy: { reason, turnId } });
  step.set({
    waitingSince: step.now,
    lastPrompt: { endedAt: step.now, endedTicks: nowTicks(), turnId },
  });
}
