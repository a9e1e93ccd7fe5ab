// A session's tie to its process. It starts it or finds it again, passes commands to its keeper,
// and turns what the keeper says or has recorded into the chart's inputs.
import {
  Refusal,
  type Answer,
  type ChildCommand,
  type ChildReport,
  type Program,
} from '../../keeper/wire.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { LostReason, Stream } from '../../protocol/session.js';
import { storageFull } from '../../store/disk-reserve.js';
import { isForeign } from '../../store/keeper-home.js';
import {
  forbidSpawn,
  readProcessRecord,
  type ChildStatus,
  type ProcessRecord,
} from '../../store/process-record.js';
import { CorruptFile } from '../../store/records.js';
import { bootId, isAlive } from '../../system/process-identity.js';
import { OUT_OF_DESCRIPTORS } from '../../system/open-file-limit.js';
import type { ProcessRow } from '../../system/process-table.js';
import { Notifier } from '../../system/timers.js';
import type { SessionProcesses } from '../../system/session-processes.js';
import {
  KeeperGone,
  type ChildListener,
  type KeeperConnection,
} from '../../keeper/client/connection.js';
import { KeeperUnreachable } from '../../keeper/client/pool.js';
import type { Processes } from '../../session/session.js';
import type { TerminalSession } from '../terminal-session.js';

/** How long a command waits for a keeper that is being attached. */
const ATTACH_WAIT_MS = 3000;

const RETRY_MS = 200;

export function keeperAway(): HoldfastError {
  return new HoldfastError('unavailable', "The session's keeper is not answering. Try again.");
}

/** Why a child has no exit on record, and no keeper that tells of it. */
export function lossOf(
  keeper: ProcessRecord['keeper'],
  home: string,
  unreachable: boolean,
): LostReason {
  if (!keeper) return 'state_corrupt';
  if (keeper.boot !== undefined && keeper.boot !== bootId()) return 'rebooted';
  if (isForeign(keeper, home)) return 'state_copied';
  if (!isAlive(keeper)) return 'keeper_died';
  return unreachable ? 'keeper_unreachable' : 'state_corrupt';
}

export class ProcessLink implements ChildListener, Processes {
  readonly pending = false;
  /** The terminal's device. */
  terminal?: string;
  inputPipe?: string;
  /** The last operation that the keeper is known to have answered. */
  answeredOp: number;
  #keeper?: KeeperConnection;
  /** The keeper has reported on this connection, and the journal agrees with it. */
  #attached = false;
  #unreachable = false;
  readonly #settled = new Notifier();

  constructor(private readonly session: TerminalSession) {
    this.answeredOp = session.stored.answeredOp;
  }

  get attached(): boolean {
    return this.#attached;
  }

  get pausedUntil(): number {
    return this.session.output.pausedUntil;
  }

  find(finder: SessionProcesses, table: ProcessRow[]): number[] {
    return finder.find(table, this.readRecord() ?? {}, this.#attached);
  }

  /** Commands can be sent, or the session has finished. */
  get settled(): boolean {
    return this.#attached || this.session.finished;
  }

  async whenSettled(ms = ATTACH_WAIT_MS): Promise<void> {
    if (!this.settled && !(await this.#settled.wait(ms))) throw keeperAway();
  }

  /** Resolves once the session is past `created`. If it throws, the session is erased. */
  async spawn(program: Program): Promise<void> {
    const { session } = this;
    const { directory, description } = session;
    const command = { session: session.id, directory, program, keepBytes: description.keepBytes };
    try {
      if (session.sandbox) await session.sandbox.tryOut();
      await session.host.keepers.spawn(description.pty ? 'pty' : 'pipes', command, (keeper) =>
        this.#listenTo(keeper),
      );
    } catch (error) {
      session.runInBackground(() => session.send({ type: 'start_failed' }));
      if (!(error instanceof Refusal)) throw error instanceof KeeperGone ? keeperAway() : error;
      if (error.code === 'storage_full') throw storageFull();
      if (error.code === 'shortage')
        throw new HoldfastError('unavailable', `The session's keeper ${OUT_OF_DESCRIPTORS}`);
      if (error.code === 'task_limit') {
        const limit =
          "The system's limit on processes is near (ulimit -u, or the cgroup's pids.max).";
        throw new HoldfastError('capacity_exceeded', `${limit} Close a session, or raise it.`);
      }
      throw new HoldfastError('startup_failed', `The process could not start: ${error.message}.`);
    }
    if (!this.#attached) this.recover();
    if (session.chart.lifecycle === 'created') await this.whenSettled(Infinity);
  }

  /** Finds out what became of the process, and keeps trying until that is known and stored. */
  recover(): void {
    const { session } = this;
    this.#listenTo(undefined);
    session.runInBackground(
      () => {
        if (!session.finished && session.deleted) session.markDeleted();
        if (session.finished) return this.#settled.notify();
        const { keeper, exit } = this.readRecord() ?? this.#forbidSpawn();
        const { keepers, layout } = session.host;
        const alive = keeper && !exit && (keepers.isConnectedTo(keeper.id) || isAlive(keeper));
        const kept = alive && !isForeign(keeper, layout.home);
        if (kept) void this.#attach(keeper.id);
        else this.#conclude();
      },
      () => this.recover(),
    );
  }

  request(command: ChildCommand): Promise<Answer> {
    if (!this.#keeper) return Promise.reject(new KeeperGone());
    return this.#keeper.request({ ...command, session: this.session.id });
  }

  onReport(child: ChildReport): void {
    const { session } = this;
    session.runInBackground(
      () => {
        session.send({ type: 'started', pid: child.pid });
        this.terminal = child.terminal;
        this.inputPipe = child.inputPipe;
        session.shell.environment.reported(child.shellReports);
        session.output.grew('stdout', child.stdout);
        session.output.grew('stderr', child.stderr);
        if (!this.#attached) this.#settleOps(child);
        this.#catchUp(child);
        this.#attached = true;
        this.#settled.notify();
        session.monitors.review();
        session.activity.stir();
      },
      () => this.recover(),
    );
  }

  onOutput(stream: Stream, end: number): void {
    this.session.output.grew(stream, end);
  }

  onExitOrDisconnect(): void {
    // Before that, whoever awaits the spawn or the attach decides what the silence means.
    if (this.#attached) this.recover();
  }

  /** A record that is damaged says nothing, so its session ends as `state_corrupt`. */
  readRecord(): ProcessRecord | undefined {
    try {
      return readProcessRecord(this.session.directory);
    } catch (error) {
      const { condition } = this.session.chart.context;
      if (error instanceof CorruptFile || condition === 'damaged') return {};
      throw error;
    }
  }

  #listenTo(keeper: KeeperConnection | undefined): void {
    this.#attached = false;
    this.#keeper?.listeners.delete(this.session.id);
    keeper?.listeners.set(this.session.id, this);
    this.#keeper = keeper;
  }

  /** A dead shard's spawn may still be on its way to a keeper. Whoever makes the record decides. */
  #forbidSpawn(): ProcessRecord {
    const { directory, host } = this.session;
    host.disk.writeUsingReserve(() => forbidSpawn(directory));
    return readProcessRecord(directory) ?? {};
  }

  async #attach(keeperId: string): Promise<void> {
    try {
      this.#listenTo(await this.session.host.keepers.connect(keeperId));
      await this.request({ type: 'attach' });
    } catch (error) {
      // A refusal means that the keeper has no such child.
      this.#unreachable = error instanceof KeeperUnreachable;
      const over = error instanceof Refusal || this.#unreachable;
      this.#listenTo(undefined);
      if (over) this.#concludeOrRecover();
      else setTimeout(() => this.recover(), RETRY_MS);
    }
  }

  #concludeOrRecover(): void {
    this.session.runInBackground(
      () => this.session.finished || this.#conclude(),
      () => this.recover(),
    );
  }

  /** No keeper has the child, so its record is final. It is read afresh: the exit may be new. */
  #conclude(): void {
    const { session } = this;
    const { keeper, child, exit } = this.readRecord() ?? {};
    if (!keeper && session.send({ type: 'start_failed' })) return this.#settled.notify();
    if (child) session.send({ type: 'started', pid: child.pid });
    const final = session.output.finalExtent(exit);
    // The last of the output may hold a command's end, which comes before the session's.
    if (session.output.behind)
      return void session.output.catchUp().then(() => this.#concludeOrRecover());
    session.inputEvents.flush();
    if (exit) {
      this.#settleOps(exit.status);
      this.#catchUp(exit.status);
      session.shell.commands.shellEnded(exit);
      const { exitCode, signal, at } = exit;
      session.send(
        { type: 'exited', exitCode, signal, at, cursor: final.stdout },
        { set: { final } },
      );
    } else {
      this.#settleOps({ lastOp: this.answeredOp, refusedOps: [] });
      session.shell.commands.shellEnded(undefined);
      const reason = lossOf(keeper, session.host.layout.home, this.#unreachable);
      session.send({ type: 'lost', reason, at: Date.now() }, { set: { final } });
      if (keeper && !isAlive(keeper)) session.host.keepers.removeSocket(keeper.id);
    }
    this.#settled.notify();
  }

  /** Withdraws the receipts of operations that the keeper did not carry out. */
  #settleOps({ lastOp, refusedOps }: Pick<ChildStatus, 'lastOp' | 'refusedOps'>): void {
    const { session } = this;
    const refused = new Set(refusedOps);
    const isVoid = (op: number): boolean => op > lastOp || refused.has(op);
    session.shell.commands.withdraw(isVoid);
    const voided = [...session.journal.receipts]
      .filter(([, { op }]) => op !== undefined && isVoid(op))
      .map(([key]) => key);
    if (voided.length > 0 || lastOp > session.stored.lastOp) {
      session.commit({ voided, set: { lastOp: Math.max(lastOp, session.stored.lastOp) } });
    }
    const { lastWrite, lastOp: intended } = session.stored;
    // What was meant for the current line never reached it.
    if (intended > lastOp && lastWrite.lineBytes > 0) {
      session.commit({ set: { lastWrite: { ...lastWrite, lineBytes: 0 } } });
    }
    this.answeredOp = lastOp;
  }

  /** Brings the chart level with the keeper. */
  #catchUp({ rows, cols, resizedAt, discarded, inputClosed }: ChildStatus): void {
    const { session } = this;
    const { context } = session.chart;
    session.screen.noteResize();
    session.output.resizedAt = resizedAt;
    if (rows !== context.rows || cols !== context.cols) {
      session.send({ type: 'resized', rows, cols, cursor: resizedAt });
    }
    const bytes = discarded - session.stored.discarded;
    if (bytes > 0) session.send({ type: 'input_discarded', bytes }, { set: { discarded } });
    if (inputClosed && !context.inputClosed) session.send({ type: 'input_closed' });
  }
}
