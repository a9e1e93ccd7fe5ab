// What an agent session does next. It goes by the state and not by what led there, so it is the same
// after a call, a line of the agent's and a restart.
import { closeInput, requestPrompt } from './acp/frames.js';
import { configure, greet } from './acp/opening.js';
import { expireActions, openActions, releaseRequests } from './actions.js';
import { breakRuntime, isResting, phaseOf, sendRuntime, sendTurn } from './charts.js';
import { COMPRESSION_MS, endCompression, sendCompression } from './compression.js';
import { admitNext } from './queue.js';
import { isSetUp } from './state.js';
import type { Step } from './step.js';
import { advanceSetup } from './tasks/setup.js';
import { advanceExtensions, CLOSED, dropChanges } from './tooling/changes.js';
import { cancelTurn } from './turns.js';

export const STUCK =
  "Some of the last agent's processes could not be killed. End them, and call agent.recheck.";

export function startRuntime(step: Step): void {
  if (!isSetUp(step.state)) return;
  if (!sendRuntime(step, { type: 'start' })) return;
  step.prune('outbox', 0);
  step.prune('requests', 0);
  step.set({ consumed: 0, lastOp: 0, ackedOp: 0, stale: false });
  greet(step);
}

/** Closes the agent's input, at which it should end. What is left after the grace time is killed. */
function release(step: Step): void {
  const deadline = step.now + step.session.host.settings['supervisor.closeGrace'];
  if (sendRuntime(step, { type: 'release', deadline })) closeInput(step);
}

function shutDown(step: Step): void {
  const { turnId = '' } = step.state.turn.context;
  cancelTurn(step, turnId, CLOSED);
  endCompression(step, CLOSED.code);
  dropChanges(step);
  release(step);
}

function sendPrompt(step: Step): void {
  const { turn, peer, offer } = step.state;
  const { promptFile = '' } = step.table('turns').get(turn.context.turnId ?? '') ?? {};
  const hasImage = (): boolean =>
    step.session.prompts.read(promptFile).blocks.some(({ type }) => type === 'input_image');
  if (!offer?.images && hasImage())
    return void sendTurn(step, {
      type: 'broke',
      failure: { code: 'unsupported', message: 'This agent takes no images.' },
    });
  requestPrompt(step, promptFile);
  step.set({ peer: { ...peer, prompted: true } });
  sendTurn(step, { type: 'prompt_sent' });
}

export function advance(step: Step): void {
  const { state } = step;
  if (step.session.actor.teardown !== 'idle') return shutDown(step);
  admitNext(step);
  const { inFlight } = state.turn.context;
  const busy = inFlight || state.compression?.sent;
  if (!advanceSetup(step)) return;
  if (!busy && state.extensions.value !== 'settled') advanceExtensions(step);
  if (!busy && state.stale && state.runtime.value === 'ready') release(step);
  if (!busy && [...step.table('servers').values()].some(({ checkedAt }) => !checkedAt)) return;
  if (state.extensions.value === 'starting') startRuntime(step);
  if (!busy && state.extensions.value !== 'settled') return;

  const turnWaits = !inFlight && !isResting(state);
  if (turnWaits || state.compression) startRuntime(step);
  const runtime = state.runtime.value;
  if (turnWaits && runtime === 'starting') sendTurn(step, { type: 'runtime_needed' });
  if (turnWaits && runtime === 'stuck')
    sendTurn(step, { type: 'broke', failure: { code: 'agent_exited', message: STUCK } });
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

/** Each deadline that stands, with what happens at it. */
function deadlinesOf(step: Step): [at: number, action: () => void][] {
  const { turn, runtime, compression, waitingSince, updatedAt, offer } = step.state;
  const { settings } = step.session.host;
  const { turnId = '', deadline = Infinity, inFlight } = turn.context;
  const runs = runtime.value === 'starting' || runtime.value === 'ready';
  const seconds = (ms = 0): string => `${ms / 1000} s`;
  const all: ReturnType<typeof deadlinesOf> = openActions(step.table('actions')).map(
    ({ action }) => [action.expiresAt, () => expireActions(step)],
  );
  for (const { until } of step.table('held').values())
    all.push([until, () => releaseRequests(step)]);
  if (phaseOf(step.state) !== 'cancelling') {
    const message = `The turn took longer than ${seconds(step.session.setup.turnTimeoutMs)} (turnTimeoutMs).`;
    all.push([deadline, () => cancelTurn(step, turnId, { code: 'turn_timeout', message })]);
  } else if (runs) {
    const message = `The agent ignored the cancel for ${seconds(settings['agent.cancelGrace'])}, and was killed.`;
    all.push([deadline, () => breakRuntime(step, 'cancel_ignored', message)]);
  }
  if (!runs || inFlight) return all;
  if (compression?.sent) {
    all.push([
      waitingSince + COMPRESSION_MS,
      () => breakRuntime(step, 'turn_timeout', 'The compression did not end.'),
    ]);
  } else if (step.table('requests').size > 0) {
    const ms = settings['agent.startTimeout'];
    const message = `The agent did not answer within ${seconds(ms)} while it was starting (agent.startTimeout).`;
    all.push([waitingSince + ms, () => breakRuntime(step, 'start_timeout', message)]);
  } else if (offer?.resume || !step.state.peer.prompted) {
    // One that can't resume would forget the conversation.
    all.push([updatedAt + settings['agent.idleTimeout'], () => release(step)]);
  }
  return all;
}

export function nextDeadline(step: Step): number {
  return Math.min(...deadlinesOf(step).map(([at]) => at));
}

/** One at a time, since each may change the others. */
export function passDeadline(step: Step): void {
  deadlinesOf(step).find(([at]) => at <= step.now)?.[1]();
}

/** After a restart. The time for which nobody could pass frames on does not count against the agent. */
export function forgiveOutage(step: Step): void {
  sendTurn(step, {
    type: 'postponed',
    deadline: step.now + step.session.host.settings['agent.cancelGrace'],
  });
  if (step.table('requests').size > 0) step.set({ waitingSince: step.now });
}
