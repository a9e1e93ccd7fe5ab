// Runs an agent session's steps: stores each one, then starts the side effects that the new state
// calls for. It also owns the timer for the session's next deadline.
import { atTime } from '../../system/timers.js';
import type { AgentState, AgentTables } from '../core/state.js';
import { isActive } from '../core/status.js';
import { Step, type StepDeps, type Steps } from '../core/step.js';
import type { AgentStore } from '../core/store.js';
import type { AgentSlot } from '../process/agent-slot.js';
import { saveOffer } from '../process/offers.js';
import type { Runner } from '../process/runner.js';
import { advance } from './advance.js';
import { fireDueDeadline, nextDeadline } from './deadlines.js';

interface StepperDeps extends StepDeps {
  readonly runner: Pick<Runner, 'kept' | 'recover' | 'catchUp'>;
  readonly slot: Pick<AgentSlot, 'acquire' | 'limit' | 'update'>;
  reconcileWorkers(): void;
}

export class Stepper implements Steps {
  #timer?: { at: number; cancel(): void };

  constructor(
    private readonly store: AgentStore,
    private readonly deps: StepperDeps,
  ) {}

  /** Moves a new session to `running`, in the same journal entry as `work`. */
  runFirst(work: (step: Step) => void): void {
    const step = new Step(this.deps);
    work(step);
    advance(step, this.deps.slot);
    this.store.send({ type: 'started' }, step.entry, step.events);
  }

  run<T>(work: (step: Step) => T): T {
    const { store, deps } = this;
    const step = new Step(deps);
    // The store changes its state in place.
    const { offer, turn, runtime } = store.state;
    this.#dropAcknowledgedFrames(step);
    const result = work(step);
    advance(step, deps.slot);
    const { entry } = step;
    // A process outlives its session only on a forgotten node, and that session's history is final.
    if (entry) store.emit(store.finished ? [] : step.events, entry, { urgent: true });
    deps.runner.recover();
    this.#watchDeadlines(step);
    deps.slot.update();
    if (entry) this.#followUp({ offer, turn, runtime }, entry);
    return result;
  }

  runOrRetry(work: (step: Step) => void): void {
    this.store.runInBackground(
      () => {
        if (isActive(this.store)) this.run(work);
      },
      () => this.runOrRetry(work),
    );
  }

  cancelTimer(): void {
    this.#timer?.cancel();
  }

  /** Updates the files and workers that depend on what a step has changed. */
  #followUp(
    before: Pick<AgentState, 'offer' | 'turn' | 'runtime'>,
    { set = {}, rows = [] }: NonNullable<Step['entry']>,
  ): void {
    const { store, deps } = this;
    const { layout, setup, toolset } = deps.agent;
    const { offer, recognised, turn, runtime } = store.state;
    const changed = (name: keyof AgentTables): boolean => rows.some(([table]) => table === name);
    if (
      offer &&
      runtime.value === 'ready' &&
      (offer !== before.offer || before.runtime.value !== 'ready')
    )
      store.runInBackground(() =>
        saveOffer(layout, store.owner, setup.agentId, { ...offer, recognised }),
      );
    const turnEnded = turn !== before.turn && !turn.context.inFlight;
    if (turnEnded || changed('queue')) store.runInBackground(() => deps.prompts.removeUnused());
    if (set.extensions?.value === 'settled') store.runInBackground(() => toolset.removeUnused());
    if (
      set.dueCheckpoints ??
      set.runtime ??
      set.setup ??
      set.turn?.context.sweeping ??
      changed('servers')
    )
      deps.reconcileWorkers();
  }

  #dropAcknowledgedFrames(step: Step): void {
    const { kept } = this.deps.runner;
    const { ackedOp, runtime } = step.state;
    if (kept?.run !== runtime.context.run || kept.ackedOp <= ackedOp) return;
    for (let op = ackedOp + 1; op <= kept.ackedOp; op++) step.put('outbox', String(op));
    step.set({ ackedOp: kept.ackedOp });
  }

  /** A timer that fires too early is harmless, so it is replaced only by an earlier one. */
  #watchDeadlines(step: Step): void {
    const at = nextDeadline(step);
    if (at >= (this.#timer?.at ?? Infinity)) return;
    this.#timer?.cancel();
    const cancel = atTime(at, async () => {
      // Handle the stored output first: the agent may have met the deadline during an outage.
      await this.deps.runner.catchUp();
      if (this.#timer?.cancel === cancel) this.#timer = undefined;
      this.runOrRetry(fireDueDeadline);
    });
    this.#timer = { at, cancel };
  }
}
