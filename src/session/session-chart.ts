// A session's XState actor. A transition counts only once it is stored; else it is undone.
import { createActor, type Actor, type SnapshotFrom } from 'xstate';
import {
  sessionMachine,
  validityKey,
  type SessionContext,
  type SessionInput,
} from '../../machines/session.js';
import { isSessionMethod, METHODS, type SessionMethod } from '../protocol/methods.js';
import { lifecycle, type EventDraft, type Lifecycle } from '../protocol/session.js';
import type { ChartState } from '../terminal/stored-state.js';

const SESSION_METHODS = Object.keys(METHODS).filter(isSessionMethod);

/** Filled during one `send`. A machine provided for each session would cost far more than its actor. */
const announced: EventDraft[] = [];

const machine = sessionMachine.provide({
  actions: { announce: (_, event) => void announced.push(event) },
});

type Snapshot = SnapshotFrom<typeof machine>;

interface Derived {
  lifecycle: Lifecycle;
  nextActions: SessionMethod[];
}

/** Asking the chart about every method costs more than a transition. It has a few hundred standings. */
const derivedByStanding = new Map<string, Derived>();

function derive(snapshot: Snapshot): Derived {
  const standing = validityKey(snapshot);
  const derived = derivedByStanding.get(standing) ?? {
    lifecycle: lifecycle.options.find((each) => snapshot.matches({ lifecycle: each })) ?? 'closed',
    // No guard looks at more of a method's event than its type.
    nextActions: SESSION_METHODS.filter((type) => snapshot.can({ type } as SessionInput)),
  };
  derivedByStanding.set(standing, derived);
  return derived;
}

function restore({ value, context }: ChartState): Actor<typeof machine> {
  const snapshot = machine.resolveState({ value, context });
  return createActor(machine, { input: context, snapshot }).start();
}

export class SessionChart {
  #actor: Actor<typeof machine>;
  #derived?: Derived;
  #derivedOf?: Snapshot;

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
    return this.snapshot.value.lifecycle === 'erased';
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
    if (this.#derived && this.#derivedOf === snapshot) return this.#derived;
    this.#derivedOf = snapshot;
    return (this.#derived = derive(snapshot));
  }
}
