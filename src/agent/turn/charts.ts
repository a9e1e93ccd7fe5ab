// Gives the turn's and the runtime's charts their inputs, and carries out their effects in a step.
import { transition, type AnyStateMachine, type StateValue } from 'xstate';
import { runtimeMachine, type RuntimeInput } from '../../../machines/runtime.js';
import { turnMachine, type TurnInput } from '../../../machines/turn.js';
import type { Failure, TurnPhase } from '../../protocol/agent.js';
import type { EventDraft } from '../../protocol/session.js';
import { closeStdin, notify } from '../acp/frames.js';
import { cancelActions } from '../approvals/actions.js';
import { endCompression } from './compression.js';
import type { AgentState } from '../core/state.js';
import type { Step } from '../core/step.js';
import { failExtensions } from '../extensions/changes.js';
import { closeTools } from './tool-calls.js';
import { recordEnding } from './turns.js';

interface Stored<Context> {
  value: StateValue;
  context: Context;
}

interface Effect {
  type: string;
  params: unknown;
}

export function drive<Context extends object>(
  machine: AnyStateMachine,
  stored: Stored<Context>,
  input: { type: string },
): [Stored<Context>, Effect[]] | undefined {
  const before = machine.resolveState(stored);
  if (!before.can(input)) return undefined;
  const [{ value, context }, effects] = transition(machine, before, input);
  return [{ value, context }, effects];
}

export function phaseOf({ turn: { value } }: AgentState): TurnPhase {
  // The chart's leaf states are named after the protocol's phases.
  return (typeof value === 'string' ? value : value.working) as TurnPhase;
}

const BETWEEN_TURNS: TurnPhase[] = ['created', 'completed', 'failed', 'cancelled'];

export function isBetweenTurns(state: AgentState): boolean {
  return BETWEEN_TURNS.includes(phaseOf(state));
}

const TURN_METHODS = ['agent.prompt', 'agent.compress', 'agent.cancel'] as const;

/** Every reply's facts ask the chart, whose state changes far less often, so the answers are cached. */
const takenIn = new WeakMap<object, string[]>();

export function turnAccepts({ turn }: AgentState, method: (typeof TURN_METHODS)[number]): boolean {
  const { turnId = '' } = turn.context;
  const taken =
    takenIn.get(turn) ??
    TURN_METHODS.filter((type) =>
      [type, ...(type === 'agent.prompt' ? (['superseded'] as const) : [])].some((each) =>
        turnMachine.resolveState(turn).can({ type: each, turnId, deadline: 0 }),
      ),
    );
  takenIn.set(turn, taken);
  return taken.includes(method);
}

/** Adds the turn's usage to the event that ends it. */
function withUsage({ state }: Step, event: EventDraft): EventDraft {
  const { usage } = state.progress ?? {};
  // `completed`, `failed` and `cancelled` all have a `usage` field.
  return usage && isBetweenTurns(state)
    ? ({ ...event, data: { ...event.data, usage } } as EventDraft)
    : event;
}

export function sendTurn(step: Step, input: TurnInput): boolean {
  const [turn, effects = []] = drive(turnMachine, step.state.turn, input) ?? [];
  if (!turn) return false;
  const before = step.state.turn;
  if (JSON.stringify(turn) !== JSON.stringify(before)) step.set({ turn });
  step.turnId = turn.context.turnId;
  for (const { type, params } of effects) {
    if (type === 'interrupt' && before.context.inFlight) {
      notify(step, 'session/cancel', { sessionId: step.state.peer.sessionId ?? '' });
      cancelActions(step);
    } else if (type === 'windUp') {
      cancelActions(step);
      closeTools(step, input.type === 'answered' || input.type === 'swept');
    } else if (type === 'announce') {
      step.emit(withUsage(step, params as EventDraft));
    }
  }
  if (isBetweenTurns(step.state)) {
    recordEnding(step);
    step.turnId = undefined;
  }
  return true;
}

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
  // The next process reuses request ids, so it would mistake a late answer for the answer to its own
  // request.
  if (!turn.context.inFlight) {
    cancelActions(step);
    closeTools(step, false);
  }
  if (extensions.value === 'starting' && !stale) failExtensions(step, failure);
  // A turn that is only `admitted` arrived while this process was ending, and gets the next process. So
  // does a turn whose process was replaced only because it was stale.
  const replaced = stale && !runtime.context.failure;
  // A login that was chosen while this process was failing still needs the next process.
  if (!stale || runtime.value === 'stuck') step.set({ startWanted: false });
  if (turn.context.sweeping && runtime.value !== 'stuck') sendTurn(step, { type: 'swept' });
  else if (turn.context.inFlight || (phaseOf(step.state) === 'runtime_starting' && !replaced))
    sendTurn(step, { type: 'broke', failure });
  if (compression?.sent || runtime.context.failure) endCompression(step, failure.code);
}

export function sendRuntime(step: Step, input: RuntimeInput): boolean {
  const [runtime, effects = []] = drive(runtimeMachine, step.state.runtime, input) ?? [];
  if (!runtime) return false;
  step.set({ runtime });
  for (const { type, params } of effects) {
    if (type === 'announce') step.emit(params as EventDraft);
    else if (type === 'abandonWork') abandonWork(step);
  }
  return true;
}

/**
 * Closes the agent's stdin, which should make it exit. Whatever is left after the grace period is
 * killed.
 */
export function releaseRuntime(step: Step): void {
  const deadline = step.now + step.session.host.settings['supervisor.closeGrace'];
  if (!sendRuntime(step, { type: 'release', deadline })) return;
  cancelActions(step);
  closeStdin(step);
}

const PROBE_HINT =
  'It was started in an empty directory, to learn which agent it is, since the repository has agent settings and is not trusted. ' +
  'Use absolute paths in its definition, or run "holdfast agent trust".';

/** Kills the agent and all of its processes. The turn fails once they are gone. */
export function failRuntime(step: Step, code: Failure['code'], cause: string): void {
  const message = step.state.launched?.probe ? `${cause} ${PROBE_HINT}` : cause;
  if (sendRuntime(step, { type: 'break', failure: { code, message }, deadline: step.now }))
    cancelActions(step);
}
