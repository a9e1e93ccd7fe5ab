// Decides what an agent session does next. It looks only at the state, not at what led to it, so it
// works the same after a call, a line of the agent's output and a restart.
import { requestPrompt } from '../acp/frames.js';
import { configure } from '../acp/configure.js';
import { sendInitialize } from '../acp/handshake.js';
import { expireActions, expiryOf, interruptPrompt, openActions } from '../approvals/actions.js';
import { releaseHeldRequests } from '../approvals/permission-requests.js';
import { nowTicks } from '../../system/process-identity.js';
import { recordLaunch, reconcileLaunch } from '../process/launch-state.js';
import { quote } from '../../protocol/errors.js';
import { CONFIRM_MS, syncToolPhase } from './tool-calls.js';
import {
  failRuntime,
  isBetweenTurns,
  phaseOf,
  releaseRuntime,
  sendRuntime,
  sendTurn,
} from './charts.js';
import { COMPRESSION_MS, endCompression, sendCompression } from './compression.js';
import { admitNext } from './queue.js';
import { isSetUp, type AgentState } from '../core/state.js';
import type { Step } from '../core/step.js';
import { advanceSetup } from '../tasks/setup.js';
import { advanceExtensions, CLOSED, failPendingChanges } from '../extensions/changes.js';
import { cancelTurn, endTurn, updateProgress } from './turns.js';

export const STUCK_MESSAGE =
  "Some of the last agent's processes could not be killed. End them, and call agent.recheck.";

/** A turn that the agent began by itself has no reply to end it, so it ends after this much silence. */
const QUIET_MS = 3000;

/**
 * The fallback when more is expected: the agent marks the end of such turns, or has a tool call
 * pending.
 */
const LONG_QUIET_MS = 120_000;

function startRuntime(step: Step): void {
  const { session, state } = step;
  if (!isSetUp(state) || !['absent', 'failed'].includes(String(state.runtime.value))) return;
  const { slots } = session.host;
  const since = state.queued?.since ?? (isBetweenTurns(state) ? step.now : state.admittedAt);
  const outcome = slots.acquire(session, since, session.setup.depth ?? 0);
  if (outcome !== 'taken') {
    const full = outcome === 'full' || state.queued?.full === true;
    if (full && !state.queued?.full)
      step.emit({ type: 'runtime_queued', data: { limit: slots.limit } });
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
  cancelTurn(step, turnId, CLOSED);
  endCompression(step, CLOSED.code);
  failPendingChanges(step);
  releaseRuntime(step);
}

function sendPrompt(step: Step): void {
  const { turn, peer, offer } = step.state;
  const { promptFile = '' } = step.table('turns').get(turn.context.turnId ?? '') ?? {};
  const { blocks } = step.session.prompts.read(promptFile);
  if (!offer?.images && blocks.some(({ type }) => type === 'input_image'))
    return void sendTurn(step, {
      type: 'broke',
      failure: { code: 'unsupported', message: 'This agent takes no images.' },
    });
  requestPrompt(step, promptFile);
  const modeUnsure = blocks.some((block) => 'isCommand' in block);
  step.set({ peer: { ...peer, prompted: true, replaying: false, modeUnsure } });
  if (!step.state.progress?.ranCommands) updateProgress(step, { sentTicks: nowTicks() });
  sendTurn(step, { type: 'prompt_sent' });
  if (step.table('tools').size > 0) syncToolPhase(step);
}

/**
 * Whether the process can be ended now without loss. An agent that can't resume would lose its history.
 */
export function isReleasable(state: AgentState): boolean {
  const { runtime, compression, extensions, offer, peer } = state;
  const unused = isBetweenTurns(state) && !compression && extensions.value !== 'starting';
  return runtime.value === 'ready' && unused && (offer?.resume !== undefined || !peer.prompted);
}

export function advance(step: Step): void {
  proceed(step);
  if (step.state.queued && !step.waitsForSlot) step.set({ queued: null });
}

function proceed(step: Step): void {
  const { state } = step;
  if (step.session.chart.teardown !== 'idle') return shutDown(step);
  admitNext(step);
  const { inFlight } = state.turn.context;
  const busy = inFlight || state.compression?.sent;
  if (!advanceSetup(step)) return;
  if (!busy && state.extensions.value !== 'settled') advanceExtensions(step);
  if (!busy && !isBetweenTurns(state)) reconcileLaunch(step);
  if (!busy && state.stale && state.runtime.value === 'ready') releaseRuntime(step);
  if (!busy && [...step.table('servers').values()].some(({ checkedAt }) => !checkedAt)) return;
  if (state.extensions.value === 'starting') startRuntime(step);
  if (!busy && state.extensions.value !== 'settled') return;

  const turnWaits = !inFlight && !isBetweenTurns(state);
  if (turnWaits || state.compression || state.startWanted) startRuntime(step);
  const runtime = state.runtime.value;
  if (turnWaits && runtime === 'starting') sendTurn(step, { type: 'runtime_needed' });
  if (turnWaits && runtime === 'stuck')
    sendTurn(step, { type: 'broke', failure: { code: 'agent_exited', message: STUCK_MESSAGE } });
  if (
    runtime !== 'ready' ||
    !(turnWaits || inFlight || state.compression) ||
    state.compression?.sent
  )
    return;
  if (!configure(step) || inFlight) return;
  sendCompression(step);
  if (turnWaits && !state.compression) sendPrompt(step);
}

/** How much silence ends a turn that the agent began by itself. */
function quietTimeOf(step: Step): number {
  if (phaseOf(step.state) === 'cancelling') return QUIET_MS;
  const tools = [...step.table('tools').values()];
  if (tools.some(({ state }) => state !== 'pending')) return Infinity;
  const mayGoOn = step.session.adapter?.marksTurnEnd || tools.some(({ deniedBy }) => !deniedBy);
  return mayGoOn ? LONG_QUIET_MS : QUIET_MS;
}

/** Every active deadline, with the action to take when it passes. */
function deadlinesOf(step: Step): [at: number, action: () => void][] {
  const { turn, runtime, compression, waitingSince, updatedAt, offer } = step.state;
  const { settings } = step.session.host;
  const { turnId = '', deadline = Infinity, inFlight } = turn.context;
  const runs = runtime.value === 'starting' || runtime.value === 'ready';
  const seconds = (ms = 0): string => `${ms / 1000} s`;
  const all: ReturnType<typeof deadlinesOf> = openActions(step.table('actions')).map((record) => [
    expiryOf(record),
    () => expireActions(step),
  ]);
  for (const { until } of step.table('held').values())
    all.push([until, () => releaseHeldRequests(step)]);
  for (const { confirmBy, title, toolName } of step.table('tools').values()) {
    if (confirmBy === undefined || !runs) continue;
    const message = `The agent lost the answer to the approval of ${quote(title ?? toolName)}, and was killed. Prompt it again.`;
    all.push([confirmBy, () => failRuntime(step, 'approval_lost', message)]);
  }
  const cancelling = phaseOf(step.state) === 'cancelling';
  if (turn.context.unprompted && runs)
    all.push([updatedAt + quietTimeOf(step), () => endTurn(step)]);
  const { interruption } = step.state.progress ?? {};
  if (interruption && inFlight && runs && !cancelling) {
    const message = `The agent did not stop for the denial's message within ${seconds(settings['agent.cancelGrace'])}, and was killed.`;
    const giveUp = (): void =>
      turn.context.unprompted ? endTurn(step) : failRuntime(step, 'cancel_ignored', message);
    all.push([interruption.until, interruption.cancelSent ? giveUp : () => interruptPrompt(step)]);
  }
  if (!cancelling) {
    const message = `The turn took longer than ${seconds(step.session.setup.turnTimeoutMs)} (turnTimeoutMs).`;
    all.push([deadline, () => cancelTurn(step, turnId, { code: 'turn_timeout', message })]);
  } else if (runs) {
    const message = `The agent ignored the cancel for ${seconds(settings['agent.cancelGrace'])}, and was killed.`;
    all.push([deadline, () => failRuntime(step, 'cancel_ignored', message)]);
  }
  if (!runs || inFlight) return all;
  if (compression?.sent) {
    all.push([
      waitingSince + COMPRESSION_MS,
      () => failRuntime(step, 'turn_timeout', 'The compression did not end.'),
    ]);
  } else if (step.table('requests').size > 0) {
    const ms = settings['agent.startTimeout'];
    const message = `The agent did not answer within ${seconds(ms)} while it was starting (agent.startTimeout).`;
    all.push([waitingSince + ms, () => failRuntime(step, 'start_timeout', message)]);
  } else if (offer?.resume || !step.state.peer.prompted) {
    // An agent that can't resume would lose its history, so it has no idle timeout once prompted.
    all.push([updatedAt + settings['agent.idleTimeout'], () => releaseRuntime(step)]);
  }
  return all;
}

export function nextDeadline(step: Step): number {
  return Math.min(...deadlinesOf(step).map(([at]) => at));
}

/** Fires one deadline only, since its action may change the others. */
export function fireDueDeadline(step: Step): void {
  deadlinesOf(step).find(([at]) => at <= step.now)?.[1]();
}

/** The agent got no messages while the supervisor was down, so that time does not count against it. */
export function extendDeadlinesAfterRestart(step: Step): void {
  sendTurn(step, {
    type: 'postponed',
    deadline: step.now + step.session.host.settings['agent.cancelGrace'],
  });
  if (step.table('requests').size > 0) step.set({ waitingSince: step.now });
  const { interruption } = step.state.progress ?? {};
  if (interruption)
    updateProgress(step, {
      interruption: {
        ...interruption,
        until: step.now + step.session.host.settings['agent.cancelGrace'],
      },
    });
  for (const [toolCallId, tool] of [...step.table('tools')])
    if (tool.confirmBy)
      step.put('tools', toolCallId, { ...tool, confirmBy: step.now + CONFIRM_MS });
}
