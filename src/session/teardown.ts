// Ends a session's processes when the chart's `teardown` region says so, and enforces the idle timeout
// and the maximum runtime.
import { isDeleting } from '../../machines/session-operations.js';
import type { CloseReason } from '../protocol/session.js';
import { startTime } from '../store/description.js';
import { steadyNow } from '../system/clock.js';
import { newId } from '../system/new-id.js';
import { sendSignal } from '../system/process-identity.js';
import { listProcesses, type ProcessRow } from '../system/process-table.js';
import { SessionProcesses } from '../keeper/session-processes.js';
import { atTime } from '../system/timers.js';
import type { SessionServices } from './session-services.js';
import type { SessionStore } from './session-store.js';

/** Nothing reports the exit of a process that is not a keeper's child, so we poll, with backoff. */
const FIRST_POLL_MS = 5;
const MAX_POLL_MS = 200;

/** Long enough for killed processes to disappear, and for a keeper to record an exit. */
const SETTLE_MS = 2000;

/** SIGCONT is included because a stopped process would not act on the other two. */
const GRACEFUL_SIGNALS = ['SIGHUP', 'SIGTERM', 'SIGCONT'];

/** What a close and the timeouts need to know about a session's processes. */
export interface Processes {
  /** Returns the session's pids in `table`. */
  find(finder: SessionProcesses, table: ProcessRow[]): number[];
  /** Even if no process is found, one may be about to start, or its exit may be unhandled. */
  readonly pending: boolean;
  /** Until this time backpressure blocks the processes, so they do not count as idle. */
  readonly pausedUntil: number;
  /** Refreshes the state of the processes. */
  recover(): void;
}

export class Teardown {
  #sweeping = false;
  #cancelTimer?: () => void;

  constructor(
    private readonly store: SessionStore,
    private readonly services: Pick<SessionServices, 'settings' | 'layout' | 'disk' | 'log'>,
    private readonly target: { readonly processes: Processes; readonly lastActive: number },
  ) {}

  get busy(): boolean {
    return this.#sweeping;
  }

  /** Acts on the chart's state and not on its transitions, so it also works after a restart. */
  reconcile(): void {
    this.#watchDeadlines();
    if (this.#sweeping || !this.#closing()) return;
    this.#sweeping = true;
    void this.#sweep().finally(() => (this.#sweeping = false));
  }

  /** Starts a close that no caller asked for. */
  begin(reason: CloseReason, graceMs = this.services.settings['supervisor.closeGrace']): void {
    this.store.send({
      type: 'session.close',
      reason,
      graceMs,
      at: steadyNow(),
      operationId: newId('op'),
    });
  }

  #closing(): boolean {
    const { teardown } = this.store.chart;
    return teardown === 'asking' || teardown === 'killing';
  }

  #watchDeadlines(): void {
    const { store, target } = this;
    this.#cancelTimer?.();
    const { teardown, lifecycle, context } = store.chart;
    if (teardown === 'swept' && !store.finished && context.operations.some(isDeleting)) {
      this.#cancelTimer = atTime(steadyNow() + SETTLE_MS, () => this.#stopWaitingForExit());
    }
    const { idleTimeoutMs = Infinity, maxRuntimeMs = Infinity } = store.description;
    const running = lifecycle === 'running' && teardown === 'idle';
    const overrunAt = startTime(store.description) + maxRuntimeMs;
    const dueAt = Math.min(overrunAt, target.lastActive + idleTimeoutMs);
    if (!running || dueAt === Infinity) return;
    this.#cancelTimer = atTime(dueAt, () => {
      const now = steadyNow();
      if (now >= overrunAt) this.#close('max_runtime');
      // A program that is paused by a full disk or a slow reader is not idle.
      else if (this.services.disk.full || now < target.processes.pausedUntil)
        this.#cancelTimer = atTime(now + SETTLE_MS, () => this.reconcile());
      else if (now >= target.lastActive + idleTimeoutMs) this.#close('idle');
      else this.#watchDeadlines();
    });
  }

  /** On a full disk the keeper may be unable to record the exit, and the delete is what frees space. */
  #stopWaitingForExit(): void {
    const { store } = this;
    store.runInBackground(
      () => store.send({ type: 'lost', reason: 'state_corrupt', at: Date.now() }),
      () => this.reconcile(),
    );
    this.target.processes.recover();
  }

  #close(reason: CloseReason): void {
    this.store.runInBackground(
      () => this.begin(reason),
      () => this.#watchDeadlines(),
    );
  }

  /** Signals the processes until none is left: gracefully first, and with SIGKILL after the deadline. */
  async #sweep(): Promise<void> {
    const { store, target } = this;
    const finder = new SessionProcesses(store.id, this.services.layout.home);
    const startedAt = steadyNow();
    let signalled = false;
    // The time spent finding the processes does not count against their grace period.
    let searchMs = 0;
    const deadline = (): number => (store.chart.context.deadline ?? 0) + searchMs;
    // After a restart the deadline may have passed with no SIGKILL sent.
    let killedAt = Infinity;
    for (let pollMs = FIRST_POLL_MS; this.#closing(); pollMs = Math.min(pollMs * 2, MAX_POLL_MS)) {
      try {
        const { pending } = target.processes;
        const table = await listProcesses();
        const pids = target.processes.find(finder, table);
        const at = steadyNow();
        if (!signalled) searchMs = at - startedAt;
        if (pids.length === 0 && !pending) store.send({ type: 'swept', at: Date.now() });
        else if (
          at >= deadline() &&
          (store.chart.teardown === 'asking' || at >= killedAt + SETTLE_MS)
        ) {
          store.send({ type: 'deadline_passed', at });
          pollMs = FIRST_POLL_MS;
        }
        const killing = store.chart.teardown === 'killing';
        const signals = killing ? ['SIGKILL'] : signalled ? [] : GRACEFUL_SIGNALS;
        for (const signal of signals) for (const pid of pids) sendSignal(pid, signal);
        signalled = true;
        if (killing) killedAt = Math.min(killedAt, at);
      } catch (error) {
        this.services.log.error(
          { err: error, sessionId: store.id },
          'closing a session failed; retrying',
        );
      }
      if (!this.#closing()) return;
      const untilDeadline = deadline() - steadyNow();
      await store.transitioned.wait(untilDeadline > 0 ? Math.min(pollMs, untilDeadline) : pollMs);
    }
  }
}
