// After a cancel, ends the processes that the turn's commands left running, which some agents fail to
// do.
import { setTimeout as sleep } from 'node:timers/promises';
import { platform } from '../../system/platform/index.js';
import { sendSignal } from '../../system/process-identity.js';
import { listProcesses } from '../../system/process-table.js';
import { SessionProcesses } from '../../keeper/session-processes.js';
import type { AgentSession } from '../agent-session.js';
import { releaseRuntime, sendTurn } from '../turn/charts.js';

/** Time for the processes that the agent has just signalled to exit. */
const DYING_MS = 100;

export class Sweeper {
  #busy = false;

  constructor(private readonly session: AgentSession) {}

  review(): void {
    if (this.#busy || !this.#wanted) return;
    this.#busy = true;
    // If the sweep fails, the cancel's deadline kills the agent and all of its processes.
    this.#sweep()
      .catch((error: unknown) =>
        this.session.host.log.error(
          { err: error, sessionId: this.session.id },
          "a cancelled turn's processes could not be listed",
        ),
      )
      .finally(() => (this.#busy = false));
  }

  get #wanted(): boolean {
    const { turn, runtime } = this.session.stored;
    return turn.context.sweeping === true && runtime.value === 'ready';
  }

  async #survivors(): Promise<number[]> {
    const { runner, stored, id, host } = this.session;
    const table = await listProcesses();
    const ours = new Set(runner.find(new SessionProcesses(id, host.layout.home), table));
    const since = (stored.progress?.sentTicks ?? -Infinity) - platform.tickError;
    ours.delete(runner.kept?.record?.child?.pid ?? 0);
    return table.flatMap(({ pid, startTicks }) =>
      ours.has(pid) && startTicks >= since ? pid : [],
    );
  }

  async #sweep(): Promise<void> {
    const { session } = this;
    let survivors = await this.#survivors();
    if (survivors.length > 0) {
      await sleep(DYING_MS);
      survivors = await this.#survivors();
    }
    if (!this.#wanted) return;
    // A survivor may be a process that the agent needs, or the child of a shell that would go on to its
    // next command. So if the agent can resume, survivors are stopped, and then killed together with
    // the agent.
    const restarts = session.stored.offer?.resume !== undefined;
    for (const pid of survivors) sendSignal(pid, restarts ? 'SIGSTOP' : 'SIGKILL');
    session.stepOrRetry((step) => {
      if (!this.#wanted) return;
      const unfinished = [...step.table('tools').values()].some(
        ({ kind, started }) => kind === 'execute' && started,
      );
      if (restarts && (survivors.length > 0 || unfinished)) releaseRuntime(step);
      else sendTurn(step, { type: 'swept' });
    });
  }
}
