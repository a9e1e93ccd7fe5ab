// Runs the turn chart without carrying out its effects, which turns.ts does. This lets the tool
// calls, which those effects act on, update the turn's phase without an import cycle.
import { ChartDriver, type EffectOf } from '../../../machines/driver.js';
import { turnMachine, type TurnInput } from '../../../machines/turn.js';
import type { SessionMethod } from '../../protocol/methods.js';
import type { AgentState } from '../core/state.js';
import type { Step } from '../core/step.js';

const driver = new ChartDriver(turnMachine);

type TurnMethod = Extract<TurnInput['type'], SessionMethod>;

/** Every reply's facts ask the chart, whose state changes far less often, so the answers are cached. */
const acceptedByState = new WeakMap<AgentState['turn'], Partial<Record<TurnMethod, boolean>>>();

export function turnAccepts({ turn }: AgentState, method: TurnMethod): boolean {
  const accepted = acceptedByState.get(turn) ?? {};
  acceptedByState.set(turn, accepted);
  const { turnId = '' } = turn.context;
  // A prompt is also accepted during an unprompted turn, which it supersedes.
  return (accepted[method] ??=
    driver.can(turn, { type: method, turnId, deadline: 0 }) ||
    (method === 'agent.prompt' && driver.can(turn, { type: 'superseded' })));
}

/** Puts the chart's next state in the step. Returns false if the chart does not accept the input. */
export function transitionTurn(
  step: Step,
  input: TurnInput,
  onEffects?: (effects: EffectOf<typeof turnMachine>[]) => void,
): boolean {
  const before = step.state.turn;
  return driver.send(before, input, (turn, effects) => {
    // Most `tools_changed` inputs change nothing, and need not be stored.
    if (JSON.stringify(turn) !== JSON.stringify(before)) step.set({ turn });
    step.turnId = turn.context.turnId;
    onEffects?.(effects);
  });
}
