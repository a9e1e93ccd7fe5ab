// The main thread's side of one shard: it runs the thread, watches it, and carries calls to it.
import { MessageChannel } from 'node:worker_threads';
import type { Piscina } from 'piscina';
import { HoldfastError, messageOf } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';
import type { Logger } from '../../system/logger.js';
import {
  RESTART_POLICY,
  type ChildCallbacks,
  type ChildSpec,
  type RunningChild,
} from '../../system/supervision-tree.js';
import { Notifier } from '../../system/timers.js';
import { PortCalls, ShardUnavailable } from './port-calls.js';
import type { MainThreadProcedures, ShardProcedures, ShardTask } from './shard-contract.js';
import { HEARTBEAT_MS, ShardVitals } from './shard-vitals.js';

/** A session in whose work the shard died this often, within the window, is set aside. */
const STRIKES = 3;
const STRIKE_WINDOW_MS = 600_000;

/** How long a call waits for a shard that is restarting. */
const RESTART_WAIT_MS = 5000;

const MAX_CALLS = 32_768;
const MAX_CALL_BYTES = 128 << 20;

interface ShardSetup {
  pool: Piscina;
  task: Omit<ShardTask, 'quarantined' | 'port' | 'vitals'>;
  procedures: MainThreadProcedures;
  toError(error: unknown): HoldfastError;
  log: Logger;
}

export class ShardHandle implements ChildSpec {
  readonly name: string;
  // A first start may die in a stored session, which is then set aside.
  readonly policy = { ...RESTART_POLICY, retryFirstStart: true };
  /** Absent until the shard is ready. */
  calls?: PortCalls<ShardProcedures>;
  readonly becameReady = new Notifier();
  readonly #setAside: string[] = [];
  #strikes: { sessionId: string; at: number }[] = [];
  #open = 0;
  #bytes = 0;

  constructor(private readonly setup: ShardSetup) {
    this.name = `shard ${setup.task.index}`;
  }

  /** Runs `use` when the shard is ready, in the order of these calls. */
  async whenReady<T>(
    bytes: number,
    use: (calls: PortCalls<ShardProcedures>) => Promise<T>,
  ): Promise<T> {
    if (this.#open >= MAX_CALLS || this.#bytes + bytes > MAX_CALL_BYTES) {
      throw new HoldfastError(
        'capacity_exceeded',
        'The node has too many calls under way. Try again.',
      );
    }
    this.#open++;
    this.#bytes += bytes;
    try {
      if (!this.calls) await this.becameReady.wait(RESTART_WAIT_MS);
      if (!this.calls) throw new ShardUnavailable();
      return await use(this.calls);
    } finally {
      this.#open--;
      this.#bytes -= bytes;
    }
  }

  readonly launch = (reports: ChildCallbacks): RunningChild => {
    const { pool, procedures, toError } = this.setup;
    const { port1, port2: port } = new MessageChannel();
    const vitals = new ShardVitals();
    const calls = new PortCalls<ShardProcedures>(port1);
    const ready: MainThreadProcedures['ready'] = (entries) => {
      this.calls = calls;
      procedures.ready(entries);
      this.becameReady.notify();
      reports.ready();
    };
    calls.serve<MainThreadProcedures>({ ...procedures, ready }, toError);
    const task: ShardTask = {
      ...this.setup.task,
      quarantined: this.#setAside,
      port,
      vitals: vitals.shared,
    };
    const killer = new AbortController();
    const watchdog = this.#watch(vitals, reports);
    // A task stays in the pool's queue for good if the thread that was to take it fails to start.
    const onStartFailure = (error: Error): void => void (vitals.beats === 0 && killer.abort(error));
    const ended = pool
      .on('error', onStartFailure)
      .run(task, { transferList: [port], signal: killer.signal })
      .then(
        () => 'it stopped',
        (error: unknown) => messageOf(killer.signal.reason ?? error),
      )
      .finally(() => {
        clearInterval(watchdog);
        pool.off('error', onStartFailure);
        this.calls = undefined;
        calls.close();
        this.#blame(vitals.activeSession);
      });
    const kill = (): void => killer.abort(new Error('it stopped answering'));
    return { requestStop: () => calls.tell('stop'), kill, ended };
  };

  /** Counts looks rather than time, so that a machine that slept does not condemn its shards. */
  #watch(vitals: ShardVitals, reports: ChildCallbacks): NodeJS.Timeout {
    const lookMs = 2 * HEARTBEAT_MS;
    const patience = this.setup.task.settings['supervisor.shardTimeout'] / lookMs;
    let beats = 0;
    let silentLooks = 0;
    return setInterval(() => {
      silentLooks = vitals.beats === beats && beats > 0 ? silentLooks + 1 : 0;
      beats = vitals.beats;
      if (silentLooks >= patience) reports.unresponsive();
    }, lookMs);
  }

  #blame(sessionId: string | undefined): void {
    if (!sessionId || this.#setAside.includes(sessionId)) return;
    const at = steadyNow();
    this.#strikes = [
      ...this.#strikes.filter((each) => each.at > at - STRIKE_WINDOW_MS),
      { sessionId, at },
    ];
    if (this.#strikes.filter((each) => each.sessionId === sessionId).length < STRIKES) return;
    this.#setAside.push(sessionId);
    this.setup.log.error({ sessionId }, 'a session keeps crashing its shard, and is set aside');
  }
}
