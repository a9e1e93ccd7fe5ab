// Carries out what the chart's `teardown` region says, and closes a session at its own deadlines.
import { isDeleting } from '../../machines/session-operations.js';
import type { CloseReason } from '../protocol/session.js';
import { startTime } from '../store/description.js';
import { steadyNow } from '../system/clock.js';
import { newId } from '../system/new-id.js';
import { sendSignal } from '../system/process-identity.js';
import { listProcesses } from '../system/process-table.js';
import { atTime } from '../system/timers.js';
import { SessionProcesses } from '../system/session-processes.js';
import type { Session } from './session.js';

/** Processes that aren't a keeper's children announce no exit, so they are looked for again. */
const FIRST_LOOK_MS = 5;
const LAST_LOOK_MS = 200;

/** Time enough for killed processes to vanish, and for a keeper to record an exit. */
const SETTLE_MS = 2000;

/** A stopped process would not act on the others. */
const ASKING_SIGNALS = ['SIGHUP', 'SIGTERM', 'SIGCONT'];

export class Teardown {
  #sweeping = false;
  #cancelTimer?: () => void;

  constructor(private readonly session: Session) {}

  get busy(): boolean {
    return this.#sweeping;
  }

  /** It goes by the chart's state and not by its transitions, so a restart needs nothing else. */
  reconcile(): void {
    this.#watchDeadlines();
    if (this.#sweeping || !this.#due()) return;
    this.#sweeping = true;
    void this.#sweep().finally(() => (this.#sweeping = false));
  }

  /** Closes it for a reason of Holdfast's own. */
  begin(reason: CloseReason, graceMs = this.session.host.settings['supervisor.closeGrace']): void {
    this.session.send({
      type: 'session.close',
      reason,
      graceMs,
      at: steadyNow(),
      operationId: newId('op'),
    });
  }

  #due(): boolean {
    const { teardown } = this.session.chart;
    return teardown === 'asking' || teardown === 'killing';
  }

  #watchDeadlines(): void {
    const { session } = this;
    this.#cancelTimer?.();
    const { teardown, context } = session.chart;
    if (teardown === 'swept' && !session.finished && context.operations.some(isDeleting)) {
      this.#cancelTimer = atTime(steadyNow() + SETTLE_MS, () => this.#forgoExit());
    }
    const { idleTimeoutMs = Infinity, maxRuntimeMs = Infinity } = session.description;
    const running = session.chart.lifecycle === 'running' && session.chart.teardown === 'idle';
    const overrunAt = startTime(session.description) + maxRuntimeMs;
    const dueAt = Math.min(overrunAt, session.lastActive + idleTimeoutMs);
    if (!running || dueAt === Infinity) return;
    this.#cancelTimer = atTime(dueAt, () => {
      const now = steadyNow();
      if (now >= overrunAt) this.#close('max_runtime');
      // A program that a full disk or a reader has paused is not idle.
      else if (session.host.disk.full || now < session.processes.pausedUntil)
        this.#cancelTimer = atTime(now + SETTLE_MS, () => this.reconcile());
      else if (now >= session.lastActive + idleTimeoutMs) this.#close('idle');
      else this.#watchDeadlines();
    });
  }

  /** On a full disk the keeper may be unable to record the exit, and a delete is what makes room. */
  #forgoExit(): void {
    const { session } = this;
    session.runInBackground(
      () => session.send({ type: 'lost', reason: 'state_corrupt', at: Date.now() }),
      () => this.reconcile(),
    );
    session.processes.recover();
  }

  #close(reason: CloseReason): void {
    this.session.runInBackground(
      () => this.begin(reason),
      () => this.#watchDeadlines(),
    );
  }

  async #sweep(): Promise<void> {
    const { session } = this;
    const finder = new SessionProcesses(session.id, session.host.layout.home);
    const begunAt = steadyNow();
    let asked = false;
    // The time that it takes to find the processes is not taken from their grace.
    let lateMs = 0;
    const deadline = (): number => (session.chart.context.deadline ?? 0) + lateMs;
    // After a restart the deadline may have passed with no SIGKILL sent.
    let killedAt = Infinity;
    for (let lookMs = FIRST_LOOK_MS; this.#due(); lookMs = Math.min(lookMs * 2, LAST_LOOK_MS)) {
      try {
        const { pending: unsettled } = session.processes;
        const table = await listProcesses();
        const pids = session.processes.find(finder, table);
        const at = steadyNow();
        if (!asked) lateMs = at - begunAt;
        if (pids.length === 0 && !unsettled) session.send({ type: 'swept', at: Date.now() });
        else if (
          at >= deadline() &&
          (session.chart.teardown === 'asking' || at >= killedAt + SETTLE_MS)
        ) {
          session.send({ type: 'deadline_passed', at });
          lookMs = FIRST_LOOK_MS;
        }
        const killing = session.chart.teardown === 'killing';
        const signals = killing ? ['SIGKILL'] : asked ? [] : ASKING_SIGNALS;
        for (const signal of signals) for (const pid of pids) sendSignal(pid, signal);
        asked = true;
        if (killing) killedAt = Math.min(killedAt, at);
      } catch (error) {
        session.host.log.error({ err: error, sessionId: session.id }, 'a close is held up');
      }
      if (!this.#due()) return;
      const untilDeadline = deadline() - steadyNow();
      await session.transitioned.wait(untilDeadline > 0 ? Math.min(lookMs, untilDeadline) : lookMs);
    }
  }
}
