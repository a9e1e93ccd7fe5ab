// A session's statechart: its current state, and the methods that are valid in it.
import type { SnapshotFrom } from 'xstate';
import { ChartDriver, type ChartState } from '../../machines/driver.js';
import {
  sessionMachine,
  validityKey,
  type SessionContext,
  type SessionInput,
} from '../../machines/session.js';
import { ALL_SESSION_METHODS, type SessionMethod } from '../protocol/methods.js';
import { lifecycle, type EventDraft, type Lifecycle } from '../protocol/session.js';

const driver = new ChartDriver(sessionMachine);

type State = ChartState<SessionContext>;
type Snapshot = SnapshotFrom<typeof sessionMachine>;

interface Derived {
  lifecycle: Lifecycle;
  nextActions: SessionMethod[];
}

/** Asking the chart about every method costs more than a transition. There are a few hundred keys. */
const derivedByKey = new Map<string, Derived>();

function derive(snapshot: Snapshot): Derived {
  const key = validityKey(snapshot);
  const derived = derivedByKey.get(key) ?? {
    lifecycle: lifecycle.options.find((each) => snapshot.matches({ lifecycle: each })) ?? 'closed',
    // A method's guard reads only the type of its event.
    nextActions: ALL_SESSION_METHODS.filter((type) => snapshot.can({ type } as SessionInput)),
  };
  derivedByKey.set(key, derived);
  return derived;
}

export class SessionChart {
  #state: State;
  #derived?: Derived;

  constructor(state: State) {
    this.#state = state;
  }

  get snapshot(): Snapshot {
    return driver.snapshot(this.#state);
  }

  get context(): SessionContext {
    return this.#state.context;
  }

  get lifecycle(): Lifecycle {
    return (this.#derived ??= derive(this.snapshot)).lifecycle;
  }

  get nextActions(): SessionMethod[] {
    return (this.#derived ??= derive(this.snapshot)).nextActions;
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

  /** Returns false if the chart does not accept the input. If `store` throws, nothing changes. */
  send(input: SessionInput, store: (state: State, events: EventDraft[]) => void): boolean {
    return driver.send(this.#state, input, (next, effects) => {
      store(
        next,
        effects.flatMap((effect) => (effect.type === 'emitEvent' ? effect.params : [])),
      );
      this.#state = next;
      this.#derived = undefined;
    });
  }
}
