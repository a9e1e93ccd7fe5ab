// The main thread's handle on one shard: launches its thread, detects a hang, quarantines a session
// that keeps crashing it, and limits the calls that are waiting for it.
import { MessageChannel } from 'node:worker_threads';
import type { Piscina } from 'piscina';
import { messageOf, type HoldfastError } from '../../protocol/errors.js';
import { steadyNow } from '../../system/clock.js';
import type { Logger } from '../../system/logger.js';
import {
  RESTART_POLICY,
  type ChildCallbacks,
  type ChildSpec,
  type RunningChild,
} from '../../system/supervision-tree.js';
import { Notifier } from '../../system/timers.js';
import { tooManyCalls } from '../routing/protocol-error.js';
import { PortCalls, ShardUnavailable } from './port-calls.js';
import type { MainThreadProcedures, ShardProcedures, ShardTask } from './shard-contract.js';
import { HEARTBEAT_MS, ShardVitals } from './shard-vitals.js';

/**
 * A session is quarantined once the shard has died in its work this many times within the window.
 */
const QUARANTINE_CRASHES = 3;
const CRASH_WINDOW_MS = 600_000;

/** How long a call waits for a shard that is restarting. */
const RESTART_WAIT_MS = 5000;

const MAX_OPEN_CALLS = 32_768;
const MAX_OPEN_BYTES = 128 << 20;

interface ShardSetup {
  pool: Piscina;
  task: Omit<ShardTask, 'quarantined' | 'port' | 'vitals'>;
  /** Called for each launch of the thread. */
  procedures(): MainThreadProcedures;
  toError(error: unknown): HoldfastError;
  log: Logger;
}

export class ShardHandle implements ChildSpec {
  readonly name: string;
  // Even the first start is retried, since a stored session may crash it until that is quarantined.
  readonly policy = { ...RESTART_POLICY, retryFirstStart: true };
  /** Absent while the shard is not ready. */
  calls?: PortCalls<ShardProcedures>;
  readonly becameReady = new Notifier();
  readonly #quarantined: string[] = [];
  #crashes: { sessionId: string; at: number }[] = [];
  #openCalls = 0;
  #openBytes = 0;

  constructor(private readonly setup: ShardSetup) {
    this.name = `shard ${setup.task.index}`;
  }

  /** Runs `use` once the shard is ready, in call order. `bytes` is the size of the request. */
  async whenReady<T>(
    bytes: number,
    use: (calls: PortCalls<ShardProcedures>) => Promise<T>,
  ): Promise<T> {
    if (this.#openCalls >= MAX_OPEN_CALLS || this.#openBytes + bytes > MAX_OPEN_BYTES)
      throw tooManyCalls();
    this.#openCalls++;
    this.#openBytes += bytes;
    try {
      if (!this.calls) await this.becameReady.wait(RESTART_WAIT_MS);
      if (!this.calls) throw new ShardUnavailable();
      return await use(this.calls);
    } finally {
      this.#openCalls--;
      this.#openBytes -= bytes;
    }
  }

  readonly launch = (callbacks: ChildCallbacks): RunningChild => {
    const { pool, toError, log } = this.setup;
    const { port1: mainPort, port2: shardPort } = new MessageChannel();
    const vitals = new ShardVitals();
    const calls = new PortCalls<ShardProcedures>(mainPort);
    const procedures = this.setup.procedures();
    const ready: MainThreadProcedures['ready'] = (entries) => {
      this.calls = calls;
      procedures.ready(entries);
      this.becameReady.notify();
      callbacks.ready();
    };
    calls.serve<MainThreadProcedures>({ ...procedures, ready }, toError);
    const task: ShardTask = {
      ...this.setup.task,
      quarantined: this.#quarantined,
      port: shardPort,
      vitals: vitals.shared,
    };
    const killer = new AbortController();
    const watchdog = this.#startWatchdog(vitals, callbacks);
    // If a thread fails to start, piscina leaves its task in the queue forever.
    const onStartFailure = (error: Error): void => {
      if (vitals.beats === 0) killer.abort(error);
    };
    const ended = pool
      .on('error', onStartFailure)
      .run(task, { transferList: [shardPort], signal: killer.signal })
      .then(
        () => 'the shard stopped',
        (error: unknown) => {
          const err: unknown = killer.signal.reason ?? error;
          log.warn({ err, sessionId: vitals.activeSession }, 'a shard failed');
          return messageOf(err);
        },
      )
      .finally(() => {
        clearInterval(watchdog);
        pool.off('error', onStartFailure);
        this.calls = undefined;
        calls.close();
        this.#recordCrash(vitals.activeSession);
      });
    const kill = (): void => killer.abort(new Error('the shard stopped responding'));
    return { requestStop: () => calls.tell('stop'), kill, ended };
  };

  /** Counts polls instead of elapsed time, so that a machine's sleep does not look like a hang. */
  #startWatchdog(vitals: ShardVitals, callbacks: ChildCallbacks): NodeJS.Timeout {
    const pollMs = 2 * HEARTBEAT_MS;
    const maxMissedPolls = this.setup.task.settings['supervisor.shardTimeout'] / pollMs;
    let beats = 0;
    let missedPolls = 0;
    return setInterval(() => {
      missedPolls = vitals.beats === beats && beats > 0 ? missedPolls + 1 : 0;
      beats = vitals.beats;
      if (missedPolls >= maxMissedPolls) callbacks.unresponsive();
    }, pollMs);
  }

  /** `sessionId` is the session whose work the shard was doing when it ended, if any. */
  #recordCrash(sessionId: string | undefined): void {
    if (!sessionId || this.#quarantined.includes(sessionId)) return;
    const at = steadyNow();
    const recent = this.#crashes.filter((crash) => crash.at > at - CRASH_WINDOW_MS);
    this.#crashes = [...recent, { sessionId, at }];
    const count = this.#crashes.filter((crash) => crash.sessionId === sessionId).length;
    if (count < QUARANTINE_CRASHES) return;
    this.#quarantined.push(sessionId);
    this.setup.log.error({ sessionId }, 'a session keeps crashing its shard, and is quarantined');
  }
}
