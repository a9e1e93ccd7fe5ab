// The deadlines of an agent session. They are computed from the state, so they survive a restart.
import { quote } from '../../protocol/errors.js';
import { expireActions, expiryOf, openActions } from '../approvals/actions.js';
import { releaseHeldRequests } from '../approvals/permission-requests.js';
import { interruptPrompt } from '../approvals/respond.js';
import { phaseOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import { failRuntime, releaseRuntime } from '../process/runtime.js';
import { COMPRESSION_MS } from './compression.js';
import { updateProgress } from './progress.js';
import { CONFIRM_MS } from './tool-calls.js';
import { cancelTurn, endTurn, sendTurn } from './turns.js';

/** A turn that the agent began by itself has no reply to end it, so it ends after this much silence. */
const QUIET_MS = 3000;

/**
 * The fallback when more is expected: the agent marks the end of such
 * turns, or has a tool call pending.
 */
const LONG_QUIET_MS = 120_000;

/** How much silence ends a turn that the agent began by itself. */
function quietTimeOf(step: Step): number {
  if (phaseOf(step.state) === 'cancelling') return QUIET_MS;
  const tools = [...step.table('tools').values()];
  if (tools.some(({ state }) => state !== 'pending')) return Infinity;
  const expectsMore = step.agent.adapter?.marksTurnEnd || tools.some(({ deniedBy }) => !deniedBy);
  return expectsMore ? LONG_QUIET_MS : QUIET_MS;
}

/** Every active deadline, with the action to take when it passes. */
function deadlinesOf(step: Step): [at: number, action: () => void][] {
  const { turn, runtime, compression, waitingSince, updatedAt, offer } = step.state;
  const { settings } = step.agent;
  const { turnId = '', deadline = Infinity, inFlight } = turn.context;
  const processIsUp = runtime.value === 'starting' || runtime.value === 'ready';
  const seconds = (ms = 0): string => `${ms / 1000} s`;
  const deadlines: ReturnType<typeof deadlinesOf> = openActions(step.table('actions')).map(
    (record) => [expiryOf(record), () => expireActions(step)],
  );
  for (const { until } of step.table('held').values())
    deadlines.push([until, () => releaseHeldRequests(step)]);
  for (const { confirmBy, title, toolName } of step.table('tools').values()) {
    if (confirmBy === undefined || !processIsUp) continue;
    const message = `The agent lost the answer to the approval of ${quote(title ?? toolName)}, and was killed. Prompt it again.`;
    deadlines.push([confirmBy, () => failRuntime(step, 'approval_lost', message)]);
  }
  const cancelling = phaseOf(step.state) === 'cancelling';
  if (turn.context.unprompted && processIsUp)
    deadlines.push([updatedAt + quietTimeOf(step), () => endTurn(step)]);
  const { interruption } = step.state.progress ?? {};
  if (interruption && inFlight && processIsUp && !cancelling) {
    const message = `The agent did not stop for the denial's message within ${seconds(settings['agent.cancelGrace'])}, and was killed.`;
    const giveUp = (): void =>
      turn.context.unprompted ? endTurn(step) : failRuntime(step, 'cancel_ignored', message);
    deadlines.push([
      interruption.until,
      interruption.cancelSent ? giveUp : () => interruptPrompt(step),
    ]);
  }
  if (!cancelling) {
    const message = `The turn took longer than ${seconds(step.agent.setup.turnTimeoutMs)} (turnTimeoutMs).`;
    deadlines.push([deadline, () => cancelTurn(step, turnId, { code: 'turn_timeout', message })]);
  } else if (processIsUp) {
    const message = `The agent ignored the cancel for ${seconds(settings['agent.cancelGrace'])}, and was killed.`;
    deadlines.push([deadline, () => failRuntime(step, 'cancel_ignored', message)]);
  }
  if (!processIsUp || inFlight) return deadlines;
  if (compression?.sent) {
    deadlines.push([
      waitingSince + COMPRESSION_MS,
      () =>
        failRuntime(step, 'turn_timeout', 'The compression timed out, and the agent was killed.'),
    ]);
  } else if (step.table('requests').size > 0) {
    const ms = settings['agent.startTimeout'];
    const message = `The agent did not reply within ${seconds(ms)} while it was starting (agent.startTimeout).`;
    deadlines.push([waitingSince + ms, () => failRuntime(step, 'start_timeout', message)]);
  } else if (offer?.resume || !step.state.peer.prompted) {
    // An agent that can't resume would lose its history, so it has no idle timeout once prompted.
    deadlines.push([updatedAt + settings['agent.idleTimeout'], () => releaseRuntime(step)]);
  }
  return deadlines;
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
    deadline: step.now + step.agent.settings['agent.cancelGrace'],
  });
  if (step.table('requests').size > 0) step.set({ waitingSince: step.now });
  const { interruption } = step.state.progress ?? {};
  if (interruption)
    updateProgress(step, {
      interruption: {
        ...interruption,
        until: step.now + step.agent.settings['agent.cancelGrace'],
      },
    });
  for (const [toolCallId, tool] of [...step.table('tools')])
    if (tool.confirmBy)
      step.put('tools', toolCallId, { ...tool, confirmBy: step.now + CONFIRM_MS });
}
