// A terminal session's process. It starts the process, passes commands to its keeper, and turns what the
// keeper reports or has recorded into inputs for the session's chart.
import { KeeperDisconnected } from '../../keeper/client/connection.js';
import { KeeperLink, keeperUnavailable, type ChildOwner } from '../../keeper/client/keeper-link.js';
import {
  KeeperRejection,
  type KeeperReply,
  type ChildCommand,
  type ChildReport,
  type Program,
} from '../../keeper/wire.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { LostReason, Stream } from '../../protocol/session.js';
import type { Processes } from '../../session/teardown.js';
import { storageFull } from '../../store/disk-reserve.js';
import { forbidSpawn, type ChildStatus, type ProcessRecord } from '../../store/process-record.js';
import { OUT_OF_DESCRIPTORS } from '../../system/open-file-limit.js';
import type { ProcessRow } from '../../system/process-table.js';
import type { SessionProcesses } from '../../keeper/session-processes.js';
import { Notifier } from '../../system/timers.js';
import type { TerminalSession } from '../terminal-session.js';

/** How long a command waits for a keeper that is being attached. */
const ATTACH_WAIT_MS = 3000;

function spawnError(error: unknown): unknown {
  if (!(error instanceof KeeperRejection))
    return error instanceof KeeperDisconnected ? keeperUnavailable() : error;
  if (error.code === 'storage_full') return storageFull();
  if (error.code === 'shortage')
    return new HoldfastError('unavailable', `The session's keeper ${OUT_OF_DESCRIPTORS}`);
  if (error.code === 'task_limit') {
    const limit = "The system's limit on processes is near (ulimit -u, or the cgroup's pids.max).";
    return new HoldfastError('capacity_exceeded', `${limit} Close a session, or raise it.`);
  }
  return new HoldfastError('startup_failed', `The process could not start: ${error.message}.`);
}

export class ProcessLink implements ChildOwner, Processes {
  readonly pending = false;
  /** The terminal's device. */
  terminal?: string;
  inputPipe?: string;
  /** The last operation that the keeper is known to have answered. */
  answeredOp: number;
  readonly #keeper: KeeperLink;
  readonly #settled = new Notifier();

  constructor(private readonly session: TerminalSession) {
    const { id: key, directory, state } = session.store;
    this.answeredOp = state.answeredOp;
    this.#keeper = new KeeperLink({ key, directory }, session.host.keepers, this);
  }

  get attached(): boolean {
    return this.#keeper.attached;
  }

  get damaged(): boolean {
    return this.session.chart.context.condition === 'damaged';
  }

  get pausedUntil(): number {
    return this.session.output.pausedUntil;
  }

  find(finder: SessionProcesses, table: ProcessRow[]): number[] {
    return finder.find(table, this.readRecord() ?? {}, this.attached);
  }

  /** Commands can be sent, or the session has finished. */
  get settled(): boolean {
    return this.attached || this.session.finished;
  }

  async whenSettled(ms = ATTACH_WAIT_MS): Promise<void> {
    if (!this.settled && !(await this.#settled.wait(ms))) throw keeperUnavailable();
  }

  /** Resolves once the session is past `created`. If it throws, the session is erased. */
  async spawn(program: Program): Promise<void> {
    const { session } = this;
    const { pty, keepBytes } = session.description;
    try {
      if (session.sandbox) await session.sandbox.verify();
      await this.#keeper.spawn(pty ? 'pty' : 'pipes', program, keepBytes);
    } catch (error) {
      session.runInBackground(() => session.send({ type: 'start_failed' }));
      throw spawnError(error);
    }
    if (!this.attached) this.recover();
    if (session.chart.lifecycle === 'created') await this.whenSettled(Infinity);
  }

  recover(): void {
    this.#keeper.recover();
  }

  request(command: ChildCommand): Promise<KeeperReply> {
    return this.#keeper.request(command);
  }

  readRecord(): ProcessRecord | undefined {
    return this.#keeper.readRecord();
  }

  runInBackground(work: () => unknown, retry: () => void): void {
    this.session.runInBackground(work, retry);
  }

  needsChild(): boolean {
    const { session } = this;
    if (!session.finished && session.deleted) session.markDeleted();
    if (session.finished) this.#settled.notify();
    return !session.finished;
  }

  /** A dead shard's spawn may still be on its way to a keeper. Whoever creates the record first wins. */
  onNoRecord(): ProcessRecord {
    const { directory, host } = this.session;
    host.disk.writeUsingReserve(() => forbidSpawn(directory));
    return this.readRecord() ?? {};
  }

  onReport(child: ChildReport): void {
    const { session } = this;
    session.send({ type: 'started', pid: child.pid });
    this.terminal = child.terminal;
    this.inputPipe = child.inputPipe;
    session.shell.environment.reported(child.shellReports);
    session.output.onLogGrew('stdout', child.stdout);
    session.output.onLogGrew('stderr', child.stderr);
    if (!this.attached) this.#settleOps(child);
    this.#catchUp(child);
  }

  afterReport(): void {
    this.#settled.notify();
    this.session.monitors.reconcile();
    this.session.activity.scheduleSample();
  }

  onOutput(stream: Stream, end: number): void {
    this.session.output.onLogGrew(stream, end);
  }

  onGone({ keeper, child, exit }: ProcessRecord, lostReason: () => LostReason): void {
    const { session } = this;
    if (!keeper && session.send({ type: 'start_failed' })) return this.#settled.notify();
    if (child) session.send({ type: 'started', pid: child.pid });
    const final = session.output.finalExtent(exit);
    // The last of the output may hold a command's end, which comes before the session's.
    if (session.output.behind)
      return void session.output.catchUp().then(() => this.#keeper.reportGone());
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
      session.send({ type: 'lost', reason: lostReason(), at: Date.now() }, { set: { final } });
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
