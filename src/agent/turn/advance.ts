// Decides what an agent session does next. It looks only at the state, not at what led to it, so it
// works the same after a call, a line of the agent's output and a restart.
import { nowTicks } from '../../system/process-identity.js';
import { configure } from '../acp/configure.js';
import { requestPrompt } from '../acp/frames.js';
import { sendInitialize } from '../acp/handshake.js';
import { isBetweenTurns, isSetUp } from '../core/status.js';
import type { Step } from '../core/step.js';
import { advanceExtensions, failPendingChanges, SESSION_CLOSED } from '../extensions/changes.js';
import type { AgentSlot } from '../process/agent-slot.js';
import { reconcileLaunch, recordLaunch } from '../process/launch-state.js';
import { releaseRuntime, sendRuntime, STUCK_MESSAGE } from '../process/runtime.js';
import { advanceSetup } from '../tasks/setup.js';
import { takeNote } from './checkpoints.js';
import { endCompression, sendCompression } from './compression.js';
import { updateProgress } from './progress.js';
import { admitNext, dropQueue } from './queue.js';
import { syncToolPhase } from './tool-calls.js';
import { cancelTurn, sendTurn } from './turns.js';

type Slot = Pick<AgentSlot, 'acquire' | 'limit'>;

/** Starts a process if there is none and a slot is free. Otherwise the session joins the queue for one. */
function startRuntime(step: Step, slot: Slot): void {
  const { state } = step;
  if (!isSetUp(state) || !['absent', 'failed'].includes(String(state.runtime.value))) return;

  const since = state.queued?.since ?? (isBetweenTurns(state) ? step.now : state.admittedAt);
  const outcome = slot.acquire(since);
  if (outcome !== 'taken') {
    const full = outcome === 'full' || state.queued?.full === true;
    if (full && !state.queued?.full)
      step.emit({ type: 'runtime_queued', data: { limit: slot.limit } });
    if (full !== state.queued?.full) step.set({ queued: { since, full } });
    step.waitsForSlot = true;
    return;
  }
  if (!sendRuntime(step, { type: 'start' })) return;
  step.prune('outbox', 0);
  step.prune('requests', 0);
  step.set({ consumed: 0, lastOp: 0, ackedOp: 0, stale: false, process: {} });
  recordLaunch(step);
  sendInitialize(step);
}

function shutDown(step: Step): void {
  const { turnId = '' } = step.state.turn.context;
  dropQueue(step, 'closed');
  cancelTurn(step, turnId, SESSION_CLOSED);
  endCompression(step, SESSION_CLOSED.code);
  failPendingChanges(step);
  releaseRuntime(step);
}

function sendPrompt(step: Step): void {
  const { turn, peer, offer } = step.state;
  const { promptFile = '' } = step.table('turns').get(turn.context.turnId ?? '') ?? {};
  const { blocks } = step.prompts.read(promptFile);
  if (!offer?.images && blocks.some(({ type }) => type === 'input_image'))
    return void sendTurn(step, {
      type: 'broke',
      failure: { code: 'unsupported', message: 'This agent does not accept images.' },
    });
  const isCommand = blocks.some((block) => 'isCommand' in block);
  // More text would become the command's arguments.
  requestPrompt(step, promptFile, isCommand ? undefined : takeNote(step));
  // A slash command may change the agent's mode without a report.
  step.set({ peer: { ...peer, prompted: true, replaying: false, modeUnsure: isCommand } });
  if (!step.state.progress?.ranCommands) updateProgress(step, { sentTicks: nowTicks() });
  sendTurn(step, { type: 'prompt_sent' });
  if (step.table('tools').size > 0) syncToolPhase(step);
}

/** Runs at the end of every step. */
export function advance(step: Step, slot: Slot): void {
  proceed(step, slot);
  if (step.state.queued && !step.waitsForSlot) step.set({ queued: null });
}

function proceed(step: Step, slot: Slot): void {
  const { state } = step;
  if (step.store.chart.teardown !== 'idle') return shutDown(step);
  admitNext(step);
  const { inFlight } = state.turn.context;
  const busy = inFlight || state.compression?.sent;

  // The worktree's setup, changed extensions and server checks come first,
  // since a process starts with them.
  if (!advanceSetup(step)) return;
  if (!busy && state.extensions.value !== 'settled') advanceExtensions(step);
  if (!busy && !isBetweenTurns(state)) reconcileLaunch(step);
  if (!busy && state.stale && state.runtime.value === 'ready') releaseRuntime(step);
  if (!busy && [...step.table('servers').values()].some(({ checkedAt }) => !checkedAt)) return;
  if (state.extensions.value === 'starting') startRuntime(step, slot);
  if (!busy && state.extensions.value !== 'settled') return;

  // Then get a ready process for the work that is waiting.
  const turnIsWaiting = !inFlight && !isBetweenTurns(state);
  if (turnIsWaiting || state.compression || state.startWanted) startRuntime(step, slot);
  const runtime = state.runtime.value;
  if (turnIsWaiting && runtime === 'starting') sendTurn(step, { type: 'runtime_needed' });
  if (turnIsWaiting && runtime === 'stuck')
    sendTurn(step, { type: 'broke', failure: { code: 'agent_exited', message: STUCK_MESSAGE } });
  if (
    runtime !== 'ready' ||
    !(turnIsWaiting || inFlight || state.compression) ||
    state.compression?.sent
  )
    return;

  // Finally correct the agent's settings, and send the work.
  if (!configure(step) || inFlight) return;
  sendCompression(step);
  if (turnIsWaiting && !state.compression && !state.dueCheckpoints?.length) sendPrompt(step);
}
