// One session's claim on the node's process slots.
import type { AgentContext } from '../core/context.js';
import { hasProcess, isOpen, isReleasable } from '../core/status.js';
import type { Steps } from '../core/step.js';
import { releaseRuntime } from './runtime.js';
import type { Demand, ProcessSlots, SlotUser } from './slots.js';

export class AgentSlot implements SlotUser {
  constructor(
    private readonly agent: Pick<AgentContext, 'store' | 'setup'>,
    private readonly slots: ProcessSlots,
    private readonly steps: Steps,
  ) {}

  get limit(): number {
    return this.slots.limit;
  }

  get demand(): Demand | undefined {
    const { store } = this.agent;
    const { state } = store;
    if (store.chart.erased) return undefined;
    if (!hasProcess(state))
      return state.queued && isOpen(store)
        ? { state: 'waiting', since: state.queued.since }
        : undefined;
    if (isReleasable(state)) return { state: 'idle', since: state.updatedAt };
    return { state: state.runtime.value === 'stopping' ? 'stopping' : 'busy', since: 0 };
  }

  /** `since` is when the session first wanted a slot, which fixes its place in the queue. */
  acquire(since: number): ReturnType<ProcessSlots['acquire']> {
    return this.slots.acquire(this, since, this.agent.setup.depth ?? 0);
  }

  /** Call after any change to the session. */
  update(): void {
    this.slots.update(this);
  }

  retryStart(): void {
    // Even an empty step advances the session, which tries to acquire a slot.
    this.steps.runOrRetry(() => {});
  }

  yieldProcess(): void {
    this.steps.runOrRetry((step) => {
      if (isReleasable(step.state)) releaseRuntime(step);
    });
  }
}
