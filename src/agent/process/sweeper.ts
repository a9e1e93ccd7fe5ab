// After a cancel, ends the processes that the turn's commands left
// running, which some agents fail to do.
import { setTimeout as sleep } from 'node:timers/promises';
import { SessionProcesses } from '../../keeper/session-processes.js';
import type { SessionServices } from '../../session/session-services.js';
import { platform } from '../../system/platform/index.js';
import { sendSignal } from '../../system/process-identity.js';
import { listProcesses } from '../../system/process-table.js';
import type { Steps } from '../core/step.js';
import type { StoreView } from '../core/store.js';
import { sendTurn } from '../turn/turns.js';
import type { Runner } from './runner.js';
import { releaseRuntime } from './runtime.js';

/** Time for the processes that the agent has just signalled to exit. */
const EXIT_WAIT_MS = 100;

export class Sweeper {
  #busy = false;

  constructor(
    private readonly store: Pick<StoreView, 'id' | 'state'>,
    private readonly services: Pick<SessionServices, 'layout' | 'log'>,
    private readonly runner: Pick<Runner, 'find' | 'kept'>,
    private readonly steps: Steps,
  ) {}

  reconcile(): void {
    if (this.#busy || !this.#needed) return;
    this.#busy = true;
    // If the sweep fails, the cancel's deadline kills the agent and all of its processes.
    this.#sweep()
      .catch((error: unknown) =>
        this.services.log.error(
          { err: error, sessionId: this.store.id },
          "could not list a cancelled turn's processes",
        ),
      )
      .finally(() => (this.#busy = false));
  }

  get #needed(): boolean {
    const { turn, runtime } = this.store.state;
    return turn.context.sweeping === true && runtime.value === 'ready';
  }

  /** The agent's descendants that started during the cancelled turn. */
  async #survivors(): Promise<number[]> {
    const { runner, store, services } = this;
    const table = await listProcesses();
    const descendants = new Set(
      runner.find(new SessionProcesses(store.id, services.layout.home), table),
    );
    const since = (store.state.progress?.sentTicks ?? -Infinity) - platform.tickError;
    descendants.delete(runner.kept?.record?.child?.pid ?? 0);
    return table.flatMap(({ pid, startTicks }) =>
      descendants.has(pid) && startTicks >= since ? pid : [],
    );
  }

  async #sweep(): Promise<void> {
    let survivors = await this.#survivors();
    if (survivors.length > 0) {
      await sleep(EXIT_WAIT_MS);
      survivors = await this.#survivors();
    }
    if (!this.#needed) return;
    // A survivor may be a process that the agent needs, or the child of a shell that
    // would go on to its next command. So if the agent can resume, survivors are
    // stopped, and then killed together with the agent.
    const canResume = this.store.state.offer?.resume !== undefined;
    for (const pid of survivors) sendSignal(pid, canResume ? 'SIGSTOP' : 'SIGKILL');
    this.steps.runOrRetry((step) => {
      if (!this.#needed) return;
      const unfinished = [...step.table('tools').values()].some(
        ({ kind, started }) => kind === 'execute' && started,
      );
      if (canResume && (survivors.length > 0 || unfinished)) releaseRuntime(step);
      else sendTurn(step, { type: 'swept' });
    });
  }
}
