// Ties a terminal session to its process. It spawns the process, and turns what the keeper reports
// or has recorded into inputs for the session's chart.
import { KeeperDisconnected } from '../../keeper/client/connection.js';
import { KeeperLink, keeperUnavailable, type ChildOwner } from '../../keeper/client/keeper-link.js';
import type { SessionProcesses } from '../../keeper/session-processes.js';
import { KeeperRejection, type ChildReport, type Program } from '../../keeper/wire.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { LostReason, Stream } from '../../protocol/session.js';
import type { SessionSandbox } from '../../sandbox/session-sandbox.js';
import type { SessionServices } from '../../session/session-services.js';
import type { Processes } from '../../session/teardown.js';
import { storageFull } from '../../store/disk-reserve.js';
import { forbidSpawn, type ChildStatus, type ProcessRecord } from '../../store/process-record.js';
import type { EnvironmentReport } from '../../store/shell-report.js';
import { OUT_OF_DESCRIPTORS } from '../../system/open-file-limit.js';
import type { ProcessRow } from '../../system/process-table.js';
import { Notifier } from '../../system/timers.js';
import type { SessionOutput } from '../output/session-output.js';
import type { SessionScreen } from '../screen/session-screen.js';
import type { TerminalStore } from '../stored-state.js';

/** How long a call waits for the keeper to be attached. */
const ATTACH_WAIT_MS = 3000;

/** What the session's other components need to know about the process. */
interface ProcessListener {
  onEnvironmentReports(reports: EnvironmentReport[] | undefined): void;
  /** The keeper's report has been applied, so the end of the output is known. */
  onAttached(): void;
  /** The keeper never carried out the operations whose numbers pass `isVoid`. */
  onOperationsVoided(isVoid: (op: number) => boolean): void;
  /** The process is gone and all its output has been scanned, but nothing of that is stored yet. */
  beforeEnd(): void;
  /** The session is about to be marked `exited`, or `lost` if there is no `exit`. */
  onEnd(exit: ProcessRecord['exit']): void;
  onDirectoryDeleted(): void;
}

interface Deps {
  output: Pick<
    SessionOutput,
    'onLogGrew' | 'finalExtent' | 'behind' | 'catchUp' | 'pausedUntil' | 'resizedAt'
  >;
  screen: Pick<SessionScreen, 'onResize'>;
  sandbox?: Pick<SessionSandbox, 'verify'>;
}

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
  readonly keeper: KeeperLink;
  /** A terminal has one process, so a close never has to wait for another to start. */
  readonly pending = false;
  /** The path of the PTY's device. Absent with pipes. */
  terminal?: string;
  /** With pipes, the name that /proc shows for the process's stdin. */
  inputPipe?: string;
  /** The last operation that the keeper is known to have acknowledged. */
  answeredOp: number;
  readonly #settled = new Notifier();

  constructor(
    private readonly store: TerminalStore,
    private readonly services: Pick<SessionServices, 'keepers' | 'disk'>,
    private readonly deps: Deps,
    private readonly listener: ProcessListener,
  ) {
    this.answeredOp = store.state.answeredOp;
    const child = { key: store.id, directory: store.directory };
    this.keeper = new KeeperLink(child, services.keepers, this);
  }

  /** The process's state is known: its keeper is attached, or the session has finished. */
  get settled(): boolean {
    return this.keeper.attached || this.store.finished;
  }

  async whenSettled(ms = ATTACH_WAIT_MS): Promise<void> {
    if (!this.settled && !(await this.#settled.wait(ms))) throw keeperUnavailable();
  }

  /** Resolves once the session has left `created`. If it throws, the session's chart is `erased`. */
  async spawn(program: Program): Promise<void> {
    const { store, keeper } = this;
    const { pty, keepBytes } = store.description;
    try {
      if (this.deps.sandbox) await this.deps.sandbox.verify();
      await keeper.spawn(pty ? 'pty' : 'pipes', program, keepBytes);
    } catch (error) {
      store.runInBackground(() => store.send({ type: 'start_failed' }));
      throw spawnError(error);
    }
    if (!keeper.attached) keeper.recover();
    if (store.chart.lifecycle === 'created') await this.whenSettled(Infinity);
  }

  // `Processes`, for the teardown.

  get pausedUntil(): number {
    return this.deps.output.pausedUntil;
  }

  find(finder: SessionProcesses, table: ProcessRow[]): number[] {
    return finder.find(table, this.keeper.readRecord() ?? {}, this.keeper.attached);
  }

  recover(): void {
    this.keeper.recover();
  }

  // `ChildOwner`, for the keeper link.

  get damaged(): boolean {
    return this.store.chart.context.condition === 'damaged';
  }

  runInBackground(work: () => unknown, retry: () => void): void {
    this.store.runInBackground(work, retry);
  }

  needsChild(): boolean {
    const { store } = this;
    if (!store.finished && store.deleted) this.listener.onDirectoryDeleted();
    if (store.finished) this.#settled.notify();
    return !store.finished;
  }

  /**
   * A crashed shard's spawn may still be on its way to a keeper. The first to create the record
   * wins.
   */
  onNoRecord(): ProcessRecord {
    this.services.disk.writeUsingReserve(() => forbidSpawn(this.store.directory));
    return this.keeper.readRecord() ?? {};
  }

  onReport(child: ChildReport): void {
    const { output } = this.deps;
    this.store.send({ type: 'started', pid: child.pid });
    this.terminal = child.terminal;
    this.inputPipe = child.inputPipe;
    this.listener.onEnvironmentReports(child.shellReports);
    output.onLogGrew('stdout', child.stdout);
    output.onLogGrew('stderr', child.stderr);
    // Only a connection's first report can reveal operations that were lost with the last connection.
    if (!this.keeper.attached) this.#reconcileOperations(child);
    this.#applyStatus(child);
  }

  afterReport(): void {
    this.#settled.notify();
    this.listener.onAttached();
  }

  onOutput(stream: Stream, end: number): void {
    this.deps.output.onLogGrew(stream, end);
  }

  onGone(record: ProcessRecord, lostReason: () => LostReason): void {
    const { store, listener } = this;
    const { output } = this.deps;
    const { child, exit } = record;
    if (!record.keeper && store.send({ type: 'start_failed' })) return this.#settled.notify();
    if (child) store.send({ type: 'started', pid: child.pid });
    const final = output.finalExtent(exit);
    // The last of the output may hold a command's end mark, whose event must precede the session's.
    if (output.behind) return void output.catchUp().then(() => this.keeper.reportGone());
    listener.beforeEnd();
    if (exit) {
      this.#reconcileOperations(exit.status);
      this.#applyStatus(exit.status);
      listener.onEnd(exit);
      const { exitCode, signal, at } = exit;
      store.send(
        { type: 'exited', exitCode, signal, at, cursor: final.stdout },
        { set: { final } },
      );
    } else {
      this.#reconcileOperations({ lastOp: this.answeredOp, refusedOps: [] });
      listener.onEnd(undefined);
      store.send({ type: 'lost', reason: lostReason(), at: Date.now() }, { set: { final } });
    }
    this.#settled.notify();
  }

  /** Withdraws the receipts of the operations that the keeper did not carry out. */
  #reconcileOperations({ lastOp, refusedOps }: Pick<ChildStatus, 'lastOp' | 'refusedOps'>): void {
    const { store } = this;
    const rejected = new Set(refusedOps);
    const isVoid = (op: number): boolean => op > lastOp || rejected.has(op);
    this.listener.onOperationsVoided(isVoid);
    const voided = [...store.journal.receipts]
      .filter(([, { op }]) => op !== undefined && isVoid(op))
      .map(([key]) => key);
    if (voided.length > 0 || lastOp > store.state.lastOp) {
      store.commit({ voided, set: { lastOp: Math.max(lastOp, store.state.lastOp) } });
    }
    const { lastWrite } = store.state;
    // The last write never arrived, so its bytes do not count against the line's limit.
    if (store.state.lastOp > lastOp && lastWrite.lineBytes > 0) {
      store.commit({ set: { lastWrite: { ...lastWrite, lineBytes: 0 } } });
    }
    this.answeredOp = lastOp;
  }

  /** Sends the chart whatever has changed in the keeper's status. */
  #applyStatus({ rows, cols, resizedAt, discarded, inputClosed }: ChildStatus): void {
    const { store } = this;
    const { context } = store.chart;
    this.deps.screen.onResize();
    this.deps.output.resizedAt = resizedAt;
    if (rows !== context.rows || cols !== context.cols) {
      store.send({ type: 'resized', rows, cols, cursor: resizedAt });
    }
    const bytes = discarded - store.state.discarded;
    if (bytes > 0) store.send({ type: 'input_discarded', bytes }, { set: { discarded } });
    if (inputClosed && !context.inputClosed) store.send({ type: 'input_closed' });
  }
}
