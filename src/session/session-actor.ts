// A session's XState actor. A transition counts only once it is stored; else it is undone.
import { createActor, type Actor, type SnapshotFrom } from 'xstate';
import { sessionMachine, type SessionContext, type SessionInput } from '../../machines/session.js';
import { isSessionMethod, METHODS, type SessionMethod } from '../protocol/methods.js';
import { lifecycle, type EventDraft, type Lifecycle } from '../protocol/session.js';
import type { ChartState } from './stored-state.js';

const SESSION_METHODS = Object.keys(METHODS).filter(isSessionMethod);

/** Filled during one `send`. A machine provided for each session would cost far more than its actor. */
const announced: EventDraft[] = [];

const machine = sessionMachine.provide({
  actions: { announce: (_, event) => void announced.push(event) },
});

type Snapshot = SnapshotFrom<typeof machine>;

interface Derived {
  of: Snapshot;
  lifecycle: Lifecycle;
  nextActions: SessionMethod[];
}

function restore({ value, context }: ChartState): Actor<typeof machine> {
  const snapshot = machine.resolveState({ value, context });
  return createActor(machine, { input: context, snapshot }).start();
}

export class SessionActor {
  #actor: Actor<typeof machine>;
  #derived?: Derived;

  constructor(state: ChartState) {
    this.#actor = restore(state);
  }

  get snapshot(): Snapshot {
    return this.#actor.getSnapshot();
  }

  get context(): SessionContext {
    return this.snapshot.context;
  }

  get lifecycle(): Lifecycle {
    return this.#derive().lifecycle;
  }

  get nextActions(): SessionMethod[] {
    return this.#derive().nextActions;
  }

  get archived(): boolean {
    return this.snapshot.matches({ lifecycle: { closed: 'archived' } });
  }

  get erased(): boolean {
    return this.snapshot.matches({ lifecycle: 'erased' });
  }

  get teardown(): Snapshot['value']['teardown'] {
    return this.snapshot.value.teardown;
  }

  /** Gives false if the chart does not take the input. */
  send(input: SessionInput, store: (state: ChartState, events: EventDraft[]) => void): boolean {
    const before = this.snapshot;
    if (!before.can(input)) return false;
    this.#actor.send(input);
    const { value, context } = this.snapshot;
    try {
      store({ value, context }, announced.splice(0));
    } catch (error) {
      this.#actor.stop();
      this.#actor = restore(before);
      throw error;
    }
    return true;
  }

  #derive(): Derived {
    const { snapshot } = this;
    if (this.#derived?.of === snapshot) return this.#derived;
    return (this.#derived = {
      of: snapshot,
      lifecycle:
        lifecycle.options.find((each) => snapshot.matches({ lifecycle: each })) ?? 'closed',
      // No guard looks at more of a method's event than its type.
      nextActions: SESSION_METHODS.filter((type) => snapshot.can({ type } as SessionInput)),
    });
  }
}
