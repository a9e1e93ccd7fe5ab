// Runs every stored chart. The driver keeps no state: a transition counts only once the caller has stored it.
import {
  initialTransition,
  transition,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type ContextFrom,
  type EventFromLogic,
  type InputFrom,
  type SnapshotFrom,
  type StateMachine,
  type StateValue,
} from 'xstate';

/** A chart's state as it is stored. Treat it as immutable: its snapshot is cached by identity. */
export interface ChartState<Context> {
  value: StateValue;
  context: Context;
}

export type StateOf<Machine extends AnyStateMachine> = ChartState<ContextFrom<Machine>>;

/** The actions that a chart declares in `setup`, as `{ type, params }`. */
export type EffectOf<Machine extends AnyStateMachine> =
  // Only the fifth type parameter matters here.
  /* eslint-disable @typescript-eslint/no-explicit-any */
  // prettier-ignore
  Machine extends StateMachine<any, any, any, any, infer Action, any, any, any, any, any, any, any, any, any>
    ? Action
    : never;
/* eslint-enable @typescript-eslint/no-explicit-any */

export class ChartDriver<Machine extends AnyStateMachine> {
  readonly #snapshots = new WeakMap<StateOf<Machine>, SnapshotFrom<Machine>>();

  constructor(private readonly machine: Machine) {}

  initial(input: InputFrom<Machine>): StateOf<Machine> {
    // The compiler can't resolve the rest parameter for a generic machine.
    const [snapshot] = initialTransition<AnyStateMachine>(this.machine, input);
    return this.#remember(snapshot as SnapshotFrom<Machine>);
  }

  /** For `matches`, `hasTag` and `can`. */
  snapshot(state: StateOf<Machine>): SnapshotFrom<Machine> {
    const cached = this.#snapshots.get(state);
    if (cached) return cached;
    const { value, context } = state;
    // A generic machine resolves to a snapshot of any machine.
    const snapshot = this.machine.resolveState({ value, context }) as SnapshotFrom<Machine>;
    this.#snapshots.set(state, snapshot);
    return snapshot;
  }

  can(state: StateOf<Machine>, input: EventFromLogic<Machine>): boolean {
    // The compiler cannot see the members of a generic machine's snapshot.
    return (this.snapshot(state) as AnyMachineSnapshot).can(input);
  }

  /**
   * Passes the next state and its effects to `store`, which must save the state before it acts on
   * them. Returns false, without calling `store`, if the chart does not accept the input.
   */
  send(
    state: StateOf<Machine>,
    input: EventFromLogic<Machine>,
    store: (next: StateOf<Machine>, effects: EffectOf<Machine>[]) => void,
  ): boolean {
    if (!this.can(state, input)) return false;
    const [snapshot, effects] = transition(this.machine, this.snapshot(state), input);
    // XState returns each action's name and params, but loses the link between their types.
    store(this.#remember(snapshot), effects as unknown as EffectOf<Machine>[]);
    return true;
  }

  #remember(snapshot: SnapshotFrom<Machine>): StateOf<Machine> {
    // The cast is needed for the same reason as in `can`.
    const { value, context } = snapshot as AnyMachineSnapshot;
    const state = { value, context };
    this.#snapshots.set(state, snapshot);
    return state;
  }
}
