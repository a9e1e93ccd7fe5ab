// Starts, releases and fails the agent's process: sends inputs to the runtime chart and carries out
// its effects on the state. runner.ts then makes the real process match.
import { ChartDriver } from '../../../machines/driver.js';
import { runtimeMachine, type RuntimeInput } from '../../../machines/runtime.js';
import type { Failure } from '../../protocol/agent.js';
import { closeStdin } from '../acp/frames.js';
import { cancelActions } from '../approvals/actions.js';
import { phaseOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import { failExtensions } from '../extensions/changes.js';
import { endCompression } from '../turn/compression.js';
import { closeTools } from '../turn/tool-calls.js';
import { sendTurn } from '../turn/turns.js';

const driver = new ChartDriver(runtimeMachine);

const PROBE_HINT =
  'The agent was started in an empty directory to identify it, because the repository has agent settings and is not trusted. ' +
  'Use absolute paths in its definition, or run "holdfast agent trust".';

/** Ends the turn, compression or extensions change that depended on the process that has ended. */
function abandonWork(step: Step): void {
  const { turn, runtime, compression, stale, extensions } = step.state;
  const failure: Failure = runtime.context.failure ?? {
    code: 'agent_exited',
    message: 'The agent was stopped.',
  };
  const loggingIn = [...step.table('requests').values()].some(
    ({ purpose }) => purpose === 'authenticate',
  );
  if (loggingIn && !stale) step.set({ authMethod: null });
  // The next process reuses request ids, so it would mistake a late answer
  // for the answer to its own request.
  if (!turn.context.inFlight) {
    cancelActions(step);
    closeTools(step, false);
  }
  if (extensions.value === 'starting' && !stale) failExtensions(step, failure);
  // A turn that is only `admitted` arrived while this process was ending, and gets the next
  // process. So does a turn whose process was replaced only because it was stale.
  const replaced = stale && !runtime.context.failure;
  // A login that was chosen while this process was failing still needs the next process.
  if (!stale || runtime.value === 'stuck') step.set({ startWanted: false });
  if (turn.context.sweeping && runtime.value !== 'stuck') sendTurn(step, { type: 'swept' });
  else if (turn.context.inFlight || (phaseOf(step.state) === 'runtime_starting' && !replaced))
    sendTurn(step, { type: 'broke', failure });
  if (compression?.sent || runtime.context.failure) endCompression(step, failure.code);
}

/** Returns false if the chart does not accept the input. */
export function sendRuntime(step: Step, input: RuntimeInput): boolean {
  return driver.send(step.state.runtime, input, (runtime, effects) => {
    step.set({ runtime });
    for (const effect of effects) {
      if (effect.type === 'emitEvent') step.emit(effect.params);
      else if (effect.type === 'abandonWork') abandonWork(step);
    }
  });
}

/**
 * Closes the agent's stdin, which should make it exit. Whatever is left
 * after the grace period is killed.
 */
export function releaseRuntime(step: Step): void {
  const deadline = step.now + step.agent.settings['supervisor.closeGrace'];
  if (!sendRuntime(step, { type: 'release', deadline })) return;
  cancelActions(step);
  closeStdin(step);
}

/** Kills the agent and all of its processes. The turn fails once they are gone. */
export function failRuntime(step: Step, code: Failure['code'], cause: string): void {
  const message = step.state.launched?.probe ? `${cause} ${PROBE_HINT}` : cause;
  if (sendRuntime(step, { type: 'break', failure: { code, message }, deadline: step.now }))
    cancelActions(step);
}

export const STUCK_MESSAGE =
  "Some of the agent's previous processes could not be killed. End them, then call agent.recheck.";
