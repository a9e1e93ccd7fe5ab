// One process of an agent, in its keeper: spawns it once or finds it again, and sends it the outbox.
import { mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal, type ChildCommand, type ChildReport } from '../../keeper/wire.js';
import type { Failure } from '../../protocol/agent.js';
import { codeOf, HoldfastError, messageOf } from '../../protocol/errors.js';
import type { LostReason, Stream } from '../../protocol/session.js';
import {
  KeeperGone,
  type ChildListener,
  type KeeperConnection,
} from '../../keeper/client/connection.js';
import { KeeperUnreachable } from '../../keeper/client/pool.js';
import { lossOf } from '../../terminal/process/process-link.js';
import { isForeign } from '../../store/keeper-home.js';
import { LogReader } from '../../store/log-reader.js';
import { readProcessRecord, type ProcessRecord } from '../../store/process-record.js';
import { CorruptFile } from '../../store/records.js';
import { isDiskFull, isShortage } from '../../system/files.js';
import { isAlive } from '../../system/process-identity.js';
import { bytesOf } from '../acp/frames.js';
import type { AgentSession } from '../agent-session.js';
import { launchFailure, planAgent } from './launch.js';

const RETRY_MS = 200;

/** Of each stream. The keeper pauses the agent when half of this is unread, and so evicts none of that. */
const KEEP_BYTES = 80 << 20;
const HOLD_MS = 2 ** 31 - 1;
const RENEW_HOLD_BYTES = 4 << 20;

/** Above the largest prompt, however it is escaped. */
const QUEUE_BYTES = 128 << 20;

/** An agent whose input has broken is most likely exiting, which says more. */
const EXIT_WAIT_MS = 2000;

const CAUSES: Partial<Record<LostReason, string>> = {
  rebooted: 'the machine restarted',
  state_copied: 'it ran in the state directory of which this is a copy',
  keeper_unreachable: "its keeper can't be reached, or has no record of it",
};

function endingOf({ keeper, child, exit }: ProcessRecord, home: string): Failure {
  if (exit) {
    const how = exit.signal
      ? `was killed by ${exit.signal}`
      : `exited with status ${exit.exitCode}`;
    return { code: 'agent_exited', message: `The agent ${how}.` };
  }
  if (!child) return { code: 'agent_missing', message: 'The agent could not be started.' };
  const cause = CAUSES[lossOf(keeper, home, true)] ?? 'its keeper died';
  return { code: 'agent_lost', message: `The agent was lost, since ${cause}.` };
}

export class KeptAgent implements ChildListener {
  readonly directory: string;
  readonly logs: Record<Stream, LogReader>;
  pid?: number;
  attached = false;
  /** The last operation that the keeper is known to have. */
  ackedOp = 0;
  /** Why nothing more will come of it. What it has printed is all stored. */
  ending?: Failure;
  readonly #key: string;
  #keeper?: KeeperConnection;
  #sentOp = 0;
  #heldAt = 0;
  #disposed = false;

  /** `onChange` hears of output, of the keeper's return and of the end. */
  constructor(
    private readonly session: AgentSession,
    readonly run: number,
    private readonly onChange: () => void,
  ) {
    this.directory = `${session.directory}/runs/${run}`;
    this.#key = `${session.id}.${run}`;
    const log = (stream: Stream): LogReader => new LogReader(this.directory, stream, KEEP_BYTES);
    this.logs = { stdout: log('stdout'), stderr: log('stderr') };
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    void this.#connect();
  }

  /** One that is damaged says nothing. The session's mark still finds the processes. */
  get record(): ProcessRecord | undefined {
    try {
      return readProcessRecord(this.directory);
    } catch (error) {
      if (error instanceof CorruptFile) return {};
      throw error;
    }
  }

  /** Sends the frames that this connection has not. */
  flush(): void {
    const { journal, stored } = this.session;
    for (; this.attached && this.#sentOp < stored.lastOp; this.#sentOp++) {
      const op = this.#sentOp + 1;
      const frame = journal.table('outbox').get(String(op));
      if (!frame) continue;
      let parts: Uint8Array[];
      try {
        parts = bytesOf(this.session, frame);
      } catch (error) {
        if (!(error instanceof HoldfastError)) throw error;
        // The adapter has found, since the spawn, that the agent must not run. This frame is never sent.
        this.#end(launchFailure(error));
        continue;
      }
      this.#ask({ type: 'write', op, parts, eof: !frame.message, queueLimit: QUEUE_BYTES }).then(
        () => (this.ackedOp = Math.max(this.ackedOp, op)),
        (error: unknown) => codeOf(error) === 'queue_full' && this.#notReading(),
      );
    }
  }

  /** Lets the output before `cursor` go. */
  release(cursor: number): void {
    if (cursor - this.#heldAt < RENEW_HOLD_BYTES) return;
    this.#hold('stdout', (this.#heldAt = cursor), HOLD_MS);
  }

  onReport(child: ChildReport): void {
    this.pid = child.pid;
    this.logs.stdout.grew(child.stdout);
    if (!this.attached) {
      this.attached = true;
      this.#sentOp = this.ackedOp = child.lastOp;
      this.#hold('stdout', (this.#heldAt = this.session.stored.consumed), HOLD_MS);
      this.#hold('stderr', 0, 0);
      if (child.refusedOps.length > 0 && !child.inputClosed) this.#notReading();
    }
    if (child.inputClosed && this.session.stored.runtime.value !== 'stopping')
      setTimeout(() => this.#notReading(), EXIT_WAIT_MS);
    this.onChange();
  }

  onOutput(stream: Stream, end: number): void {
    if (stream === 'stderr') return;
    this.logs.stdout.grew(end);
    this.onChange();
  }

  onExitOrDisconnect(): void {
    // Before that, whoever awaits the spawn or the attach decides what the silence means.
    if (this.attached) void this.#connect();
  }

  dispose(): void {
    this.#disposed = true;
    this.#listenTo(undefined);
  }

  #ask(command: ChildCommand): Promise<unknown> {
    return (
      this.#keeper?.request({ ...command, session: this.#key }) ?? Promise.reject(new KeeperGone())
    );
  }

  #hold(stream: Stream, cursor: number, ms: number): void {
    // It is made again at the next attach.
    this.#ask({ type: 'hold', stream, cursor, ms }).catch(() => {});
  }

  #notReading(): void {
    this.#end({ code: 'protocol_error', message: 'The agent has stopped reading its input.' });
  }

  #end(failure: Failure): void {
    this.ending ??= failure;
    if (!this.#disposed) this.onChange();
  }

  #listenTo(keeper: KeeperConnection | undefined): void {
    this.attached = false;
    this.#keeper?.listeners.delete(this.#key);
    this.#keeper = this.#disposed ? undefined : keeper;
    this.#keeper?.listeners.set(this.#key, this);
  }

  async #spawn(): Promise<void> {
    const { session, directory } = this;
    try {
      const program = { ...planAgent(session), holdMs: HOLD_MS };
      const command = { session: this.#key, directory, program, keepBytes: KEEP_BYTES };
      await session.host.keepers.spawn('pipes', command, (keeper) => this.#listenTo(keeper));
    } catch (error) {
      // A spawn from before a crash came first, or the keeper went away. The record tells.
      if (codeOf(error) === 'already_spawned' || error instanceof KeeperGone) return;
      const passing = ['shortage', 'storage_full'].includes(codeOf(error) ?? '');
      if (passing || isShortage(error) || isDiskFull(error)) throw error;
      const message = `The agent could not be started: ${messageOf(error)}.`;
      this.#end(
        error instanceof HoldfastError ? launchFailure(error) : { code: 'agent_missing', message },
      );
    }
  }

  /** Gives false if no keeper has the process. */
  async #attach({ keeper, exit }: ProcessRecord): Promise<boolean> {
    if (exit || !keeper || !isAlive(keeper)) return false;
    if (isForeign(keeper, this.session.host.layout.home)) return false;
    try {
      this.#listenTo(await this.session.host.keepers.connect(keeper.id));
      await this.#ask({ type: 'attach' });
      return true;
    } catch (error) {
      // A refusal means that the keeper has no such child.
      if (error instanceof Refusal || error instanceof KeeperUnreachable) return false;
      throw error;
    }
  }

  async #connect(): Promise<void> {
    this.#listenTo(undefined);
    // Its owner has yet to get hold of it.
    await Promise.resolve();
    while (!this.attached && !this.ending && !this.#disposed) {
      try {
        if (this.session.deleted) return this.session.markDeleted();
        const { record } = this;
        if (!record) await this.#spawn();
        else if (!(await this.#attach(record))) this.#conclude();
      } catch (error) {
        this.session.host.log.debug(
          { err: error, sessionId: this.session.id },
          "an agent's keeper does not answer",
        );
        await sleep(RETRY_MS);
      }
    }
  }

  /** The record is read afresh, since the exit may be new. */
  #conclude(): void {
    const record = this.record ?? {};
    this.#listenTo(undefined);
    this.logs.stdout.refresh();
    if (record.keeper && !isAlive(record.keeper))
      this.session.host.keepers.removeSocket(record.keeper.id);
    this.#end(endingOf(record, this.session.host.layout.home));
  }
}
